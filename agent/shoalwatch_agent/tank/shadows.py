"""Telling fish from the shadows that they cast on a tank's floor.

A sharp shadow looks like a pale fish. But one light casts them all, so each lies the same way off its fish, which the
fish of a shoal do not.
"""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels, kernel
from shoalwatch_agent.geometry.boxes import CERTAINTY, HEIGHT, LEFT, TOP, WIDTH, diagonals

_LIKELY = 0.3  # A box's certainty, from which it is asked.
_FAINTER = 0.9  # Of its fish's darkness.
_SAME_SIZE = 0.25  # Of a fish's length, in width and in height.
_REACH_LENGTHS = 2.0
_BINS = 48  # Along each side of the square of offsets within reach.
_SPREAD_BINS = 5
_MEMORY_LOOKS = 20
_BY_CHANCE = 6  # In a crowd, some way or other has up to this many times the mean of the votes.
_SAMPLES = 16  # Along each side of a box's middle.

# How many boxes of a look, and what share of them, must lie that way off another. Fewer may be swimming together.
_LEAST_SHADOWS = 2.5
_LEAST_SHARE = 0.25


@kernel("float64[::1](uint8[:, ::1], uint8[:, ::1], float64[:, ::1])")
def _darkness(grey: Pixels, scenery: Pixels, boxes: Boxes) -> Floats:
    """By how much the darkest place in the middle of each box is darker than the scenery."""
    darkest = np.zeros(len(boxes))
    for index in range(len(boxes)):
        left, top, width, height = boxes[index, : HEIGHT + 1]
        for y in np.linspace(top + height / 4, top + 3 * height / 4, _SAMPLES):
            for k in range(_SAMPLES):
                row = int(y)
                column = int(left + width * (0.25 + 0.5 * k / _SAMPLES))
                darkest[index] = max(darkest[index], float(scenery[row, column]) - float(grey[row, column]))
    return darkest


@kernel("float64[:, ::1](float64[:, ::1], float64[::1], float64)")
def _pairs(boxes: Boxes, darkness: Floats, length: float) -> Floats:
    """For each box that could be another's shadow: its index, and how far it lies across and down, in lengths."""
    pairs = []
    for faint in range(len(boxes)):
        for fish in range(len(boxes)):
            wider = boxes[faint, WIDTH] - boxes[fish, WIDTH]
            taller = boxes[faint, HEIGHT] - boxes[fish, HEIGHT]
            across = (boxes[faint, LEFT] - boxes[fish, LEFT] + wider / 2) / length
            down = (boxes[faint, TOP] - boxes[fish, TOP] + taller / 2) / length
            is_near = max(abs(across), abs(down)) < _REACH_LENGTHS and boxes[fish, CERTAINTY] >= _LIKELY
            is_alike = max(abs(wider), abs(taller)) < _SAME_SIZE * length
            if is_near and is_alike and 0 < darkness[faint] < _FAINTER * darkness[fish]:
                pairs.append((float(faint), across, down))
    return np.array(pairs) if pairs else np.zeros((0, 3))


def _bins_of(offsets: Floats) -> Floats:
    return np.asarray((offsets / _REACH_LENGTHS + 1) * _BINS / 2).astype(int)


class Shadows:
    """Each pair of boxes votes for the offset between them. The votes, and the counts of boxes and looks, all fade."""

    def __init__(self) -> None:
        self._votes = np.zeros((_BINS, _BINS), np.float32)
        self._boxes = 0.0
        self._looks = 0.0

    def without(self, boxes: Boxes, grey: Pixels, scenery: Pixels) -> Boxes:
        """The boxes of one look, less the shadows."""
        likely = boxes[:, CERTAINTY] >= _LIKELY
        if not likely.any():
            return boxes
        length = float(np.median(diagonals(boxes[likely])))
        indices, across, down = _pairs(boxes, _darkness(grey, scenery, boxes), length).T
        faint = indices.astype(int)
        rows = _bins_of(down)
        columns = _bins_of(across)
        self._vote(rows[likely[faint]], columns[likely[faint]], likely_boxes=int(likely.sum()))

        votes = cv2.boxFilter(self._votes, -1, (_SPREAD_BINS, _SPREAD_BINS), normalize=False)
        beyond_chance = votes.max() - _BY_CHANCE * votes.mean()
        if float(beyond_chance) < max(_LEAST_SHADOWS * self._looks, _LEAST_SHARE * self._boxes):
            return boxes
        is_shadow = votes[rows, columns] > votes.max() / 2
        return np.delete(boxes, faint[is_shadow], 0)

    def _vote(self, rows: Floats, columns: Floats, likely_boxes: int) -> None:
        kept = 1 - 1 / _MEMORY_LOOKS
        self._votes *= kept
        np.add.at(self._votes, (rows, columns), 1)
        self._boxes = kept * self._boxes + likely_boxes
        self._looks = kept * self._looks + 1
