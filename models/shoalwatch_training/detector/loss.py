"""What each cell of the detector's grid should say, and the cost of its saying otherwise."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shoalwatch_agent.arrays import Boxes, Floats, kernel
from shoalwatch_agent.detection.proposals import TYPICAL_SIDE

TARGETS = 7
_FEW_FISH, _LEAST_WEIGHT = 3, 0.33


@kernel("void(float64[:, ::1], float64[:, ::1], int64, float32[:, :, ::1])")
def assign(boxes: Boxes, unlabelled: Boxes, stride: int, targets: Floats) -> None:
    """Fill each cell with: its box's dx, dy, width, height; its nearness to the centre; its share of the box's
    weight; and how much the cell counts. A crowd counts less, or drawn schools would drown the real fish."""
    counts = min(max((_FEW_FISH / max(len(boxes), 1)) ** 0.5, _LEAST_WEIGHT), 1.0)
    targets[:] = 0
    targets[:, :, 6] = counts
    xs, ys = (np.arange(targets.shape[1]) + 0.5) * stride, (np.arange(targets.shape[0]) + 0.5) * stride
    for left, top, width, height in unlabelled:
        for row in range(len(ys)):
            for column in range(len(xs)):
                across, down = abs(xs[column] - left - width / 2), abs(ys[row] - top - height / 2)
                if across < 0.35 * width + 6 and down < 0.35 * height + 6:
                    targets[row, column, 6] = 0
    for left, top, width, height in boxes:
        x, y = left + width / 2, top + height / 2
        dx, dy = (xs - x) / max(width / 5, 4.5), (ys - y) / max(height / 5, 4.5)
        nearness = np.exp(-0.5 * (dy.reshape(-1, 1) ** 2 + dx**2))
        nearness /= nearness.max()
        nearness *= nearness > 0.3
        weight = (width * height / 400) ** 0.3 / nearness.sum()
        for row in range(len(ys)):
            for column in range(len(xs)):
                near = nearness[row, column]
                if near > targets[row, column, 4]:
                    targets[row, column] = x - xs[column], y - ys[row], width, height, near, near * weight, counts


def detection_loss(grid: Tensor, targets: Tensor, stride: int) -> Tensor:
    """Generalised IoU for boxes, and quality focal loss (Li et al. 2020), so that a score foretells its box's IoU."""
    grid = grid.float()
    positive = targets[..., 4] > 0
    said, wanted = grid[positive], targets[positive]
    offset, size = said[:, 1:3] * stride - wanted[:, :2], said[:, 3:].clamp(-3, 3).exp() * TYPICAL_SIDE
    true_size, weight = wanted[:, 2:4], wanted[:, 5] * wanted[:, 6]
    low, high = offset - size / 2, offset + size / 2
    shared = (torch.minimum(high, true_size / 2) - torch.maximum(low, -true_size / 2)).clamp(min=0).prod(1)
    hull = (torch.maximum(high, true_size / 2) - torch.minimum(low, -true_size / 2)).prod(1)
    union = size.prod(1) + true_size.prod(1) - shared
    miss = (offset / true_size.clamp(min=8)).abs().sum(1) + (size / true_size).log().abs().sum(1) / 2
    fish = weight.sum().clamp(min=4)
    box_loss = (weight * (2 - shared / union - union / hull + 0.5 * miss)).sum() / fish

    logits = grid[..., 0]
    quality, counts = torch.zeros_like(logits), targets[..., 6].clone()
    quality[positive] = (0.25 + 0.75 * (shared / union).detach()) * wanted[:, 4].sqrt()
    # A large fish has many cells, and is still one fish.
    counts[positive] *= (4 * wanted[:, 5] / wanted[:, 4]).clamp(0.6, 2)
    focal = (
        functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
        * (logits.sigmoid() - quality) ** 2
    )
    return 1.5 * box_loss + (focal * counts).sum() / fish
