"""What each cell of the detector's grid should say, and the cost of its saying otherwise."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shoalwatch_agent.arrays import Boxes, Floats, kernel
from shoalwatch_agent.detection.network import STRIDE, TYPICAL_SIDE

TARGETS = 7


@kernel("void(float64[:, ::1], float64[:, ::1], float32[:, :, ::1])")
def assign(boxes: Boxes, unlabelled: Boxes, targets: Floats) -> None:
    """Fill each cell with: its box's dx, dy, width, height; its nearness to the centre; its share of the box's
    weight; and whether it counts at all."""
    targets[:] = 0
    targets[:, :, 6] = 1
    xs, ys = (np.arange(targets.shape[1]) + 0.5) * STRIDE, (np.arange(targets.shape[0]) + 0.5) * STRIDE
    for left, top, width, height in unlabelled:
        for row in range(len(ys)):
            for column in range(len(xs)):
                if left - 5 < xs[column] < left + width + 5 and top - 5 < ys[row] < top + height + 5:
                    targets[row, column, 6] = 0
    for left, top, width, height in boxes:
        x, y = left + width / 2, top + height / 2
        across, down = (xs - x) / max(width / 5, 4.5), (ys - y) / max(height / 5, 4.5)
        nearness = np.exp(-0.5 * (down.reshape(-1, 1) ** 2 + across**2))
        nearness /= nearness.max()
        nearness *= nearness > 0.3
        weight = (width * height / 400) ** 0.15 / nearness.sum()
        for row in range(len(ys)):
            for column in range(len(xs)):
                near = nearness[row, column]
                if near > targets[row, column, 4]:
                    targets[row, column] = x - xs[column], y - ys[row], width, height, near, near * weight, 1.0


def detection_loss(grid: Tensor, targets: Tensor) -> Tensor:
    """Generalised IoU for boxes, and quality focal loss (Li et al. 2020), so that a score foretells its box's IoU."""
    grid = grid.float()
    positive = targets[..., 4] > 0
    said, wanted = grid[positive], targets[positive]
    offset, size = said[:, 1:3] * STRIDE - wanted[:, :2], said[:, 3:].clamp(-3, 3).exp() * TYPICAL_SIDE
    true_size, weight = wanted[:, 2:4], wanted[:, 5]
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
    counts[positive] = (4 * weight / wanted[:, 4]).clamp(0.4, 2)  # A large fish has many cells, and is still one fish.
    focal = (
        functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
        * (logits.sigmoid() - quality) ** 2
    )
    return 1.5 * box_loss + (focal * counts).sum() / fish
