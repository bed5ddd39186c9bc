"""A simulated round tank, seen from above, whose fish behave as a script says.

Places and directions are worked out as complex numbers, x + iy, so multiplying by i turns a quarter circle.
"""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from shoalwatch.demo.drawing import SensorNoise, fill_outline
from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.tank_settings import TankSettings
from shoalwatch_agent.video.writer import VideoWriter

SIDE = 320
FPS = 10
SETTINGS = TankSettings(circle=(0.5, 0.5, 0.47), inlet=(0.82, 0.5), width_cm=200, learning_h=0.0111)
DEMO_SCRIPT = (("normal", 50), ("lethargy", 60), ("normal", 150))

# These are in pixels.
_RADIUS = 0.47 * SIDE
_LENGTH = 28.0
_KEEPS_APART = 0.6 * _LENGTH

# A fish's midline from snout to tail, and half its width at each point, in body lengths.
_ALONG = np.linspace(0.5, -0.5, 9)
_GIRTH = np.array([0.02, 0.075, 0.085, 0.08, 0.068, 0.052, 0.038, 0.028, 0.035])
_FISH_COLOUR = (60, 62, 55)


class _Mood(NamedTuple):
    speed_bl_s: float
    hub: complex
    """What the fish circle, in shares of the picture."""
    orbit: float
    """The size of their lanes, as a share of the usual."""


_MOODS = {
    "normal": _Mood(speed_bl_s=1.2, hub=0.5 + 0.5j, orbit=1.0),
    "lethargy": _Mood(speed_bl_s=0.25, hub=0.5 + 0.5j, orbit=1.0),
    "inlet": _Mood(speed_bl_s=1.2, hub=0.8 + 0.5j, orbit=0.42),
}


class Tank:
    """Fish circle against the current, each in a lane of its own. To crowd the inlet they circle that instead."""

    def __init__(self, seed: int = 0, fish: int = 10) -> None:
        random = np.random.default_rng(seed)
        self._random = random
        self._lane_radii = np.linspace(0.25, 0.8, fish) * _RADIUS
        self.headings = random.uniform(0, 2 * np.pi, fish)
        self.positions = SIDE / 2 + _as_rows(self._lane_radii * np.exp(1j * (self.headings - np.pi / 2)))
        """Rows of x and y."""
        self._tail_phases = random.uniform(0, 2 * np.pi, fish)
        self._empty = _empty_tank()
        self._noise = SensorNoise(random, height=SIDE, width=SIDE, channels=1)

    def swim(self, mood: str) -> None:
        """Move on by one frame."""
        fish = len(self.headings)
        step = _MOODS[mood].speed_bl_s * _LENGTH / FPS
        wanted_turn = np.angle(self._wanted_directions(_MOODS[mood]) * np.exp(-1j * self.headings))
        wobble = self._random.normal(0, 0.3, fish)
        self.headings += (wanted_turn + wobble) * min(step / 10, 0.6)
        self.positions += _as_rows(step * self._random.uniform(0.8, 1.2, fish) * np.exp(1j * self.headings))
        self._tail_phases += 0.4 * step

    def picture(self) -> Pixels:
        """BGR, with new sensor noise each time."""
        image = self._empty.copy()
        for place, heading, tail_phase in zip(self._places(), self.headings, self._tail_phases, strict=True):
            midline = _ALONG + 0.09j * (0.5 - _ALONG) ** 2 * np.sin(tail_phase + 5 * _ALONG)
            right_side = midline + 1j * _GIRTH
            left_side = midline - 1j * _GIRTH
            outline = place + _LENGTH * np.exp(1j * heading) * np.concatenate([right_side, left_side[::-1]])
            fill_outline(image, _as_rows(outline), _FISH_COLOUR)
        return self._noise.added_to(image)

    def _places(self) -> NDArray[np.complex128]:
        x, y = self.positions.T
        return np.asarray(x + 1j * y)

    def _wanted_directions(self, mood: _Mood) -> NDArray[np.complex128]:
        """Round the hub, back towards its own lane, and away from any fish that is too near."""
        places = self._places()
        outward = places - mood.hub * SIDE
        towards_lane = np.clip((self._lane_radii * mood.orbit - abs(outward)) / 15, -2, 2)
        circling = outward / abs(outward) * (1j + towards_lane)
        apart = places[:, None] - places
        away = np.where(abs(apart) < _KEEPS_APART, apart / (abs(apart) + 1e-9), 0)
        return np.asarray(circling + away.sum(axis=1))


def film_tank(path: Path, script: Sequence[tuple[str, int]] = DEMO_SCRIPT, seed: int = 0) -> None:
    """`script` is moods, each with its length in seconds."""
    tank = Tank(seed)
    mood_by_frame = []
    for mood, seconds in script:
        mood_by_frame += [mood] * (seconds * FPS)
    with closing(VideoWriter(path, FPS)) as writer:
        for frame, mood in enumerate(mood_by_frame):
            tank.swim(mood)
            writer.write(tank.picture(), frame / FPS)


def _as_rows(points: NDArray[np.complex128]) -> Floats:
    return np.column_stack([points.real, points.imag])


def _empty_tank() -> Pixels:
    middle = SIDE // 2
    image = np.full((SIDE, SIDE, 3), 95, np.uint8)
    rim = (round(_RADIUS) + 5, (215, 215, 215))
    water = (round(_RADIUS), (170, 165, 140))
    drain = (9, (80, 80, 80))
    for radius, colour in (rim, water, drain):
        cv2.circle(image, (middle, middle), radius, colour, cv2.FILLED, cv2.LINE_AA)
    cv2.rectangle(image, (SIDE - 26, middle - 5), (SIDE, middle + 5), (235, 235, 235), cv2.FILLED)  # The inlet's pipe.
    return image
