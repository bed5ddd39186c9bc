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
from shoalwatch_agent.tank.keypoint_model import STRIDE
from shoalwatch_models.bundle import TRAINED_ON, CropPreprocessing, KeypointsManifest
from shoalwatch_training.bundles import prepare_folder, write_bundle
from shoalwatch_training.export import to_onnx
from shoalwatch_training.fitting import Schedule, fit
from shoalwatch_training.networks import KeypointNet
from shoalwatch_training.precision import low_precision

log = logging.getLogger(__name__)

_CROP = CropPreprocessing(size=96, context=1.2)
_BATCH = 32
_HOLD_OUT_ONE_IN = 5
_BLUR_CELLS = 0.7


def snout_to_tail(fish: Sequence[LabelledFish]) -> list[str]:
    """The keypoints in order along the body. The snout's end is told by a name, or else by the first keypoint."""
    names = list(dict.fromkeys(name for one in fish for name in one.points))
    points = np.array([[one.points.get(name, (np.nan, np.nan)) for name in names] for one in fish])
    apart = (
        np.linalg.norm(points[:, :, None] - points[:, None], axis=3)
        / np.array([one.box[2:].max() for one in fish])[:, None, None]
    )
    usual = np.nansum(apart, 0) / np.isfinite(apart).sum(0).clip(1)
    front = next((index for index, name in enumerate(names) if re.search("snout|nose|mouth|head", name, re.I)), 0)
    tail = usual[front].argmax()
    return [names[index] for index in np.argsort(-usual[tail])]


def _example(fish: LabelledFish, names: Sequence[str], random: np.random.Generator) -> tuple[Pixels, Floats]:
    """A crop at any heading, as from above a tank, and its points in heat-map cells."""
    angle = random.uniform(-np.pi, np.pi) if random.random() < 0.6 else random.normal(0, 0.15)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * (random.choice((-1, 1)), 1)
    scale = _CROP.size / _CROP.context / max(abs(turn) @ fish.box[2:] * (0.75 + 0.25 * abs(turn).max() ** 8))
    linear = turn * scale * np.exp(random.normal(0, 0.08) + random.normal(0, 0.04, 2))
    shift = _CROP.size * (0.5 + random.normal(0, 0.025, 2)) - linear @ (fish.box[:2] + fish.box[2:] / 2)
    crop = cv2.warpAffine(fish.rgb, np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5]), (_CROP.size,) * 2)
    colour = np.diag(np.exp(random.normal(0, 0.2) + random.normal(0, 0.1, 3)))
    points = np.array([fish.points.get(name, (np.nan, np.nan)) for name in names]) @ linear.T + shift
    points[((points < 0) | (points > _CROP.size)).any(1)] = np.nan
    return cv2.transform(crop, np.column_stack([colour, random.normal(0, 10, 3)])), points / STRIDE - 0.5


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
    model, cells = KeypointNet(len(names)), torch.arange(_CROP.size // STRIDE)

    def draw(random: np.random.Generator) -> tuple[Pixels, Floats]:
        crops, points = zip(
            *(_example(taught[i], names, random) for i in random.integers(len(taught), size=_BATCH)), strict=True
        )
        return np.stack(crops), np.stack(points).astype(np.float32)

    def loss(random: np.random.Generator, _: bool) -> torch.Tensor:
        crops, points = map(torch.from_numpy, draw(random))
        with low_precision():
            maps = model(crops)
        known = points.isfinite().all(2)
        across, down = (-0.5 * ((cells - points[known][..., None]) / _BLUR_CELLS) ** 2).softmax(2).unbind(1)
        wanted = (down[:, :, None] * across[:, None]).flatten(1)
        return torch.nn.functional.cross_entropy(maps.float()[known].flatten(1), wanted)

    fit(model, Schedule(steps, 4e-3, seed, checkpoint), loss, lambda _: [1.0])
    card = f"""
Places {len(names)} keypoints on a fish from a {_CROP.size} px crop: {", ".join(names)}.

## Training

{steps:,} steps from scratch, on {len(taught):,} fish.
{len(everything) - len(taught):,} more, from other recordings, were held out.
`{TRAINED_ON}` lets `shoalwatch evaluate keypoints` leave out what it has seen.

{credits}"""
    model_file = to_onnx(model, [draw(np.random.default_rng(index))[0] for index in range(6)], free_axes=(0,))
    write_bundle(out, model_file, KeypointsManifest, card, version=version, preprocessing=_CROP, keypoints=names)
    (out / TRAINED_ON).write_text("".join(f"{digest}\n" for digest in sorted({fish.picture for fish in taught})))
    checkpoint.unlink(missing_ok=True)
