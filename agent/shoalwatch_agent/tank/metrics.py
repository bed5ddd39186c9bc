"""What the fish did in one window."""

from typing import Any, NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Floats, kernel
from shoalwatch_agent.geometry.boxes import CERTAINTY, centres, diagonals
from shoalwatch_agent.geometry.strides import STRIDE, uncut, walk
from shoalwatch_agent.summaries.windows import ClosedWindow, Poses, Presence
from shoalwatch_agent.tank.home_range import LEAST_CONFIDENCE, home_range
from shoalwatch_agent.tank.poses import CONFIDENCE, XY
from shoalwatch_agent.tank_settings import TankSettings
from shoalwatch_sync.records import SchoolMetrics

MAP_CELLS = 16
_DISTINCT = 0.7  # A less certain box is a fragment, or a rough place in a heap of fish.
_MEASURED_SHARE = 0.25  # Of all boxes. If fewer show a whole fish, those that do may be fragments too.
_MOSTLY = 0.5
_CLEAR_OUTLINE = 0.85  # The confidence of its surest keypoint. An outline that touches another may run on into it.
_LEAST_FISH_S = 1.0  # Less gives no length and no speed.
_HEADING_S = 0.2  # Either side of a frame.
_TRAVELLING = 0.1  # Body lengths in that time. The box of a fish that moves less does not tell its heading.
_NEAR_INLET, _NEAR_WALL, _NEAR_SURFACE = 0.5, 0.15, 0.8  # The first two in tank radii, the last as a height.


@kernel("UniTuple(float64, 2)(int64[::1], float64[:, ::1], float64[:, ::1])")
def schooling(frames: Floats, places: Floats, headings: Floats) -> tuple[float, float]:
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
                                nearest, (places[a, 0] - places[b, 0]) ** 2 + (places[a, 1] - places[b, 1]) ** 2
                            )
                    distance += np.sqrt(nearest)
            start = end
    return (polarisation / groups, distance / fish) if groups else (np.nan, np.nan)


class _Bodies(NamedTuple):
    """A row for each box. Where a fish has no outline, its box stands in."""

    frames: Floats
    places: Floats
    headings: Floats
    """Of unit length, or NaN."""
    spans: Floats
    """From snout to tail, or NaN."""
    clarities: Floats
    diagonals: Floats
    certainties: Floats
    uncut: Floats
    motionless_s: Floats


def _poses(presence: Presence) -> Poses:
    """Boxes that a user gives have none, so theirs are all unknown."""
    count = len(presence.frames)
    return presence.poses or Poses(np.full(count, np.nan), np.full((count, 1, 3), np.nan))


def _bodies(presence: Presence, times_s: Floats, size: Floats) -> _Bodies:
    frames = presence.frames
    boxes = presence.boxes
    poses = _poses(presence)
    keypoints = poses.keypoints[:, :, XY]
    axes = keypoints[:, 0] - keypoints[:, -1]
    spans = np.hypot(*axes.T).clip(1)
    places = keypoints.mean(1)
    headings = axes / spans[:, None]
    outlined = np.isfinite(places).all(1)
    if not outlined.all():
        places = centres(boxes)  # Throughout, since changing from one kind of centre to the other would be a jump.
        headings = np.where(outlined[:, None], headings, _courses(places, times_s[frames], diagonals(boxes)))
    return _Bodies(
        frames=frames,
        places=places,
        headings=headings,
        spans=spans,
        clarities=poses.keypoints[:, :, CONFIDENCE].max(1),
        diagonals=diagonals(boxes),
        certainties=boxes[:, CERTAINTY],
        uncut=uncut(boxes, size),
        motionless_s=poses.motionless_s,
    )


def _courses(places: Floats, times_s: Floats, lengths: Floats) -> Floats:
    """The direction of travel, or NaN for a fish that stays where it is."""
    before = times_s.searchsorted(times_s - _HEADING_S)
    after = times_s.searchsorted(times_s + _HEADING_S).clip(max=len(times_s) - 1)
    steps = places[after] - places[before]
    distances = np.hypot(*steps.T)
    return np.asarray(steps / np.where(distances > _TRAVELLING * lengths, distances, np.nan)[:, None])


def _points(presence: Presence) -> Floats:
    """The confident keypoints. A fish that mostly has none gives its box's centre as often, and so weighs the same."""
    keypoints = _poses(presence).keypoints
    outlined: Floats = np.asarray(np.isfinite(keypoints).all((1, 2)))
    confident = keypoints[outlined[:, None] & (keypoints[..., 2] > LEAST_CONFIDENCE)][:, :2]
    if outlined.mean() >= _MOSTLY:
        return np.asarray(confident)
    return np.concatenate([confident, centres(presence.boxes[~outlined]).repeat(keypoints.shape[1], 0)])


def _length(lengths: Floats, trusted: Floats, seconds: Floats, quantile: float = 0.75) -> float:
    """NaN unless enough fish were seen whole. A bent or half-hidden one measures short, hence the upper quartile."""
    trusted = trusted & np.isfinite(lengths)
    if trusted.mean() < _MEASURED_SHARE or seconds[trusted].sum() < _LEAST_FISH_S:
        return np.nan
    return float(np.quantile(lengths[trusted], quantile))


def _speed(tracks: list[_Bodies], times_s: Floats, length: float, least_certainty: float) -> float:
    """In body lengths a second."""
    walks = [
        walk(track.places, times_s[track.frames], track.certainties >= least_certainty, STRIDE * length)
        for track in tracks
    ]
    distance, seconds = np.sum(walks, 0)
    return float(distance / seconds / length) if seconds >= _LEAST_FISH_S else np.nan


class TankMeter:
    def __init__(self, settings: TankSettings, picture: tuple[int, ...]) -> None:
        self._settings, self._size = settings, np.array(picture[::-1])
        self._tank, self._inlet = settings.shape(picture), settings.inlet_in(picture)
        self._corner, self._extent = self._tank.outline.min(0), np.ptp(self._tank.outline, axis=0)
        self._cm = settings.width_cm / self._extent[0] if settings.width_cm else np.nan

    def measure(self, window: ClosedWindow, school: SchoolMetrics | None) -> tuple[dict[str, Any], Floats]:
        """The metrics that could be measured, and how many confident keypoints fell in each cell of the picture.

        In a dense `school`, most neighbours and much of each body are hidden, so spacing and lengths are left out.
        """
        if not window.presences:
            no_cells = np.zeros((MAP_CELLS, MAP_CELLS))
            if school:
                return {"polarisation": school.alignment}, no_cells
            return {"motionless": 0} if window.observed_s.any() else {}, no_cells
        tracks = [_bodies(presence, window.times_s, self._size) for presence in window.presences]
        order = np.argsort(np.concatenate([track.frames for track in tracks]), kind="stable")
        bodies = _Bodies(*(np.concatenate(column)[order] for column in zip(*tracks, strict=True)))
        points = np.concatenate([_points(presence) for presence in window.presences])
        values = self._places(bodies.places) | self._home_range(points)
        if school:
            values |= {"speed_bl_s": school.speed_bl_s, "polarisation": school.alignment}
        else:
            values |= self._swimming(window, tracks, bodies)
        if np.isfinite(bodies.motionless_s).any():
            resting = bodies.motionless_s >= self._settings.motionless_s
            in_frames = np.bincount(bodies.frames, resting, len(window.times_s))
            values["motionless"] = round(np.median(in_frames[window.observed_s > 0]))
        x, y = (points / self._size * MAP_CELLS).astype(int).clip(0, MAP_CELLS - 1).T
        cells = np.bincount(y * MAP_CELLS + x, minlength=MAP_CELLS**2).reshape(MAP_CELLS, MAP_CELLS)
        known = {name: value for name, value in values.items() if value is not None and np.isfinite(value)}
        return {name: float(f"{value:.4g}") for name, value in known.items()}, cells

    def _swimming(self, window: ClosedWindow, tracks: list[_Bodies], bodies: _Bodies) -> dict[str, Any]:
        """Boxes can give a body length for comparing distances, but only outlines give one in centimetres."""
        seconds = window.observed_s[bodies.frames]
        distinct = bodies.uncut & (bodies.certainties >= _DISTINCT)
        outlined = _length(bodies.spans, distinct & (bodies.clarities >= _CLEAR_OUTLINE), seconds)
        if np.isnan(outlined):
            outlined = _length(bodies.spans, distinct, seconds, quantile=0.5)
        length = outlined if np.isfinite(outlined) else _length(bodies.diagonals, bodies.uncut, seconds)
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
            "length_cm": outlined * self._cm,
            "speed_cm_s": speed * length * self._cm,
        }

    def _home_range(self, points: Floats) -> dict[str, Any]:
        used = home_range(points, self._tank)
        if not used:
            return {}
        values = {name: value for name, value in used.metrics(self._inlet).items() if value is not None}
        for name, side in zip(("centre_x", "centre_y"), self._size, strict=True):
            values[name] = values.get(name, np.nan) / side
        return values | {"home_range_cm2": used.home_area * self._cm**2, "core_area_cm2": used.core_area * self._cm**2}

    def _places(self, places: Floats) -> dict[str, Any]:
        tank = self._tank
        shares: dict[str, Any] = {}
        if self._settings.view == "side":  # The floor and the surface are no walls, and the walls overlap in depth.
            heights = (1 - (places[:, 1] - self._corner[1]) / self._extent[1]).clip(0, 1)
            shares |= {"height": heights.mean(), "surface_share": np.mean(heights > _NEAR_SURFACE)}
        else:
            shares["wall_share"] = np.mean(tank.clearance(*places.T) < _NEAR_WALL * tank.radius)
        if self._inlet is not None:
            shares["inlet_share"] = np.mean(np.hypot(*(places - self._inlet).T) < _NEAR_INLET * tank.radius)
        return shares
