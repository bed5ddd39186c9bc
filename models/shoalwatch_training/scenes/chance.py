"""The random draws that scenes are made from."""

import math
from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats

Item = TypeVar("Item")


class Chance(np.random.Generator):
    def __init__(self, *seed: int) -> None:
        super().__init__(np.random.PCG64(list(seed)))

    def happens(self, probability: float) -> bool:
        return self.random() < probability

    def sometimes(self, value: float, probability: float) -> float:
        """The value with that probability, and otherwise zero."""
        return value if self.happens(probability) else 0.0

    def size(self, least: float, most: float) -> float:
        """Each doubling between the two is as likely as any other."""
        return math.exp(self.uniform(math.log(least), math.log(most)))

    def count(self, least: int, most: int) -> int:
        """A whole number, of which small ones are likelier, as they are for `size`."""
        return int(self.size(least, most + 1))

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self.integers(len(items)))]

    def colour(self, darkest: float, lightest: float, tint: float = 0.15) -> Floats:
        """Blue, green and red, which differ from one grey by about `tint` of it."""
        return (self.uniform(darkest, lightest) * np.exp(self.normal(0, tint, 3))).clip(0, 255)

    def direction(self) -> Floats:
        angle = self.uniform(0, 2 * math.pi)
        return np.array([math.cos(angle), math.sin(angle)])

    def clouds(self, height: int, width: int, grain: float, stretch: float = 1.0) -> Floats:
        """Smooth noise of about unit size, in patches `grain` pixels tall and `stretch` times as wide."""
        knots = int(height / grain) + 2, int(width / grain / stretch) + 2
        return cv2.resize(self.standard_normal(knots, np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
