"""Training patches: a random window on a labelled frame, in another light."""

from dataclasses import dataclass

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.detection.background import GHOST_LEVELS
from shoalwatch_agent.detection.features import FeatureEncoder
from shoalwatch_agent.video.frames import Picture
from shoalwatch_training.detector.footage import Example

SIDE = 160
_LEVELS = np.arange(256, dtype=np.float32)


@dataclass
class Patch:
    picture: Picture
    scenery: Picture
    spread: Pixels
    earlier: Pixels
    mask: Pixels
    boxes: Boxes
    unlabelled: Boxes

    def encode(self, encoder: FeatureEncoder) -> Pixels:
        return np.asarray(encoder.encode(self.picture, self.scenery, self.spread, self.earlier, self.mask)[0])


def cut_patch(example: Example, random: np.random.Generator) -> Patch:
    size = np.array(example.picture.y.shape[::-1])
    scale = np.exp(random.normal(0.0, 0.3) + random.normal(0, 0.08, 2)).clip(0.5, 2.2)
    centre = random.uniform(0, size)
    if len(example.boxes) and random.random() < 0.65:
        box = example.boxes[random.integers(len(example.boxes))]
        scale *= min(1.0, 150 / (box[2:] * scale).max())
        centre = box[:2] + box[2:] / 2 + random.uniform(-1, 1, 2) * np.maximum(SIDE / scale - box[2:], 20) / 2
    reach = np.minimum(SIDE / 2 / scale * random.uniform(0.8, 1), size / 2)
    centre = centre.clip(reach, size - reach)
    scale *= np.where(random.random(2) < (0.5, 0.1), -1, 1)
    shift = SIDE / 2 - centre * scale

    def warp(plane: Pixels, fill: int, jolt: Floats | float = 0.0) -> Pixels:
        ratio = plane.shape[1] / size[0]
        x, y = (shift + jolt) * ratio + (scale - 1) / 2
        side = round(SIDE * ratio)
        return cv2.warpAffine(plane, np.array([[scale[0], 0, x], [0, scale[1], y]]), (side, side), borderValue=fill)

    def warp_picture(picture: Picture, jolt: Floats | float = 0.0) -> Picture:
        return Picture(*(warp(plane, fill, jolt) for plane, fill in zip(picture, (16, 128, 128), strict=True)))

    def moved(boxes: Boxes) -> tuple[Boxes, Floats]:
        a, b = boxes[:, :2] * scale + shift, (boxes[:, :2] + boxes[:, 2:]) * scale + shift
        low, high = np.minimum(a, b).clip(0, SIDE), np.maximum(a, b).clip(0, SIDE)
        return np.hstack([low, high - low]), (high - low).prod(1) / abs(a - b).prod(1)

    backdrop = example.backdrops[random.choice(len(example.backdrops), p=(0.5, 0.35, 0.15))]
    shake = random.normal(0, 0.7, 2) * (random.random() < 0.15)
    lag = min(random.geometric(0.5), len(example.earlier))
    earlier = example.picture.y if random.random() < 0.06 else example.earlier[lag - 1]
    boxes, visible = moved(example.boxes)
    return Patch(
        warp_picture(example.picture),
        warp_picture(backdrop.scenery, shake),
        warp(backdrop.spread, 0),
        warp(earlier, 16, shake),
        warp(backdrop.mask, 0),
        boxes[visible >= 0.35],
        np.vstack([moved(example.unlabelled)[0], boxes[(visible > 0) & (visible < 0.35)]]),
    )


def relight(patch: Patch, random: np.random.Generator) -> None:
    def table(values: Floats) -> Pixels:
        return np.asarray((values + 0.5).clip(0, 255).astype(np.uint8))

    contrast = float(np.exp(random.normal(-0.08, 0.28)))
    level = float(patch.scenery.y[::16, ::16].mean())
    grey = table((_LEVELS - level) * contrast + level + random.normal(0, 20))
    saturation = random.uniform(0.3, 1.3) * (random.random() > 0.08)
    tables = [grey, *(table((_LEVELS - 128) * saturation + 128 + random.normal(0, 10)) for _ in range(2))]
    patch.picture, patch.scenery = (
        Picture(*map(cv2.LUT, picture, tables)) for picture in (patch.picture, patch.scenery)
    )
    patch.earlier = cv2.LUT(patch.earlier, grey)
    patch.spread = cv2.convertScaleAbs(patch.spread, alpha=contrast)
    if random.random() < 0.3:  # The light has drifted since the scenery was learned.
        field = 1 + random.normal(0, 0.04) + random.normal(0, 0.025, (3, 3))
        drifted = cv2.multiply(patch.scenery.y, cv2.resize(field.astype(np.float32), (SIDE, SIDE)), dtype=cv2.CV_8U)
        patch.scenery = patch.scenery._replace(y=drifted)
    if random.random() < 0.15:  # Sensor noise.
        noise = random.integers(-(reach := int(random.integers(1, 6))), reach + 1, (SIDE, SIDE), np.int16)
        patch.picture = patch.picture._replace(y=cv2.add(patch.picture.y, noise, dtype=cv2.CV_8U))
    patch.mask &= above(cv2.absdiff(patch.picture.y, patch.scenery.y), GHOST_LEVELS)


def above(levels: Pixels, threshold: float) -> Pixels:
    return cv2.threshold(levels, threshold, 255, cv2.THRESH_BINARY)[1]
