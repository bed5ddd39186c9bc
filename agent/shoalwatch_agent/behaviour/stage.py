"""Behaviour in a stream: each window's frames are judged when it closes, and joined into a clip's events."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from shoalwatch_agent.behaviour.encoding import CONTEXT_S, LOOK_S, Glimpse, Glimpses
from shoalwatch_agent.behaviour.filtering import BREAK_S, runs
from shoalwatch_agent.behaviour.model import BehaviourModel
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.summaries.stage import Moment, Stage
from shoalwatch_agent.summaries.windows import ClosedWindow
from shoalwatch_agent.view.samples import PERSISTS_S
from shoalwatch_sync.records import Behaviour, Clip, Event

_FILTER_REACH_S = PERSISTS_S - CONTEXT_S
"""A window closes late, which gives the filter this much of the future, with its context."""


@dataclass
class _Seen:
    glimpses: list[Glimpse] = field(default_factory=list)
    likelihoods: list[float] = field(default_factory=list)
    """Of the first glimpses."""


@dataclass
class _Bout:
    first_frame: int
    last_frame: int
    start_s: float
    end_s: float
    likelihood_sum: float
    frames: int


class BehaviourStage(Stage):
    def __init__(self, model: BehaviourModel, sure_certainty: float) -> None:
        self._model, self._sure_certainty, self._glimpses = model, sure_certainty, Glimpses()
        self._tracks: defaultdict[int, _Seen] = defaultdict(_Seen)
        self._bouts: defaultdict[int, list[_Bout]] = defaultdict(list)
        self._ongoing: set[int] = set()
        self._looked_s = -float("inf")

    def wants_a_look(self, next_s: float) -> bool:
        return next_s - self._looked_s > LOOK_S + 1e-3

    def see(self, moment: Moment) -> None:
        self._glimpses.watch(moment.frame)
        if not moment.tracks:
            return
        for number, glimpse in self._glimpses.take(moment.tracks, moment.scenery).items():
            self._tracks[number].glimpses.append(glimpse)
            self._looked_s = glimpse.time_s

    def add_to_clip(self, result: ClipBoxes) -> ClipBoxes:
        return replace(result, clip=result.clip.model_copy(update={"behaviour": self._summary(result.clip)}))

    def add_to_window(self, window: ClosedWindow) -> ClosedWindow:
        ongoing = set()
        for track, frames, *_ in window.presences:
            seen = self._tracks[track.number]
            if not (looks_s := self._score(seen, window.end_s + _FILTER_REACH_S)):
                continue
            times_s = window.times_s[frames]
            nearest = np.interp(times_s, looks_s, np.arange(len(looks_s))).round().astype(int)
            likelihoods = np.array(seen.likelihoods)
            flags = self._model.decide(np.array(looks_s), likelihoods)[nearest]
            bouts = self._bouts[track.number]
            for first, last in runs(times_s, flags):
                end_s = float(times_s[last] + window.observed_s[frames[last]])
                if first or track.number not in self._ongoing or times_s[0] - bouts[-1].end_s > BREAK_S:
                    bouts.append(_Bout(int(window.numbers[frames[first]]), 0, float(times_s[first]), 0, 0, 0))
                bout = bouts[-1]
                bout.last_frame, bout.end_s, bout.frames = (
                    int(window.numbers[frames[last]]),
                    end_s,
                    bout.frames + last - first + 1,
                )
                bout.likelihood_sum += float(likelihoods[nearest[first : last + 1]].sum())
            if flags[-1]:
                ongoing.add(track.number)
        self._ongoing = ongoing
        for seen in self._tracks.values():
            old = bisect_left(seen.glimpses, window.end_s - PERSISTS_S, key=lambda glimpse: glimpse.time_s)
            del seen.glimpses[:old], seen.likelihoods[:old]
        return window

    def _score(self, seen: _Seen, until_s: float) -> list[float]:
        looks_s = [glimpse.time_s for glimpse in seen.glimpses]
        if which := range(len(seen.likelihoods), bisect_right(looks_s, until_s)):
            seen.likelihoods += self._model.find(seen.glimpses, which).tolist()
        return looks_s[: len(seen.likelihoods)]

    def _summary(self, clip: Clip) -> Behaviour:
        """An event that spans two clips is one in each."""
        events = [
            Event(
                track=track,
                start_s=round(max(bout.start_s - clip.offset_s, 0), 3),
                end_s=round(max(bout.end_s - clip.offset_s, 0), 3),
                frames=(bout.first_frame, bout.last_frame),
                certainty=(certainty := round(bout.likelihood_sum / bout.frames, 3)),
                sure=certainty >= self._sure_certainty,
            )
            for track, bouts in self._bouts.items()
            for bout in bouts
        ]
        if clip.complete:
            self._bouts.clear()
            self._ongoing.clear()
        fish_minutes = clip.all_fish.mean_count * clip.observed_s / 60 if clip.all_fish else 0
        rates = [
            round(count / fish_minutes, 4) if fish_minutes else None
            for count in (len(events), sum(e.sure for e in events))
        ]
        events.sort(key=lambda event: (event.start_s, event.track))
        return Behaviour(
            name=self._model.manifest.behaviour, events=events, per_fish_minute=rates[0], sure_per_fish_minute=rates[1]
        )

    def keep_only(self, numbers: Collection[int]) -> None:
        for number in self._tracks.keys() - set(numbers):
            del self._tracks[number]
