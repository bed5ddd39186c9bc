"""Geometry of boxes."""

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats


def iou(a: Boxes, b: Boxes) -> Floats:
    """Intersection over union of every box of `a` with every box of `b`."""
    return paired_iou(a[:, None, :4], b[None, :, :4])


def paired_iou(a: Boxes, b: Boxes) -> Floats:
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(-1)
    return np.asarray(shared / np.maximum(a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared, 1e-9))


def region(box: Floats, scale: float = 1.0, margin: float = 0.0) -> tuple[slice, slice]:
    """Rows and columns that a box covers, widened by `margin` pixels, in an image `scale` times the size."""
    left, top, width, height = box[:4].tolist()
    rows = slice(max(int((top - margin) * scale), 0), max(round((top + height + margin) * scale), 0))
    return rows, slice(max(int((left - margin) * scale), 0), max(round((left + width + margin) * scale), 0))
