"""Telling when a camera is being carried, lowered or aimed.

A school that fills the view also sweeps the picture along. But its fish pass each other, so the picture is soon a
different one, whereas scenery is still the same after the camera has swept a good way across it.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.view.alignment import ALIKE, match, search
from shoalwatch_agent.view.beats import Beat
from shoalwatch_agent.view.pose import AT_REST, Pose

_STRIDE = 0.12  # Of the picture's longer side. A camera that goes this far, time after time, is not just swaying.
_HELD_BEATS = 6
_STEP_S = 0.08
_LONGEST_STEP_S = 0.6
_CALM_DISTANCE = 0.025
_TURNS = (1, 1 + 0.1j, 1 - 0.1j, 1.1, 0.9)  # At a few frames a second, one step can turn or zoom this much.
_FOUND_SHARE = 0.5
_STILL_SHARE = 0.25  # Where this much of the picture stays put, so has the camera.
_SAME_SCENERY = 0.75  # The likeness after a stride. In salmon pens it is about 0.5.
_LEAST_CELLS = 10  # Of 25. Fewer may be one large fish in open water.
_LEAST_STRIDES = 2  # One alone is a knock.
_PAUSE_BEATS = 2  # Once following has long been in vain, this many beats are passed over between tries.


class MarkedBeat(NamedTuple):
    beat: Beat
    handled: bool


@dataclass
class _Travel:
    """How the picture moved during one beat."""

    beat: Beat
    restless: bool = False
    strides_over_scenery: int = 0
    other_strides: int = 0


def mark_handling(beats: Iterable[Beat]) -> Iterator[MarkedBeat]:
    """The same beats. Restless ones are held back for up to three seconds, until it is known what they were."""
    odometer = _Odometer()
    held: deque[_Travel] = deque()
    handled_beats = 0  # The first of those that are held.
    was_handled = False
    for beat in beats:
        held.append(odometer.follow(beat))
        handled_beats = max(handled_beats, _count_handled(held, was_handled))
        while held:
            is_handled = handled_beats > 0
            if len(held) < _HELD_BEATS and (held[0].restless or is_handled):
                break
            yield MarkedBeat(held.popleft().beat, is_handled)
            was_handled = is_handled
            handled_beats = max(handled_beats - 1, 0)
    for index, travel in enumerate(held):
        yield MarkedBeat(travel.beat, handled=index < handled_beats)


def _count_handled(held: Sequence[_Travel], was_handled: bool) -> int:
    """How many of the held beats, from the first, are now known to have been handled."""
    strides = sum(travel.strides_over_scenery for travel in held)
    others = sum(travel.other_strides for travel in held)
    needed = max(_LEAST_STRIDES + 1, others) if others else _LEAST_STRIDES
    if strides >= needed:
        return 1 + max(index for index, travel in enumerate(held) if travel.restless)
    if was_handled and held[-1].strides_over_scenery:
        return len(held)
    return 0


class _Odometer:
    """Follows the picture from frame to frame, and at each stride compares it with the one where the stride began."""

    def __init__(self) -> None:
        self._latest: Floats | None = None
        self._latest_s = 0.0
        self._start: Floats | None = None
        self._pose = AT_REST
        """From where the stride began."""
        self._step = AT_REST
        self._vain_beats = 0

    def follow(self, beat: Beat) -> _Travel:
        first = beat.frames[0]
        if self._latest is None or first.time_s - self._latest_s > _LONGEST_STEP_S:
            self._latest = beat.relief_maker.coarse(first.picture.y)
            self._latest_s = first.time_s
            self._start_from(self._latest)
        end = beat.relief.coarse
        if match(self._latest, end, AT_REST, steps=1).share >= _STILL_SHARE:
            self._vain_beats = 0
            self._start_from(end)
            travel = _Travel(beat)
        else:
            travel = self._sweep(beat, self._latest)
        self._latest = end
        self._latest_s = beat.end_s
        return travel

    def _sweep(self, beat: Beat, latest: Floats) -> _Travel:
        """Follow a beat in one step if it can be, and otherwise frame by frame."""
        end = beat.relief.coarse
        whole = match(latest, end, AT_REST)
        if whole.share >= _FOUND_SHARE:
            self._vain_beats = 0
            return self._travel(beat, [(whole.pose, end)], restless=whole.pose.distance > _CALM_DISTANCE)
        self._vain_beats += 1
        if self._vain_beats > _HELD_BEATS and self._vain_beats % (_PAUSE_BEATS + 1):  # Most likely a school.
            self._start_from(end)
            return _Travel(beat, restless=True)
        return self._travel(beat, self._short_steps(beat, latest), restless=True)

    def _short_steps(self, beat: Beat, latest: Floats) -> list[tuple[Pose, Floats]]:
        """Each with the relief in which it ends."""
        steps = []
        for frame in beat.frames:
            if frame is beat.frames[-1] or frame.time_s - self._latest_s >= _STEP_S - 1e-6:
                seen = beat.relief_maker.coarse(frame.picture.y)
                self._step = _step_between(latest, seen, self._step)
                steps.append((self._step, seen))
                latest = seen
                self._latest_s = frame.time_s
        return steps

    def _travel(self, beat: Beat, steps: Sequence[tuple[Pose, Floats]], restless: bool) -> _Travel:
        """Add the steps up into strides."""
        travel = _Travel(beat, restless)
        for step, seen in steps:
            self._pose = self._pose.then(step)
            if self._pose.distance < _STRIDE:
                continue
            if self._went_over_scenery(seen):
                travel.strides_over_scenery += 1
                travel.restless = True
                self._vain_beats = 0
            else:
                travel.other_strides += 1
            self._start_from(seen)
        return travel

    def _went_over_scenery(self, seen: Floats) -> bool:
        assert self._start is not None
        stride = match(self._start, seen, self._pose)
        is_widespread = bool((stride.likeness > ALIKE).sum() >= _LEAST_CELLS)
        return is_widespread and stride.usual_likeness >= _SAME_SCENERY and stride.pose.distance > _STRIDE / 2

    def _start_from(self, relief: Floats) -> None:
        self._start = relief
        self._pose = AT_REST


def _step_between(known: Floats, seen: Floats, guess: Pose) -> Pose:
    guesses = [guess, *(Pose(turn) for turn in _TURNS)]
    for tried in guesses:
        step = search(known, seen, tried)
        if step.share >= _FOUND_SHARE:
            return step.pose
    return AT_REST
