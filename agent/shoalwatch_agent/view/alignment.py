"""Finding how the camera has shifted and turned between two pictures."""

from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels, kernel
from shoalwatch_agent.video.frames import shrink

_MOST_PIXELS = 20_000
_NOISE_LEVELS = 0.5  # Grey levels, after shrinking. Fainter detail counts for less than the rest.
_BAND_LEVELS = 3.0  # A pixel that is further than this from its row's level is detail, and no part of a lamp's band.
_MARGIN = 0.04  # Of each side. Black borders and burnt-in titles stay put while the camera moves.
_CELLS = 5
_OUTLIER = 0.7
_CONVERGED_PIXELS = 0.05
_MOST_STEPS = 8
_MOST_EQUATIONS = 2400
_DAMPING = np.eye(4, dtype=np.float32)  # So that a blank picture stays where it is.
_DETAILED = 0.06  # The mean square of a cell's relief, which is near 1 where detail is plain.
ALIKE = 0.6
_LEAST_CELLS = 4
_SURE_SHARE = 0.8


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


@kernel("void(float32[:, ::1])")
def _level_rows(detail: Floats) -> None:
    """Take from each row what most of its pixels share, or a lamp's rolling bands would pass for a tilting camera."""
    limit = np.float32(_BAND_LEVELS)
    for row in detail:
        level = row.sum() / np.float32(len(row))
        for _ in range(2):
            excess = np.float32(0)
            for value in row:
                excess += min(max(value - level, -limit), limit)
            level += excess / np.float32(len(row))
        row -= level


def _relief(grey: Pixels, free: Floats | None) -> Floats:
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (3, 3), 0)
    detail = smooth - cv2.blur(smooth, (7, 7))
    if free is not None:
        detail *= free
    _level_rows(detail)
    return np.asarray(detail / np.sqrt(cv2.blur(detail * detail, (7, 7)) + _NOISE_LEVELS**2))


def _halved(grey: Pixels) -> Pixels:
    return shrink(grey, grey.shape[1] // 2, grey.shape[0] // 2)


def thumbnails(grey: Pixels) -> tuple[Pixels, Pixels]:
    """At the two sizes of a relief."""
    while grey.size > _MOST_PIXELS and min(grey.shape) >= 32:
        grey = _halved(grey)
    return grey, _halved(grey)


class Relief(NamedTuple):
    """A picture's detail at two small sizes, with its contrast evened out.

    So the faint seams of a plain tank count for as much as its black fish, and a change of light counts for nothing.
    """

    fine: Floats
    coarse: Floats

    def seen_from(self, pose: Pose) -> "Relief":
        """As it would be had the camera not moved by `pose`."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return Relief(*(cv2.warpAffine(each, pose.matrix(each.shape), each.shape[::-1], flags=flags) for each in self))


class Surveyor:
    """Makes the reliefs of one video's frames, without their masked regions."""

    def __init__(self, free: Pixels) -> None:
        self._free: list[Floats | None] = [None, None]
        if not free.all():
            wide = np.ones((9, 9), np.uint8)
            self._free = [(cv2.erode(each, wide) == 255).astype(np.float32) for each in thumbnails(free)]

    def relief(self, grey: Pixels) -> Relief:
        return Relief(*map(_relief, thumbnails(grey), self._free))

    def coarse(self, grey: Pixels) -> Floats:
        return _relief(thumbnails(grey)[1], self._free[1])


@kernel("int64(float32[:, ::1], float32[:, ::1], float32[:, ::1], float32[:, ::1], float32[:, ::1])")
def _compare(known: Floats, seen: Floats, matrix: Floats, equations: Floats, cells: Floats) -> int:
    """Write an equation for each of a grid of pixels, and return their number.

    An equation is how the pixel would change with shift across, shift down, zoom and turn, and how it has changed. It
    has little weight if the pixel disagrees, as a fish's does. Each row of `cells` gets a count of pixels, and their
    sums of known squared, seen squared and known times seen.
    """
    height, width = known.shape
    top, left = 1 + int(_MARGIN * height), 1 + int(_MARGIN * width)
    stride = 1 + int(np.sqrt(known.size / _MOST_EQUATIONS))
    one, half, side = np.float32(1), np.float32(0.5), np.float32(max(height, width))
    count = 0
    for y in range(top, height - top, stride):
        first_cell = y * _CELLS // height * _CELLS
        place_y = (np.float32(y) - half * np.float32(height - 1)) / side
        for x in range(left, width - left, stride):
            there_x = matrix[0, 0] * np.float32(x) + matrix[0, 1] * np.float32(y) + matrix[0, 2]
            there_y = matrix[1, 0] * np.float32(x) + matrix[1, 1] * np.float32(y) + matrix[1, 2]
            if not (1 <= there_x < width - 2 and 1 <= there_y < height - 2):
                continue
            column, row = np.uint32(there_x), np.uint32(there_y)
            across, down = there_x - np.float32(column), there_y - np.float32(row)
            upper = seen[row, column] + across * (seen[row, column + 1] - seen[row, column])
            lower = seen[row + 1, column] + across * (seen[row + 1, column + 1] - seen[row + 1, column])
            value, expected = upper + down * (lower - upper), known[y, x]

            cell = first_cell + int(x * (_CELLS / width))
            cells[cell, 0] += one
            cells[cell, 1] += expected * expected
            cells[cell, 2] += value * value
            cells[cell, 3] += expected * value

            weight = one / np.sqrt(one + (value - expected) * (value - expected) / np.float32(_OUTLIER**2))
            slope_x = weight * half * (known[y, x + 1] - known[y, x - 1])
            slope_y = weight * half * (known[y + 1, x] - known[y - 1, x])
            place_x = (np.float32(x) - half * np.float32(width - 1)) / side
            equations[0, count] = slope_x
            equations[1, count] = slope_y
            equations[2, count] = slope_x * place_x + slope_y * place_y
            equations[3, count] = slope_y * place_x - slope_x * place_y
            equations[4, count] = weight * (expected - value)
            count += 1
    return count


class Match(NamedTuple):
    pose: Pose
    likeness: Floats
    """The correlation in each cell of a grid before the last step, or NaN where the known picture has no detail."""

    @property
    def share(self) -> float:
        """Of the cells with detail, those that are found again."""
        detailed = int(np.isfinite(self.likeness).sum())
        return int((self.likeness > ALIKE).sum()) / max(detailed, _LEAST_CELLS)

    @property
    def usual_likeness(self) -> float:
        detailed = np.sort(self.likeness[np.isfinite(self.likeness)])
        return float(detailed[len(detailed) // 2]) if len(detailed) >= _LEAST_CELLS else 0.0


def cell_means(values: Floats) -> Floats:
    """Over the cells of a `Match`."""
    return cv2.resize(values, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA).ravel()


def match(known: Floats, seen: Floats, guess: Pose, steps: int = _MOST_STEPS) -> Match:
    """Lucas and Kanade's steps between two reliefs of one size, from a guess that is within two of their pixels."""
    equations = np.empty((5, 2 * _MOST_EQUATIONS), np.float32)
    pose, side = guess, max(known.shape)
    for _ in range(steps):
        cells = np.zeros((_CELLS**2, 4), np.float32)
        count = _compare(known, seen, pose.matrix(known.shape).astype(np.float32), equations, cells)
        sums = equations[:4, :count] @ equations[:, :count].T
        move = cv2.solve(sums[:, :4] + _DAMPING, sums[:, 4:])[1].ravel() / side
        step = Pose(complex(1 + move[2], move[3]), complex(move[0], move[1]))
        pose = step.then(pose)
        if step.distance * side < _CONVERGED_PIXELS:
            break
    pixels, known_energy, seen_energy, shared = cells.T
    detailed = (known_energy > _DETAILED * pixels) & (pixels > pixels.max() / 4)
    return Match(pose, np.where(detailed, shared / np.sqrt(known_energy * seen_energy + 1e-6), np.nan))


def search(known: Floats, seen: Floats, guess: Pose) -> Match:
    """As `match`, but where the guess fails, every shift is tried."""
    near = match(known, seen, guess)
    if near.share >= _SURE_SHARE:
        return near
    turned = cv2.warpAffine(known, Pose(guess.turn).matrix(known.shape), known.shape[::-1])
    spectrum = cv2.mulSpectrums(cv2.dft(_padded(seen)), cv2.dft(_padded(turned)), 0, conjB=True)
    overlap = cv2.idft(spectrum, flags=cv2.DFT_REAL_OUTPUT)
    size = np.array(overlap.shape[::-1])
    x, y = (cv2.minMaxLoc(overlap)[3] + size // 2) % size - size // 2
    shift = complex(x, y) / max(known.shape)
    if abs(shift - near.pose.shift) * max(known.shape) < 1:
        return near
    far = match(known, seen, Pose(guess.turn, shift))
    return far if far.share > near.share else near


def _padded(relief: Floats) -> Floats:
    rows, columns = (cv2.getOptimalDFTSize(side * 5 // 4) - side for side in relief.shape)
    return cv2.copyMakeBorder(relief, 0, rows, 0, columns, cv2.BORDER_CONSTANT)
