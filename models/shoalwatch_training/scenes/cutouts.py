"""Labelled fish, cut out of their pictures as sprites."""

from collections.abc import Iterator

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.geometry.boxes import iou, region
from shoalwatch_training.scenes.examples import Example
from shoalwatch_training.scenes.sprites import sprite_of, trimmed, turned

_SHORTEST_SIDE, _SHORTEST_LENGTH = 12, 26
_MARGIN = 8
_GRAB_CUT_SIDE = 110


def cut_out(example: Example) -> Iterator[Pixels]:
    """The whole, lone fish that come away from their surroundings as one smooth shape which fills the box."""
    height, width = example.picture.y.shape
    alone = (iou(example.boxes, example.boxes) > 0).sum(1) == 1
    for box in example.boxes[alone]:
        room = min(*box[:2], width - box[0] - box[2], height - box[1] - box[3])
        if min(box[2:]) < _SHORTEST_SIDE or max(box[2:]) < _SHORTEST_LENGTH or room < _MARGIN:
            continue
        where = region(box, margin=_MARGIN)
        colours = example.picture.to_bgr()[where]
        shape = _changed(colours, example.pasts[-1].scenery.to_bgr()[where]) if example.pasts else _grabbed(colours)
        opacity = _one_smooth_shape(shape, box)
        if opacity is not None:
            yield _levelled(sprite_of(colours, opacity))


def _changed(colours: Pixels, scenery: Pixels) -> Pixels:
    difference = cv2.GaussianBlur(cv2.absdiff(colours, scenery).max(2), (3, 3), 0)
    inner = difference[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    changed: Pixels = (difference > max(0.35 * np.percentile(inner, 80), 7)).astype(np.uint8)
    return cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))


def _grabbed(colours: Pixels) -> Pixels:
    """A still picture has no scenery to compare with, so GrabCut separates the box's colours from its margin's."""
    scale = min(_GRAB_CUT_SIDE / max(colours.shape), 1)
    small = cv2.resize(colours, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    margin = max(int(_MARGIN * scale) - 1, 1)
    inner = margin, margin, small.shape[1] - 2 * margin, small.shape[0] - 2 * margin
    kinds = np.zeros(small.shape[:2], np.uint8)
    cv2.setRNGSeed(0)
    cv2.grabCut(small, kinds, inner, np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_RECT)
    return np.asarray(cv2.resize((kinds == cv2.GC_PR_FGD).astype(np.float32), colours.shape[1::-1]) > 0.5, np.uint8)


def _one_smooth_shape(shape: Pixels, box: Floats) -> Floats | None:
    contours = cv2.findContours(shape, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not contours:
        return None
    outline = max(contours, key=cv2.contourArea)
    area, hull = cv2.contourArea(outline), cv2.convexHull(outline)
    spans = np.divide(cv2.boundingRect(outline)[2:], box[2:])
    sides = cv2.minAreaRect(outline)[1]
    fills_box = spans.min() > 0.75 and spans.max() < 1.12 and area < 0.72 * box[2] * box[3]
    smooth = area > 0.68 * cv2.contourArea(hull) and cv2.arcLength(outline, True) < 1.25 * cv2.arcLength(hull, True)
    if not (fills_box and smooth and max(sides) > 1.5 * min(sides)):
        return None
    filled = cv2.fillPoly(np.zeros(shape.shape, np.float32), [outline], (1.0,))
    return np.asarray(255 * cv2.GaussianBlur(filled, (3, 3), 0) ** 2)


def _levelled(sprite: Pixels) -> Pixels:
    moments = cv2.moments(sprite[..., 3])
    tilt = np.degrees(np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2)
    return turned(trimmed(sprite), float(tilt))
