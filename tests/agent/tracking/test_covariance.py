import numpy as np
import pytest
import scipy.linalg

from shoalwatch_agent.tracking.covariance import covariances, foerstner
from shoalwatch_agent.video.frames import Picture


def test_foerstner_distance_follows_its_definition():
    a, b = (np.cov(np.random.default_rng(seed).normal(size=(7, 30))) for seed in (1, 2))
    expected = np.sqrt((np.log(scipy.linalg.eigvalsh(a, b)) ** 2).sum())
    assert foerstner(np.array([a, b, a]), np.array([b, a, a])) == pytest.approx([expected, expected, 0], abs=1e-9)


def test_covariance_equals_the_plain_reference():
    picture = Picture.from_bgr(np.random.default_rng(0).integers(60, 200, (40, 40, 3), np.uint8))
    rows, columns = np.mgrid[11:31:2, 6:26:2].reshape(2, -1)
    red, green, blue = picture.to_bgr()[rows, columns, ::-1].T
    local = [
        picture.y[row - 2 : row + 3, column - 2 : column + 3].mean() for row, column in zip(rows, columns, strict=True)
    ]
    expected = np.cov([5 * columns, 5 * rows, red, green, blue, local], bias=True) + 4 * np.eye(6)
    matrix = covariances(*picture, np.array([[5, 10, 20, 20, 0.9]]))[0]
    hue = 5
    assert np.delete(np.delete(matrix, hue, 0), hue, 1) == pytest.approx(expected, abs=6)
