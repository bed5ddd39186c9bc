"""Labelled fish, cut out of their scenery to be pasted into other scenes."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.boxes import iou, region
from shoalwatch_agent.video.frames import Picture
from shoalwatch_training.detector.footage import Example


@dataclass(frozen=True)
class Cutout:
    pixels: Floats
    """Y, U, V and opacity, over exactly the labelled box."""
    water: Floats
    """Mean Y, U, V of the scenery behind it."""


def _stacked(picture: Picture, where: tuple[slice, slice]) -> Floats:
    size = picture.y.shape[::-1]
    return np.dstack([picture.y[where], *(cv2.resize(plane, size)[where] for plane in picture[1:])]).astype(np.float32)


def cut_out(example: Example) -> Iterator[Cutout]:
    """The whole, lone fish whose difference from the scenery is one shape that fills the box."""
    height, width = example.picture.y.shape
    alone = (iou(example.boxes, example.boxes) > 0).sum(1) == 1
    for box in example.boxes[alone]:
        if min(box[2:]) < 14 or min(*box[:2], width - box[0] - box[2], height - box[1] - box[3]) < 3:
            continue
        fish, behind = (_stacked(picture, region(box)) for picture in (example.picture, example.backdrops[1].scenery))
        difference = cv2.GaussianBlur((abs(fish - behind) * np.array([1, 1.5, 1.5], np.float32)).sum(2), (3, 3), 0)
        changed: Pixels = (difference > max(0.35 * np.percentile(difference, 80), 7)).astype(np.uint8)
        changed = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        contours = cv2.findContours(changed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        if not contours:
            continue
        outline = max(contours, key=cv2.contourArea)
        opacity = cv2.fillPoly(np.zeros(changed.shape, np.float32), [outline], (1.0,))
        spans = min(np.divide(cv2.boundingRect(outline)[2:], changed.shape[::-1])) > 0.78
        solid = cv2.contourArea(outline) > 0.75 * cv2.contourArea(cv2.convexHull(outline))
        if spans and solid and 0.35 < opacity.mean() < 0.75:
            opacity = cv2.GaussianBlur(opacity, (3, 3), 0) ** 2
            yield Cutout(np.dstack([fish, opacity]), behind.mean((0, 1)))
