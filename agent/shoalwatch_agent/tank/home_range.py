"""Home range, core area and the metrics of Kumaran et al. 2025, Table 1. Angles are in radians."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from contourpy import contour_generator

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.geometry.tank_shapes import Shape, area_and_moment
from shoalwatch_agent.tank.density import Density, fitting_grid, kernel_density, scott_kernel
from shoalwatch_sync.records import HOME_RANGE_METRICS

LEAST_CONFIDENCE = 0.6
"""A keypoint counts if its confidence is over this."""

# The shares of the density that each region holds.
HOME_SHARE = 0.95
CORE_SHARE = 0.5

_NARROWEST_KERNEL = 1000  # The kernel's width is at least one part in this many of the tank's radius.
_WALL_CELLS = 20  # Over this many cells from the wall, its term rises to 1.
_FEWEST_POINTS = 5
_LEAST_GROUP = 0.01  # Of the core area. A sliver that only just crosses the level is no group of fish.


@dataclass(frozen=True)
class Group:
    """One connected part of a region."""

    rings: list[Floats]
    """Its outline, and then its holes."""
    area: float
    centroid: Floats


@dataclass(frozen=True)
class HomeRange:
    density: Density
    """Before it is cut off at the wall."""
    clearance: Floats | None
    tank: Shape | None
    home_level: float
    core_level: float
    home_area: float
    core_area: float

    def region(self, level: float) -> list[Group]:
        """Where the density is above the level."""
        field = self.density.values / level - 1
        if self.clearance is not None:  # Both terms pass smoothly through zero, so the wall's edge is not jagged.
            field = np.minimum(field, self.clearance / self.density.grid.step.max() / _WALL_CELLS)
        shapes = contour_generator(*self.density.grid, field, fill_type="OuterOffset").filled(0, np.inf)
        groups = []
        for points, offsets in zip(*shapes, strict=True):
            rings = np.split(points, offsets[1:-1])
            areas, moments = zip(*map(area_and_moment, rings), strict=True)
            area = sum(areas)  # A hole's is negative.
            if area:
                groups.append(Group(rings, abs(area), np.asarray(sum(moments) / area)))
        return groups

    def metrics(self, inlet: Floats | None = None) -> dict[str, float | None]:
        """Those that need a tank or an inlet are None without one."""
        values: dict[str, float | None] = dict.fromkeys(HOME_RANGE_METRICS)
        values["core_ratio"] = self.core_area / self.home_area
        tank = self.tank
        if tank:
            values["rel_core_area"] = self.core_area / tank.area
            values["rel_home_range"] = min(self.home_area / tank.area, 1)
        groups = self._core_groups()
        if not groups:
            return values

        areas = [group.area for group in groups]
        centre = np.average([group.centroid for group in groups], axis=0, weights=areas)
        perimeter = sum(_length_of(ring) for group in groups for ring in group.rings)
        values["groups"] = len(groups)
        values["centre_x"], values["centre_y"] = centre.tolist()
        values["circularity"] = float(4 * np.pi * sum(areas) / perimeter**2)
        if tank:
            values["cac"] = float(np.average([tank.reach(group.centroid) for group in groups], weights=areas))
            values["adca"] = union_of_arcs(_arc(group.rings[0] - tank.centre) for group in groups)
            if inlet is not None:
                values["wip"] = _wrapped(bearing(centre - tank.centre) - bearing(inlet - tank.centre))
        return values

    def _core_groups(self) -> list[Group]:
        """Without the slivers, unless there is nothing else."""
        parts = self.region(self.core_level)
        least_area = _LEAST_GROUP * sum(part.area for part in parts)
        return [part for part in parts if part.area >= least_area] or parts


def home_range(points: Floats, tank: Shape | None = None, bandwidth: float | None = None) -> HomeRange | None:
    """Points outside the tank are left out, and the density is cut off at its wall. None if too few are left."""
    if tank:
        points = points[tank.clearance(*points.T) >= 0]
    if len(points) < _FEWEST_POINTS:
        return None
    size = tank.radius if tank else float(np.ptp(points, axis=0).max())
    if not size and not bandwidth:
        return None
    covariance = np.eye(2) * bandwidth**2 if bandwidth else scott_kernel(points, size / _NARROWEST_KERNEL)
    density = kernel_density(points, covariance, fitting_grid(points, covariance))
    clearance = None
    inside = density
    if tank:
        clearance = tank.clearance(density.grid.x, density.grid.y[:, None])
        inside = Density(density.grid, np.where(clearance >= 0, density.values, 0))
    if not inside.values.any():
        return None
    levels, areas = inside.isopleths([HOME_SHARE, CORE_SHARE])
    home_level, core_level = levels.tolist()
    home_area, core_area = areas.tolist()
    return HomeRange(
        density=density,
        clearance=clearance,
        tank=tank,
        home_level=home_level,
        core_level=core_level,
        home_area=home_area,
        core_area=core_area,
    )


def _length_of(ring: Floats) -> np.float64:
    return np.float64(np.hypot(*np.diff(ring, axis=0).T).sum())


def bearing(offset: Floats) -> float:
    """Anticlockwise as seen in the picture."""
    return float(np.arctan2(-offset[1], offset[0]))


def _wrapped(angle: float) -> float:
    return float(np.arctan2(np.sin(angle), np.cos(angle)))


def mean_angle(angles: Sequence[float]) -> float | None:
    """The direction of the mean unit vector: either side of half a turn averages to half a turn, not to zero."""
    mean = np.exp(1j * np.array(angles)).sum()
    return float(np.angle(mean)) if abs(mean) > 1e-9 else None


def _arc(ring: Floats) -> tuple[float, float]:
    """The start and span of the directions that a closed outline covers. One around the centre covers them all."""
    angles = np.unwrap(np.arctan2(ring[:, 1], ring[:, 0]))
    return float(angles.min()), min(float(np.ptp(angles)), 2 * np.pi)


def union_of_arcs(arcs: Iterable[tuple[float, float]]) -> float:
    """The angle that the arcs cover together, each given as a start and a span."""
    turn = 2 * np.pi
    # Each arc is also laid a turn earlier, so that what runs past a full turn counts from zero.
    laid_out = []
    for start, span in arcs:
        laid_out.append((start % turn, span))
        laid_out.append((start % turn - turn, span))
    covered = 0.0
    reached = 0.0
    for start, span in sorted(laid_out):
        end = min(start + span, turn)
        covered += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return covered
