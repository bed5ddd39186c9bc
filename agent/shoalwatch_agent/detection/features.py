"""What the detector network sees: 64 bytes for each cell of 4 x 4 pixels.

| Bytes | Content |
|---|---|
| 0-15 | Grey |
| 16-31 | Grey less the scenery's, with small differences magnified |
| 32-63 | At half size: U, V, their differences, the change since the last look and its size, the mask, the sway |

Packing cells here makes the network's first layer a 1 x 1 convolution on bytes, with no conversion or transpose.
"""

import math

import numpy as np

from shoalwatch_agent.arrays import Pixels, kernel
from shoalwatch_agent.video.frames import Picture

FEATURES = "yuv-cells-1"
CELL = 4
CHANNELS = 64

# The planes at full size, and those at half size.
_GREY, _GREY_DIFFERENCE = range(2)
_U, _V, _U_DIFFERENCE, _V_DIFFERENCE, _CHANGE, _CHANGE_SIZE, _MASK, _SWAY = range(8)
_FULL_PLANES = 2
_HALF_PLANES = 8

_BLACK = 16
_ZERO = 128  # The byte for no colour, and for no difference.
_STEEP_LEVELS = 16
_STEEPER_BY = 3
_MOST_DIFFERENCE = 79  # With the steep part added, this just fills a byte.
_MOST_SWAY = 150
_COARSEST_STRIDE = 32

_PLANE = "uint8[:, ::1]"


@kernel("void(uint8[::1], uint8[::1], uint8[::1])")
def _difference(now: Pixels, before: Pixels, out: Pixels) -> None:
    """Four times as steep within 16 levels of zero, where a fish in murky water lies."""
    for i in range(len(now)):
        difference = np.int16(np.int16(now[i]) - np.int16(before[i]))
        steep = min(max(difference, np.int16(-_STEEP_LEVELS)), np.int16(_STEEP_LEVELS))
        wide = min(max(difference, np.int16(-_MOST_DIFFERENCE)), np.int16(_MOST_DIFFERENCE))
        out[i] = _ZERO + _STEEPER_BY * steep + wide


@kernel("void(uint8[::1], uint8[::1])")
def _copy(line: Pixels, out: Pixels) -> None:
    for i in range(len(line)):
        out[i] = line[i]


@kernel("void(uint8[::1], uint8[::1], uint8[::1], uint8[::1])")
def _halve_change(upper: Pixels, lower: Pixels, mean: Pixels, size: Pixels) -> None:
    """The mean of each four pixels, and their range with zero included."""
    for i in range(len(upper) // 2):
        a = upper[2 * i]
        b = upper[2 * i + 1]
        c = lower[2 * i]
        d = lower[2 * i + 1]
        mean[i] = (a + b + c + d) >> 2
        size[i] = max(a, b, c, d, np.uint8(_ZERO)) - min(a, b, c, d, np.uint8(_ZERO))


@kernel("void(uint8[::1], uint8[::1], uint8[::1])")
def _halve_mask(upper: Pixels, lower: Pixels, out: Pixels) -> None:
    """Half the mean of each four pixels."""
    for i in range(len(upper) // 2):
        out[i] = (upper[2 * i] + upper[2 * i + 1] + lower[2 * i] + lower[2 * i + 1]) >> 3


@kernel("void(uint8[::1], uint8[::1])")
def _magnify_sway(spread: Pixels, out: Pixels) -> None:
    for i in range(len(spread)):
        out[i] = _STEEPER_BY * min(spread[i], np.uint8(_STEEP_LEVELS)) + min(spread[i], np.uint8(_MOST_SWAY))


@kernel(f"void({', '.join([_PLANE] * 9)}, uint8[:, :, ::1], uint8[:, :, ::1])")
def _planes(
    y: Pixels,
    u: Pixels,
    v: Pixels,
    scenery_y: Pixels,
    scenery_u: Pixels,
    scenery_v: Pixels,
    spread: Pixels,
    earlier: Pixels,
    mask: Pixels,
    full: Pixels,
    half: Pixels,
) -> None:
    """Each feature as a plane of its own, which vectorises along rows."""
    change = np.empty((2, y.shape[1]), np.uint8)
    for row in range(u.shape[0]):
        for k in range(2):
            line = 2 * row + k
            _copy(y[line], full[_GREY, line])
            _difference(y[line], scenery_y[line], full[_GREY_DIFFERENCE, line])
            _difference(y[line], earlier[line], change[k])
        _copy(u[row], half[_U, row])
        _copy(v[row], half[_V, row])
        _difference(u[row], scenery_u[row], half[_U_DIFFERENCE, row])
        _difference(v[row], scenery_v[row], half[_V_DIFFERENCE, row])
        _halve_change(change[0], change[1], half[_CHANGE, row], half[_CHANGE_SIZE, row])
        _halve_mask(mask[2 * row], mask[2 * row + 1], half[_MASK, row])
        _magnify_sway(spread[row], half[_SWAY, row])


@kernel("void(uint32[:, :, ::1], uint16[:, :, ::1], uint32[:, :, ::1])")
def _interleave(full: Pixels, half: Pixels, cells: Pixels) -> None:
    """Move a cell's four bytes of each plane as one word."""
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            for plane in range(_FULL_PLANES):
                for k in range(CELL):
                    cells[row, column, plane * CELL + k] = full[plane, row * CELL + k, column]
            for plane in range(_HALF_PLANES):
                upper = half[plane, 2 * row, column]
                lower = half[plane, 2 * row + 1, column]
                cells[row, column, _FULL_PLANES * CELL + plane] = upper | lower << 16


class FeatureEncoder:
    """Encodes pictures of one size, padded with still black to the multiple of 32 that the network needs."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        height, width = (math.ceil(side / _COARSEST_STRIDE) * _COARSEST_STRIDE for side in shape)
        self._full = np.full((_FULL_PLANES, height, width), _ZERO, np.uint8)
        self._full[_GREY] = _BLACK
        self._half = np.full((_HALF_PLANES, height // 2, width // 2), _ZERO, np.uint8)
        self._half[[_CHANGE_SIZE, _MASK, _SWAY]] = 0
        self._cells = np.empty((1, height // CELL, width // CELL, CHANNELS), np.uint8)

    def encode(self, picture: Picture, scenery: Picture, spread: Pixels, earlier: Pixels, mask: Pixels) -> Pixels:
        """A batch of one, valid until the next call."""
        _planes(*picture, *scenery, spread, earlier, mask, self._full, self._half)
        _interleave(self._full.view(np.uint32), self._half.view(np.uint16), self._cells[0].view(np.uint32))
        return self._cells
