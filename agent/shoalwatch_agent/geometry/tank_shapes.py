"""A tank's shape, in any one unit of length, with y pointing down as in a picture."""

from abc import ABC, abstractmethod

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels, kernel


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
        corners = np.round((self.outline - 0.5) * 16).astype(np.int32)
        return np.asarray(cv2.fillPoly(np.zeros(shape, np.uint8), [corners], (255,), shift=4))


class Circle(Shape):
    def __init__(self, x: float, y: float, radius: float) -> None:
        if not radius > 0:
            raise ValueError("the circle's radius should be above zero")
        self.centre, self.area = np.array([x, y], float), np.pi * radius**2
        angles = np.radians(np.arange(0, 360, 2))
        self.outline = self.centre + radius * np.column_stack([np.cos(angles), np.sin(angles)])

    def clearance(self, x: Floats, y: Floats) -> Floats:
        return np.asarray(self.radius - np.sqrt((x - self.centre[0]) ** 2 + (y - self.centre[1]) ** 2))

    def reach(self, point: Floats) -> float:
        return float(np.linalg.norm(point - self.centre)) / self.radius


@kernel("float64[::1](float64[:, ::1], float64[::1], float64[::1])")
def _clearance(corners: Floats, x: Floats, y: Floats) -> Floats:
    nearest, side = np.full(len(x), np.inf), np.full(len(x), -1.0)
    for k in range(len(corners)):
        x0, y0, y1 = corners[k - 1, 0], corners[k - 1, 1], corners[k, 1]
        dx, dy = corners[k, 0] - x0, y1 - y0
        for i in range(len(x)):
            along = min(max(((x[i] - x0) * dx + (y[i] - y0) * dy) / (dx * dx + dy * dy + 1e-300), 0.0), 1.0)
            nearest[i] = min(nearest[i], (x[i] - x0 - along * dx) ** 2 + (y[i] - y0 - along * dy) ** 2)
            if ((y0 > y[i]) != (y1 > y[i])) & (x[i] < x0 + (y[i] - y0) * dx / dy):
                side[i] = -side[i]
    for i in range(len(x)):
        side[i] *= np.sqrt(nearest[i])
    return side


def _cross(a: Floats, b: Floats) -> Floats:
    return np.asarray(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0])


def area_and_moment(corners: Floats) -> tuple[float, Floats]:
    """A polygon's signed area, and that area times its centroid."""
    here = corners - corners[0]  # Map coordinates are large, and would cancel.
    following = np.concatenate([here[1:], here[:1]])
    twice = _cross(here, following)
    area = float(twice.sum() / 2)
    return area, twice @ (here + following) / 6 + area * corners[0]


class Polygon(Shape):
    def __init__(self, corners: Floats) -> None:
        self.outline = np.ascontiguousarray(corners, float)
        self._edges = np.roll(self.outline, -1, 0) - self.outline
        between = self.outline[None] - self.outline[:, None]
        straddles = _cross(self._edges[:, None], between) * _cross(self._edges[:, None], between + self._edges) < 0
        area, moment = area_and_moment(self.outline)
        if not area or (straddles & straddles.T).any():
            raise ValueError("the corners should go round the tank in order, and enclose some area")
        self.area, self.centre = abs(area), moment / area

    @classmethod
    def rectangle(cls, left: float, top: float, width: float, height: float) -> "Polygon":
        return cls(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (width, height) + (left, top))

    def clearance(self, x: Floats, y: Floats) -> Floats:
        x, y = np.broadcast_arrays(x, y)
        return _clearance(self.outline, x.astype(float).ravel(), y.astype(float).ravel()).reshape(x.shape)

    def reach(self, point: Floats) -> float:
        ray, starts = point - self.centre, self.outline - self.centre
        with np.errstate(all="ignore"):
            out, along = (_cross(starts, other) / _cross(ray, self._edges) for other in (self._edges, ray))
        walls = out[(along >= -1e-9) & (along <= 1 + 1e-9) & (out >= 1 - 1e-9)]
        return float(1 / walls.min()) if len(walls) else float(ray.any())
