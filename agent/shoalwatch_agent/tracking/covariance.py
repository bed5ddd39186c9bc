"""A fish's appearance as the covariance of its pixels' features (Boom et al. 2014, section 5.3).

The features are x, y, red, green, blue, hue, and the mean grey of the 5 x 5 neighbourhood.
"""

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels, kernel
from shoalwatch_agent.geometry.boxes import HEIGHT, LEFT, TOP, WIDTH

_X, _Y, _RED, _GREEN, _BLUE, _HUE, _LOCAL_GREY = range(7)
FEATURES = _LOCAL_GREY + 1

_GRID = 10
_POINTS = _GRID**2
_REACH = 2  # Pixels to each side, of a neighbourhood.
_FLOOR = 4.0  # Added to each variance: sensor noise, which also keeps a flat patch's matrix invertible.
_FAINT_COLOUR = 4  # Levels of U and V.

# These bring a place in the box and a hue to about the size of the colours.
_PLACE_SCALE = 100
_HUE_SCALE = 30


@kernel("void(uint8[:, ::1], uint8[:, ::1], uint8[:, ::1], float64[::1], float64[:, ::1])")
def _sample(y: Pixels, u: Pixels, v: Pixels, box: Floats, features: Floats) -> None:
    """Fill in a column of `features` for each point of a grid in the box."""
    height, width = y.shape
    for k in range(_POINTS):
        across = (k % _GRID + 0.5) / _GRID
        down = (k // _GRID + 0.5) / _GRID
        column = int(min(max(box[LEFT] + across * box[WIDTH], _REACH), width - 1 - _REACH))
        row = int(min(max(box[TOP] + down * box[HEIGHT], _REACH), height - 1 - _REACH))
        features[_X, k] = _PLACE_SCALE * across
        features[_Y, k] = _PLACE_SCALE * down

        # From video levels to RGB, by BT.601.
        grey = 1.164 * (y[row, column] - 16.0)
        cb = u[row // 2, column // 2] - 128.0
        cr = v[row // 2, column // 2] - 128.0
        features[_RED, k] = grey + 1.596 * cr
        features[_GREEN, k] = grey - 0.392 * cb - 0.813 * cr
        features[_BLUE, k] = grey + 2.017 * cb

        # Hue folded at red, so that it has no jump, and faded out where there is no colour to have one.
        hue = (cr - 0.5 * cb) / (np.sqrt(cb * cb + cr * cr) + _FAINT_COLOUR)
        features[_HUE, k] = _HUE_SCALE * hue

        total = 0
        for near_row in range(row - _REACH, row + _REACH + 1):
            for near_column in range(column - _REACH, column + _REACH + 1):
                total += y[np.uint64(near_row), np.uint64(near_column)]
        features[_LOCAL_GREY, k] = total / (2 * _REACH + 1) ** 2


@kernel("void(float64[:, ::1], float64[:, ::1])")
def _covariance(features: Floats, matrix: Floats) -> None:
    """Fill in the `matrix`. The `features` lose their means."""
    for i in range(FEATURES):
        mean = 0.0
        for k in range(_POINTS):
            mean += features[i, k] / _POINTS
        for k in range(_POINTS):
            features[i, k] -= mean
        for j in range(i + 1):
            product = 0.0
            for k in range(_POINTS):
                product += features[i, k] * features[j, k]
            matrix[i, j] = product / _POINTS
            matrix[j, i] = matrix[i, j]
        matrix[i, i] += _FLOOR


@kernel("float64[:, :, ::1](uint8[:, ::1], uint8[:, ::1], uint8[:, ::1], float64[:, ::1])")
def covariances(y: Pixels, u: Pixels, v: Pixels, boxes: Boxes) -> Floats:
    """One matrix for each box, from a fixed grid of pixels, so that a large fish costs no more than a small one."""
    matrices = np.zeros((len(boxes), FEATURES, FEATURES))
    features = np.empty((FEATURES, _POINTS))
    for index in range(len(boxes)):
        _sample(y, u, v, boxes[index], features)
        _covariance(features, matrices[index])
    return matrices


def foerstner(first: Floats, second: Floats) -> Floats:
    """Förstner's distance for each pair: the root of the summed squared logs of the generalised eigenvalues."""
    whiten = np.linalg.inv(np.linalg.cholesky(first))
    eigenvalues = np.linalg.eigvalsh(whiten @ second @ whiten.mT)
    return np.asarray(np.sqrt((np.log(eigenvalues) ** 2).sum(-1)))
