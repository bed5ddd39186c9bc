"""The background models that a setting chooses between."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Protocol, cast

import cv2

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.detection.vibe import ViBe


class BackgroundModel(Protocol):
    def apply(self, grey: Pixels, /) -> Pixels:
        """Learn from a frame, and return 255 where it is foreground."""


class _OpenCvModel:
    _LEARNING_RATE = 0.005
    _PRIMING_FRAMES = 5  # Nearest neighbours calls everything foreground until it holds a few samples.

    def __init__(self, subtractor: cv2.BackgroundSubtractor, grey: Pixels) -> None:
        self._subtractor = subtractor
        for _ in range(self._PRIMING_FRAMES):
            subtractor.apply(grey)

    def apply(self, grey: Pixels) -> Pixels:
        return self._subtractor.apply(grey, learningRate=self._LEARNING_RATE)


def _when_chosen(name: str) -> Callable[[Pixels], BackgroundModel]:
    """Importing a module compiles its kernels, which the default model should not wait for."""
    return lambda grey: cast(BackgroundModel, resolve_name(f"{__package__}.{name}")(grey))


BACKGROUND_MODELS: dict[str, Callable[[Pixels], BackgroundModel]] = {
    "vibe": ViBe,
    "gmm": lambda grey: _OpenCvModel(cv2.createBackgroundSubtractorMOG2(detectShadows=False), grey),
    "knn": lambda grey: _OpenCvModel(cv2.createBackgroundSubtractorKNN(detectShadows=False), grey),
    "apmm": _when_chosen("poisson:PoissonMixture"),
    "im": _when_chosen("intrinsic:IntrinsicImages"),
    "adaboost": _when_chosen("boosted:Boosted"),
}
"""Each starts from a picture of the empty scene."""
