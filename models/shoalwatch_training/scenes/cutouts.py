"""Labelled fish, cut out of their pictures as sprites."""

from collections.abc import Iterator

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.geometry.boxes import HEIGHT, SIZE, WIDTH, iou, region
from shoalwatch_training.scenes.examples import Example
from shoalwatch_training.scenes.sprites import OPACITY, sprite_of, trimmed, turned

_SHORTEST_SIDE = 12
_SHORTEST_LENGTH = 26
_MARGIN = 8
_GRAB_CUT_SIDE = 110
_GRAB_CUT_ITERATIONS = 2
_GRAB_CUT_MODEL = 1, 65  # The shape of the working arrays that OpenCV asks for.

# What an outline must be like to be taken for a whole fish.
_LEAST_SPAN = 0.75  # Of the box's width, and of its height.
_MOST_SPAN = 1.12
_MOST_OF_BOX = 0.72  # By area.
_LEAST_OF_HULL = 0.68  # By area.
_MOST_PERIMETER = 1.25  # Over that of its convex hull.
_LEAST_ELONGATION = 1.5


def cut_out(example: Example) -> Iterator[Pixels]:
    """The whole, lone fish that come away from their surroundings as one smooth shape which fills the box."""
    height, width = example.picture.y.shape
    alone = (iou(example.boxes, example.boxes) > 0).sum(1) == 1
    for box in example.boxes[alone]:
        left, top, box_width, box_height = box
        room = min(left, top, width - left - box_width, height - top - box_height)
        if min(box[SIZE]) < _SHORTEST_SIDE or max(box[SIZE]) < _SHORTEST_LENGTH or room < _MARGIN:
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
    water_model = np.zeros(_GRAB_CUT_MODEL)
    fish_model = np.zeros(_GRAB_CUT_MODEL)
    cv2.grabCut(small, kinds, inner, water_model, fish_model, _GRAB_CUT_ITERATIONS, cv2.GC_INIT_WITH_RECT)
    fish = (kinds == cv2.GC_PR_FGD).astype(np.float32)
    return np.asarray(cv2.resize(fish, colours.shape[1::-1]) > 0.5, np.uint8)


def _one_smooth_shape(shape: Pixels, box: Floats) -> Floats | None:
    contours = cv2.findContours(shape, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not contours:
        return None
    outline = max(contours, key=cv2.contourArea)
    area = cv2.contourArea(outline)
    hull = cv2.convexHull(outline)
    spans = np.divide(cv2.boundingRect(outline)[SIZE], box[SIZE])
    _, sides, _ = cv2.minAreaRect(outline)
    spans_box = spans.min() > _LEAST_SPAN and spans.max() < _MOST_SPAN
    leaves_water = area < _MOST_OF_BOX * box[WIDTH] * box[HEIGHT]
    is_solid = area > _LEAST_OF_HULL * cv2.contourArea(hull)
    is_smooth = cv2.arcLength(outline, True) < _MOST_PERIMETER * cv2.arcLength(hull, True)
    is_long = max(sides) > _LEAST_ELONGATION * min(sides)
    if not (spans_box and leaves_water and is_solid and is_smooth and is_long):
        return None
    filled = cv2.fillPoly(np.zeros(shape.shape, np.float32), [outline], (1.0,))
    return np.asarray(255 * cv2.GaussianBlur(filled, (3, 3), 0) ** 2)


def _levelled(sprite: Pixels) -> Pixels:
    moments = cv2.moments(sprite[..., OPACITY])
    tilt = np.degrees(np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2)
    return turned(trimmed(sprite), float(tilt))
