"""From the grid of proposals that either detector gives, to one box for each fish.

A proposal is a row of left, top, right, bottom and logit.
"""

import numpy as np
from scipy.special import logit

from shoalwatch_agent.arrays import Boxes, Floats, kernel
from shoalwatch_agent.geometry.boxes import BOX_COLUMNS, CERTAINTY, HEIGHT, LEFT, TOP, WIDTH

_LEFT, _TOP, _RIGHT, _BOTTOM, _LOGIT = range(5)
_COLUMNS = _LOGIT + 1
NEAR_CORNER = slice(_LEFT, _TOP + 1)
FAR_CORNER = slice(_RIGHT, _BOTTOM + 1)
EDGES = slice(_LEFT, _BOTTOM + 1)

TYPICAL_SIDE = 24.0
"""In pixels. A network gives each side of a box as the log of its ratio to this."""

_LEAST_SIDE = 2  # Pixels.
_LEAST_SCORE = 0.08  # Before calibration.
_LEAST_CERTAINTY = 0.02  # After it.
_SAME_BOX = 0.55  # IoU.
_POORER_LOGIT = 0.7
_WITHIN = 0.7  # Of the smaller box.


def no_proposals() -> Boxes:
    return np.zeros((0, _COLUMNS))


def lengths(proposals: Boxes) -> Floats:
    return np.asarray((proposals[:, FAR_CORNER] - proposals[:, NEAR_CORNER]).max(1))


def least_logit(slope: float = 1.0, offset: float = 0.0) -> float:
    """Of a proposal that is worth keeping, under that calibration."""
    return float(max(logit(_LEAST_SCORE), (logit(_LEAST_CERTAINTY) - offset) / max(slope, 1.0)))


@kernel("float64[:, ::1](float32[:, :, ::1], int64, int64, int64, float64)")
def proposals_in(grid: Floats, stride: int, width: int, height: int, least: float) -> Boxes:
    """Those whose logit is over `least`, from cells of logit, dx, dy, log width and log height."""
    proposals = np.empty((grid.shape[0] * grid.shape[1], _COLUMNS))
    count = 0
    for row in range(grid.shape[0]):
        for column in range(grid.shape[1]):
            if grid[row, column, 0] > least:
                score, dx, dy, log_width, log_height = grid[row, column]
                x = (column + 0.5 + dx) * stride
                y = (row + 0.5 + dy) * stride
                half_width = np.exp(log_width) * TYPICAL_SIDE / 2
                half_height = np.exp(log_height) * TYPICAL_SIDE / 2
                left = max(x - half_width, 0)
                right = min(x + half_width, width)
                top = max(y - half_height, 0)
                bottom = min(y + half_height, height)
                if right - left >= _LEAST_SIDE and bottom - top >= _LEAST_SIDE:
                    proposals[count] = left, top, right, bottom, np.float64(score)
                    count += 1
    return proposals[:count].copy()


@kernel("float64(float64[::1])")
def _area(proposal: Floats) -> float:
    return float((proposal[_RIGHT] - proposal[_LEFT]) * (proposal[_BOTTOM] - proposal[_TOP]))


@kernel("float64(float64[::1], float64[::1])")
def _shared_area(a: Floats, b: Floats) -> float:
    across = max(min(a[_RIGHT], b[_RIGHT]) - max(a[_LEFT], b[_LEFT]), 0.0)
    down = max(min(a[_BOTTOM], b[_BOTTOM]) - max(a[_TOP], b[_TOP]), 0.0)
    return float(across * down)


@kernel("float64(float64[::1], float64[::1])")
def _iou(a: Floats, b: Floats) -> float:
    shared = _shared_area(a, b)
    return shared / (_area(a) + _area(b) - shared)


@kernel("boolean(float64[::1], float64[::1])")
def _is_outdone(proposal: Floats, best: Floats) -> bool:
    """Whether it is a poorer box of a part of the same fish, or of that fish and more. A far larger one is neither."""
    is_poorer = proposal[_LOGIT] < best[_LOGIT] - _POORER_LOGIT
    is_far_wider = proposal[_RIGHT] - proposal[_LEFT] > 2 * (best[_RIGHT] - best[_LEFT])
    is_far_taller = proposal[_BOTTOM] - proposal[_TOP] > 2 * (best[_BOTTOM] - best[_TOP])
    if not is_poorer or (is_far_wider and is_far_taller):
        return False
    return _shared_area(proposal, best) / min(_area(proposal), _area(best)) > _WITHIN


@kernel("float64[:, ::1](float64[:, ::1], float64, float64, float64)")
def merge(proposals: Boxes, same_fish: float, slope: float, offset: float) -> Boxes:
    """Rows of left, top, width, height and certainty, the surest first.

    Every cell near a fish's centre proposes a box. The best proposal absorbs those whose IoU with it is over
    `same_fish`, and their weighted mean is tighter than any one of them.
    """
    count = len(proposals)
    proposals = proposals[np.argsort(-proposals[:, _LOGIT])]
    taken = np.zeros(count, np.bool_)
    boxes = np.zeros((count, BOX_COLUMNS))
    edges = np.empty(_BOTTOM + 1)
    found = 0
    for best in range(count):
        if taken[best]:
            continue
        edges[:] = 0
        total_weight = 0.0
        for other in range(best, count):
            if taken[other]:
                continue
            overlap = _iou(proposals[best], proposals[other])
            taken[other] = overlap > same_fish or (overlap > 0 and _is_outdone(proposals[other], proposals[best]))
            if overlap > _SAME_BOX:
                weight = (1 + np.exp(-proposals[other, _LOGIT])) ** -2  # The square of its score.
                total_weight += weight
                for edge in range(len(edges)):
                    edges[edge] += weight * proposals[other, edge]
        edges /= total_weight
        boxes[found, LEFT] = edges[_LEFT]
        boxes[found, TOP] = edges[_TOP]
        boxes[found, WIDTH] = edges[_RIGHT] - edges[_LEFT]
        boxes[found, HEIGHT] = edges[_BOTTOM] - edges[_TOP]
        boxes[found, CERTAINTY] = 1 / (1 + np.exp(-(slope * proposals[best, _LOGIT] + offset)))
        found += 1
    return boxes[:found].copy()
