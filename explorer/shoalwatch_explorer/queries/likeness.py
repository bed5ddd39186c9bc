"""Grouping crops that look alike, so that a person can judge many at once."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

_CROPS_PER_GROUP = 12
_ITERATIONS = 20
_ATTEMPTS = 2
_MIDDLE_SIDE = 4  # In cells. The whole crop has three times as many.
_LAB_WEIGHTS = np.array((1, 2, 2), np.float32)  # Colour counts for more than lightness.


def groups_by_likeness(jpegs: Sequence[bytes]) -> list[int]:
    """A group's number for each crop, by k-means on colours. The same crops always get the same."""
    count = math.ceil(len(jpegs) / _CROPS_PER_GROUP)
    if count <= 1:
        return [0] * len(jpegs)
    colours = np.array([_colours(jpeg) for jpeg in jpegs])
    stop = (cv2.TERM_CRITERIA_MAX_ITER, _ITERATIONS, 0)
    no_first_guess = np.zeros(0, np.int32)
    cv2.setRNGSeed(1)
    _, labels, _ = cv2.kmeans(colours, count, no_first_guess, stop, _ATTEMPTS, cv2.KMEANS_PP_CENTERS)
    return [int(label) for label in labels.ravel()]


def _colours(jpeg: bytes) -> NDArray[np.float32]:
    """The middle of a crop, where the fish is, in coarse colour, and the same whichever way it faces."""
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_REDUCED_COLOR_2)
    if image is None:
        return np.zeros(_MIDDLE_SIDE**2 * len(_LAB_WEIGHTS), np.float32)
    coarse = cv2.resize(image, (3 * _MIDDLE_SIDE, 3 * _MIDDLE_SIDE), interpolation=cv2.INTER_AREA)
    middle_third = slice(_MIDDLE_SIDE, 2 * _MIDDLE_SIDE)
    colours = cv2.cvtColor(coarse[middle_third, middle_third], cv2.COLOR_BGR2Lab).astype(np.float32) * _LAB_WEIGHTS
    mirrored = colours[:, ::-1]
    return np.asarray(colours + mirrored).ravel()
