"""The columns of a row of boxes, and their geometry."""

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats

LEFT, TOP, WIDTH, HEIGHT, CERTAINTY = range(5)
BOX_COLUMNS = CERTAINTY + 1
CORNER = slice(LEFT, TOP + 1)
SIZE = slice(WIDTH, HEIGHT + 1)
RECTANGLE = slice(LEFT, HEIGHT + 1)
"""A box without its certainty."""


def no_boxes() -> Boxes:
    return np.zeros((0, BOX_COLUMNS))


def centres(boxes: Boxes) -> Floats:
    return np.asarray(boxes[:, CORNER] + boxes[:, SIZE] / 2)


def diagonals(boxes: Boxes) -> Floats:
    """A box's diagonal stands for the length of its fish, whichever way that points."""
    return np.asarray(np.hypot(boxes[:, WIDTH], boxes[:, HEIGHT]))


def longer_sides(boxes: Boxes) -> Floats:
    return np.asarray(boxes[:, SIZE].max(1))


def iou(a: Boxes, b: Boxes) -> Floats:
    """Intersection over union of every box of `a` with every box of `b`."""
    return paired_iou(a[:, None, RECTANGLE], b[None, :, RECTANGLE])


def paired_iou(a: Boxes, b: Boxes) -> Floats:
    """Intersection over union of each box of `a` with the one in the same place in `b`."""
    near_corners = np.maximum(a[..., CORNER], b[..., CORNER])
    far_corners = np.minimum(a[..., CORNER] + a[..., SIZE], b[..., CORNER] + b[..., SIZE])
    shared = (far_corners - near_corners).clip(0).prod(-1)
    union = a[..., SIZE].prod(-1) + b[..., SIZE].prod(-1) - shared
    return np.asarray(shared / np.maximum(union, 1e-9))


def region(box: Floats, scale: float = 1.0, margin: float = 0.0) -> tuple[slice, slice]:
    """Rows and columns that a box covers, widened by `margin` pixels, in an image `scale` times the size."""
    left, top, width, height = box[RECTANGLE].tolist()
    rows = slice(max(int((top - margin) * scale), 0), max(round((top + height + margin) * scale), 0))
    columns = slice(max(int((left - margin) * scale), 0), max(round((left + width + margin) * scale), 0))
    return rows, columns
