"""Boxes straight from the foreground mask, for scenes that the network was not trained for."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Pixels

_SPECKS = np.ones((2, 2), np.uint8)
_CRACKS = np.ones((5, 5), np.uint8)
_LEAST_AREA, _CERTAIN_AREA = 12, 60


def find_blobs(mask: Pixels) -> Boxes:
    """Rows of left, top, width, height and a certainty, which only grows with area and is not calibrated."""
    whole = cv2.dilate(cv2.erode(mask, _SPECKS, anchor=(0, 0)), _SPECKS, anchor=(1, 1))
    contours = cv2.findContours(
        cv2.morphologyEx(whole, cv2.MORPH_CLOSE, _CRACKS), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )[0]
    rows = [
        (*cv2.boundingRect(contour), 0.4 + 0.5 * min(area / _CERTAIN_AREA, 1))
        for contour in contours
        if _LEAST_AREA <= (area := cv2.contourArea(contour)) < mask.size / 3
    ]
    return np.array(rows, float).reshape(-1, 5)
