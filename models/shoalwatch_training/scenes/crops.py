"""A random square of a labelled picture, as a scene."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.geometry.boxes import CORNER, SIZE, longer_sides
from shoalwatch_agent.video.frames import Picture
from shoalwatch_training.scenes import optics
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.examples import Example
from shoalwatch_training.scenes.scene import IN_SCENERY, LAST_LOOK, LEAST_IN_VIEW, Scene

_BLACK = 16, 128, 128  # In Y, U and V.
_RESTING_SHARE = 0.04  # Of crops from video, those shown with no motion.
_SMALLEST_RESTING = 26  # In pixels. A shorter fish that shows no motion is left unlabelled.
_FLIP_CHANCES = 0.5, 0.05  # Left to right, and top to bottom.


class _Window:
    """Most windows hold a fish, since most of a picture is water."""

    def __init__(self, example: Example, side: int, zoom: float, chance: Chance) -> None:
        size = np.array(example.picture.y.shape[::-1])
        scale = np.exp(chance.normal(0, 0.3) + chance.normal(0, 0.08, 2)).clip(0.5, 2.2) * zoom
        scale *= max(0.85 * side / (size * scale).min(), 1)  # The picture nearly fills the window, at the least.
        centre = chance.uniform(0, size)
        if len(example.boxes) and chance.happens(0.65):
            box = example.boxes[chance.integers(len(example.boxes))]
            scale *= min(1.0, chance.size(0.6, 1.4) * side / (box[SIZE] * scale).max())
            leeway = np.maximum(side / scale - box[SIZE], 20)
            centre = box[CORNER] + box[SIZE] / 2 + chance.uniform(-1, 1, 2) * leeway / 2
        reach = np.minimum(side / 2 / scale * chance.uniform(0.85, 1), size / 2)
        self._side = side
        self._picture_width = size[0]
        self._scale = scale * np.where(chance.random(2) < _FLIP_CHANCES, -1, 1)
        self._shift = side / 2 - centre.clip(reach, size - reach) * self._scale

    def plane(self, plane: Pixels, fill: int) -> Pixels:
        """A plane of half the picture's size gives a window of half the size."""
        ratio = plane.shape[1] / self._picture_width
        x, y = self._shift * ratio + (self._scale - 1) / 2
        matrix = np.array([[self._scale[0], 0, x], [0, self._scale[1], y]])
        side = round(self._side * ratio)
        return cv2.warpAffine(plane, matrix, (side, side), borderValue=(fill,))

    def image(self, picture: Picture) -> Pixels:
        return Picture(*map(self.plane, picture, _BLACK)).to_bgr()

    def boxes(self, boxes: Boxes) -> tuple[Boxes, Floats]:
        """Clipped to the window, with the share of each that lies in it."""
        corners = boxes[:, CORNER] * self._scale + self._shift
        opposites = (boxes[:, CORNER] + boxes[:, SIZE]) * self._scale + self._shift
        low = np.minimum(corners, opposites).clip(0, self._side)
        high = np.maximum(corners, opposites).clip(0, self._side)
        whole_areas = abs(corners - opposites).prod(1).clip(1e-9)
        return np.hstack([low, high - low]), (high - low).prod(1) / whole_areas


def crop(example: Example, side: int, zoom: float, times_s: Floats, chance: Chance) -> Scene:
    """The fish in a still picture, and in some frames of video, are shown as if they had always been there."""
    window = _Window(example, side, zoom, chance)
    scene = Scene.of(window.image(example.picture), times_s)
    boxes, in_view = window.boxes(example.boxes)
    unlabelled, unlabelled_in_view = window.boxes(example.unlabelled)
    sure = in_view >= LEAST_IN_VIEW
    if len(times_s) > 1:
        if example.pasts and not chance.happens(_RESTING_SHARE):
            past = chance.pick(example.pasts)
            earlier = example.earlier[min(chance.geometric(0.5), len(example.earlier)) - 1]
            scene.images[LAST_LOOK] = window.image(example.picture._replace(y=earlier))
            scene.images[IN_SCENERY] = window.image(past.scenery)
            scene.spread = window.plane(past.spread, 0)
        else:
            sure &= longer_sides(boxes) >= _SMALLEST_RESTING
            if chance.happens(0.5):
                optics.shake(scene, chance, chance.size(1, 30))
    scene.boxes = boxes[sure]
    scene.unlabelled = np.vstack([unlabelled[unlabelled_in_view > 0], boxes[~sure & (in_view > 0)]])
    return scene
