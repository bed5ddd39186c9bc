"""`shoalwatch train keypoints`."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.evaluation.keypoints import LabelledFish, read_keypoints
from shoalwatch_agent.geometry.boxes import CORNER, SIZE
from shoalwatch_agent.tank.keypoint_model import STRIDE
from shoalwatch_models.bundle import TRAINED_ON, CropPreprocessing, KeypointsManifest
from shoalwatch_training.bundles import prepare_folder, write_bundle, write_trained_on
from shoalwatch_training.export import SAMPLE_BATCHES, to_onnx
from shoalwatch_training.fitting import Schedule, fit
from shoalwatch_training.networks import KeypointNet
from shoalwatch_training.precision import low_precision

log = logging.getLogger(__name__)

_CROP = CropPreprocessing(size=96, context=1.2)
_BATCH = 32
_HOLD_OUT_ONE_IN = 5
_BLUR_CELLS = 0.7
_LEARNING_RATE = 4e-3
_FRONT_NAME = re.compile("snout|nose|mouth|head", re.IGNORECASE)


def snout_to_tail(fish: Sequence[LabelledFish]) -> list[str]:
    """The keypoints in order along the body. The snout's end is told by a name, or else by the first keypoint."""
    names = list(dict.fromkeys(name for one in fish for name in one.points))
    points = np.array([_points(one, names) for one in fish])
    lengths = np.array([one.box[SIZE].max() for one in fish])
    apart = np.linalg.norm(points[:, :, None] - points[:, None], axis=3) / lengths[:, None, None]
    usual = np.nansum(apart, 0) / np.isfinite(apart).sum(0).clip(1)
    fronts = [index for index, name in enumerate(names) if _FRONT_NAME.search(name)]
    front = fronts[0] if fronts else 0
    tail = usual[front].argmax()
    return [names[index] for index in np.argsort(-usual[tail])]


def _points(fish: LabelledFish, names: Sequence[str]) -> Floats:
    """NaN for a keypoint that is not labelled."""
    return np.array([fish.points.get(name, (np.nan, np.nan)) for name in names])


def _example(fish: LabelledFish, names: Sequence[str], random: np.random.Generator) -> tuple[Pixels, Floats]:
    """A crop at any heading, as from above a tank, and its points in heat-map cells."""
    angle = random.uniform(-np.pi, np.pi) if random.random() < 0.6 else random.normal(0, 0.15)
    mirror = random.choice((-1, 1)), 1
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * mirror
    # A fish does not reach its box's corners, so its own box, once turned, is smaller than the turned box's bounds.
    tightness = 0.75 + 0.25 * abs(turn).max() ** 8
    scale = _CROP.size / _CROP.context / max(abs(turn) @ fish.box[SIZE] * tightness)
    linear = turn * scale * np.exp(random.normal(0, 0.08) + random.normal(0, 0.04, 2))
    centre = fish.box[CORNER] + fish.box[SIZE] / 2
    shift = _CROP.size * (0.5 + random.normal(0, 0.025, 2)) - linear @ centre
    shift_of_pixels = shift + linear.sum(1) / 2 - 0.5  # OpenCV measures from a pixel's centre.
    crop = cv2.warpAffine(fish.rgb, np.column_stack([linear, shift_of_pixels]), (_CROP.size, _CROP.size))

    gains = np.diag(np.exp(random.normal(0, 0.2) + random.normal(0, 0.1, 3)))
    crop = cv2.transform(crop, np.column_stack([gains, random.normal(0, 10, 3)]))

    points = _points(fish, names) @ linear.T + shift
    is_outside = ((points < 0) | (points > _CROP.size)).any(1)
    points[is_outside] = np.nan
    return crop, points / STRIDE - 0.5


def _batch(fish: Sequence[LabelledFish], names: Sequence[str], random: np.random.Generator) -> tuple[Pixels, Floats]:
    examples = [_example(fish[index], names, random) for index in random.integers(len(fish), size=_BATCH)]
    crops, points = zip(*examples, strict=True)
    return np.stack(crops), np.stack(points).astype(np.float32)


def _heat_map_loss(maps: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
    """The cross entropy of each labelled keypoint's map with a Gaussian around the label."""
    known = points.isfinite().all(2)
    distances = torch.arange(_CROP.size // STRIDE) - points[known][..., None]
    across, down = (-0.5 * (distances / _BLUR_CELLS) ** 2).softmax(2).unbind(1)
    wanted = (down[:, :, None] * across[:, None]).flatten(1)
    return torch.nn.functional.cross_entropy(maps.float()[known].flatten(1), wanted)


def train_keypoints(
    sources: Sequence[Path], out: Path, *, steps: int, version: str, credits: str, seed: int = 0
) -> None:
    """A fifth of the recordings is held out for `evaluate keypoints`, unless there are fewer than three."""
    checkpoint = prepare_folder(out)
    everything = [fish for source in sources for fish in read_keypoints(source)]
    held_out = sorted({fish.recording for fish in everything})[2::_HOLD_OUT_ONE_IN]
    taught = [fish for fish in everything if fish.recording not in held_out]
    names = snout_to_tail(taught)
    log.info("Learning from %d fish, with %d held out", len(taught), len(everything) - len(taught))
    torch.manual_seed(seed)
    model = KeypointNet(len(names))

    def loss(random: np.random.Generator, _: bool) -> torch.Tensor:
        crops, points = map(torch.from_numpy, _batch(taught, names, random))
        with low_precision():
            maps = model(crops)
        return _heat_map_loss(maps, points)

    fit(model, Schedule(steps, _LEARNING_RATE, seed, checkpoint), loss)
    card = f"""
Places {len(names)} keypoints on a fish from a {_CROP.size} px crop: {", ".join(names)}.

## Training

{steps:,} steps from scratch, on {len(taught):,} fish.
{len(everything) - len(taught):,} more, from other recordings, were held out.
`{TRAINED_ON}` lets `shoalwatch evaluate keypoints` leave out what it has seen.

{credits}"""
    samples = [_batch(taught, names, np.random.default_rng(index))[0] for index in range(SAMPLE_BATCHES)]
    model_file = to_onnx(model, samples, free_axes=(0,))
    write_bundle(out, model_file, KeypointsManifest, card, version=version, preprocessing=_CROP, keypoints=names)
    write_trained_on(out, sorted({fish.picture for fish in taught}))
    checkpoint.unlink(missing_ok=True)
