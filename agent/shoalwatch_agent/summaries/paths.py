"""Roughly where each of a clip's tracks went, in few enough points for a thin link."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.geometry.boxes import centres, longer_sides
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.summaries.stage import Stage
from shoalwatch_agent.summaries.windows import ClosedWindow
from shoalwatch_sync.identities import paths_id
from shoalwatch_sync.records import Paths, TrackPath

_MOST_POINTS = 8
_UNITS_IN_A_WIDTH = 1000
_BRIDGED_S = 0.5  # A point that was due this long before a track's first frame in a window is still made.


class _Point(NamedTuple):
    time_s: float
    x: float
    y: float


@dataclass
class _Path:
    first: _Point
    last: _Point
    step_s: int = 1
    """Points lie on multiples of it, which doubles as the path grows. So two analyses have points at the same times."""
    between: list[_Point] = field(default_factory=list)
    lengths: list[float] = field(default_factory=list)

    def extend(self, times_s: Floats, xs: Floats, ys: Floats) -> None:
        since_s = max(self.last.time_s, times_s[0] - _BRIDGED_S)
        first_s = (math.floor(since_s / self.step_s) + 1) * self.step_s
        grid_s = np.arange(first_s, times_s[-1] + 1e-6, self.step_s)
        self.between += map(_Point, grid_s, np.interp(grid_s, times_s, xs), np.interp(grid_s, times_s, ys))
        self.last = _Point(times_s[-1], xs[-1], ys[-1])
        while len(self.between) > _MOST_POINTS:
            self.step_s *= 2
            self.between = [point for point in self.between if point.time_s % self.step_s == 0]

    def as_record(self, number: int, clip_offset_s: float, scale: float) -> TrackPath:
        by_tenths = {}
        for point in (self.first, *self.between, self.last):
            tenths = max(round(10 * (point.time_s - clip_offset_s)), 0)
            by_tenths[tenths] = tenths, round(point.x), round(point.y)
        size = round(float(np.median(self.lengths)) * scale)
        return TrackPath(track=number, size=size, points=list(by_tenths.values()))


class PathStage(Stage):
    def __init__(self, picture_width: int) -> None:
        self._scale = _UNITS_IN_A_WIDTH / picture_width
        self._paths: dict[int, _Path] = {}

    def add_to_window(self, window: ClosedWindow) -> ClosedWindow:
        for presence in window.presences:
            times_s = window.times_s[presence.frames]
            xs, ys = centres(presence.boxes).T * self._scale
            first = _Point(times_s[0], xs[0], ys[0])
            path = self._paths.setdefault(presence.track.number, _Path(first, last=first))
            path.extend(times_s, xs, ys)
            path.lengths.append(float(longer_sides(presence.boxes).mean()))
        return window

    def add_to_clip(self, result: ClipBoxes) -> ClipBoxes:
        clip = result.clip
        if not clip.complete or not self._paths:
            return result
        tracks = [path.as_record(number, clip.offset_s, self._scale) for number, path in sorted(self._paths.items())]
        self._paths = {}
        paths = Paths(
            id=paths_id(clip.id, clip.analysis),
            simulated=clip.simulated,
            clip=clip.id,
            analysis=clip.analysis,
            tracks=tracks,
        )
        return replace(result, paths=paths)
