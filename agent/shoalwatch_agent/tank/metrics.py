"""What the fish did in one window."""

from typing import Any

import numpy as np

from shoalwatch_agent.arrays import Floats, kernel
from shoalwatch_agent.geometry.strides import STRIDE, walk
from shoalwatch_agent.summaries.windows import ClosedWindow
from shoalwatch_agent.tank.bodies import Bodies, bodies_of, in_order_of_frame, points_of
from shoalwatch_agent.tank.home_range import home_range
from shoalwatch_agent.tank_settings import TankSettings
from shoalwatch_sync.records import SchoolMetrics

Metrics = dict[str, Any]
"""Values by their names in `TankMetrics`."""

MAP_CELLS = 16
"""Along each side of the map of where the fish were."""

_DISTINCT = 0.7  # A less certain box is a fragment, or a rough place in a heap of fish.
_MEASURED_SHARE = 0.25  # Of all boxes. If fewer show a whole fish, those that do may be fragments too.
_CLEAR_OUTLINE = 0.85  # The confidence of its surest keypoint. An outline that touches another may run on into it.
_LEAST_FISH_S = 1.0  # Less gives no length and no speed.
_NEAR_INLET_RADII = 0.5
_NEAR_WALL_RADII = 0.15
_NEAR_SURFACE_HEIGHT = 0.8


@kernel("float64(float64[:, ::1], int64)")
def _to_nearest_neighbour(places: Floats, fish: int) -> float:
    squared = np.inf
    for other in range(len(places)):
        if other != fish:
            across = places[fish, 0] - places[other, 0]
            down = places[fish, 1] - places[other, 1]
            squared = min(squared, across**2 + down**2)
    return float(np.sqrt(squared))


@kernel("UniTuple(float64, 2)(int64[::1], float64[:, ::1], float64[:, ::1])")
def schooling(frames: Floats, places: Floats, headings: Floats) -> tuple[float, float]:
    """Mean polarisation and mean distance to the nearest neighbour, over the frames with two fish or more.

    Polarisation is the length of the mean unit heading. Rows must be in order of frame.
    """
    polarisation = 0.0
    distance = 0.0
    counted_frames = 0
    counted_fish = 0
    start = 0
    for end in range(1, len(frames) + 1):
        if end < len(frames) and frames[end] == frames[start]:
            continue
        in_frame = end - start
        if in_frame > 1:
            polarisation += np.hypot(headings[start:end, 0].sum(), headings[start:end, 1].sum()) / in_frame
            for fish in range(in_frame):
                distance += _to_nearest_neighbour(places[start:end], fish)
            counted_frames += 1
            counted_fish += in_frame
        start = end
    if not counted_frames:
        return np.nan, np.nan
    return polarisation / counted_frames, distance / counted_fish


def _length(lengths: Floats, trusted: Floats, seconds: Floats, quantile: float = 0.75) -> float:
    """NaN unless enough fish were seen whole. A bent or half-hidden one measures short, hence the upper quartile."""
    trusted = trusted & np.isfinite(lengths)
    if trusted.mean() < _MEASURED_SHARE or seconds[trusted].sum() < _LEAST_FISH_S:
        return np.nan
    return float(np.quantile(lengths[trusted], quantile))


def _speed(tracks: list[Bodies], times_s: Floats, length: float, least_certainty: float) -> float:
    """In body lengths a second."""
    walks = [
        walk(track.places, times_s[track.frames], track.certainties >= least_certainty, STRIDE * length)
        for track in tracks
    ]
    distance, seconds = np.sum(walks, 0)
    return float(distance / seconds / length) if seconds >= _LEAST_FISH_S else np.nan


def _rounded(metrics: Metrics) -> Metrics:
    """Those that are known, to four significant figures."""
    return {name: float(f"{value:.4g}") for name, value in metrics.items() if value is not None and np.isfinite(value)}


class TankMeter:
    def __init__(self, settings: TankSettings, picture: tuple[int, ...]) -> None:
        """For pictures of that height and width."""
        self._settings = settings
        self._size = np.array(picture[::-1])
        self._tank = settings.shape(picture)
        self._inlet = settings.inlet_in(picture)
        self._top = self._tank.outline[:, 1].min()
        tank_width, self._tank_height = np.ptp(self._tank.outline, axis=0)
        self._pixel_cm = settings.width_cm / tank_width if settings.width_cm else np.nan

    def measure(self, window: ClosedWindow, school: SchoolMetrics | None) -> tuple[Metrics, Floats]:
        """The metrics that could be measured, and how many confident keypoints fell in each cell of the picture.

        In a dense `school`, most neighbours and much of each body are hidden, so spacing and lengths are left out.
        """
        if not window.presences:
            return _without_tracks(window, school), np.zeros((MAP_CELLS, MAP_CELLS))
        tracks = [bodies_of(presence, window.times_s, self._size) for presence in window.presences]
        bodies = in_order_of_frame(tracks)
        points = np.concatenate([points_of(presence) for presence in window.presences])
        metrics = self._places(bodies.places) | self._home_range(points)
        if school:
            metrics |= {"speed_bl_s": school.speed_bl_s, "polarisation": school.alignment}
        else:
            metrics |= self._swimming(window, tracks, bodies)
        metrics["motionless"] = self._motionless(window, bodies)
        return _rounded(metrics), self._map(points)

    def _map(self, points: Floats) -> Floats:
        x, y = (points / self._size * MAP_CELLS).astype(int).clip(0, MAP_CELLS - 1).T
        return np.bincount(y * MAP_CELLS + x, minlength=MAP_CELLS**2).reshape(MAP_CELLS, MAP_CELLS)

    def _motionless(self, window: ClosedWindow, bodies: Bodies) -> int | None:
        """The median number in a frame."""
        if not np.isfinite(bodies.motionless_s).any():
            return None
        is_motionless = bodies.motionless_s >= self._settings.motionless_s
        in_frames = np.bincount(bodies.frames[is_motionless], minlength=len(window.times_s))
        return round(float(np.median(in_frames[window.observed_s > 0])))

    def _swimming(self, window: ClosedWindow, tracks: list[Bodies], bodies: Bodies) -> Metrics:
        """Boxes can give a body length for comparing distances, but only outlines give one in centimetres."""
        seconds = window.observed_s[bodies.frames]
        distinct = bodies.uncut & (bodies.certainties >= _DISTINCT)
        outline_length = _length(bodies.spans, distinct & (bodies.clarities >= _CLEAR_OUTLINE), seconds)
        if np.isnan(outline_length):
            outline_length = _length(bodies.spans, distinct, seconds, quantile=0.5)
        length = outline_length if np.isfinite(outline_length) else _length(bodies.diagonals, bodies.uncut, seconds)
        least_certainty = min(_DISTINCT, float(np.median(bodies.certainties)))
        speed = _speed(tracks, window.times_s, length, least_certainty)
        headed = np.isfinite(bodies.headings).all(1)
        polarisation, nearest = schooling(bodies.frames, bodies.places, bodies.headings)
        if not headed.all():
            polarisation, _ = schooling(bodies.frames[headed], bodies.places[headed], bodies.headings[headed])
        return {
            "speed_bl_s": speed,
            "polarisation": polarisation,
            "nearest_neighbour_bl": nearest / length,
            "length_cm": outline_length * self._pixel_cm,
            "speed_cm_s": speed * length * self._pixel_cm,
        }

    def _home_range(self, points: Floats) -> Metrics:
        used = home_range(points, self._tank)
        if not used:
            return {}
        metrics: Metrics = used.metrics(self._inlet)
        if metrics["centre_x"] is not None:
            width, height = self._size
            metrics["centre_x"] /= width
            metrics["centre_y"] /= height
        metrics["home_range_cm2"] = used.home_area * self._pixel_cm**2
        metrics["core_area_cm2"] = used.core_area * self._pixel_cm**2
        return metrics

    def _places(self, places: Floats) -> Metrics:
        tank = self._tank
        metrics: Metrics = {}
        x, y = places.T
        if self._settings.view == "side":  # The floor and the surface are no walls, and the walls overlap in depth.
            heights = (1 - (y - self._top) / self._tank_height).clip(0, 1)
            metrics["height"] = heights.mean()
            metrics["surface_share"] = np.mean(heights > _NEAR_SURFACE_HEIGHT)
        else:
            metrics["wall_share"] = np.mean(tank.clearance(x, y) < _NEAR_WALL_RADII * tank.radius)
        if self._inlet is not None:
            to_inlet = np.hypot(*(places - self._inlet).T)
            metrics["inlet_share"] = np.mean(to_inlet < _NEAR_INLET_RADII * tank.radius)
        return metrics


def _without_tracks(window: ClosedWindow, school: SchoolMetrics | None) -> Metrics:
    if school:
        return {"polarisation": school.alignment}
    if window.observed_s.any():
        return {"motionless": 0}
    return {}
