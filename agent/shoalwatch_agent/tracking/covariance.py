"""A fish's appearance as the covariance of its pixels' features (Boom et al. 2014, section 5.3).

The features are x, y, red, green, blue, hue, and the mean grey of the 5 x 5 neighbourhood.
"""

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels, kernel

FEATURES = 7
_GRID = 10
_FLOOR = 4.0  # Added to each variance: sensor noise, which also keeps a flat patch's matrix invertible.


@kernel("float64[:, :, ::1](uint8[:, ::1], uint8[:, ::1], uint8[:, ::1], float64[:, ::1])")
def covariances(y: Pixels, u: Pixels, v: Pixels, boxes: Boxes) -> Floats:
    """One matrix for each box, from a fixed grid of pixels, so that a large fish costs no more than a small one."""
    height, width = y.shape
    result = np.zeros((len(boxes), FEATURES, FEATURES))
    features = np.empty((FEATURES, _GRID * _GRID))
    for index in range(len(boxes)):
        for k in range(_GRID * _GRID):
            across, down = (k % _GRID + 0.5) / _GRID, (k // _GRID + 0.5) / _GRID
            column = int(min(max(boxes[index, 0] + across * boxes[index, 2], 2), width - 3))
            row = int(min(max(boxes[index, 1] + down * boxes[index, 3], 2), height - 3))
            grey, cb, cr = (
                1.164 * (y[row, column] - 16.0),
                u[row // 2, column // 2] - 128.0,
                v[row // 2, column // 2] - 128.0,
            )
            red, green, blue = grey + 1.596 * cr, grey - 0.392 * cb - 0.813 * cr, grey + 2.017 * cb
            # Hue folded at red, so that it has no jump, and faded out where there is no colour to have one.
            hue = (cr - 0.5 * cb) / (np.sqrt(cb * cb + cr * cr) + 4)
            total = 0
            for near_row in range(row - 2, row + 3):
                for near_column in range(column - 2, column + 3):
                    total += y[np.uint64(near_row), np.uint64(near_column)]
            for feature, value in enumerate((100 * across, 100 * down, red, green, blue, 30 * hue, total / 25)):
                features[feature, k] = value
        for i in range(FEATURES):
            mean = 0.0
            for k in range(_GRID * _GRID):
                mean += features[i, k] / _GRID**2
            for k in range(_GRID * _GRID):
                features[i, k] -= mean
            for j in range(i + 1):
                product = 0.0
                for k in range(_GRID * _GRID):
                    product += features[i, k] * features[j, k]
                result[index, i, j] = result[index, j, i] = product / _GRID**2 + _FLOOR * (i == j)
    return result


def foerstner(first: Floats, second: Floats) -> Floats:
    """Förstner's distance for each pair: the root of the summed squared logs of the generalised eigenvalues."""
    whiten = np.linalg.inv(np.linalg.cholesky(first))
    return np.asarray(np.sqrt((np.log(np.linalg.eigvalsh(whiten @ second @ whiten.mT)) ** 2).sum(-1)))
