"""`shoalwatch train detector`."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from shoalwatch_agent.detection.features import FeatureEncoder
from shoalwatch_agent.detection.large import LargeModel
from shoalwatch_agent.detection.network import SAME_FISH, STRIDE, FishNetwork
from shoalwatch_agent.detection.proposals import least_logit, merge, proposals_in
from shoalwatch_agent.settings import CameraSettings
from shoalwatch_models.bundle import SHIPPED, WEIGHTS, DetectorManifest, load_bundle
from shoalwatch_sync.errors import InputError
from shoalwatch_training.bundles import prepare_folder, write_bundle
from shoalwatch_training.detector.calibration import Trial, calibrate, hold_out
from shoalwatch_training.detector.loss import detection_loss
from shoalwatch_training.detector.network import DetectorNet
from shoalwatch_training.detector.patches import SIDE, Batches
from shoalwatch_training.detector.teaching import label_all
from shoalwatch_training.export import to_onnx
from shoalwatch_training.fitting import Schedule, fit
from shoalwatch_training.precision import low_precision
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.composer import Composer, stock_from
from shoalwatch_training.scenes.examples import Source, read_sources

Profile = Literal["reef", "tank"]

_UNTRAINED_CALIBRATION = 2.0, 1.0
_GENERAL_DRAWN_SHARE = 0.42
SITE_DRAWN_SHARE = 0.12
"""Enough that a detector for one site does not forget the kinds of fish that its footage lacks."""
_GENERAL_RATE, _TUNING_RATE = 2e-3, 5e-4
_STEPS_FOR_A_LOOK = 100
_STEPS_FOR_A_DRAWN_FISH, _MOST_DRAWN_FISH = 40, 500


@dataclass(frozen=True)
class Course:
    steps: int
    learning_rate: float
    drawn_share: float
    """Of the scenes, the tanks and schools that are drawn and owe nothing to the footage."""
    seed: int
    profile: Profile | None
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
        return model, _UNTRAINED_CALIBRATION
    if not (start / WEIGHTS).is_file():
        raise InputError(f"{start}: no {WEIGHTS} there to start from")
    calibration = load_bundle(start, DetectorManifest)[0].calibration
    model.start_from(load_file(start / WEIGHTS))
    return model, calibration


def _trials(model: torch.nn.Module, sources: Sequence[Source]) -> Iterator[Trial]:
    """On frames of video only, since those are what the detector will be shown."""
    for footage in chain(*sources):
        for example in footage.examples[::3]:
            if example.pasts:
                height, width = example.picture.y.shape
                cells = FeatureEncoder((height, width)).encode(*example.sight())
                grid = model(torch.from_numpy(cells).float())[0].contiguous().numpy()
                found = merge(proposals_in(grid, STRIDE, width, height, least_logit()), SAME_FISH, 1.0, 0.0)
                yield example.boxes, found, width * height if footage.partly_labelled else None


def train_detector(
    complete: Sequence[Path],
    partial: Sequence[Path],
    out: Path,
    *,
    profile: Profile | None,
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
        if source[0].partly_labelled and source[0].examples[0].pasts:
            models = LargeModel(SHIPPED / "large"), FishNetwork(SHIPPED / "detector")
            source[:] = label_all(source, *models, steps // _STEPS_FOR_A_LOOK + 1)
    rate = _TUNING_RATE if start and profile else _GENERAL_RATE
    course = Course(steps, rate, SITE_DRAWN_SHARE if profile else _GENERAL_DRAWN_SHARE, seed, profile)
    learn_detector(sources, out, course, start=start, version=version, credits=credits)


def learn_detector(
    sources: Sequence[Source], out: Path, course: Course, *, start: Path | None, version: str, credits: str
) -> None:
    checkpoint = prepare_folder(out)
    torch.manual_seed(course.seed)
    model, prior = starting_point(start)
    rest, held_out = hold_out(sources) if course.recalibrate else (list(sources), [])
    drawn = min(course.steps // _STEPS_FOR_A_DRAWN_FISH + 2, _MOST_DRAWN_FISH)
    stock = stock_from(rest, Chance(course.seed), drawn)
    before, after = (
        Composer(chosen, stock, side=SIDE, moving=True, drawn_share=course.drawn_share) for chosen in (rest, sources)
    )
    batches = Batches()

    def loss(random: np.random.Generator, use_held_out: bool) -> torch.Tensor:
        drawn = batches.draw(after if use_held_out else before, Chance(int(random.integers(2**62))))
        cells, targets = map(torch.from_numpy, drawn)
        with low_precision():
            grid = model(cells.float())
        return detection_loss(grid, targets, STRIDE)

    first_weights = copy.deepcopy(model.state_dict())
    schedule = Schedule(course.steps, course.learning_rate, course.seed, checkpoint, with_muon=True)
    calibration = fit(model, schedule, loss, lambda average: calibrate(_trials(average, held_out), prior))
    for name, weights in model.state_dict().items():
        if weights.is_floating_point():
            weights.lerp_(first_weights[name], course.kept_share)
    everything = list(chain(*sources))
    boxes = sum(len(example.boxes) for footage in everything for example in footage.examples)
    card = f"""
Finds fish in video from a fixed camera, by their looks and their motion together. It takes colour, the difference from
the scenery and a foreground mask, and gives boxes at stride 8. It has \
{sum(p.numel() for p in model.parameters()):,} parameters and runs in int8.

## Training

{course.steps:,} steps {f"on from the bundle {start.name}" if start else "from scratch"}, on {boxes:,} boxes in \
{len(everything)} videos or runs of pictures. Certainty was calibrated on {sum(map(len, held_out))} of them before they
joined the training. `{WEIGHTS}` is there for fine-tuning; the agent does not read it.

{credits}"""
    samples = [batches.draw(after, Chance(index))[0] for index in range(8)]
    profiles = [course.profile] if course.profile else ["reef", "tank"]
    model_file = to_onnx(model, samples, free_axes=(0, 1, 2))
    write_bundle(out, model_file, DetectorManifest, card, version=version, calibration=calibration, profiles=profiles)
    halves = {
        name: (value.half() if value.ndim > 1 else value).contiguous() for name, value in model.state_dict().items()
    }
    save_file(halves, out / WEIGHTS)
    checkpoint.unlink(missing_ok=True)
