"""Finding how the camera has shifted and turned between two pictures."""

from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, kernel
from shoalwatch_agent.view.pose import Pose

ALIKE = 0.6
"""The correlation from which a cell shows the same in both pictures."""

_MARGIN = 0.04  # Of each side. Black borders and burnt-in titles stay put while the camera moves.
_CELLS = 5  # Along each side.
_OUTLIER = 0.7  # A pixel whose relief differs by this much has half the weight.
_CONVERGED_PIXELS = 0.05
_MOST_STEPS = 8
_MOST_EQUATIONS = 2400
_DETAILED = 0.06  # The mean square of a cell's relief, which is near 1 where detail is plain.
_LEAST_COMPARED = 0.25  # Of the fullest cell's pixels. A cell with fewer has mostly left the picture.
_LEAST_CELLS = 4
_SURE_SHARE = 0.8

# An equation is how a pixel would change with each of the four unknowns, and then how it has changed.
_ACROSS, _DOWN, _ZOOM, _TURN, _CHANGE = range(5)
_UNKNOWNS = _CHANGE
_DAMPING = np.eye(_UNKNOWNS, dtype=np.float32)  # So that a blank picture stays where it is.

# What is added up in each cell.
_PIXELS, _KNOWN_SQUARED, _SEEN_SQUARED, _KNOWN_TIMES_SEEN = range(4)
_CELL_SUMS = _KNOWN_TIMES_SEEN + 1


@kernel("int64(float32[:, ::1], float32[:, ::1], float32[:, ::1], float32[:, ::1], float32[:, ::1])")
def _compare(known: Floats, seen: Floats, matrix: Floats, equations: Floats, cells: Floats) -> int:
    """Write a column of `equations` for each of a grid of pixels, add the pixels to `cells`, and return their number.

    An equation has little weight if its pixel disagrees, as a fish's does. The casts keep all sums in single precision.
    """
    height, width = known.shape
    top = 1 + int(_MARGIN * height)
    left = 1 + int(_MARGIN * width)
    stride = 1 + int(np.sqrt(known.size / _MOST_EQUATIONS))
    one = np.float32(1)
    half = np.float32(0.5)
    side = np.float32(max(height, width))
    count = 0
    for y in range(top, height - top, stride):
        first_cell = y * _CELLS // height * _CELLS
        place_y = (np.float32(y) - half * np.float32(height - 1)) / side
        for x in range(left, width - left, stride):
            there_x = matrix[0, 0] * np.float32(x) + matrix[0, 1] * np.float32(y) + matrix[0, 2]
            there_y = matrix[1, 0] * np.float32(x) + matrix[1, 1] * np.float32(y) + matrix[1, 2]
            if not (1 <= there_x < width - 2 and 1 <= there_y < height - 2):
                continue

            # What is seen there, between four pixels.
            column = np.uint32(there_x)
            row = np.uint32(there_y)
            across = there_x - np.float32(column)
            down = there_y - np.float32(row)
            upper = seen[row, column] + across * (seen[row, column + 1] - seen[row, column])
            lower = seen[row + 1, column] + across * (seen[row + 1, column + 1] - seen[row + 1, column])
            value = upper + down * (lower - upper)
            expected = known[y, x]

            cell = first_cell + int(x * (_CELLS / width))
            cells[cell, _PIXELS] += one
            cells[cell, _KNOWN_SQUARED] += expected * expected
            cells[cell, _SEEN_SQUARED] += value * value
            cells[cell, _KNOWN_TIMES_SEEN] += expected * value

            weight = one / np.sqrt(one + (value - expected) * (value - expected) / np.float32(_OUTLIER**2))
            slope_x = weight * half * (known[y, x + 1] - known[y, x - 1])
            slope_y = weight * half * (known[y + 1, x] - known[y - 1, x])
            place_x = (np.float32(x) - half * np.float32(width - 1)) / side
            equations[_ACROSS, count] = slope_x
            equations[_DOWN, count] = slope_y
            equations[_ZOOM, count] = slope_x * place_x + slope_y * place_y
            equations[_TURN, count] = slope_y * place_x - slope_x * place_y
            equations[_CHANGE, count] = weight * (expected - value)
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
    equations = np.empty((_UNKNOWNS + 1, 2 * _MOST_EQUATIONS), np.float32)
    side = max(known.shape)
    pose = guess
    for _ in range(steps):
        cells = np.zeros((_CELLS**2, _CELL_SUMS), np.float32)
        count = _compare(known, seen, pose.matrix(known.shape).astype(np.float32), equations, cells)
        step = _least_squares_step(equations[:, :count], side)
        pose = step.then(pose)
        if step.distance * side < _CONVERGED_PIXELS:
            break
    return Match(pose, _correlations(cells))


def search(known: Floats, seen: Floats, guess: Pose) -> Match:
    """As `match`, but where the guess fails, every shift is tried."""
    near = match(known, seen, guess)
    if near.share >= _SURE_SHARE:
        return near
    height, width = known.shape
    side = max(height, width)
    turned = cv2.warpAffine(known, Pose(guess.turn).matrix(known.shape), (width, height))
    shift = _best_shift(turned, seen) / side
    if abs(shift - near.pose.shift) * side < 1:
        return near
    far = match(known, seen, Pose(guess.turn, shift))
    return far if far.share > near.share else near


def _least_squares_step(equations: Floats, side: int) -> Pose:
    sums = equations[:_UNKNOWNS] @ equations.T
    _, solution = cv2.solve(sums[:, :_UNKNOWNS] + _DAMPING, sums[:, _UNKNOWNS:])
    across, down, zoom, turn = solution.ravel() / side
    return Pose(turn=complex(1 + zoom, turn), shift=complex(across, down))


def _correlations(cells: Floats) -> Floats:
    pixels, known_squared, seen_squared, known_times_seen = cells.T
    detailed = (known_squared > _DETAILED * pixels) & (pixels > _LEAST_COMPARED * pixels.max())
    return np.where(detailed, known_times_seen / np.sqrt(known_squared * seen_squared + 1e-6), np.nan)


def _best_shift(known: Floats, seen: Floats) -> complex:
    """In whole pixels, at the peak of their cross-correlation."""
    spectrum = cv2.mulSpectrums(cv2.dft(_padded(seen)), cv2.dft(_padded(known)), 0, conjB=True)
    correlation = cv2.idft(spectrum, flags=cv2.DFT_REAL_OUTPUT)
    _, _, _, peak = cv2.minMaxLoc(correlation)
    size = np.array(correlation.shape[::-1])
    x, y = (peak + size // 2) % size - size // 2  # A peak past the middle is a shift the other way.
    return complex(x, y)


def _padded(relief: Floats) -> Floats:
    """By at least a quarter, since the correlation wraps round."""
    rows, columns = (cv2.getOptimalDFTSize(side * 5 // 4) - side for side in relief.shape)
    return cv2.copyMakeBorder(relief, 0, rows, 0, columns, cv2.BORDER_CONSTANT)
