"""A behaviour model against labels, frame by frame and event by event, with and without its filter."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from shoalwatch_agent.behaviour.filtering import Flags, runs
from shoalwatch_agent.behaviour.model import BehaviourModel
from shoalwatch_agent.evaluation.behaviour_labels import LabelledTrack
from shoalwatch_agent.evaluation.detection import ratio

WAYS = "unfiltered", "filtered"


def tally(track: LabelledTrack, said: Flags) -> Counter[str]:
    """Events pair one to one, and only if half of the reported one lies within the true one.

    So an event that is reported in five pieces is found once, with four wrong reports.
    """
    truth, said = track.truth, said & track.counts
    true_events, reported, found = list(runs(track.times_s, truth)), list(runs(track.times_s, said)), 0
    for first, last in true_events:
        found += any(2 * (min(last, end) - max(first, start) + 1) > end - start + 1 for start, end in reported)
    frames = {"right": truth & said, "missed": truth & ~said, "false": said & ~truth, "frames": track.counts}
    events = {"events": len(true_events), "reported": len(reported), "found": found}
    return Counter({name: int(flags.sum()) for name, flags in frames.items()} | events)


def behaviour_report(model: BehaviourModel, videos: Iterable[tuple[str, list[LabelledTrack]]]) -> dict[str, Any]:
    totals, by_video = {way: Counter[str]() for way in WAYS}, {}
    for name, tracks in videos:
        own = {way: Counter[str]() for way in WAYS}
        for track in tracks:
            likelihoods = model.find(track.glimpses, range(len(track.glimpses)))
            for way, said in zip(WAYS, (likelihoods >= 0.5, model.decide(track.times_s, likelihoods)), strict=True):
                own[way] += (counted := tally(track, said))
                totals[way] += counted
        by_video[name] = {"events": own["filtered"]["events"]} | {
            f"{what}_{way}": own[way][what] for way in WAYS for what in ("reported", "found")
        }
    positives, frames = totals["filtered"]["right"] + totals["filtered"]["missed"], totals["filtered"]["frames"]
    return {
        "behaviour": model.manifest.behaviour,
        "f1_always_yes": ratio(2 * positives, positives + frames),
        **{way: _scores(totals[way]) for way in WAYS},
        "videos": by_video,
    }


def _scores(counted: Counter[str]) -> dict[str, float | None]:
    right, missed, false = counted["right"], counted["missed"], counted["false"]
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
