"""`shoalwatch train behaviour`."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.behaviour.encoding import encode
from shoalwatch_agent.behaviour.filtering import runs, usual_step_s
from shoalwatch_agent.evaluation.behaviour_labels import LabelledTrack, LabelledVideo, tracks_of
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_models.bundle import BEHAVIOUR_CHANNELS, TRAINED_ON, BehaviourManifest
from shoalwatch_sync.errors import InputError
from shoalwatch_training.bundles import prepare_folder, write_bundle
from shoalwatch_training.export import to_onnx
from shoalwatch_training.fitting import Schedule, fit
from shoalwatch_training.networks import BehaviourNet

log = logging.getLogger(__name__)

_BATCH = 64
_HOLD_OUT_ONE_IN = 5
_SHIFT = 2
_STEPS_AN_EVENT, _MOST_STEPS, _MANY_EVENTS = 30, 12000, 50


def _augmented(images: Pixels, inputs: Sequence[str], random: np.random.Generator) -> Pixels:
    """Turned, mirrored and shifted, since a few events show a behaviour from few sides; and with each input made
    stronger or weaker, and now and then taken away."""
    count = len(images)
    varied, (across, down, swapped) = images.astype(np.float32), random.random((3, count)) < 0.5
    varied[across] = varied[across, :, ::-1]
    varied[down] = varied[down, ::-1]
    varied[swapped] = varied[swapped].swapaxes(1, 2)
    start = 0
    for name in inputs:
        part, start = varied[..., start : (end := start + BEHAVIOUR_CHANNELS[name])], end
        if name == "motion":
            part *= np.exp(
                random.normal(0, 0.3, (count, 1, 1, 1)) + random.normal(0, 0.2, (count, 1, 1, part.shape[3]))
            )
            continue
        rest = np.array((128, 128, 0, 0, 0) if name == "flow" else (128, 128, 128), np.float32)
        part -= rest
        if name == "flow":
            part[across, ..., 0] *= -1
            part[down, ..., 1] *= -1
            part[swapped] = part[swapped][..., [1, 0, 3, 2, 4]]
        gain = np.exp(random.normal(0, 0.2, (count, 1, 1, 1 if name == "flow" else 3)))
        part *= (gain * (random.random((count, 1, 1, 1)) > 0.15 * (len(inputs) > 1))).astype(np.float32)
        part += rest
    shifted = np.roll(varied, random.integers(-_SHIFT, _SHIFT + 1, 2), (1, 2))
    return np.asarray(shifted.clip(0, 255).astype(np.uint8))


def _lengths_s(track: LabelledTrack) -> tuple[list[float], list[float]]:
    """Of its events, and of the gaps between them."""
    spans_s, step_s = (
        track.times_s[np.reshape(list(runs(track.times_s, track.truth)), (-1, 2)).astype(int)],
        usual_step_s(track.times_s),
    )
    return (spans_s[:, 1] - spans_s[:, 0] + step_s).tolist(), (spans_s[1:, 0] - spans_s[:-1, 1] - step_s).tolist()


def _under_the_short(lengths_s: list[float]) -> float:
    """So that the filter removes little that a person labelled."""
    return round(min(float(np.quantile(lengths_s, 0.1)) * 2 / 3, 1.0), 2) if lengths_s else 1.0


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
    encoded, answers, events_s, gaps_s = [], [], list[float](), list[float]()
    for video in taught:
        for track in tracks_of(video, behaviour, among):
            encoded.append(np.concatenate([*encode(track.glimpses, range(len(track.glimpses)), inputs)])[track.counts])
            answers.append(track.truth[track.counts])
            events_s, gaps_s = (known + new for known, new in zip((events_s, gaps_s), _lengths_s(track), strict=True))
    truth = np.concatenate([*answers, np.zeros(0, bool)])
    if truth.all() or not truth.any():
        raise InputError(f"{truth.sum()} of {len(truth)} frames show {behaviour}; some must, and some must not")
    images, classes = np.concatenate(encoded), (np.flatnonzero(~truth), np.flatnonzero(truth))
    log.info("Learning from %d events in %d videos, with %d videos held out", len(events_s), len(taught), len(held_out))
    many = len(events_s) >= _MANY_EVENTS
    steps = steps or min(_STEPS_AN_EVENT * (1 + many) * len(events_s), _MOST_STEPS)
    torch.manual_seed(seed)
    model = BehaviourNet(images.shape[3], larger=many)

    def draw(random: np.random.Generator) -> tuple[Pixels, Floats]:
        """As many with the behaviour as without, as in the paper."""
        rows = np.concatenate([random.choice(members, _BATCH // 2) for members in classes])
        return _augmented(images[rows], inputs, random), truth[rows].astype(np.float32)

    def loss(random: np.random.Generator, _: bool) -> torch.Tensor:
        batch, wanted = map(torch.from_numpy, draw(random))
        return torch.nn.functional.binary_cross_entropy_with_logits(model(batch)[:, 0], 0.02 + 0.96 * wanted)

    fit(model, Schedule(steps, 3e-3, seed, checkpoint), loss, lambda _: [1.0])
    card = f"""
Says when a fish shows the behaviour "{behaviour}", from its {", ".join(inputs)}.

## Training

{steps:,} steps from scratch, on {len(truth):,} frames of fish in {len(taught)} videos, with {len(events_s)} events in \
{truth.sum():,} of them. {len(held_out)} more videos were held out.
`{TRAINED_ON}` lets `shoalwatch evaluate behaviour` leave out what it has seen.
Both answers were equally common in training, so a certainty overstates the chance of a rare behaviour.

{credits}"""
    model_file = to_onnx(model, [draw(np.random.default_rng(index))[0] for index in range(6)], free_axes=(0,))
    lengths = {
        "shortest_s": _under_the_short(events_s),
        "longest_gap_s": min(map(_under_the_short, (events_s, gaps_s))),
    }
    write_bundle(
        out, model_file, BehaviourManifest, card, version=version, behaviour=behaviour, inputs=inputs, **lengths
    )
    (out / TRAINED_ON).write_text("".join(f"{digests[video.path]}\n" for video in taught))
    checkpoint.unlink(missing_ok=True)
