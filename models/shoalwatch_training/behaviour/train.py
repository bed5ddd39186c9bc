"""`shoalwatch train behaviour`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.behaviour.encoding import encode
from shoalwatch_agent.behaviour.filtering import runs, usual_step_s
from shoalwatch_agent.evaluation.behaviour_labels import LabelledTrack, LabelledVideo, tracks_of
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_models.bundle import TRAINED_ON, BehaviourManifest
from shoalwatch_sync.errors import InputError
from shoalwatch_training.behaviour.augment import augmented
from shoalwatch_training.bundles import prepare_folder, write_bundle, write_trained_on
from shoalwatch_training.export import SAMPLE_BATCHES, to_onnx
from shoalwatch_training.fitting import Schedule, fit
from shoalwatch_training.networks import BehaviourNet

log = logging.getLogger(__name__)

_BATCH = 64
_HOLD_OUT_ONE_IN = 5
_LEARNING_RATE = 3e-3
_MANY_EVENTS = 50  # From this many, the larger network is trained, and for longer.
_STEPS_AN_EVENT = 30
_STEPS_AN_EVENT_OF_MANY = 60
_MOST_STEPS = 12000
_LABEL_SMOOTHING = 0.02
_LONGEST_FILTER_S = 1.0


@dataclass(frozen=True, kw_only=True)
class _Examples:
    """An image for each labelled frame of each fish."""

    images: Pixels
    truth: NDArray[np.bool_]
    events_s: list[float]
    """How long each event lasted."""
    gaps_s: list[float]
    """How long each wait between two events of one fish lasted."""


def _read_examples(
    videos: Sequence[LabelledVideo], behaviour: str, among: str | None, inputs: Sequence[str]
) -> _Examples:
    images = []
    answers = [np.zeros(0, bool)]
    events_s = []
    gaps_s = []
    for video in videos:
        for track in tracks_of(video, behaviour, among):
            batches = list(encode(track.glimpses, range(len(track.glimpses)), inputs))
            images.append(np.concatenate(batches)[track.counts])
            answers.append(track.truth[track.counts])
            own_events_s, own_gaps_s = _lengths_s(track)
            events_s += own_events_s
            gaps_s += own_gaps_s
    truth = np.concatenate(answers)
    if truth.all() or not truth.any():
        raise InputError(f"{truth.sum()} of {len(truth)} frames show {behaviour}; some must, and some must not")
    return _Examples(images=np.concatenate(images), truth=truth, events_s=events_s, gaps_s=gaps_s)


def _lengths_s(track: LabelledTrack) -> tuple[list[float], list[float]]:
    """Of its events, and of the gaps between them."""
    firsts, lasts = np.array(list(runs(track.times_s, track.truth)), int).reshape(-1, 2).T
    starts_s = track.times_s[firsts]
    ends_s = track.times_s[lasts]
    step_s = usual_step_s(track.times_s)
    return (ends_s - starts_s + step_s).tolist(), (starts_s[1:] - ends_s[:-1] - step_s).tolist()


def _shorter_than_most(lengths_s: list[float]) -> float:
    """Two thirds of the tenth percentile, so that the filter removes little that a person labelled."""
    if not lengths_s:
        return _LONGEST_FILTER_S
    short_s = float(np.quantile(lengths_s, 0.1))
    return round(min(short_s * 2 / 3, _LONGEST_FILTER_S), 2)


def _card(
    examples: _Examples, *, behaviour: str, inputs: Sequence[str], steps: int, taught: int, held_out: int, credits: str
) -> str:
    return f"""
Says when a fish shows the behaviour "{behaviour}", from its {", ".join(inputs)}.

## Training

{steps:,} steps from scratch, on {len(examples.truth):,} frames of fish in {taught} videos, with \
{len(examples.events_s)} events in {examples.truth.sum():,} of them. {held_out} more videos were held out.
`{TRAINED_ON}` lets `shoalwatch evaluate behaviour` leave out what it has seen.
Both answers were equally common in training, so a certainty overstates the chance of a rare behaviour.

{credits}"""


def train_behaviour(
    videos: Sequence[LabelledVideo],
    out: Path,
    *,
    behaviour: str,
    among: str | None,
    inputs: Sequence[str],
    steps: int | None,
    version: str,
    credits: str,
    seed: int = 0,
) -> None:
    """One video in five is held out for `evaluate behaviour`, unless there are fewer than five."""
    checkpoint = prepare_folder(out)
    digests = {video.path: VideoFile(video.path).digest for video in videos}
    held_out = sorted(set(digests.values()))[_HOLD_OUT_ONE_IN - 1 :: _HOLD_OUT_ONE_IN]
    taught = [video for video in videos if digests[video.path] not in held_out]
    examples = _read_examples(taught, behaviour, among, inputs)
    events = len(examples.events_s)
    log.info("Learning from %d events in %d videos, with %d videos held out", events, len(taught), len(held_out))
    has_many = events >= _MANY_EVENTS
    if not steps:
        steps_an_event = _STEPS_AN_EVENT_OF_MANY if has_many else _STEPS_AN_EVENT
        steps = min(steps_an_event * events, _MOST_STEPS)
    torch.manual_seed(seed)
    model = BehaviourNet(examples.images.shape[3], larger=has_many)
    classes = np.flatnonzero(~examples.truth), np.flatnonzero(examples.truth)

    def draw(random: np.random.Generator) -> tuple[Pixels, Floats]:
        """As many with the behaviour as without, as in the paper."""
        rows = np.concatenate([random.choice(members, _BATCH // 2) for members in classes])
        return augmented(examples.images[rows], inputs, random), examples.truth[rows].astype(np.float32)

    def loss(random: np.random.Generator, _: bool) -> torch.Tensor:
        batch, truth = map(torch.from_numpy, draw(random))
        wanted = _LABEL_SMOOTHING + (1 - 2 * _LABEL_SMOOTHING) * truth
        return torch.nn.functional.binary_cross_entropy_with_logits(model(batch)[:, 0], wanted)

    fit(model, Schedule(steps, _LEARNING_RATE, seed, checkpoint), loss)
    samples = [draw(np.random.default_rng(index))[0] for index in range(SAMPLE_BATCHES)]
    card = _card(
        examples,
        behaviour=behaviour,
        inputs=inputs,
        steps=steps,
        taught=len(taught),
        held_out=len(held_out),
        credits=credits,
    )
    shortest_s = _shorter_than_most(examples.events_s)
    write_bundle(
        out,
        to_onnx(model, samples, free_axes=(0,)),
        BehaviourManifest,
        card,
        version=version,
        behaviour=behaviour,
        inputs=inputs,
        shortest_s=shortest_s,
        longest_gap_s=min(shortest_s, _shorter_than_most(examples.gaps_s)),
    )
    write_trained_on(out, [digests[video.path] for video in taught])
    checkpoint.unlink(missing_ok=True)
