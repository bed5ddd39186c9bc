"""What the fish did in one window."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shoalwatch_agent.arrays import Floats, kernel
from shoalwatch_agent.tank.home_range import LEAST_CONFIDENCE, home_range
from shoalwatch_agent.tank.settings import TankSettings
from shoalwatch_agent.windows import KEYPOINTS, MOTIONLESS, ClosedWindow, Presence

MAP_CELLS = 16
_STRIDE = 0.5  # Body lengths.
_DISTINCT = 0.7  # A less certain box is a fragment, or a rough place in a heap of fish.
_NEAR_INLET, _NEAR_WALL, _NEAR_SURFACE = 0.5, 0.15, 0.8  # The first two in tank radii, the last as a height.


@kernel("UniTuple(float64, 2)(int64[::1], float64[:, ::1], float64[:, ::1])")
def schooling(frames: Floats, centres: Floats, headings: Floats) -> tuple[float, float]:
    """Mean polarisation and mean distance to the nearest neighbour, over the frames with two fish or more.

    Polarisation is the length of the mean unit heading. Rows must be in order of frame.
    """
    polarisation = distance = 0.0
    start = groups = fish = 0
    for end in range(1, len(frames) + 1):
        if end == len(frames) or frames[end] != frames[start]:
            if end - start > 1:
                polarisation += np.hypot(headings[start:end, 0].sum(), headings[start:end, 1].sum()) / (end - start)
                groups, fish = groups + 1, fish + end - start
                for a in range(start, end):
                    nearest = np.inf
                    for b in range(start, end):
                        if a != b:
                            nearest = min(
                                nearest, (centres[a, 0] - centres[b, 0]) ** 2 + (centres[a, 1] - centres[b, 1]) ** 2
                            )
                    distance += np.sqrt(nearest)
            start = end
    return (polarisation / groups, distance / fish) if groups else (np.nan, np.nan)


def _keypoints(rows: Floats) -> Floats:
    return rows[:, KEYPOINTS].reshape(len(rows), -1, 3)


@kernel("UniTuple(float64, 2)(float64[:, ::1], float64[::1], float64[::1], float64)")
def _walk(path: Floats, times_s: Floats, certainties: Floats, stride: float) -> tuple[float, float]:
    """Distance and time along a path, stepped off with dividers set to `stride`.

    Jitter and the body's own wag then add nothing, and the distance is the same at any frame rate.
    """
    distance = seconds = 0.0
    start = 0
    for end in range(1, len(path)):
        if min(certainties[start], certainties[end]) < _DISTINCT:
            start = end
            continue
        step = np.hypot(path[end, 0] - path[start, 0], path[end, 1] - path[start, 1])
        if step >= stride or end == len(path) - 1 or certainties[end + 1] < _DISTINCT:
            distance, seconds, start = distance + step, seconds + times_s[end] - times_s[start], end
    return distance, seconds


def _speed(presences: Sequence[Presence], times_s: Floats, length: float) -> float:
    """In body lengths a second."""
    walks = [
        _walk(
            np.ascontiguousarray(_keypoints(rows)[:, :, :2].mean(1)),
            times_s[frames],
            rows[:, 4].copy(),
            _STRIDE * length,
        )
        for _, frames, rows in presences
    ]
    distance, seconds = np.sum(walks, 0)
    return float(distance / seconds / length) if seconds else np.nan


class TankMeter:
    def __init__(self, settings: TankSettings, picture: tuple[int, ...]) -> None:
        self._settings, self._size = settings, np.array(picture[::-1])
        self._tank, self._inlet = settings.shape(picture), settings.inlet_in(picture)
        self._corner, self._extent = self._tank.outline.min(0), np.ptp(self._tank.outline, axis=0)

    def measure(self, window: ClosedWindow) -> tuple[dict[str, Any], Floats]:
        """The metrics that could be measured, and how many confident keypoints fell in each cell of the picture."""
        if not window.presences:
            return {"motionless": 0} if window.observed_s.any() else {}, np.zeros((MAP_CELLS, MAP_CELLS))
        frames = np.concatenate([presence.frames for presence in window.presences])
        order = np.argsort(frames, kind="stable")
        frames, rows = frames[order], np.concatenate([presence.boxes for presence in window.presences])[order]
        keypoints = _keypoints(rows)
        points, centres = keypoints[keypoints[..., 2] > LEAST_CONFIDENCE][:, :2], keypoints[:, :, :2].mean(1)
        bodies = keypoints[:, 0, :2] - keypoints[:, -1, :2]
        lengths = np.hypot(*bodies.T).clip(1)
        length = float(np.quantile(lengths, 0.75))  # A bent or half-hidden fish measures short.
        polarisation, nearest = schooling(frames, centres, bodies / lengths[:, None])
        resting = np.bincount(frames, rows[:, MOTIONLESS] >= self._settings.motionless_s, len(window.times_s))
        values: dict[str, Any] = {
            "speed_bl_s": _speed(window.presences, window.times_s, length),
            "polarisation": polarisation,
            "nearest_neighbour_bl": nearest / length,
            "motionless": round(np.median(resting[window.observed_s > 0])),
            **self._places(centres),
        }
        if used := home_range(points, self._tank):
            values |= {name: value for name, value in used.metrics(self._inlet).items() if value is not None}
            for name, side in zip(("centre_x", "centre_y"), self._size, strict=True):
                values[name] = values.get(name, np.nan) / side
        if self._settings.width_cm:
            cm = self._settings.width_cm / self._extent[0]
            values |= {"length_cm": length * cm, "speed_cm_s": values["speed_bl_s"] * length * cm}
            values |= (
                {"home_range_cm2": used.home_area * cm**2, "core_area_cm2": used.core_area * cm**2} if used else {}
            )
        x, y = (points / self._size * MAP_CELLS).astype(int).clip(0, MAP_CELLS - 1).T
        cells = np.bincount(y * MAP_CELLS + x, minlength=MAP_CELLS**2).reshape(MAP_CELLS, MAP_CELLS)
        return {name: float(f"{value:.4g}") for name, value in values.items() if np.isfinite(value)}, cells

    def _places(self, centres: Floats) -> dict[str, Any]:
        tank = self._tank
        shares: dict[str, Any] = {}
        if self._settings.view == "side":  # The floor and the surface are no walls, and the walls overlap in depth.
            heights = (1 - (centres[:, 1] - self._corner[1]) / self._extent[1]).clip(0, 1)
            shares |= {"height": heights.mean(), "surface_share": np.mean(heights > _NEAR_SURFACE)}
        else:
            shares["wall_share"] = np.mean(tank.clearance(*centres.T) < _NEAR_WALL * tank.radius)
        if self._inlet is not None:
            shares["inlet_share"] = np.mean(np.hypot(*(centres - self._inlet).T) < _NEAR_INLET * tank.radius)
        return shares
