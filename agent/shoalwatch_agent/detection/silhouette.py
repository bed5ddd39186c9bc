"""Which pixels of a box are the fish."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.geometry.boxes import region
from shoalwatch_agent.video.frames import Picture

_BLUR = (5, 5)
_EDGE_SHARE = 0.45  # Of the mean difference in the middle of the box.


def silhouette(picture: Picture, scenery: Picture, box: Floats) -> Pixels:
    """255 inside the largest shape that differs from the scenery, over the box's region.

    The threshold follows the fish's own contrast, because in murky water it lies below a background model's.
    """
    where = region(box)
    difference = cv2.GaussianBlur(cv2.absdiff(picture.y[where], scenery.y[where]), _BLUR, 0)
    height, width = difference.shape
    core = difference[height // 4 : height - height // 4, width // 4 : width - width // 4]
    changed = (difference > _EDGE_SHARE * core.mean()).astype(np.uint8)
    contours, _ = cv2.findContours(changed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(contours, key=cv2.contourArea)[-1:]
    return np.asarray(cv2.fillPoly(np.zeros_like(changed), largest, (255,)))
