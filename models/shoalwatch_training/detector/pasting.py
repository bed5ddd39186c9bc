"""Pasting labelled fish into other scenes."""

from collections.abc import Sequence

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels, kernel
from shoalwatch_agent.detection.vibe import RADIUS
from shoalwatch_training.detector.cutouts import Cutout
from shoalwatch_training.detector.patches import SIDE, Patch, above


@kernel("void(uint8[:, ::1], float32[:, :, ::1], int64, int64, int64, int64, float64)")
def _blend(plane: Pixels, fish: Floats, channel: int, step: int, left: int, top: int, opacity: float) -> None:
    """Lay one channel of `fish` over a plane that has one pixel for every `step` of its own."""
    for row in range(max(top + step - 1, 0) // step, min((top + fish.shape[0] - 1) // step + 1, plane.shape[0])):
        for column in range(
            max(left + step - 1, 0) // step, min((left + fish.shape[1] - 1) // step + 1, plane.shape[1])
        ):
            pixel = fish[row * step - top, column * step - left]
            share = opacity * pixel[3]
            plane[row, column] = min(max(plane[row, column] * (1 - share) + pixel[channel] * share + 0.5, 0), 255)


def _posed(cutout: Cutout, random: np.random.Generator) -> Floats:
    """At another size and tilt. Some are drawn out long, because most labelled fish are deep-bodied."""
    shape = np.array(cutout.pixels.shape[1::-1]) * np.exp(random.normal(0, 0.15, 2))
    length = np.exp(random.uniform(np.log(7), np.log(min(150, 4 * shape.max()))))
    if random.random() < 0.3 and shape[0] > shape[1]:
        shape[1] *= random.uniform(0.35, 0.7)
        length = min(1.4 * length, 150)
    width, height = np.maximum(shape * length / shape.max(), 4).astype(int).tolist()
    smoothing = cv2.INTER_AREA if length < shape.max() else cv2.INTER_LINEAR
    fish = cv2.resize(cutout.pixels[:, :: random.choice((-1, 1))], (width, height), interpolation=smoothing)
    if random.random() < 0.35 and length > 12:
        side = int(np.hypot(width, height)) + 2
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), random.normal(0, 30), 1)
        matrix[:, 2] += (side - width) / 2, (side - height) / 2
        turned = cv2.warpAffine(fish, matrix, (side, side), borderValue=(*cv2.mean(fish)[:3], 0))
        left, top, across, down = cv2.boundingRect((turned[..., 3] > 0.05).astype(np.uint8))
        if min(across, down) >= 4:
            fish = turned[top : top + down, left : left + across].copy()
    return fish


def paste_fish(patch: Patch, cutout: Cutout, random: np.random.Generator) -> None:
    """Add a fish as murky water would show it. Some go into the scenery as well, or only there, as ghosts."""
    fish = _posed(cutout, random)
    height, width = fish.shape[:2]
    x, y = random.integers(4, SIDE - 4, 2).tolist()
    if len(patch.boxes) and random.random() < 0.25:  # Touching another fish.
        other = patch.boxes[random.integers(len(patch.boxes))]
        beside = other[:2] + other[2:] / 2 + random.uniform(-0.55, 0.55, 2) * (other[2:] + np.array([width, height]))
        x, y = beside.clip(4, SIDE - 5).astype(int).tolist()
    left, top = x - width // 2, y - height // 2
    near = patch.boxes[
        (
            abs(patch.boxes[:, :2] + patch.boxes[:, 2:] / 2 - (x, y))
            < np.maximum(patch.boxes[:, 2:], (width, height)) * 0.42
        ).all(1)
    ]
    if len(near) or patch.scenery.y[y, x] <= 16:
        return
    water = np.array(
        [
            cv2.mean(
                plane[max(top, 0) // step : (top + height) // step, max(left, 0) // step : (left + width) // step]
            )[0]
            for plane, step in zip(patch.scenery, (1, 2, 2), strict=True)
        ]
    )
    contrast = random.uniform(0.2, 1.0) * np.array([1, *[random.uniform(0.2, 1)] * 2])
    own = np.array(cv2.mean(fish)[:3])
    offset = (own - cutout.water) * (random.uniform(-0.8, 1) if random.random() < 0.35 else 1)
    fish[..., :3] = water + (fish[..., :3] - own + offset) * contrast
    before = patch.picture.y.copy()

    def lay(picture: Sequence[Pixels], travel: Floats, opacity: float = 1.0) -> None:
        for channel, plane in enumerate(picture):
            _blend(plane, fish, channel, 2 if channel else 1, left + round(travel[0]), top + round(travel[1]), opacity)

    here, heading = np.zeros(2), random.normal(0, (width, height / 2))
    role = random.random()
    if role < 0.12:
        lay(patch.scenery, here, random.uniform(0.5, 1))
        patch.mask |= above(cv2.absdiff(patch.scenery.y, before), RADIUS) & ~above(
            cv2.absdiff(patch.earlier, before), 3
        )
        return
    lay(patch.picture, here)
    difference = cv2.absdiff(patch.picture.y, before)
    if cv2.sumElems(difference)[0] < 2.5 * width * height / 2:  # Too faint for anyone to have labelled.
        patch.unlabelled = np.vstack([patch.unlabelled, [left, top, width, height]])
    else:
        low, high = np.maximum((left, top), 0), np.minimum((left + width, top + height), SIDE)
        patch.boxes = np.vstack([patch.boxes, [*low, *(high - low)]])
    lay([patch.earlier], heading * np.exp(random.uniform(-4, -0.5)))
    if role < 0.24:
        lay(patch.scenery, heading * random.uniform(0.05, 0.5), random.uniform(0.5, 1))
    changed = difference > 1
    patch.mask[changed] = 255 * (
        cv2.absdiff(patch.picture.y, patch.scenery.y)[changed] > RADIUS * random.uniform(1, 1.5)
    )
