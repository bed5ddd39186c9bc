"""The scene without its fish: a running median of snapshots."""

from collections.abc import Sequence

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels, kernel
from shoalwatch_agent.geometry.boxes import region
from shoalwatch_agent.video.frames import Picture

SNAPSHOTS = 15
_RUN = 1024


@kernel("void(uint8[:, ::1], uint8[::1], uint8[::1])")
def _median_and_spread(stack: Pixels, median: Pixels, spread: Pixels) -> None:
    """Sort the snapshots of a run of pixels at once, by a network of vector minima and maxima that stays in cache."""
    count = len(stack)
    run = np.empty((count, _RUN), np.uint8)
    for start in range(0, stack.shape[1], _RUN):
        length = min(_RUN, stack.shape[1] - start)
        for row in range(count):
            source, target = stack[row, start : start + length], run[row]
            for i in range(length):
                target[i] = source[i]
        for step in range(count):
            for row in range(step % 2, count - 1, 2):
                a, b = run[row], run[row + 1]
                for i in range(_RUN):
                    a[i], b[i] = min(a[i], b[i]), max(a[i], b[i])
        low, middle, high = run[count // 4], run[count // 2], run[count - 1 - count // 4]
        middles, spreads = median[start : start + length], spread[start : start + length]
        for i in range(length):
            middles[i] = middle[i]
            spreads[i] = high[i] - low[i]


class Scenery:
    """`picture` is each pixel's median; `spread`, at half size, is its interquartile range, which marks sway."""

    picture: Picture
    spread: Pixels

    def __init__(self, pictures: Sequence[Picture]) -> None:
        chosen = [pictures[i] for i in np.linspace(0, len(pictures) - 1, SNAPSHOTS).round().astype(int)]
        self._stacks = [np.stack(planes) for planes in zip(*chosen, strict=True)]
        self._oldest = 0
        self._summarise()

    def add(self, picture: Picture, held: Boxes) -> None:
        """Replace the oldest snapshot. Under the `held` boxes the scenery stays as it was."""
        for stack, plane, known, scale in zip(self._stacks, picture, self.picture, (1, 0.5, 0.5), strict=True):
            stack[self._oldest] = plane
            for box in held:
                where = region(box, scale, margin=2)
                stack[self._oldest][where] = known[where]
        self._oldest = (self._oldest + 1) % SNAPSHOTS
        self._summarise()

    def relight(self, gain: Floats, picture: Picture) -> None:
        """Multiply brightness by a smooth `gain` field, and take on the picture's overall tint."""
        height, width = picture.y.shape
        field = cv2.resize(gain.astype(np.float32), (width, height))
        for grey in self._stacks[0]:
            grey[:] = ((grey - np.float32(16)) * field + 16.5).clip(0, 255)
        for stack, plane, known in zip(self._stacks[1:], picture[1:], self.picture[1:], strict=True):
            stack[:] = (stack + np.median(plane[::4, ::4].astype(np.int16) - known[::4, ::4]).astype(np.int16)).clip(
                0, 255
            )
        self._summarise()

    def _summarise(self) -> None:
        medians, spreads = ([np.empty(stack.shape[1:], np.uint8) for stack in self._stacks] for _ in range(2))
        for stack, median, spread in zip(self._stacks, medians, spreads, strict=True):
            _median_and_spread(stack.reshape(SNAPSHOTS, -1), median.reshape(-1), spread.reshape(-1))
        self.picture = Picture(*medians)
        self.spread = cv2.resize(spreads[0], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
