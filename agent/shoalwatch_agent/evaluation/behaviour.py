"""A behaviour model against labels, frame by frame and event by event, with and without its filter."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from shoalwatch_agent.behaviour.filtering import Flags, runs
from shoalwatch_agent.behaviour.model import LIKELY, BehaviourModel
from shoalwatch_agent.evaluation.behaviour_labels import LabelledTrack
from shoalwatch_agent.evaluation.detection import ratio

WAYS = ("unfiltered", "filtered")


def tally(track: LabelledTrack, said: Flags) -> Counter[str]:
    """Events pair one to one, and only if half of the reported one lies within the true one.

    So an event that is reported in five pieces is found once, with four wrong reports.
    """
    truth = track.truth
    said = said & track.counts
    true_events = list(runs(track.times_s, truth))
    reported = list(runs(track.times_s, said))
    found = [event for event in true_events if any(_lies_mostly_within(report, event) for report in reported)]
    return Counter(
        right=int(np.count_nonzero(truth & said)),
        missed=int(np.count_nonzero(truth & ~said)),
        false=int(np.count_nonzero(said & ~truth)),
        frames=int(np.count_nonzero(track.counts)),
        events=len(true_events),
        reported=len(reported),
        found=len(found),
    )


def _lies_mostly_within(report: tuple[int, int], event: tuple[int, int]) -> bool:
    report_first, report_last = report
    event_first, event_last = event
    shared_frames = min(report_last, event_last) - max(report_first, event_first) + 1
    return shared_frames > (report_last - report_first + 1) / 2


def _tally_each_way(model: BehaviourModel, tracks: Iterable[LabelledTrack]) -> dict[str, Counter[str]]:
    tallies = {way: Counter[str]() for way in WAYS}
    for track in tracks:
        likelihoods = model.find(track.glimpses, range(len(track.glimpses)))
        tallies["unfiltered"] += tally(track, likelihoods >= LIKELY)
        tallies["filtered"] += tally(track, model.decide(track.times_s, likelihoods))
    return tallies


def behaviour_report(model: BehaviourModel, videos: Iterable[tuple[str, list[LabelledTrack]]]) -> dict[str, Any]:
    totals = {way: Counter[str]() for way in WAYS}
    by_video = {}
    for name, tracks in videos:
        tallies = _tally_each_way(model, tracks)
        by_video[name] = {"events": tallies["filtered"]["events"]}
        for way, counted in tallies.items():
            totals[way] += counted
            by_video[name][f"reported_{way}"] = counted["reported"]
            by_video[name][f"found_{way}"] = counted["found"]
    positives = totals["filtered"]["right"] + totals["filtered"]["missed"]
    frames = totals["filtered"]["frames"]
    return {
        "behaviour": model.manifest.behaviour,
        "f1_always_yes": ratio(2 * positives, positives + frames),
        **{way: _scores(totals[way]) for way in WAYS},
        "videos": by_video,
    }


def _scores(counted: Counter[str]) -> dict[str, float | None]:
    right = counted["right"]
    missed = counted["missed"]
    false = counted["false"]
    return {
        "true_positives": right,
        "false_negatives": missed,
        "false_positives": false,
        "precision": ratio(right, right + false),
        "recall": ratio(right, right + missed),
        "f1": ratio(2 * right, 2 * right + missed + false),
        "events_found": ratio(counted["found"], counted["events"]),
        "events_right": ratio(counted["found"], counted["reported"]),
    }
