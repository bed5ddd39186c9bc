"""The optical flow within one fish, between two crops of it."""

from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_models.bundle import BEHAVIOUR_SIZE

CROP_SIZE = 40
"""In pixels."""
CROP_LENGTHS = 1.6
"""The side of a crop, in lengths of its fish."""

_AXIS = (np.arange(CROP_SIZE, dtype=np.float32) + 0.5) / CROP_SIZE - 0.5
_CENTRE = abs(_AXIS) + abs(_AXIS[:, None]) < 2 / CROP_SIZE
_INNER = slice((CROP_SIZE - BEHAVIOUR_SIZE) // 2, (CROP_SIZE + BEHAVIOUR_SIZE) // 2)
_OVAL_RADIUS = 0.6  # In sides of the fish's box, so that the oval is a little larger than that.
_OVAL_MARGIN = 0.05

# These are in grey levels.
_NOISE_VARIANCE = 3.0
_WATER_LEVEL = 128  # Once the colours are blended,
_FISH_SPREAD = 40  # and how far the fish's pixels then lie from that.
_FAINTEST_DIFFERENCE = 18

_SHARE_OF_MEAN_DIFFERENCE = 0.7  # That a pixel needs, to be within the outline.
_LEAST_SHARE_OF_OVAL = 0.25  # That an outline must fill, to be believed.


class Flow(NamedTuple):
    """Velocities are across and down, in lengths of the fish a second."""

    field: Floats
    outline: Floats
    """Which pixels of the field are the fish's."""
    body: Floats
    """The fish's mean velocity."""
    around: Floats
    """The median velocity of what surrounds it."""


def measure_flow(
    *, image: Pixels, earlier: Pixels, scenery: Pixels, sides: list[float], shift: tuple[float, float], step_s: float
) -> Flow:
    """From crops in YUV. The fish's box has those `sides`, and the crop followed it by `shift` lengths in `step_s`."""
    oval = _oval(sides)
    blend = _contrasting_blend(image, oval)
    now = cv2.transform(image, blend)
    then = cv2.transform(earlier, blend)
    backwards: Floats = cv2.calcOpticalFlowFarneback(
        now, then, np.zeros(0), pyr_scale=0.5, levels=1, winsize=7, iterations=2, poly_n=5, poly_sigma=1.1, flags=0
    )
    field = (np.array(shift, np.float32) - backwards * (CROP_LENGTHS / CROP_SIZE)) / step_s
    outline = _outline(now, cv2.transform(scenery, blend), oval)
    around = np.median(field[~oval][::5], axis=0)
    return Flow(field[_INNER, _INNER], outline[_INNER, _INNER], body=field[outline].mean(0), around=around)


def _oval(sides: list[float]) -> Floats:
    """The pixels of a crop where its fish may be."""
    across, down = np.divide(sides, max(sides) * CROP_LENGTHS / _OVAL_RADIUS)
    return np.asarray((_AXIS / across) ** 2 + (_AXIS[:, None] / down) ** 2 < 1 + _OVAL_MARGIN / min(across, down))


def _contrasting_blend(image: Pixels, oval: Floats) -> Floats:
    """The blend of Y, U and V in which the fish stands out most, since it may be as bright as its water.

    It is stretched too, because Farnebäck's method shrinks the flow of a faint picture.
    """
    pixels = image[::2, ::2].astype(np.float64)
    is_fish = oval[::2, ::2]
    water_colour = pixels[~is_fish].mean(0)
    fish_scatter = _scatter(pixels[is_fish], water_colour)
    water_scatter = _scatter(pixels[~is_fish], water_colour)
    whiten = np.linalg.inv(np.linalg.cholesky(water_scatter + _NOISE_VARIANCE * np.eye(3)))
    weights = np.linalg.eigh(whiten @ fish_scatter @ whiten.T).eigenvectors[:, -1] @ whiten
    weights *= _FISH_SPREAD / np.sqrt(weights @ fish_scatter @ weights + _NOISE_VARIANCE * weights @ weights)
    offset = _WATER_LEVEL - weights @ water_colour
    return np.append(weights, offset)[None]


def _scatter(colours: Floats, centre: Floats) -> Floats:
    return np.asarray((colours - centre).T @ (colours - centre) / max(len(colours), 1))


def _outline(now: Pixels, scenery: Pixels, oval: Floats) -> Floats:
    """What differs from the scenery or, if that has taken a resting fish in, from the water around."""
    for behind in (scenery, np.full_like(now, _WATER_LEVEL)):
        difference = cv2.blur(cv2.absdiff(now, behind), (3, 3))
        least = max(_FAINTEST_DIFFERENCE, _SHARE_OF_MEAN_DIFFERENCE * difference[oval].mean())
        outline = oval & (difference > least)
        if outline.sum() > _LEAST_SHARE_OF_OVAL * oval.sum():
            return np.asarray(outline)
    return np.asarray(oval | _CENTRE)
