"""How a camera has shifted, turned and zoomed."""

from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Floats


class Pose(NamedTuple):
    """Takes a place in one picture to the same place in another.

    Places are complex numbers, measured from the picture's middle in lengths of its longer side.
    """

    turn: complex = 1
    """Its size is the zoom."""
    shift: complex = 0

    @property
    def distance(self) -> float:
        """The furthest that it moves anything in the picture, roughly."""
        return abs(self.shift) + abs(self.turn - 1) / 2

    def then(self, later: "Pose") -> "Pose":
        return Pose(later.turn * self.turn, later.turn * self.shift + later.shift)

    def inverse(self) -> "Pose":
        return Pose(1 / self.turn, -self.shift / self.turn)

    def scaled(self, share: float) -> "Pose":
        return Pose(1 + share * (self.turn - 1), share * self.shift)

    def matrix(self, shape: tuple[int, ...]) -> Floats:
        """For the pixels of a picture of this shape."""
        middle = complex(shape[1] - 1, shape[0] - 1) / 2
        offset = middle - self.turn * middle + self.shift * max(shape)
        return np.array([[self.turn.real, -self.turn.imag, offset.real], [self.turn.imag, self.turn.real, offset.imag]])


AT_REST = Pose()
