"""From the grid of proposals that either detector gives, to one box for each fish."""

import numpy as np
from scipy.special import logit

from shoalwatch_agent.arrays import Boxes, Floats, kernel

TYPICAL_SIDE = 24.0
_LEAST_SCORE, _LEAST_CERTAINTY = 0.08, 0.02
_SAME_BOX = 0.55  # IoU.
_POORER_LOGIT, _WITHIN = 0.7, 0.7


@kernel("float64(float64[::1], float64[::1], boolean)")
def _overlap(a: Floats, b: Floats, of_smaller: bool) -> float:
    """Shared area over the union, or over the smaller box. Boxes are left, top, right, bottom."""
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0.0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0.0)
    area_a, area_b = (a[2] - a[0]) * (a[3] - a[1]), (b[2] - b[0]) * (b[3] - b[1])
    return float(shared / (min(area_a, area_b) if of_smaller else area_a + area_b - shared))


def least_logit(slope: float = 1.0, offset: float = 0.0) -> float:
    """Of a proposal that is worth keeping, under that calibration."""
    return float(max(logit(_LEAST_SCORE), (logit(_LEAST_CERTAINTY) - offset) / max(slope, 1.0)))


@kernel("float64[:, ::1](float32[:, :, ::1], int64, int64, int64, float64)")
def proposals_in(grid: Floats, stride: int, width: int, height: int, least: float) -> Boxes:
    """Rows of left, top, right, bottom and logit, from cells of logit, dx, dy, log width and log height."""
    proposals = np.empty((grid.shape[0] * grid.shape[1], 5))
    count = 0
    for row in range(grid.shape[0]):
        for column in range(grid.shape[1]):
            if grid[row, column, 0] > least:
                score, dx, dy, log_width, log_height = grid[row, column]
                x, y = (column + 0.5 + dx) * stride, (row + 0.5 + dy) * stride
                across, down = np.exp(log_width) * TYPICAL_SIDE / 2, np.exp(log_height) * TYPICAL_SIDE / 2
                left, right = max(x - across, 0), min(x + across, width)
                top, bottom = max(y - down, 0), min(y + down, height)
                if right - left >= 2 and bottom - top >= 2:
                    proposals[count] = left, top, right, bottom, np.float64(score)
                    count += 1
    return proposals[:count].copy()


def lengths(proposals: Boxes) -> Floats:
    return np.asarray((proposals[:, 2:4] - proposals[:, :2]).max(1))


@kernel("boolean(float64[::1], float64[::1])")
def _is_outdone(proposal: Floats, best: Floats) -> bool:
    """Whether it is a poorer box of a part of the same fish, or of that fish and more. A far larger one is neither."""
    is_poorer = proposal[4] < best[4] - _POORER_LOGIT
    is_far_larger = proposal[2] - proposal[0] > 2 * (best[2] - best[0]) and proposal[3] - proposal[1] > 2 * (
        best[3] - best[1]
    )
    return bool(is_poorer and not is_far_larger and _overlap(proposal, best, True) > _WITHIN)


@kernel("float64[:, ::1](float64[:, ::1], float64, float64, float64)")
def merge(proposals: Boxes, same_fish: float, slope: float, offset: float) -> Boxes:
    """Rows of left, top, width, height and certainty, the surest first.

    Every cell near a fish's centre proposes a box. The best proposal absorbs those whose IoU with it is over
    `same_fish`, and their weighted mean is tighter than any one of them.
    """
    count = len(proposals)
    proposals = proposals[np.argsort(-proposals[:, 4])]
    taken = np.zeros(count, np.bool_)
    boxes = np.zeros((count, 5))
    found = 0
    for best in range(count):
        if taken[best]:
            continue
        box, total = boxes[found], 0.0
        for other in range(best, count):
            if taken[other]:
                continue
            overlap = _overlap(proposals[best], proposals[other], False)
            taken[other] = overlap > same_fish or (overlap > 0 and _is_outdone(proposals[other], proposals[best]))
            if overlap > _SAME_BOX:
                weight = (1 + np.exp(-proposals[other, 4])) ** -2
                total += weight
                for side in range(4):
                    box[side] += weight * proposals[other, side]
        box[:4] /= total
        box[2] -= box[0]
        box[3] -= box[1]
        box[4] = 1 / (1 + np.exp(-(slope * proposals[best, 4] + offset)))
        found += 1
    return boxes[:found].copy()
