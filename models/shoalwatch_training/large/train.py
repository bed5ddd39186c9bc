"""`shoalwatch train large`. The backbone is frozen, so each scene goes through it once and its features are kept."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.detection.large import PATCH, SAME_FISH, STRIDE
from shoalwatch_agent.video.frames import WORKING_PIXELS
from shoalwatch_models.bundle import LargeManifest, Network
from shoalwatch_training.bundles import prepare_folder, write_bundle
from shoalwatch_training.detector.calibration import (
    UNTRAINED_CALIBRATION,
    Trial,
    calibrate,
    hold_out,
    uncalibrated_boxes,
)
from shoalwatch_training.detector.loss import TARGETS, assign, detection_loss
from shoalwatch_training.export import transformer_to_onnx
from shoalwatch_training.fitting import Schedule, fit
from shoalwatch_training.large.network import BACKBONE, Backbone, Head, LargeNet
from shoalwatch_training.precision import low_precision
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.composer import Composer, stock_from
from shoalwatch_training.scenes.examples import read_sources
from shoalwatch_training.scenes.scene import NOW
from shoalwatch_training.scenes.sprites import as_bytes

log = logging.getLogger(__name__)

SIDE = 16 * PATCH
_BATCH = 12
_LEARNING_RATE = 3e-3
_GREY_SHARE = 0.08
_LOG_EVERY = 1000  # Scenes.
_DRAWN_SHARE = 0.42
_SHOWINGS = 7  # How often each scene is learned from.
_HELD_OUT_SHARE = 0.06
_SCENES_FOR_A_DRAWN_FISH = 20


@dataclass(frozen=True)
class EncodedScene:
    """A scene's picture and labels, with what the backbone made of the picture."""

    rgb: Pixels
    features: Floats
    boxes: Boxes
    unlabelled: Boxes


def encoded_scenes(composer: Composer, backbone: Network, count: int, seed: int) -> Iterator[EncodedScene]:
    for index in range(count):
        chance = Chance(seed, index)
        scene = composer.compose(chance)
        image = scene.images[NOW]
        if chance.happens(_GREY_SHARE):
            image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        gains = np.exp(chance.normal(0, 0.15) + chance.normal(0, 0.07, 3))
        rgb = as_bytes(image[..., ::-1] * gains + chance.normal(0, 8))
        yield EncodedScene(rgb, backbone(rgb[None])[0].astype(np.float16), scene.boxes, scene.unlabelled)
        if (index + 1) % _LOG_EVERY == 0:
            log.info("Composed %d of %d scenes", index + 1, count)


def _grid(head: torch.nn.Module, batch: Sequence[EncodedScene]) -> torch.Tensor:
    features = torch.from_numpy(np.stack([scene.features for scene in batch])).float()
    grid: torch.Tensor = head(features, torch.from_numpy(np.stack([scene.rgb for scene in batch])))
    return grid


def _trials(head: torch.nn.Module, held_out: Sequence[EncodedScene]) -> Iterator[Trial]:
    for scene in held_out:
        if not len(scene.unlabelled):
            grid = _grid(head, [scene])[0].contiguous().numpy()
            found = uncalibrated_boxes(grid, stride=STRIDE, width=SIDE, height=SIDE, same_fish=SAME_FISH)
            yield Trial(scene.boxes, found)


def fit_head(
    first: Sequence[EncodedScene], held_out: Sequence[EncodedScene], schedule: Schedule
) -> tuple[Head, list[float]]:
    head = Head()
    everything = [*first, *held_out]

    def loss(random: np.random.Generator, use_held_out: bool) -> torch.Tensor:
        pool = everything if use_held_out else first
        batch = [pool[index] for index in random.integers(len(pool), size=_BATCH)]
        targets = np.empty((_BATCH, SIDE // STRIDE, SIDE // STRIDE, TARGETS), np.float32)
        for scene, own in zip(batch, targets, strict=True):
            assign(scene.boxes, scene.unlabelled, STRIDE, own)
        with low_precision():
            grid = _grid(head, batch)
        return detection_loss(grid, torch.from_numpy(targets), STRIDE)

    calibration = fit(
        head, schedule, loss, lambda average: calibrate(_trials(average, held_out), UNTRAINED_CALIBRATION)
    )
    return head, calibration


def train_large(
    complete: Sequence[Path], partial: Sequence[Path], out: Path, *, scenes: int, version: str, credits: str, seed: int
) -> None:
    checkpoint = prepare_folder(out)
    sources = read_sources(complete, partial, WORKING_PIXELS)
    torch.manual_seed(seed)
    backbone = Backbone()
    blank = np.zeros((1, SIDE, SIDE, 3), np.uint8)
    # The head learns from the int8 backbone that it will run on.
    quantised = Network.load(transformer_to_onnx(backbone, blank))
    rest, waiting = hold_out(sources)
    stock = stock_from(rest, Chance(seed), scenes // _SCENES_FOR_A_DRAWN_FISH + 2)
    composer = Composer(rest, stock, side=SIDE, moving=False, drawn_share=_DRAWN_SHARE)
    first = list(encoded_scenes(composer, quantised, scenes, seed))
    held_out = []
    if waiting:
        composer = Composer(waiting, stock, side=SIDE, moving=False, drawn_share=0)
        held_out = list(encoded_scenes(composer, quantised, int(scenes * _HELD_OUT_SHARE), seed + 1))
    steps = scenes * _SHOWINGS // _BATCH + 1
    head, calibration = fit_head(first, held_out, Schedule(steps, _LEARNING_RATE, seed, checkpoint, with_muon=True))
    card = f"""
Finds fish in one picture, by their looks alone. It is a trained head on the frozen backbone `{BACKBONE}` (DINOv2, by
Oquab et al. 2023; Apache 2.0), whose matrices run in int8.

## Training

{steps:,} steps on {scenes:,} scenes of {SIDE} pixels square. Certainty was calibrated on {len(held_out):,} more, from
footage that had been held out.

{credits}"""
    model_file = transformer_to_onnx(LargeNet(backbone, head), blank)
    write_bundle(out, model_file, LargeManifest, card, version=version, calibration=calibration)
    checkpoint.unlink(missing_ok=True)
