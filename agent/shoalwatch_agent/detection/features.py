"""What the detector network sees: 64 bytes for each cell of 4 x 4 pixels.

| Bytes | Content |
|---|---|
| 0-15 | Grey |
| 16-31 | Grey less the scenery's, with small differences magnified |
| 32-63 | At half size: U, V, their differences, the change since the last look and its size, the mask, the sway |

Packing cells here makes the network's first layer a 1 x 1 convolution on bytes, with no conversion or transpose.
"""

import numpy as np

from shoalwatch_agent.arrays import Pixels, kernel
from shoalwatch_agent.video.frames import Picture

FEATURES = "yuv-cells-1"
CELL = 4
CHANNELS = 64
_PLANE = "uint8[:, ::1]"


@kernel("void(uint8[::1], uint8[::1], uint8[::1])")
def _difference(now: Pixels, before: Pixels, out: Pixels) -> None:
    """Four times as steep within 16 levels of zero, where a fish in murky water lies."""
    for i in range(len(now)):
        d = np.int16(np.int16(now[i]) - np.int16(before[i]))
        out[i] = 128 + 3 * min(max(d, np.int16(-16)), np.int16(16)) + min(max(d, np.int16(-79)), np.int16(79))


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
    width = y.shape[1]
    change = np.empty((2, width), np.uint8)
    for row in range(u.shape[0]):
        for k in range(2):
            line, out = y[2 * row + k], full[0, 2 * row + k]
            for i in range(width):
                out[i] = line[i]
            _difference(line, scenery_y[2 * row + k], full[1, 2 * row + k])
            _difference(line, earlier[2 * row + k], change[k])
        _difference(u[row], scenery_u[row], half[2, row])
        _difference(v[row], scenery_v[row], half[3, row])
        for plane, line in ((0, u[row]), (1, v[row])):
            out = half[plane, row]
            for i in range(width // 2):
                out[i] = line[i]
        upper, lower, signed, size = change[0], change[1], half[4, row], half[5, row]
        for i in range(width // 2):
            a, b, c, d = upper[2 * i], upper[2 * i + 1], lower[2 * i], lower[2 * i + 1]
            signed[i] = (a + b + c + d) >> 2
            size[i] = max(a, b, c, d, np.uint8(128)) - min(a, b, c, d, np.uint8(128))
        upper, lower, out = mask[2 * row], mask[2 * row + 1], half[6, row]
        for i in range(width // 2):
            out[i] = (upper[2 * i] + upper[2 * i + 1] + lower[2 * i] + lower[2 * i + 1]) >> 3
        line, out = spread[row], half[7, row]
        for i in range(width // 2):
            out[i] = 3 * min(line[i], np.uint8(16)) + min(line[i], np.uint8(150))


@kernel("void(uint32[:, :, ::1], uint16[:, :, ::1], uint32[:, :, ::1])")
def _interleave(full: Pixels, half: Pixels, cells: Pixels) -> None:
    """Move a cell's four bytes of each plane as one word."""
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            for plane in range(2):
                for k in range(CELL):
                    cells[row, column, plane * CELL + k] = full[plane, row * CELL + k, column]
            for plane in range(8):
                cells[row, column, 8 + plane] = half[plane, 2 * row, column] | half[plane, 2 * row + 1, column] << 16


class FeatureEncoder:
    """Encodes pictures of one size, padded with still black to the multiple of 32 that the network needs."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        height, width = (-(-side // 32) * 32 for side in shape)
        self._full = np.empty((2, height, width), np.uint8)
        self._half = np.empty((8, height // 2, width // 2), np.uint8)
        self._full.T[:] = (16, 128)
        self._half.T[:] = (128, 128, 128, 128, 128, 0, 0, 0)
        self._cells = np.empty((1, height // CELL, width // CELL, CHANNELS), np.uint8)
        self._words = self._full.view(np.uint32), self._half.view(np.uint16), self._cells[0].view(np.uint32)

    def encode(self, picture: Picture, scenery: Picture, spread: Pixels, earlier: Pixels, mask: Pixels) -> Pixels:
        """A batch of one, valid until the next call."""
        _planes(*picture, *scenery, spread, earlier, mask, self._full, self._half)
        _interleave(*self._words)
        return self._cells
