"""Behaviour in a stream: each window's frames are judged when it closes, and joined into a clip's events."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.behaviour.encoding import CONTEXT_S, JITTER_S, LOOK_S, Glimpse, Glimpses
from shoalwatch_agent.behaviour.filtering import BREAK_S, Flags, runs
from shoalwatch_agent.behaviour.model import BehaviourModel
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.summaries.stage import Moment, Stage
from shoalwatch_agent.summaries.windows import ClosedWindow, Presence
from shoalwatch_agent.view.samples import PERSISTS_S
from shoalwatch_sync.records import Behaviour, Clip, Event

_FILTER_REACH_S = PERSISTS_S - CONTEXT_S
"""A window closes late, which gives the filter this much of the future, with its context."""


@dataclass
class _Seen:
    glimpses: list[Glimpse] = field(default_factory=list)
    likelihoods: list[float] = field(default_factory=list)
    """Of the first glimpses."""

    def forget_before(self, time_s: float) -> None:
        old = bisect_left(self.glimpses, time_s, key=lambda glimpse: glimpse.time_s)
        del self.glimpses[:old]
        del self.likelihoods[:old]


@dataclass
class _Bout:
    """An event, which may yet go on."""

    first_frame: int
    start_s: float
    last_frame: int = 0
    end_s: float = 0
    likelihood_sum: float = 0
    frames: int = 0


class BehaviourStage(Stage):
    def __init__(self, model: BehaviourModel, sure_certainty: float) -> None:
        self._model = model
        self._sure_certainty = sure_certainty
        self._glimpses = Glimpses()
        self._tracks: defaultdict[int, _Seen] = defaultdict(_Seen)
        self._bouts: defaultdict[int, list[_Bout]] = defaultdict(list)
        self._ongoing: set[int] = set()
        """The tracks whose latest bout lasted to their last frame in the latest window."""
        self._looked_s = -math.inf

    def wants_a_look(self, next_s: float) -> bool:
        return next_s - self._looked_s > LOOK_S + JITTER_S

    def see(self, moment: Moment) -> None:
        self._glimpses.watch(moment.frame)
        if not moment.tracks:
            return
        for number, glimpse in self._glimpses.take(moment.tracks, moment.scenery).items():
            self._tracks[number].glimpses.append(glimpse)
            self._looked_s = glimpse.time_s

    def add_to_window(self, window: ClosedWindow) -> ClosedWindow:
        ongoing = set()
        for presence in window.presences:
            judged = self._judge(presence, window)
            if judged is None:
                continue
            flags, likelihoods = judged
            self._extend_bouts(presence, window, flags, likelihoods)
            if flags[-1]:
                ongoing.add(presence.track.number)
        self._ongoing = ongoing
        for seen in self._tracks.values():
            seen.forget_before(window.end_s - PERSISTS_S)
        return window

    def add_to_clip(self, result: ClipBoxes) -> ClipBoxes:
        """An event that spans two clips is one in each."""
        clip = result.clip
        events = [self._event(track, bout, clip) for track, bouts in self._bouts.items() for bout in bouts]
        events.sort(key=lambda event: (event.start_s, event.track))
        if clip.complete:
            self._bouts.clear()
            self._ongoing.clear()
        behaviour = Behaviour(
            name=self._model.manifest.behaviour,
            events=events,
            per_fish_minute=_per_fish_minute(events, clip),
            sure_per_fish_minute=_per_fish_minute([event for event in events if event.sure], clip),
        )
        return replace(result, clip=clip.model_copy(update={"behaviour": behaviour}))

    def keep_only(self, numbers: Collection[int]) -> None:
        for number in self._tracks.keys() - set(numbers):
            del self._tracks[number]

    def _judge(self, presence: Presence, window: ClosedWindow) -> tuple[Flags, Floats] | None:
        """For each of a track's frames, the filter's decision and the model's likelihood at the nearest glimpse."""
        seen = self._tracks[presence.track.number]
        looks_s = self._score(seen, until_s=window.end_s + _FILTER_REACH_S)
        if not looks_s:
            return None
        likelihoods = np.array(seen.likelihoods)
        flags = self._model.decide(np.array(looks_s), likelihoods)
        nearest = np.interp(window.times_s[presence.frames], looks_s, np.arange(len(looks_s))).round().astype(int)
        return flags[nearest], likelihoods[nearest]

    def _score(self, seen: _Seen, until_s: float) -> list[float]:
        """Returns the times of all the glimpses that now have a likelihood."""
        looks_s = [glimpse.time_s for glimpse in seen.glimpses]
        unscored = range(len(seen.likelihoods), bisect_right(looks_s, until_s))
        if unscored:
            seen.likelihoods += self._model.find(seen.glimpses, unscored).tolist()
        return looks_s[: len(seen.likelihoods)]

    def _extend_bouts(self, presence: Presence, window: ClosedWindow, flags: Flags, likelihoods: Floats) -> None:
        times_s = window.times_s[presence.frames]
        numbers = window.numbers[presence.frames]
        ends_s = times_s + window.observed_s[presence.frames]
        bouts = self._bouts[presence.track.number]
        was_ongoing = presence.track.number in self._ongoing
        for first, last in runs(times_s, flags):
            carries_on = was_ongoing and first == 0 and times_s[0] - bouts[-1].end_s <= BREAK_S
            if not carries_on:
                bouts.append(_Bout(first_frame=int(numbers[first]), start_s=float(times_s[first])))
            bout = bouts[-1]
            bout.last_frame = int(numbers[last])
            bout.end_s = float(ends_s[last])
            bout.frames += last - first + 1
            bout.likelihood_sum += float(likelihoods[first : last + 1].sum())

    def _event(self, track: int, bout: _Bout, clip: Clip) -> Event:
        certainty = round(bout.likelihood_sum / bout.frames, 3)
        return Event(
            track=track,
            start_s=round(max(bout.start_s - clip.offset_s, 0), 3),
            end_s=round(max(bout.end_s - clip.offset_s, 0), 3),
            frames=(bout.first_frame, bout.last_frame),
            certainty=certainty,
            sure=certainty >= self._sure_certainty,
        )


def _per_fish_minute(events: Collection[Event], clip: Clip) -> float | None:
    fish_minutes = clip.all_fish.mean_count * clip.observed_s / 60 if clip.all_fish else 0
    return round(len(events) / fish_minutes, 4) if fish_minutes else None
