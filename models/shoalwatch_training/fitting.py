"""The training loop that every model shares."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from shoalwatch_training.muon import Muon

log = logging.getLogger(__name__)

_HELD_OUT_UNTIL = 0.7  # A share of the steps, as is the warm-up.
_WARM_UP = 0.03
_DECAY = 0.05
_LONGEST_GRADIENT = 5.0
_HIDDEN_CHANNELS = 32  # A layer with fewer inputs or outputs is a first or a last one.
_PRETRAINED_PACE = 0.15  # A part named `pretrained` learns this much more slowly, so that it keeps what it knows.
_AVERAGE_EVERY = 4  # Steps.
_AVERAGE_SPANS = 200  # The average remembers about as many of its updates as the run has steps, over this.
_SAVE_EVERY = 500  # Steps.


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    seed: int
    checkpoint: Path
    """Progress is saved here. A run with the same schedule carries on from it."""
    with_muon: bool = False
    """For the hidden layers. The rest always learn by Adam."""

    def rate_at(self, progress: float) -> float:
        """It rises in a straight line, and then falls along a cosine to a hundredth of its peak."""
        return self.learning_rate * min(progress / _WARM_UP, 0.505 + 0.495 * math.cos(math.pi * progress))


class _Checkpoint:
    """The state of a run's networks and optimisers, kept on disk."""

    def __init__(self, path: Path, run: str, parts: dict[str, nn.Module | torch.optim.Optimizer]) -> None:
        """What was saved by a different `run` is ignored."""
        self._path = path
        self._run = run
        self._parts = parts

    def restore(self) -> tuple[int, list[float]]:
        """The step to carry on from, and the calibration, which is empty until it has been done."""
        if not self._path.exists():
            return 0, []
        saved = torch.load(self._path)
        if saved["run"] != self._run:
            return 0, []
        for name, part in self._parts.items():
            part.load_state_dict(saved[name])
        log.info("Carrying on from step %d of %s", saved["step"], self._path)
        return saved["step"], saved["calibration"]

    def save(self, step: int, calibration: list[float]) -> None:
        state = {name: part.state_dict() for name, part in self._parts.items()}
        partial = self._path.with_suffix(".partial")
        torch.save({**state, "run": self._run, "step": step, "calibration": calibration}, partial)
        partial.replace(self._path)


def _optimisers(model: nn.Module, with_muon: bool) -> dict[str, torch.optim.Optimizer]:
    for_adam = defaultdict(list)
    for_muon = []
    for name, parameter in model.named_parameters():
        is_matrix = parameter.ndim > 1
        is_pretrained = name.startswith("pretrained.")
        is_hidden = is_matrix and min(parameter.shape[:2]) >= _HIDDEN_CHANNELS
        if with_muon and is_hidden and not is_pretrained:
            for_muon.append(parameter)
        else:
            decay = _DECAY if is_matrix else 0.0
            pace = _PRETRAINED_PACE if is_pretrained else 1.0
            for_adam[decay, pace].append(parameter)
    groups = [
        {"params": parameters, "weight_decay": decay, "pace": pace} for (decay, pace), parameters in for_adam.items()
    ]
    optimisers: dict[str, torch.optim.Optimizer] = {"optimiser": torch.optim.AdamW(groups, fused=True)}
    if for_muon:
        optimisers["muon"] = Muon(for_muon, _DECAY)
    return optimisers


def _descend(model: nn.Module, loss: torch.Tensor, optimisers: Iterable[torch.optim.Optimizer], rate: float) -> None:
    model.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    nn.utils.clip_grad_norm_(model.parameters(), _LONGEST_GRADIENT)
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = rate * group["pace"]
        optimiser.step()


def fit(
    model: nn.Module,
    schedule: Schedule,
    loss: Callable[[np.random.Generator, bool], torch.Tensor],
    calibrate: Callable[[nn.Module], list[float]] | None = None,
) -> list[float]:
    """Train `model` in place, leave it with a running average of its weights, and return what `calibrate` found.

    `loss(random, use_held_out)` scores one batch. Labels are scarce, so the held-out part is kept back only until
    it has served for calibration, and joins the rest for the last 30% of the steps.
    """
    model.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimisers = _optimisers(model, schedule.with_muon)
    smoothing = get_ema_multi_avg_fn(1 - 1 / max(schedule.steps / _AVERAGE_SPANS, 1))  # type: ignore[no-untyped-call]
    average = AveragedModel(model, multi_avg_fn=smoothing, use_buffers=True)
    run = repr((schedule, [tuple(parameter.shape) for parameter in model.parameters()]))
    checkpoint = _Checkpoint(schedule.checkpoint, run, {"model": model, "average": average, **optimisers})
    first_step, calibration = checkpoint.restore()
    losses = []
    for step in range(first_step, schedule.steps):
        done = step + 1
        progress = done / schedule.steps
        batch_loss = loss(np.random.default_rng([schedule.seed, step]), bool(calibration))
        _descend(model, batch_loss, optimisers.values(), schedule.rate_at(progress))
        losses.append(batch_loss.item())
        if step % _AVERAGE_EVERY == 0 or done == schedule.steps:
            average.update_parameters(model)
        if calibrate and not calibration and progress >= _HELD_OUT_UNTIL:
            with torch.no_grad():
                calibration = calibrate(average.module.eval())
        if done % _SAVE_EVERY == 0:
            log.info("Step %d of %d, loss %.3f", done, schedule.steps, np.mean(losses[-_SAVE_EVERY:]))
            checkpoint.save(done, calibration)
    model.load_state_dict(average.module.state_dict())
    model.eval()
    return calibration
