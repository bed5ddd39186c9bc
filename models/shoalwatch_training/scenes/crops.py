"""A random square of a labelled picture, as a scene."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.video.frames import Picture
from shoalwatch_training.scenes import optics
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.examples import Example
from shoalwatch_training.scenes.scene import LEAST_IN_VIEW, Scene

_BLACK = 16, 128, 128
_RESTING_SHARE = 0.04
_SMALLEST_RESTING = 26


class _Window:
    """Most windows hold a fish, since most of a picture is water."""

    def __init__(self, example: Example, side: int, zoom: float, chance: Chance) -> None:
        self._side = side
        self._size = size = np.array(example.picture.y.shape[::-1])
        scale = np.exp(chance.normal(0, 0.3) + chance.normal(0, 0.08, 2)).clip(0.5, 2.2) * zoom
        scale *= max(0.85 * side / (size * scale).min(), 1)
        centre = chance.uniform(0, size)
        if len(example.boxes) and chance.happens(0.65):
            box = example.boxes[chance.integers(len(example.boxes))]
            scale *= min(1.0, chance.size(0.6, 1.4) * side / (box[2:] * scale).max())
            centre = box[:2] + box[2:] / 2 + chance.uniform(-1, 1, 2) * np.maximum(side / scale - box[2:], 20) / 2
        reach = np.minimum(side / 2 / scale * chance.uniform(0.85, 1), size / 2)
        self._scale = scale * np.where(chance.random(2) < (0.5, 0.05), -1, 1)
        self._shift = side / 2 - centre.clip(reach, size - reach) * self._scale

    def plane(self, plane: Pixels, fill: int) -> Pixels:
        ratio = plane.shape[1] / self._size[0]
        x, y = self._shift * ratio + (self._scale - 1) / 2
        matrix = np.array([[self._scale[0], 0, x], [0, self._scale[1], y]])
        return cv2.warpAffine(plane, matrix, (round(self._side * ratio),) * 2, borderValue=(fill,))

    def image(self, picture: Picture) -> Pixels:
        return Picture(*map(self.plane, picture, _BLACK)).to_bgr()

    def boxes(self, boxes: Boxes) -> tuple[Boxes, Floats]:
        """Clipped to the window, with the share of each that lies in it."""
        a = boxes[:, :2] * self._scale + self._shift
        b = (boxes[:, :2] + boxes[:, 2:]) * self._scale + self._shift
        low, high = np.minimum(a, b).clip(0, self._side), np.maximum(a, b).clip(0, self._side)
        return np.hstack([low, high - low]), (high - low).prod(1) / abs(a - b).prod(1).clip(1e-9)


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
            scene.images[1] = window.image(example.picture._replace(y=earlier))
            scene.images[2:] = window.image(past.scenery)
            scene.spread = window.plane(past.spread, 0)
        else:
            sure &= boxes[:, 2:].max(1) >= _SMALLEST_RESTING
            if chance.happens(0.5):
                optics.shake(scene, chance, chance.size(1, 30))
    scene.boxes = boxes[sure]
    scene.unlabelled = np.vstack([unlabelled[unlabelled_in_view > 0], boxes[~sure & (in_view > 0)]])
    return scene
