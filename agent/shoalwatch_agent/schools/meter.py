"""Telling which windows hold a dense school, and measuring it in those alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.schools.crowding import Motion, motion_in, sightings_in
from shoalwatch_agent.schools.flow import Flow, FlowMeter
from shoalwatch_agent.schools.scene import Scene, cells_within
from shoalwatch_agent.schools.shots import Shots, spaced
from shoalwatch_agent.schools.speed import school_speed
from shoalwatch_agent.settings import WINDOW_S
from shoalwatch_agent.summaries.windows import ClosedWindow
from shoalwatch_sync.records import SchoolMetrics

_SCENE_STEP_S = 0.5
_FEWEST_SHOTS = 4
_ALL_PASSING = 0.95  # Without near fish to go by, the picture must leave no doubt.
_RESTING_SHARE = 0.25  # Of the usual speed. A cell that moves less has no heading.
_LEAST_AGREEMENT = 0.2  # Below this the school mills or turns, and has no one direction.


class _Limits(NamedTuple):
    passing: float
    """The least. It is over 0.9 in pens."""
    cover: float
    """The least. A few fish in open water leave nothing that lasts either, but they cover little."""
    crosswise: float
    """The most. It is 0.2 to 0.35 in pens, and from 0.43 in seagrass."""


_TO_BEGIN = _Limits(passing=0.8, cover=0.35, crosswise=0.40)
_TO_REMAIN = _Limits(passing=0.65, cover=0.25, crosswise=0.45)
"""Wider, so that a pen's windows do not take turns, and a school that slows down is still measured."""


class SchoolMeter:
    def __init__(self, region: Pixels) -> None:
        """`region` is set where fish can be seen."""
        self.shots = Shots()
        self._region = region
        self._size = np.array(region.shape[::-1])
        self._within = cells_within(region)
        self._flow = FlowMeter()
        self._was_dense = False

    def measure(self, window: ClosedWindow) -> SchoolMetrics | None:
        """None if its fish could be counted. Call it for each window in turn."""
        school = self._school_in(window) if window.observed_s.any() else None
        self._was_dense = school is not None
        self.shots.thin_before(window.end_s, step_s=_SCENE_STEP_S, oldest_s=window.end_s - WINDOW_S)
        return school

    def _school_in(self, window: ClosedWindow) -> SchoolMetrics | None:
        last_s = window.times_s[-1]
        shots = self.shots.between(window.times_s[0], last_s)
        # A video's last window may be too short to judge alone, so this reaches back into the one before.
        recent = spaced(self.shots.between(last_s - WINDOW_S, last_s), _SCENE_STEP_S)
        scene = Scene(recent, self._region) if len(recent) >= _FEWEST_SHOTS else None
        sightings = sightings_in(window, self._region)
        by_boxes = window.lower_bound or sightings.heaped
        may_be_full = scene is not None and self._may_be_full(scene)
        if not by_boxes and not may_be_full:
            return None
        motion = motion_in(self._flow.probe(shots), self._within)
        by_picture = scene is not None and self._is_from_within(scene, motion, sightings.near)
        if not by_boxes and not by_picture:
            return None
        flows = self._flow.measure(shots, motion.usual_widths_s)
        values = {"speed_bl_s": school_speed(window.with_faint_tracks(), flows, self._size)}
        if scene:
            values |= _spread(scene.occupancy, self._within) | _heading(flows, scene.occupancy)
        return SchoolMetrics(**{name: float(f"{value:.4g}") for name, value in values.items() if value is not None})

    def _may_be_full(self, scene: Scene) -> bool:
        limits = _TO_REMAIN if self._was_dense else _TO_BEGIN
        return scene.passing_share >= limits.passing and bool(scene.occupancy[self._within].mean() >= limits.cover)

    def _is_from_within(self, scene: Scene, motion: Motion, near: bool) -> bool:
        """Whether a picture in which little lasts is of fish, and not of grass, light or a moving camera."""
        if not motion.has_parallax:
            return False
        if self._was_dense:
            return motion.crosswise < _TO_REMAIN.crosswise
        beyond_doubt = motion.streaming and scene.passing_share >= _ALL_PASSING
        return motion.crosswise < _TO_BEGIN.crosswise and (near or beyond_doubt)


def _spread(occupancy: Floats, within: Floats) -> dict[str, float | None]:
    if not occupancy.any():
        return {}
    rows, columns = np.indices(occupancy.shape)
    height, width = occupancy.shape
    down = (rows + 0.5) / height
    across = (columns + 0.5) / width
    return {
        "school_cover": occupancy[within].mean(),
        "school_across": np.average(across, weights=occupancy),
        "school_height": 1 - np.average(down, weights=occupancy),
    }


def _heading(flows: Sequence[Flow], occupancy: Floats) -> dict[str, float | None]:
    """Each cell counts for the share of the time in which it held fish."""
    if not flows or not occupancy.any():
        return {}
    velocities = np.array([flow.in_cells() for flow in flows]) @ np.array([1, -1j])  # As complex numbers, with y up.
    speeds = np.abs(velocities)
    usual = float(np.average(speeds.mean(0), weights=occupancy))
    weights = np.where(speeds > _RESTING_SHARE * usual, occupancy, 0)
    if not weights.any():
        return {}
    summed_headings = (weights * velocities / speeds.clip(1e-9)).sum((1, 2))  # One for each flow.
    overall = summed_headings.sum() / weights.sum()
    return {
        "flow_widths_s": usual,
        "alignment": min(np.abs(summed_headings).sum() / weights.sum(), 1.0),
        "direction_deg": np.angle(overall, deg=True) if abs(overall) >= _LEAST_AGREEMENT else None,
    }
