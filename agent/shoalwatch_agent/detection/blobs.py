"""Boxes straight from the foreground mask, for scenes that the network was not trained for."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Pixels
from shoalwatch_agent.geometry.boxes import BOX_COLUMNS

_SPECKS = np.ones((2, 2), np.uint8)
_CRACKS = np.ones((5, 5), np.uint8)
_LARGEST_SHARE = 1 / 3  # Of the picture.

# In pixels. A blob's certainty rises with its area, up to the second.
_LEAST_AREA = 12
_CERTAIN_AREA = 60
_BASE_CERTAINTY = 0.4
_CERTAINTY_FROM_AREA = 0.5


def find_blobs(mask: Pixels) -> Boxes:
    """Rows of left, top, width, height and a certainty, which only grows with area and is not calibrated."""
    without_specks = cv2.dilate(cv2.erode(mask, _SPECKS, anchor=(0, 0)), _SPECKS, anchor=(1, 1))
    without_cracks = cv2.morphologyEx(without_specks, cv2.MORPH_CLOSE, _CRACKS)
    contours, _ = cv2.findContours(without_cracks, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    rows = []
    for contour in contours:
        area = cv2.contourArea(contour)
        if _LEAST_AREA <= area < _LARGEST_SHARE * mask.size:
            certainty = _BASE_CERTAINTY + _CERTAINTY_FROM_AREA * min(area / _CERTAIN_AREA, 1)
            rows.append((*cv2.boundingRect(contour), certainty))
    return np.array(rows, float).reshape(-1, BOX_COLUMNS)
