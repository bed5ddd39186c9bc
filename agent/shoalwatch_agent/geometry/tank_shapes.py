"""A tank's shape, in any one unit of length, with y pointing down as in a picture."""

from abc import ABC, abstractmethod

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels, kernel

_SUBPIXEL_BITS = 4
_OUTLINE_STEP_DEGREES = 2
_ROUNDING = 1e-9


class Shape(ABC):
    outline: Floats
    centre: Floats
    area: float

    @abstractmethod
    def clearance(self, x: Floats, y: Floats) -> Floats:
        """The distance to the wall, which is negative outside."""

    @abstractmethod
    def reach(self, point: Floats) -> float:
        """How far out a point lies, from 0 at the centre to 1 at the wall in its direction."""

    @property
    def radius(self) -> float:
        """That of a circle of the same area."""
        return float(np.sqrt(self.area / np.pi))

    def mask(self, shape: tuple[int, ...]) -> Pixels:
        # OpenCV counts from the middle of the first pixel, and an outline from its corner.
        corners = np.round((self.outline - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
        return np.asarray(cv2.fillPoly(np.zeros(shape, np.uint8), [corners], (255,), shift=_SUBPIXEL_BITS))


class Circle(Shape):
    def __init__(self, x: float, y: float, radius: float) -> None:
        if not radius > 0:
            raise ValueError("the circle's radius should be above zero")
        self.centre = np.array([x, y], float)
        self.area = np.pi * radius**2
        angles = np.radians(np.arange(0, 360, _OUTLINE_STEP_DEGREES))
        self.outline = self.centre + radius * np.column_stack([np.cos(angles), np.sin(angles)])

    def clearance(self, x: Floats, y: Floats) -> Floats:
        return np.asarray(self.radius - np.sqrt((x - self.centre[0]) ** 2 + (y - self.centre[1]) ** 2))

    def reach(self, point: Floats) -> float:
        return float(np.linalg.norm(point - self.centre)) / self.radius


@kernel("float64[::1](float64[:, ::1], float64[::1], float64[::1])")
def _clearance(corners: Floats, x: Floats, y: Floats) -> Floats:
    """A point is inside if a ray from it to the right crosses an odd number of edges."""
    nearest_squared = np.full(len(x), np.inf)
    side = np.full(len(x), -1.0)
    for k in range(len(corners)):
        x0 = corners[k - 1, 0]
        y0 = corners[k - 1, 1]
        y1 = corners[k, 1]
        dx = corners[k, 0] - x0
        dy = y1 - y0
        for i in range(len(x)):
            along_line = ((x[i] - x0) * dx + (y[i] - y0) * dy) / (dx * dx + dy * dy + 1e-300)
            along = min(max(along_line, 0.0), 1.0)
            nearest_squared[i] = min(nearest_squared[i], (x[i] - x0 - along * dx) ** 2 + (y[i] - y0 - along * dy) ** 2)
            spans_its_row = (y0 > y[i]) != (y1 > y[i])
            passes_to_its_right = x[i] < x0 + (y[i] - y0) * dx / dy
            if spans_its_row & passes_to_its_right:
                side[i] = -side[i]
    for i in range(len(x)):
        side[i] *= np.sqrt(nearest_squared[i])
    return side


def _cross(a: Floats, b: Floats) -> Floats:
    return np.asarray(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0])


def area_and_moment(corners: Floats) -> tuple[float, Floats]:
    """A polygon's signed area, and that area times its centroid."""
    here = corners - corners[0]  # Map coordinates are large, and would cancel.
    following = np.concatenate([here[1:], here[:1]])
    doubled_areas = _cross(here, following)
    area = float(doubled_areas.sum() / 2)
    return area, doubled_areas @ (here + following) / 6 + area * corners[0]


def _crosses_itself(corners: Floats, edges: Floats) -> bool:
    """Two edges cross if the ends of each lie on opposite sides of the other."""
    to_starts = corners[None] - corners[:, None]
    to_ends = to_starts + edges
    straddles = _cross(edges[:, None], to_starts) * _cross(edges[:, None], to_ends) < 0
    return bool((straddles & straddles.T).any())


class Polygon(Shape):
    def __init__(self, corners: Floats) -> None:
        self.outline = np.ascontiguousarray(corners, float)
        self._edges = np.roll(self.outline, -1, 0) - self.outline
        area, moment = area_and_moment(self.outline)
        if not area or _crosses_itself(self.outline, self._edges):
            raise ValueError("the corners should go round the tank in order, and enclose some area")
        self.area = abs(area)
        self.centre = moment / area

    @classmethod
    def rectangle(cls, left: float, top: float, width: float, height: float) -> "Polygon":
        return cls(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (width, height) + (left, top))

    def clearance(self, x: Floats, y: Floats) -> Floats:
        x, y = np.broadcast_arrays(x, y)
        return _clearance(self.outline, x.astype(float).ravel(), y.astype(float).ravel()).reshape(x.shape)

    def reach(self, point: Floats) -> float:
        ray = point - self.centre
        starts = self.outline - self.centre
        # Where the ray meets each edge's line, in lengths of the ray and of the edge. Parallel lines never meet.
        with np.errstate(all="ignore"):
            along_ray = _cross(starts, self._edges) / _cross(ray, self._edges)
            along_edge = _cross(starts, ray) / _cross(ray, self._edges)
        meets_edge = (along_edge >= -_ROUNDING) & (along_edge <= 1 + _ROUNDING)
        walls_beyond = along_ray[meets_edge & (along_ray >= 1 - _ROUNDING)]
        if len(walls_beyond):
            return float(1 / walls_beyond.min())
        return 1.0 if ray.any() else 0.0
