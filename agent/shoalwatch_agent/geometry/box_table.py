"""Boxes by frame, as people or other programs give them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from shoalwatch_agent.arrays import Boxes, Floats


@dataclass(frozen=True)
class BoxTable:
    """Columns of equal length. A track of -1 is none."""

    frames: NDArray[np.int64]
    tracks: NDArray[np.int64]
    boxes: Boxes
    certainties: Floats
    species: NDArray[np.str_]
    sure: NDArray[np.bool_]
    labels: NDArray[np.str_]
    """As they were written."""

    @cached_property
    def by_frame(self) -> dict[int, NDArray[np.intp]]:
        """The rows of each frame, in order of frame."""
        order = np.argsort(self.frames, kind="stable")
        numbers, starts = np.unique(self.frames[order], return_index=True)
        return dict(zip(numbers.tolist(), np.split(order, starts[1:]), strict=False))

    def rows(self, frame: int) -> NDArray[np.intp]:
        return self.by_frame.get(frame, np.empty(0, np.intp))
