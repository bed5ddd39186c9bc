"""Varying the images that a behaviour model learns from, since a few events show a behaviour from few sides."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_models.bundle import BEHAVIOUR_CHANNELS

_SHIFT = 2  # In pixels, at the most.
_DROPPED_SHARE = 0.15  # Of images, those that lose an input where there are others to go by.
_FLOW_ACROSS = 0
_FLOW_DOWN = 1
_FLOW_TRANSPOSED = [1, 0, 3, 2, 4]  # The order of the flow's channels once across and down have changed places.
# The levels at which each channel says nothing.
_NO_FLOW = np.array((128, 128, 0, 0, 0), np.float32)
_NO_APPEARANCE = np.array((128, 128, 128), np.float32)


class _Flips(NamedTuple):
    """Which images of a batch are flipped in each way."""

    across: NDArray[np.bool_]
    down: NDArray[np.bool_]
    transposed: NDArray[np.bool_]


def augmented(images: Pixels, inputs: Sequence[str], random: np.random.Generator) -> Pixels:
    """Turned, mirrored and shifted, with each input made stronger or weaker, and now and then taken away."""
    varied = images.astype(np.float32)
    flips = _Flips(*(random.random((3, len(images))) < 0.5))
    varied[flips.across] = varied[flips.across, :, ::-1]
    varied[flips.down] = varied[flips.down, ::-1]
    varied[flips.transposed] = varied[flips.transposed].swapaxes(1, 2)

    dropped_share = _DROPPED_SHARE if len(inputs) > 1 else 0.0
    start = 0
    for name in inputs:
        end = start + BEHAVIOUR_CHANNELS[name]
        channels = varied[..., start:end]
        if name == "flow":
            _vary_flow(channels, flips, dropped_share, random)
        elif name == "appearance":
            _vary_appearance(channels, dropped_share, random)
        else:
            _vary_motion(channels, random)
        start = end
    shifted = np.roll(varied, random.integers(-_SHIFT, _SHIFT + 1, 2), (1, 2))
    return np.asarray(shifted.clip(0, 255).astype(np.uint8))


def _gains(count: int, channels: int, dropped_share: float, random: np.random.Generator) -> Floats:
    gains = np.exp(random.normal(0, 0.2, (count, 1, 1, channels)))
    is_kept = random.random((count, 1, 1, 1)) > dropped_share
    return np.where(is_kept, gains, 0).astype(np.float32)


def _vary_flow(flow: Floats, flips: _Flips, dropped_share: float, random: np.random.Generator) -> None:
    """Flow has a direction, which must be flipped with its image."""
    flow -= _NO_FLOW
    flow[flips.across, ..., _FLOW_ACROSS] *= -1
    flow[flips.down, ..., _FLOW_DOWN] *= -1
    flow[flips.transposed] = flow[flips.transposed][..., _FLOW_TRANSPOSED]
    flow *= _gains(len(flow), 1, dropped_share, random)
    flow += _NO_FLOW


def _vary_appearance(appearance: Floats, dropped_share: float, random: np.random.Generator) -> None:
    appearance -= _NO_APPEARANCE
    appearance *= _gains(len(appearance), len(_NO_APPEARANCE), dropped_share, random)
    appearance += _NO_APPEARANCE


def _vary_motion(motion: Floats, random: np.random.Generator) -> None:
    count, _, _, channels = motion.shape
    by_image = random.normal(0, 0.3, (count, 1, 1, 1))
    by_channel = random.normal(0, 0.2, (count, 1, 1, channels))
    motion *= np.exp(by_image + by_channel)
