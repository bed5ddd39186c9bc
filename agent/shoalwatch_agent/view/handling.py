"""Telling when a camera is being carried, lowered or aimed.

A school that fills the view also sweeps the picture along. But its fish pass each other, so the picture is soon a
different one, whereas scenery is still the same after the camera has swept a good way across it.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.view.alignment import ALIKE, AT_REST, Pose, match, search
from shoalwatch_agent.view.beats import Beat

_STRIDE = 0.12  # Of the picture's longer side. A camera that goes this far, time after time, is not just swaying.
_HELD_BEATS = 6
_STEP_S, _LONGEST_STEP_S = 0.08, 0.6
_CALM_DISTANCE = 0.025
_TURNS = (1, 1 + 0.1j, 1 - 0.1j, 1.1, 0.9)  # At a few frames a second, one step can turn or zoom this much.
_FOUND_SHARE = 0.5
_STILL_SHARE = 0.25  # Where this much of the picture stays put, so has the camera.
_SAME_SCENERY = 0.75  # The likeness after a stride. In salmon pens it is about 0.5.
_LEAST_CELLS = 10  # Of 25. Fewer may be one large fish in open water.
_LEAST_STRIDES = 2  # One alone is a knock.
_PAUSE_BEATS = 2


@dataclass
class _Travel:
    beat: Beat
    restless: bool = False
    strides_over_scenery: int = 0
    other_strides: int = 0


def mark_handling(beats: Iterable[Beat]) -> Iterator[Beat]:
    """The same beats. Restless ones are held back for up to three seconds, until it is known what they were."""
    odometer = _Odometer()
    held: deque[_Travel] = deque()
    was_handled = False
    for beat in beats:
        held.append(odometer.follow(beat))
        strides = sum(travel.strides_over_scenery for travel in held)
        others = sum(travel.other_strides for travel in held)
        if strides >= max(_LEAST_STRIDES + bool(others), others):
            last = max(index for index, travel in enumerate(held) if travel.restless)
            for travel in list(held)[: last + 1]:
                travel.beat.handled = True
        elif was_handled and held[-1].strides_over_scenery:
            for travel in held:
                travel.beat.handled = True
        while held and (len(held) == _HELD_BEATS or not (held[0].restless or held[0].beat.handled)):
            was_handled = held[0].beat.handled
            yield held.popleft().beat
    yield from (travel.beat for travel in held)


class _Odometer:
    """Follows the picture from frame to frame, and at each stride compares it with the one where the stride began."""

    def __init__(self) -> None:
        self._latest: Floats | None = None
        self._latest_s = 0.0
        self._start: Floats | None = None
        self._pose = self._step = AT_REST
        self._vain_beats = 0

    def follow(self, beat: Beat) -> _Travel:
        travel, first, end = _Travel(beat), beat.frames[0], beat.relief.coarse
        if self._latest is None or first.time_s - self._latest_s > _LONGEST_STEP_S:
            self._latest = self._start = beat.surveyor.coarse(first.picture.y)
            self._latest_s = first.time_s
            self._pose = AT_REST
        if match(self._latest, end, AT_REST, steps=1).share >= _STILL_SHARE:
            self._vain_beats = 0
            self._start_from(end)
        else:
            self._sweep(travel, self._latest)
        self._latest, self._latest_s = end, beat.end_s
        return travel

    def _sweep(self, travel: _Travel, latest: Floats) -> None:
        beat, end = travel.beat, travel.beat.relief.coarse
        whole = match(latest, end, AT_REST)
        if whole.share >= _FOUND_SHARE:
            travel.restless = whole.pose.distance > _CALM_DISTANCE
            self._vain_beats = 0
            self._advance(travel, whole.pose, end)
            return
        travel.restless = True
        self._vain_beats += 1
        if self._vain_beats > _HELD_BEATS and self._vain_beats % (_PAUSE_BEATS + 1):  # Most likely a school.
            self._start_from(end)
            return
        for frame in beat.frames:
            if frame is beat.frames[-1] or frame.time_s - self._latest_s >= _STEP_S - 1e-6:
                seen = beat.surveyor.coarse(frame.picture.y)
                self._step = _step_between(latest, seen, self._step)
                self._advance(travel, self._step, seen)
                latest, self._latest_s = seen, frame.time_s

    def _advance(self, travel: _Travel, step: Pose, seen: Floats) -> None:
        assert self._start is not None
        self._pose = self._pose.then(step)
        if self._pose.distance < _STRIDE:
            return
        stride = match(self._start, seen, self._pose)
        widespread = (stride.likeness > ALIKE).sum() >= _LEAST_CELLS
        if widespread and stride.usual_likeness >= _SAME_SCENERY and stride.pose.distance > _STRIDE / 2:
            travel.strides_over_scenery += 1
            travel.restless = True
            self._vain_beats = 0
        else:
            travel.other_strides += 1
        self._start_from(seen)

    def _start_from(self, relief: Floats) -> None:
        self._start, self._pose = relief, AT_REST


def _step_between(known: Floats, seen: Floats, guess: Pose) -> Pose:
    for tried in (guess, *map(Pose, _TURNS)):
        step = search(known, seen, tried)
        if step.share >= _FOUND_SHARE:
            return step.pose
    return AT_REST
