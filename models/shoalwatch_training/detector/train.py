"""`shoalwatch train detector`."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from shoalwatch_agent.detection.features import FeatureEncoder
from shoalwatch_agent.detection.large import shipped_large_model
from shoalwatch_agent.detection.network import SAME_FISH, STRIDE, FishNetwork
from shoalwatch_agent.profiles import ProfileName
from shoalwatch_agent.settings import CameraSettings
from shoalwatch_models.bundle import SHIPPED, WEIGHTS, DetectorManifest, load_bundle
from shoalwatch_sync.errors import InputError
from shoalwatch_training.bundles import prepare_folder, write_bundle
from shoalwatch_training.detector.calibration import (
    UNTRAINED_CALIBRATION,
    Trial,
    calibrate,
    hold_out,
    uncalibrated_boxes,
)
from shoalwatch_training.detector.loss import detection_loss
from shoalwatch_training.detector.network import DetectorNet
from shoalwatch_training.detector.patches import SIDE, Batches
from shoalwatch_training.detector.teaching import label_all
from shoalwatch_training.export import to_onnx
from shoalwatch_training.fitting import Schedule, fit
from shoalwatch_training.precision import low_precision
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.composer import Composer, stock_from
from shoalwatch_training.scenes.examples import Source, count_boxes, read_sources

_GENERAL_DRAWN_SHARE = 0.42
SITE_DRAWN_SHARE = 0.12
"""Enough that a detector for one site does not forget the kinds of fish that its footage lacks."""
_GENERAL_RATE = 2e-3
_TUNING_RATE = 5e-4
_STEPS_FOR_A_LOOK = 100  # The large model looks at one frame of a partly labelled source for this many steps.
_TRIAL_EVERY = 3  # Frames of the held-out videos.
_SAMPLE_BATCHES = 8
_STEPS_FOR_A_DRAWN_FISH = 40
_MOST_DRAWN_FISH = 500


@dataclass(frozen=True, kw_only=True)
class Course:
    """How a detector is to be trained."""

    steps: int
    learning_rate: float
    drawn_share: float
    """Of the scenes, the tanks and schools that are drawn and owe nothing to the footage."""
    seed: int
    profile: ProfileName | None
    """None for both."""
    recalibrate: bool = True
    """Labels that a model made say nothing about how often it is right."""
    kept_share: float = 0.0
    """Of the starting weights, in the result. It guards what a little footage would make the network forget."""


def starting_point(start: Path | None) -> tuple[DetectorNet, tuple[float, float]]:
    """A network to train, and its calibration so far."""
    model = DetectorNet()
    if not start:
        model.pretrained.take_pretrained()
        return model, UNTRAINED_CALIBRATION
    if not (start / WEIGHTS).is_file():
        raise InputError(f"{start}: no {WEIGHTS} there to start from")
    manifest, _ = load_bundle(start, DetectorManifest)
    model.start_from(load_file(start / WEIGHTS))
    return model, manifest.calibration


def _trials(model: torch.nn.Module, sources: Sequence[Source]) -> Iterator[Trial]:
    """On frames of video only, since those are what the detector will be shown."""
    for footage in chain(*sources):
        for example in footage.examples[::_TRIAL_EVERY]:
            if example.pasts:
                height, width = example.picture.y.shape
                cells = FeatureEncoder((height, width)).encode(*example.sight())
                grid = model(torch.from_numpy(cells).float())[0].contiguous().numpy()
                found = uncalibrated_boxes(grid, stride=STRIDE, width=width, height=height, same_fish=SAME_FISH)
                yield Trial(example.boxes, found, area=width * height if footage.partly_labelled else None)


def train_detector(
    complete: Sequence[Path],
    partial: Sequence[Path],
    out: Path,
    *,
    profile: ProfileName | None,
    steps: int,
    start: Path | None,
    version: str,
    credits: str,
    seed: int,
) -> None:
    """For one `profile` at the site of the footage, or with None, for any site.

    Where only some of a video's fish are boxed, the shipped models box the rest.
    """
    prepare_folder(out)
    starting_point(start)  # A bundle that cannot be tuned is refused before the slow work.
    sources = read_sources(complete, partial, CameraSettings(profile=profile or "reef").working_pixels)
    for source in sources:
        if source[0].partly_labelled and source[0].is_video:
            edge = FishNetwork(SHIPPED / "detector")
            source[:] = label_all(source, shipped_large_model(), edge, looks=steps // _STEPS_FOR_A_LOOK + 1)
    course = Course(
        steps=steps,
        learning_rate=_TUNING_RATE if start and profile else _GENERAL_RATE,
        drawn_share=SITE_DRAWN_SHARE if profile else _GENERAL_DRAWN_SHARE,
        seed=seed,
        profile=profile,
    )
    learn_detector(sources, out, course, start=start, version=version, credits=credits)


def learn_detector(
    sources: Sequence[Source], out: Path, course: Course, *, start: Path | None, version: str, credits: str
) -> None:
    checkpoint = prepare_folder(out)
    torch.manual_seed(course.seed)
    model, prior = starting_point(start)
    if course.recalibrate:
        rest, held_out = hold_out(sources)
    else:
        rest = list(sources)
        held_out = []
    drawn_fish = min(course.steps // _STEPS_FOR_A_DRAWN_FISH + 2, _MOST_DRAWN_FISH)
    stock = stock_from(rest, Chance(course.seed), drawn_fish)
    from_rest = Composer(rest, stock, side=SIDE, moving=True, drawn_share=course.drawn_share)
    from_all = Composer(sources, stock, side=SIDE, moving=True, drawn_share=course.drawn_share)
    batches = Batches()

    def loss(random: np.random.Generator, use_held_out: bool) -> torch.Tensor:
        chance = Chance(int(random.integers(2**62)))
        cells, targets = map(torch.from_numpy, batches.draw(from_all if use_held_out else from_rest, chance))
        with low_precision():
            grid = model(cells.float())
        return detection_loss(grid, targets, STRIDE)

    first_weights = copy.deepcopy(model.state_dict())
    schedule = Schedule(course.steps, course.learning_rate, course.seed, checkpoint, with_muon=True)
    calibration = fit(model, schedule, loss, lambda average: calibrate(_trials(average, held_out), prior))
    _move_towards(model, first_weights, course.kept_share)

    samples = [batches.draw(from_all, Chance(index))[0] for index in range(_SAMPLE_BATCHES)]
    model_file = to_onnx(model, samples, free_axes=(0, 1, 2))
    card = _card(model, sources, held_out, steps=course.steps, start=start, credits=credits)
    profiles = [course.profile] if course.profile else ["reef", "tank"]
    write_bundle(out, model_file, DetectorManifest, card, version=version, calibration=calibration, profiles=profiles)
    _save_weights(model, out / WEIGHTS)
    checkpoint.unlink(missing_ok=True)


def _move_towards(model: DetectorNet, others: dict[str, torch.Tensor], share: float) -> None:
    for name, weights in model.state_dict().items():
        if weights.is_floating_point():
            weights.lerp_(others[name], share)


def _save_weights(model: DetectorNet, path: Path) -> None:
    """The convolutions, which are nearly all of the file, are kept in half precision."""
    stored = {}
    for name, weights in model.state_dict().items():
        stored[name] = weights.half().contiguous() if weights.ndim > 1 else weights.contiguous()
    save_file(stored, path)


def _card(
    model: DetectorNet,
    sources: Sequence[Source],
    held_out: Sequence[Source],
    *,
    steps: int,
    start: Path | None,
    credits: str,
) -> str:
    parameters = sum(parameter.numel() for parameter in model.parameters())
    origin = f"on from the bundle {start.name}" if start else "from scratch"
    footages = list(chain(*sources))
    return f"""
Finds fish in video from a fixed camera, by their looks and their motion together. It takes colour, the difference from
the scenery and a foreground mask, and gives boxes at stride 8. It has {parameters:,} parameters and runs in int8.

## Training

{steps:,} steps {origin}, on {count_boxes(footages):,} boxes in {len(footages)} videos or runs of pictures. \
Certainty was calibrated on {sum(map(len, held_out))} of them before they
joined the training. `{WEIGHTS}` is there for fine-tuning; the agent does not read it.

{credits}"""
