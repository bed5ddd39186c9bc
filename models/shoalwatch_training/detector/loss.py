"""What each cell of the detector's grid should say, and the cost of its saying otherwise."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shoalwatch_agent.arrays import Boxes, Floats, kernel
from shoalwatch_agent.detection.proposals import TYPICAL_SIDE

# A cell's targets. They give its fish's box, as the offset of the centre from the cell and the size, in pixels; the
# cell's nearness to that centre, from 0 to 1; its share of the box's weight; and how much the cell counts.
TARGETS = 7
_DX, _DY, _WIDTH, _HEIGHT, _NEARNESS, _SHARE, _COUNTS = range(TARGETS)
_OFFSET = slice(_DX, _DY + 1)
_SIZE = slice(_WIDTH, _HEIGHT + 1)

# What the network says of a cell.
_LOGIT = 0
_OFFSET_IN_CELLS = slice(1, 3)
_LOG_SIZE = slice(3, 5)

_FEW_FISH = 3  # A scene with more counts for less, or drawn schools would drown the real fish.
_LEAST_WEIGHT = 0.33
_DEVIATIONS_A_SIDE = 5  # Nearness is a Gaussian, with this many deviations across the box.
_LEAST_DEVIATION = 4.5  # In pixels.
_LEAST_NEARNESS = 0.3  # A cell that is no nearer is not asked for the box.
_USUAL_AREA = 400  # In square pixels. A box of this area has a weight of one.
_IGNORED_REACH = 0.35  # Of an unlabelled box's side, from its centre.
_IGNORED_MARGIN = 6  # In pixels, beyond that.
_LARGEST_LOG_SIZE = 3
_LEAST_TOTAL_WEIGHT = 4  # So that one fish in a nearly empty batch does not make a huge step.
_BOX_LOSS_WEIGHT = 1.5


@kernel("void(float64[:, ::1], float64[:, ::1], int64, float32[:, :, ::1])")
def assign(boxes: Boxes, unlabelled: Boxes, stride: int, targets: Floats) -> None:
    """Fill in the `targets` of every cell. A cell that is near two fish is given to the nearer."""
    counts = min(max((_FEW_FISH / max(len(boxes), 1)) ** 0.5, _LEAST_WEIGHT), 1.0)
    targets[:] = 0
    targets[:, :, _COUNTS] = counts
    xs = (np.arange(targets.shape[1]) + 0.5) * stride
    ys = (np.arange(targets.shape[0]) + 0.5) * stride
    for left, top, width, height in unlabelled:
        reach_across = _IGNORED_REACH * width + _IGNORED_MARGIN
        reach_down = _IGNORED_REACH * height + _IGNORED_MARGIN
        for row in range(len(ys)):
            for column in range(len(xs)):
                across = abs(xs[column] - left - width / 2)
                down = abs(ys[row] - top - height / 2)
                if across < reach_across and down < reach_down:
                    targets[row, column, _COUNTS] = 0
    for left, top, width, height in boxes:
        x = left + width / 2
        y = top + height / 2
        dx = (xs - x) / max(width / _DEVIATIONS_A_SIDE, _LEAST_DEVIATION)
        dy = (ys - y) / max(height / _DEVIATIONS_A_SIDE, _LEAST_DEVIATION)
        nearness = np.exp(-0.5 * (dy.reshape(-1, 1) ** 2 + dx**2))
        nearness /= nearness.max()
        nearness = np.where(nearness > _LEAST_NEARNESS, nearness, 0.0)
        weight = (width * height / _USUAL_AREA) ** 0.3 / nearness.sum()
        for row in range(len(ys)):
            for column in range(len(xs)):
                cell = targets[row, column]
                near = nearness[row, column]
                if near > cell[_NEARNESS]:
                    cell[_DX] = x - xs[column]
                    cell[_DY] = y - ys[row]
                    cell[_WIDTH] = width
                    cell[_HEIGHT] = height
                    cell[_NEARNESS] = near
                    cell[_SHARE] = near * weight
                    cell[_COUNTS] = counts


def _box_costs(said: Tensor, wanted: Tensor, stride: int) -> tuple[Tensor, Tensor]:
    """Each cell's cost, which is generalised IoU's with a term for the plain error, and the IoU of its box."""
    offset = said[:, _OFFSET_IN_CELLS] * stride - wanted[:, _OFFSET]  # From the true centre.
    size = said[:, _LOG_SIZE].clamp(-_LARGEST_LOG_SIZE, _LARGEST_LOG_SIZE).exp() * TYPICAL_SIDE
    true_size = wanted[:, _SIZE]
    low = offset - size / 2
    high = offset + size / 2
    shared = (torch.minimum(high, true_size / 2) - torch.maximum(low, -true_size / 2)).clamp(min=0).prod(1)
    hull = (torch.maximum(high, true_size / 2) - torch.minimum(low, -true_size / 2)).prod(1)
    union = size.prod(1) + true_size.prod(1) - shared
    place_error = (offset / true_size.clamp(min=8)).abs().sum(1)
    size_error = (size / true_size).log().abs().sum(1) / 2
    error = place_error + size_error
    overlap = shared / union
    return 2 - overlap - union / hull + 0.5 * error, overlap.detach()


def detection_loss(grid: Tensor, targets: Tensor, stride: int) -> Tensor:
    """Generalised IoU for boxes, and quality focal loss (Li et al. 2020), so that a score foretells its box's IoU."""
    grid = grid.float()
    positive = targets[..., _NEARNESS] > 0
    wanted = targets[positive]
    costs, overlap = _box_costs(grid[positive], wanted, stride)
    weight = wanted[:, _SHARE] * wanted[:, _COUNTS]
    total_weight = weight.sum().clamp(min=_LEAST_TOTAL_WEIGHT)
    box_loss = (weight * costs).sum() / total_weight

    logits = grid[..., _LOGIT]
    quality = torch.zeros_like(logits)
    quality[positive] = (0.25 + 0.75 * overlap) * wanted[:, _NEARNESS].sqrt()
    counts = targets[..., _COUNTS].clone()
    # A large fish has many cells, and is still one fish.
    counts[positive] *= (4 * wanted[:, _SHARE] / wanted[:, _NEARNESS]).clamp(0.6, 2)
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    focal = cross_entropy * (logits.sigmoid() - quality) ** 2
    return _BOX_LOSS_WEIGHT * box_loss + (focal * counts).sum() / total_weight
