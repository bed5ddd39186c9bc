"""The adaptive Poisson mixture, as Boom et al. 2014 describe it in section 5.2.

Each pixel's grey is a mixture of three Poisson distributions, whose variance is their mean. So a bright pixel may
change by more than a dark one before it is foreground.
"""

import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels, kernel

_COMPONENTS = 3
_DEVIATIONS = 1.5  # Within this many standard deviations, a value matches a component.
_LEAST_VARIANCE = 16
_WEIGHT_RATE = 0.005
_MEAN_RATE = 0.03
_BACKGROUND_WEIGHT = 0.2
_LEAST_WEIGHT = 1e-6  # It keeps a weight from decaying into slow, subnormal numbers.
_NONE = -1


@kernel("void(uint8[::1], float32[:, ::1], float32[:, ::1], uint8[::1])")
def _classify_and_learn(grey: Pixels, means: Floats, weights: Floats, mask: Pixels) -> None:
    """The heaviest component that matches a value learns from it. If none does, the lightest is replaced."""
    for pixel in range(len(grey)):
        value = np.float32(grey[pixel])
        matched = _NONE
        lightest = 0
        for k in range(_COMPONENTS):
            is_near = (value - means[pixel, k]) ** 2 < _DEVIATIONS**2 * max(means[pixel, k], _LEAST_VARIANCE)
            if is_near and (matched == _NONE or weights[pixel, k] > weights[pixel, matched]):
                matched = k
            if weights[pixel, k] < weights[pixel, lightest]:
                lightest = k
        is_background = matched != _NONE and weights[pixel, matched] >= _BACKGROUND_WEIGHT
        mask[pixel] = 0 if is_background else 255
        if matched == _NONE:
            matched = lightest
            means[pixel, matched] = value
            weights[pixel, matched] = 0
        for k in range(_COMPONENTS):
            target = np.float32(1 if k == matched else 0)
            weights[pixel, k] = max(weights[pixel, k] + _WEIGHT_RATE * (target - weights[pixel, k]), _LEAST_WEIGHT)
        means[pixel, matched] += _MEAN_RATE * (value - means[pixel, matched])


class PoissonMixture:
    def __init__(self, grey: Pixels) -> None:
        self._means = np.repeat(grey.reshape(-1, 1), _COMPONENTS, 1).astype(np.float32)
        self._weights = np.zeros_like(self._means)
        self._weights[:, 0] = 1

    def apply(self, grey: Pixels) -> Pixels:
        mask = np.empty(grey.shape, np.uint8)
        _classify_and_learn(grey.reshape(-1), self._means, self._weights, mask.reshape(-1))
        return mask
