"""A simulated reef, seen from the side. Colours are BGR."""

from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from shoalwatch.demo.drawing import SensorNoise, fill_outline
from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.video.writer import VideoWriter

WIDTH = 320
HEIGHT = 240

_FPS = 10
_SECONDS = 80
_COVERED_FROM_S = 30
_COVERED_UNTIL_S = 60
_LIGHT_WHEN_COVERED = 0.03

_SHALLOW_WATER = np.array([215, 200, 110])
_DEEP_WATER = np.array([150, 130, 50])
_CORAL = np.array([105, 115, 160])
_BODY_COLOURS = np.array([(45, 45, 55), (40, 170, 230), (30, 90, 200), (70, 60, 50)])

# The outlines of a fish that faces right, in body lengths from its centre.
_AROUND = np.linspace(0, 2 * np.pi, 24)
_BODY = np.column_stack([0.1 + 0.4 * np.cos(_AROUND), 0.26 * np.sin(_AROUND)])
_TAIL = np.array([(-0.2, 0), (-0.5, 0.2), (-0.43, 0), (-0.5, -0.2)])
_BAND = (_BODY - (0.1, 0)) * (0.14, 0.95) + (0.12, 0)
_EYE = _BODY * 0.09 + (0.34, -0.05)
_BOX_HEIGHT_BL = 0.56


class Reef:
    """Coral under blue water, and fish that cruise out of the picture and back."""

    def __init__(self, seed: int = 0, fish: int = 6) -> None:
        random = np.random.default_rng(seed)
        self._scenery = _scenery(random)
        self._noise = SensorNoise(random, height=HEIGHT, width=WIDTH, channels=3)
        self._lengths = random.uniform(26, 44, fish)
        self._depths = np.linspace(30, 180, fish)
        self._periods_s = random.uniform(14, 26, fish)
        self._phases = random.uniform(0, 2 * np.pi, fish)

    def fish_at(self, time_s: float) -> Floats:
        """Rows of centre x, centre y, and length, which is negative for a fish that faces left."""
        angle = 2 * np.pi * time_s / self._periods_s + self._phases
        x = WIDTH * (0.5 + 0.7 * np.sin(angle))
        y = self._depths + 10 * np.sin(2.7 * angle)
        return np.column_stack([x, y, np.copysign(self._lengths, np.cos(angle))])

    @staticmethod
    def boxes(fish: Floats) -> Boxes:
        centres, lengths = np.hsplit(fish, [2])
        sizes = abs(lengths) * (1, _BOX_HEIGHT_BL)
        return np.hstack([centres - sizes / 2, sizes])

    def picture(self, fish: Floats, light: Floats | float = 1.0) -> Pixels:
        """With new sensor noise each time. `fish` has rows as `fish_at` gives them."""
        image = self._scenery.copy()
        for index, (x, y, length) in enumerate(fish):
            colour = _BODY_COLOURS[index % len(_BODY_COLOURS)]
            parts = [(_TAIL, colour * 0.8), (_BODY, colour), (_BAND, colour * 0.6 + 60), (_EYE, np.zeros(3))]
            for outline, shade in parts:
                fill_outline(image, outline * (length, abs(length)) + (x, y), shade.tolist())
        lit = cv2.GaussianBlur(image, (3, 3), 0.7) * np.asarray(light, np.float32)
        return self._noise.added_to(lit)


def film_reef(path: Path) -> None:
    """Something covers the lens for a while."""
    reef = Reef()
    with closing(VideoWriter(path, _FPS)) as writer:
        for time_s in np.arange(_SECONDS * _FPS) / _FPS:
            light = _LIGHT_WHEN_COVERED if _COVERED_FROM_S <= time_s < _COVERED_UNTIL_S else 1.0
            writer.write(reef.picture(reef.fish_at(time_s), light), time_s)


def _scenery(random: np.random.Generator) -> Pixels:
    depth = np.linspace(0, 1, HEIGHT)[:, None, None]
    water = (1 - depth) * _SHALLOW_WATER + depth * _DEEP_WATER
    relief = np.zeros((HEIGHT, WIDTH))
    for rows in (9, 30, 75):
        bumps = random.normal(0, 1, (rows, rows * WIDTH // HEIGHT))
        relief += cv2.resize(bumps, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    coral = _CORAL * (1 + 0.2 * relief[..., None])
    top_of_coral = 160 + cv2.resize(random.normal(0, 14, (1, 12)), (WIDTH, 1), interpolation=cv2.INTER_CUBIC)
    is_coral = np.arange(HEIGHT)[:, None] > top_of_coral
    return np.asarray(np.where(is_coral[..., None], coral, water).clip(0, 255).astype(np.uint8))
