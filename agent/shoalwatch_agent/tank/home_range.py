"""Home range, core area and the metrics of Kumaran et al. 2025, Table 1. Angles are in radians."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from contourpy import contour_generator

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.geometry.tank_shapes import Shape, area_and_moment
from shoalwatch_agent.tank.density import Density, fitting_grid, kernel_density, scott_kernel

LEAST_CONFIDENCE = 0.6
HOME_SHARE, CORE_SHARE = 0.95, 0.5
METRICS = (
    *("rel_core_area", "rel_home_range", "core_ratio", "groups", "centre_x", "centre_y"),
    *("wip", "adca", "circularity", "cac"),
)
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
        field = self.density.values / level - 1
        if self.clearance is not None:  # Both terms pass smoothly through zero, so the wall's edge is not jagged.
            field = np.minimum(field, self.clearance / self.density.grid.step.max() / 20)
        shapes = contour_generator(*self.density.grid, field, fill_type="OuterOffset").filled(0, np.inf)
        groups = []
        for points, offsets in zip(*shapes, strict=True):
            rings = np.split(points, offsets[1:-1])
            area, moment = map(sum, zip(*map(area_and_moment, rings), strict=True))
            if area:
                groups.append(Group(rings, abs(area), np.asarray(moment / area)))
        return groups

    def metrics(self, inlet: Floats | None = None) -> dict[str, float | None]:
        """Those that need a tank or an inlet are None without one."""
        values: dict[str, float | None] = dict.fromkeys(METRICS)
        values["core_ratio"] = self.core_area / self.home_area
        if tank := self.tank:
            values |= {
                "rel_core_area": self.core_area / tank.area,
                "rel_home_range": min(self.home_area / tank.area, 1),
            }
        parts = self.region(self.core_level)
        least = _LEAST_GROUP * sum(part.area for part in parts)
        groups = [part for part in parts if part.area >= least] or parts
        if not groups:
            return values
        areas = [group.area for group in groups]
        centre = np.average([group.centroid for group in groups], 0, areas)
        perimeter = sum(np.hypot(*np.diff(ring, axis=0).T).sum() for group in groups for ring in group.rings)
        values |= {"groups": len(groups), "centre_x": float(centre[0]), "centre_y": float(centre[1])}
        values["circularity"] = float(4 * np.pi * sum(areas) / perimeter**2)
        if tank:
            values["cac"] = float(np.average([tank.reach(group.centroid) for group in groups], weights=areas))
            values["adca"] = union_of_arcs(_arc(group.rings[0] - tank.centre) for group in groups)
            if inlet is not None:
                values["wip"] = _wrapped(bearing(centre - tank.centre) - bearing(inlet - tank.centre))
        return values


def home_range(points: Floats, tank: Shape | None = None, bandwidth: float | None = None) -> HomeRange | None:
    """Points outside the tank are left out, and the density is cut off at its wall. None if too few are left."""
    if tank:
        points = points[tank.clearance(*points.T) >= 0]
    size = tank.radius if tank else float(np.ptp(points, axis=0).max()) if len(points) else 0
    if len(points) < _FEWEST_POINTS or not (size or bandwidth):
        return None
    covariance = np.eye(2) * bandwidth**2 if bandwidth else scott_kernel(points, size / 1000)
    density = kernel_density(points, covariance, fitting_grid(points, covariance))
    clearance = tank.clearance(density.grid.x, density.grid.y[:, None]) if tank else None
    inside = density if clearance is None else Density(density.grid, density.values * (clearance >= 0))
    if not inside.values.any():
        return None
    levels, areas = inside.isopleths([HOME_SHARE, CORE_SHARE])
    return HomeRange(density, clearance, tank, *levels.tolist(), *areas.tolist())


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
    turn, covered, reached = 2 * np.pi, 0.0, 0.0
    for start, span in sorted((start % turn + lap, span) for start, span in arcs for lap in (-turn, 0)):
        end = min(start + span, turn)
        covered, reached = covered + max(end - max(start, reached), 0), max(reached, end)
    return covered
