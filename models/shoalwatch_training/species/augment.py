"""A stored crop as another camera, on another day, with a worse box, might have seen it."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Pixels
from shoalwatch_training.species.examples import STORED_CONTEXT, STORED_SIZE


def plain(stored: Pixels, size: int, context: float) -> Pixels:
    return _view(stored, np.eye(2) * STORED_SIZE / STORED_CONTEXT * context / size, np.zeros(2), size)


def _view(stored: Pixels, linear: Pixels, shift: Pixels, size: int) -> Pixels:
    origin = (STORED_SIZE - 1) / 2 + shift - linear @ np.full(2, (size - 1) / 2)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(stored, np.column_stack([linear, origin]), (size, size), flags=flags)


def augment(stored: Pixels, other: Pixels, size: int, context: float, random: np.random.Generator) -> Pixels:
    """`other` is any other crop. Its corners lend a background, because backgrounds tend to go with species."""
    length = STORED_SIZE / STORED_CONTEXT
    angle = random.normal(0, 0.2 if random.random() < 0.6 else 0.8)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    stretch = np.exp(random.normal(0.03, 0.13) + random.normal(0, 0.06, 2)) * (random.choice((-1, 1)), 1)
    linear, shift = turn * stretch * length * context / size, random.normal(0, 0.05 * length, 2)
    if random.random() < 0.1:  # The detector has boxed only part of a near fish.
        linear, shift = linear * random.uniform(0.5, 0.8), random.normal(0, 0.13 * length, 2)
    crop = _view(stored, linear, shift, size)
    if random.random() < 0.35:
        centre = size / 2 - np.linalg.solve(linear, shift)
        y, x = np.ogrid[:size, :size]
        radius = np.hypot(x - centre[0], y - centre[1]) * abs(stretch).mean() * context / size
        keep = ((random.uniform(0.5, 0.62) - radius) * 8).clip(0, 1).astype(np.float32)
        corner = other[: STORED_SIZE // 3] if random.random() < 0.5 else other[-(STORED_SIZE // 3) :]
        crop = cv2.blendLinear(crop, cv2.resize(corner[:, 20:-20], (size, size)), keep, 1 - keep)
    if random.random() < 0.15:  # Half hidden by coral, or by the edge of the picture.
        cut = int(size * random.uniform(0.15, 0.45))
        side = int(random.integers(4))
        np.rot90(crop, side)[:cut] = 0 if random.random() < 0.5 else cv2.resize(other[:20], (size, cut))
    if random.random() < 0.45:  # Further away.
        small = int(random.integers(size // 4, size * 3 // 4))
        crop = cv2.resize(crop, (small, small), interpolation=cv2.INTER_AREA)
        if random.random() < 0.4:
            packed = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 85))])[1]
            crop = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
        crop = cv2.resize(crop, (size, size))
    return _recolour(crop, other, random)


def _recolour(crop: Pixels, other: Pixels, random: np.random.Generator) -> Pixels:
    if random.random() < 0.5:  # Another exposure, which may burn the water out or leave only a silhouette.
        curve = (np.arange(256) / 255) ** np.exp(random.normal(0, 0.3)) * np.exp(random.normal(0.05, 0.2))
        crop = cv2.LUT(crop, (curve * 255).clip(0, 255).astype(np.uint8))
    saturation = random.uniform(0.6, 1.3) if random.random() < 0.88 else random.uniform(0.1, 0.6)
    colour = (saturation * np.eye(3) + (1 - saturation) / 3) * np.exp(
        random.normal(0, 0.17) + random.normal(0, 0.06, (3, 1))
    )
    haze = random.uniform(0, 0.55) * (random.random() < 0.4)
    water = np.array(cv2.mean(crop if random.random() < 0.5 else other)[:3])
    return cv2.transform(crop, np.column_stack([colour * (1 - haze), water * haze + random.normal(0, 7)]))
