"""Roughly where each of a clip's tracks went, in few enough points for a thin link."""

import math
from dataclasses import dataclass, field

import numpy as np

from shoalwatch_agent.summaries.windows import ClosedWindow
from shoalwatch_sync.records import Clip, Paths, TrackPath, part_id

_MOST_POINTS = 8

_Point = tuple[float, float, float]


@dataclass
class _Path:
    first: _Point
    last: _Point
    step_s: int = 1
    """Points lie on multiples of it, which doubles as the path grows. So two analyses have points at the same times."""
    between: list[_Point] = field(default_factory=list)
    lengths: list[float] = field(default_factory=list)


class PathKeeper:
    def __init__(self, picture_width: int) -> None:
        self._scale = 1000 / picture_width
        self._paths: dict[int, _Path] = {}

    def add(self, window: ClosedWindow) -> None:
        for track, frames, boxes in window.presences:
            times_s = window.times_s[frames]
            xs, ys = (boxes[:, :2] + boxes[:, 2:4] / 2).T * self._scale
            last = times_s[-1], xs[-1], ys[-1]
            is_new = track.number not in self._paths
            path = self._paths.setdefault(track.number, _Path((times_s[0], xs[0], ys[0]), last))
            since_s = times_s[0] if is_new else max(path.last[0], times_s[0] - 0.5)
            first_s = (math.floor(since_s / path.step_s) + 1) * path.step_s
            grid_s = np.arange(first_s, times_s[-1] + 1e-6, path.step_s)
            path.between += zip(grid_s, np.interp(grid_s, times_s, xs), np.interp(grid_s, times_s, ys), strict=True)
            path.last = last
            path.lengths.append(float(boxes[:, 2:4].max(1).mean()))
            while len(path.between) > _MOST_POINTS:
                path.step_s *= 2
                path.between = [point for point in path.between if point[0] % path.step_s == 0]

    def record_for(self, clip: Clip) -> Paths | None:
        tracks = []
        for number, path in sorted(self._paths.items()):
            points = {
                max(round(10 * (time_s - clip.offset_s)), 0): (round(x), round(y))
                for time_s, x, y in (path.first, *path.between, path.last)
            }
            size = round(float(np.median(path.lengths)) * self._scale)
            tracks.append(TrackPath(track=number, size=size, points=[(tenths, *xy) for tenths, xy in points.items()]))
        if not tracks:
            return None
        name = part_id(clip.id, clip.analysis)
        return Paths(id=name, simulated=clip.simulated, clip=clip.id, analysis=clip.analysis, tracks=tracks)
