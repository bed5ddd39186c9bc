"""The scene without its fish: a running median of snapshots."""

from collections.abc import Sequence

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels, kernel
from shoalwatch_agent.geometry.boxes import region
from shoalwatch_agent.video.frames import Picture

SNAPSHOTS = 15
_RUN = 1024  # Pixels that are sorted together.
_PLANE_SCALES = (1, 0.5, 0.5)  # Of Y, U and V.
_HELD_MARGIN = 2  # Pixels.
_BLACK = 16
_TINT_STEP = 4  # Pixels between those from which the tint is judged.


@kernel("void(uint8[:, ::1], uint8[::1], uint8[::1])")
def _median_and_spread(stack: Pixels, median: Pixels, spread: Pixels) -> None:
    """Sort the snapshots of a run of pixels at once, by a network of vector minima and maxima that stays in cache."""
    count = len(stack)
    run = np.empty((count, _RUN), np.uint8)
    for start in range(0, stack.shape[1], _RUN):
        length = min(_RUN, stack.shape[1] - start)
        for row in range(count):
            source = stack[row, start : start + length]
            target = run[row]
            for i in range(length):
                target[i] = source[i]
        for step in range(count):
            for row in range(step % 2, count - 1, 2):
                first = run[row]
                second = run[row + 1]
                for i in range(_RUN):
                    lesser = min(first[i], second[i])
                    greater = max(first[i], second[i])
                    first[i] = lesser
                    second[i] = greater
        low = run[count // 4]
        middle = run[count // 2]
        high = run[count - 1 - count // 4]
        middles = median[start : start + length]
        spreads = spread[start : start + length]
        for i in range(length):
            middles[i] = middle[i]
            spreads[i] = high[i] - low[i]


def _summary_of(stack: Pixels) -> tuple[Pixels, Pixels]:
    """The median and the spread of one plane's snapshots."""
    median = np.empty(stack.shape[1:], np.uint8)
    spread = np.empty_like(median)
    _median_and_spread(stack.reshape(SNAPSHOTS, -1), median.reshape(-1), spread.reshape(-1))
    return median, spread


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
        for stack, plane, known, scale in zip(self._stacks, picture, self.picture, _PLANE_SCALES, strict=True):
            stack[self._oldest] = plane
            for box in held:
                where = region(box, scale, margin=_HELD_MARGIN)
                stack[self._oldest][where] = known[where]
        self._oldest = (self._oldest + 1) % SNAPSHOTS
        self._summarise()

    def relight(self, gain: Floats, picture: Picture) -> None:
        """Multiply brightness by a smooth `gain` field, and take on the picture's overall tint."""
        height, width = picture.y.shape
        field = cv2.resize(gain.astype(np.float32), (width, height))
        greys, us, vs = self._stacks
        for grey in greys:
            grey[:] = ((grey - np.float32(_BLACK)) * field + (_BLACK + 0.5)).clip(0, 255)  # The half rounds it.
        us[:] = (us + _change_of_tint(picture.u, self.picture.u)).clip(0, 255)
        vs[:] = (vs + _change_of_tint(picture.v, self.picture.v)).clip(0, 255)
        self._summarise()

    def _summarise(self) -> None:
        greys, us, vs = self._stacks
        y, spread = _summary_of(greys)
        u, _ = _summary_of(us)
        v, _ = _summary_of(vs)
        self.picture = Picture(y, u, v)
        self.spread = cv2.resize(spread, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _change_of_tint(plane: Pixels, known: Pixels) -> np.int16:
    sampled = np.s_[::_TINT_STEP, ::_TINT_STEP]
    return np.int16(np.median(plane[sampled].astype(np.int16) - known[sampled]))
