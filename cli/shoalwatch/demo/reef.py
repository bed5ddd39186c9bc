"""A reef from the side."""

from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.video.writer import VideoWriter

WIDTH, HEIGHT = 320, 240
_FPS, _SECONDS = 10, 80
_COVERED_S = 30, 60
_BODY_COLOURS = [(45, 45, 55), (40, 170, 230), (30, 90, 200), (70, 60, 50)]  # BGR


class Reef:
    """Coral under blue water, and fish that cruise out of the picture and back."""

    def __init__(self, seed: int = 0, fish: int = 6) -> None:
        self._random = random = np.random.default_rng(seed)
        depth = np.linspace(0, 1, HEIGHT)[:, None, None]
        water = (1 - depth) * np.array([215, 200, 110]) + depth * np.array([150, 130, 50])
        relief = sum(
            cv2.resize(random.normal(0, 1, (rows, rows * 4 // 3)), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
            for rows in (9, 30, 75)
        )
        coral = np.array([105, 115, 160]) * (1 + 0.2 * np.asarray(relief)[..., None])
        skyline = 160 + cv2.resize(random.normal(0, 14, (1, 12)), (WIDTH, 1), interpolation=cv2.INTER_CUBIC)
        self._scenery = (
            np.where((np.arange(HEIGHT)[:, None] > skyline)[..., None], coral, water).clip(0, 255).astype(np.uint8)
        )
        self._noise = random.normal(0, 2.5, (2 * HEIGHT, WIDTH, 3)).round().astype(np.int16)
        self._lengths = random.uniform(26, 44, fish)
        self._depths = np.linspace(30, 180, fish)
        self._periods_s = random.uniform(14, 26, fish)
        self._phases = random.uniform(0, 2 * np.pi, fish)

    def fish_at(self, time_s: float) -> Floats:
        """Rows of centre x, centre y, and length, which is negative for a fish that faces left."""
        angle = 2 * np.pi * time_s / self._periods_s + self._phases
        x, y = WIDTH * (0.5 + 0.7 * np.sin(angle)), self._depths + 10 * np.sin(2.7 * angle)
        return np.column_stack([x, y, np.copysign(self._lengths, np.cos(angle))])

    @staticmethod
    def boxes(fish: Floats) -> Boxes:
        sizes = abs(fish[:, 2:]) * (1, 0.56)
        return np.hstack([fish[:, :2] - sizes / 2, sizes])

    def picture(self, fish: Floats, light: Floats | float = 1.0) -> Pixels:
        """BGR, with new sensor noise each time."""
        image = self._scenery.copy()
        around = np.linspace(0, 2 * np.pi, 24)
        body = np.column_stack([0.1 + 0.4 * np.cos(around), 0.26 * np.sin(around)])
        tail = np.array([(-0.2, 0), (-0.5, 0.2), (-0.43, 0), (-0.5, -0.2)])
        for index, (x, y, length) in enumerate(fish):
            colour = np.array(_BODY_COLOURS[index % len(_BODY_COLOURS)])
            eye, band = body * 0.09 + (0.34, -0.05), (body - (0.1, 0)) * (0.14, 0.95) + (0.12, 0)
            for outline, shade in ((tail, colour * 0.8), (body, colour), (band, colour * 0.6 + 60), (eye, colour * 0)):
                points = ((outline * (length, abs(length)) + (x, y)) * 16).astype(np.int32)
                cv2.fillPoly(image, [points], shade.tolist(), cv2.LINE_AA, shift=4)
        lit = (cv2.GaussianBlur(image, (3, 3), 0.7) * np.asarray(light, np.float32)).astype(np.int16)
        row = self._random.integers(HEIGHT)
        return np.asarray((lit + self._noise[row : row + HEIGHT]).clip(0, 255).astype(np.uint8))


def film_reef(path: Path) -> None:
    reef = Reef()
    with closing(VideoWriter(path, _FPS)) as writer:
        for time_s in np.arange(_SECONDS * _FPS) / _FPS:
            light = 0.03 if _COVERED_S[0] <= time_s < _COVERED_S[1] else 1.0
            writer.write(reef.picture(reef.fish_at(time_s), light), time_s)
