"""ViBe background subtraction, written from the description by Barnich and Van Droogenbroeck (2011).

Each pixel keeps 20 past values, and is background when two of them lie within 20 grey levels of it. One
background pixel in 16 then replaces one of its own values, and one of a neighbour's, at random.
"""

import math

import numpy as np

from shoalwatch_agent.arrays import Pixels, kernel

SAMPLES = 20
RADIUS = 20
MATCHES = 2
SUBSAMPLING = 16
_BLOCK_BITS = 8
BLOCK = 1 << _BLOCK_BITS
"""The number of adjacent pixels whose samples lie together."""
NEIGHBOURS = np.array([(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx])
_OWN_SAMPLES = 4  # At first, the pixel itself fills these, and its neighbours the rest.
_OFFSETS = 1 << 14  # The number of places in the table of draws at which a frame may start.

# The columns of a draw.
_JUMP, _OWN_SAMPLE, _NEIGHBOURS_SAMPLE, _DY, _DX = range(5)


@kernel("void(uint8[::1], uint8[:, :, ::1], uint8[::1])")
def _classify(grey: Pixels, samples: Pixels, mask: Pixels) -> None:
    """Samples lie as [block, sample, pixel], so that each comparison is a vector operation on adjacent bytes.

    Most blocks are settled by their first four samples, and the other sixteen are never fetched. The casts
    keep every value a byte, and matches are added up in place of a branch.
    """
    matches = np.empty(BLOCK, np.uint8)
    for block in range(samples.shape[0]):
        values = grey[block * BLOCK : (block + 1) * BLOCK]
        out = mask[block * BLOCK : (block + 1) * BLOCK]
        matches[:] = 0
        for first in range(0, SAMPLES, 4):
            a = samples[block, first]
            b = samples[block, first + 1]
            c = samples[block, first + 2]
            d = samples[block, first + 3]
            unsettled = np.uint8(0)
            for i in range(len(values)):
                low = np.uint8(max(values[i], np.uint8(RADIUS - 1)) - np.uint8(RADIUS - 1))
                span = np.uint8(min(values[i], np.uint8(256 - RADIUS)) + np.uint8(RADIUS - 1) - low)
                # A sample below `low` wraps round to a large byte, so one comparison tests both ends.
                count = np.uint8(
                    matches[i]
                    + np.uint8(np.uint8(a[i] - low) <= span)
                    + np.uint8(np.uint8(b[i] - low) <= span)
                    + np.uint8(np.uint8(c[i] - low) <= span)
                    + np.uint8(np.uint8(d[i] - low) <= span)
                )
                matches[i] = count
                unsettled = np.uint8(unsettled | np.uint8(count < np.uint8(MATCHES)))
            if not unsettled:
                break
        for i in range(len(out)):
            out[i] = 255 if matches[i] < np.uint8(MATCHES) else 0


@kernel("uint64(int64, int64)")
def _place_of(pixel: int, sample: int) -> np.uint64:
    """In the flattened samples. It is unsigned, which spares numba its test for a negative index."""
    block = pixel >> _BLOCK_BITS
    return np.uint64((block * SAMPLES + sample) * BLOCK + (pixel & (BLOCK - 1)))


@kernel("void(uint8[::1], uint8[::1], uint8[::1], int32[:, ::1], int64)")
def _learn(grey: Pixels, mask: Pixels, samples: Pixels, draws: Pixels, width: int) -> None:
    """Jump from one chosen pixel to the next by precomputed draws, in place of a random number for every pixel."""
    pixel = -1
    for k in range(len(draws)):
        pixel += draws[k, _JUMP]
        if pixel >= len(grey):
            return
        if mask[pixel]:
            continue
        value = grey[np.uint64(pixel)]
        samples[_place_of(pixel, draws[k, _OWN_SAMPLE])] = value
        # Past the left or right edge lies the far side of the picture, which is no neighbour. Left of 0 wraps round.
        neighbours_column = np.uint32(np.uint32(pixel) % np.uint32(width) + draws[k, _DX])
        if neighbours_column < width:
            neighbour = pixel + draws[k, _DY] * width + draws[k, _DX]
            if 0 <= neighbour < len(grey):
                samples[_place_of(neighbour, draws[k, _NEIGHBOURS_SAMPLE])] = value


class ViBe:
    """The same first picture, frames and seed give the same masks."""

    def __init__(self, grey: Pixels, seed: int = 0) -> None:
        height, width = grey.shape
        self._random = np.random.default_rng(seed)
        blocks = math.ceil(grey.size / BLOCK)
        self.samples = np.zeros((blocks, SAMPLES, BLOCK), np.uint8)
        padded = np.pad(grey, 1, mode="edge")
        plane = np.zeros(blocks * BLOCK, np.uint8)
        sources = [(0, 0)] * _OWN_SAMPLES + 2 * NEIGHBOURS.tolist()
        for sample, (dy, dx) in enumerate(sources):
            plane[: grey.size] = padded[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width].ravel()
            self.samples[:, sample] = plane.reshape(blocks, BLOCK)
        count = _OFFSETS + grey.size // SUBSAMPLING * 2  # Twice as many as a frame needs on average.
        self._draws = np.column_stack(
            [
                self._random.geometric(1 / SUBSAMPLING, count),
                self._random.integers(SAMPLES, size=(count, 2)),
                NEIGHBOURS[self._random.integers(len(NEIGHBOURS), size=count)],
            ]
        ).astype(np.int32)
        self.last_draws = self._draws[:0]
        """Rows of jump, own sample, neighbour's sample, dy, dx, as used for the last frame."""

    def apply(self, grey: Pixels) -> Pixels:
        """Learn from a frame, and return 255 where it is foreground."""
        values = grey.reshape(-1)
        mask = np.empty(grey.size, np.uint8)
        _classify(values, self.samples, mask)
        self.last_draws = self._draws[int(self._random.random() * _OFFSETS) :]
        _learn(values, mask, self.samples.reshape(-1), self.last_draws, grey.shape[1])
        return mask.reshape(grey.shape)
