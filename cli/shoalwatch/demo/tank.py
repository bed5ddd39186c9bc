"""A round tank from above, whose fish behave as a script says."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.tank_settings import TankSettings
from shoalwatch_agent.video.writer import VideoWriter

SIDE, FPS = 320, 10
SETTINGS = TankSettings(circle=(0.5, 0.5, 0.47), inlet=(0.82, 0.5), width_cm=200, learning_h=0.0111)
DEMO_SCRIPT = ("normal", 50), ("lethargy", 60), ("normal", 150)
_LENGTH, _RADIUS = 28.0, 0.47 * SIDE
_SPEEDS_BL_S = {"normal": 1.2, "lethargy": 0.25, "inlet": 1.2}


class Tank:
    """Fish circle against the current, each in a lane of its own. To crowd the inlet they circle that instead."""

    def __init__(self, seed: int = 0, fish: int = 10) -> None:
        self._random = random = np.random.default_rng(seed)
        self._lanes = np.linspace(0.25, 0.8, fish)
        self.headings = random.uniform(0, 2 * np.pi, fish)
        self.positions = SIDE / 2 + (self._lanes * _RADIUS * np.exp(1j * (self.headings - np.pi / 2)))[:, None].view(
            float
        )
        self._beats = random.uniform(0, 2 * np.pi, fish)
        self._floor = np.full((SIDE, SIDE, 3), 95, np.uint8)
        cv2.circle(self._floor, (SIDE // 2, SIDE // 2), round(_RADIUS) + 5, (215, 215, 215), cv2.FILLED, cv2.LINE_AA)
        cv2.circle(self._floor, (SIDE // 2, SIDE // 2), round(_RADIUS), (170, 165, 140), cv2.FILLED, cv2.LINE_AA)
        cv2.circle(self._floor, (SIDE // 2, SIDE // 2), 9, (80, 80, 80), cv2.FILLED, cv2.LINE_AA)
        cv2.rectangle(self._floor, (SIDE - 26, SIDE // 2 - 5), (SIDE, SIDE // 2 + 5), (235, 235, 235), cv2.FILLED)
        self._noise = random.normal(0, 2.5, (2 * SIDE, SIDE, 1)).round().astype(np.int16)

    def swim(self, mood: str) -> None:
        """Move on by one frame."""
        places = self.positions.view(complex)[:, 0]
        hub, orbit = (0.8 + 0.5j, 0.42) if mood == "inlet" else (0.5 + 0.5j, 1.0)
        outward = places - hub * SIDE
        wanted = outward / abs(outward) * (1j + np.clip((self._lanes * _RADIUS * orbit - abs(outward)) / 15, -2, 2))
        apart = places[:, None] - places
        wanted += (apart / (abs(apart) + 1e-9) * (abs(apart) < 0.6 * _LENGTH)).sum(1)
        step = _SPEEDS_BL_S[mood] * _LENGTH / FPS
        turn = np.angle(wanted * np.exp(-1j * self.headings)) + self._random.normal(0, 0.3, len(places))
        self.headings += turn * min(step / 10, 0.6)
        places += step * self._random.uniform(0.8, 1.2, len(places)) * np.exp(1j * self.headings)
        self._beats += 0.4 * step

    def picture(self) -> Pixels:
        image = self._floor.copy()
        along = np.linspace(0.5, -0.5, 9)
        girth = np.array([0.02, 0.075, 0.085, 0.08, 0.068, 0.052, 0.038, 0.028, 0.035])
        for place, heading, beat in zip(self.positions.view(complex)[:, 0], self.headings, self._beats, strict=True):
            spine = along + 0.09j * (0.5 - along) ** 2 * np.sin(beat + 5 * along)
            outline = place + _LENGTH * np.exp(1j * heading) * np.concatenate(
                [spine + 1j * girth, (spine - 1j * girth)[::-1]]
            )
            cv2.fillPoly(image, [(outline[:, None].view(float) * 16).astype(np.int32)], (60, 62, 55), cv2.LINE_AA, 4)
        row = self._random.integers(SIDE)
        return np.asarray((image + self._noise[row : row + SIDE]).clip(0, 255).astype(np.uint8))


def film_tank(path: Path, script: Sequence[tuple[str, int]] = DEMO_SCRIPT, seed: int = 0) -> None:
    """`script` is moods, each with its length in seconds."""
    tank = Tank(seed)
    with closing(VideoWriter(path, FPS)) as writer:
        for frame, mood in enumerate(mood for mood, seconds in script for _ in range(seconds * FPS)):
            tank.swim(mood)
            writer.write(tank.picture(), frame / FPS)
