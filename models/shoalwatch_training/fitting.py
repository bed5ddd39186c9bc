"""The training loop that every model shares."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from shoalwatch_training.muon import Muon

log = logging.getLogger(__name__)

_HELD_OUT_UNTIL = 0.7
_DECAY = 0.05
_HIDDEN_CHANNELS = 32  # A layer with fewer inputs or outputs is a first or a last one.
_PRETRAINED_PACE = 0.15  # A part named `pretrained` learns this much more slowly, so that it keeps what it knows.


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    seed: int
    checkpoint: Path
    """Progress is saved here. A run with the same schedule carries on from it."""
    with_muon: bool = False
    """For the hidden layers. The rest always learn by Adam."""


def _optimisers(model: nn.Module, with_muon: bool) -> dict[str, torch.optim.Optimizer]:
    kinds = defaultdict(list)
    hidden = []
    for name, parameter in model.named_parameters():
        is_pretrained = name.startswith("pretrained.")
        is_hidden = parameter.ndim > 1 and min(parameter.shape[:2]) >= _HIDDEN_CHANNELS and not is_pretrained
        if with_muon and is_hidden:
            hidden.append(parameter)
        else:
            kinds[parameter.ndim > 1, is_pretrained].append(parameter)
    groups = [
        {"params": parameters, "weight_decay": _DECAY * decays, "pace": _PRETRAINED_PACE if is_slow else 1.0}
        for (decays, is_slow), parameters in kinds.items()
    ]
    optimisers: dict[str, torch.optim.Optimizer] = {"optimiser": torch.optim.AdamW(groups, fused=True)}
    return optimisers | ({"muon": Muon(hidden, _DECAY)} if hidden else {})


def fit(
    model: nn.Module,
    schedule: Schedule,
    loss: Callable[[np.random.Generator, bool], torch.Tensor],
    calibrate: Callable[[nn.Module], list[float]],
) -> list[float]:
    """Train `model` in place, and return what `calibrate` found.

    `loss(random, use_held_out)` scores one batch. Labels are scarce, so the held-out part is kept back only until
    it has served for calibration, and joins the rest for the last 30% of the steps.
    """
    model.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimisers = _optimisers(model, schedule.with_muon)
    smoothing = get_ema_multi_avg_fn(1 - 1 / max(schedule.steps / 200, 1))  # type: ignore[no-untyped-call]
    average = AveragedModel(model, multi_avg_fn=smoothing, use_buffers=True)
    parts: dict[str, nn.Module | torch.optim.Optimizer] = {"model": model, "average": average, **optimisers}
    run = repr((schedule, [tuple(p.shape) for p in model.parameters()]))
    first, calibration, losses = 0, [], []
    if schedule.checkpoint.exists() and (saved := torch.load(schedule.checkpoint))["run"] == run:
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        first, calibration = saved["step"], saved["calibration"]
        log.info("Carrying on from step %d of %s", first, schedule.checkpoint)
    for step in range(first, schedule.steps):
        progress = (step + 1) / schedule.steps
        rate = schedule.learning_rate * min(progress / 0.03, 0.505 + 0.495 * math.cos(math.pi * progress))
        value = loss(np.random.default_rng([schedule.seed, step]), bool(calibration))
        model.zero_grad()
        value.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        for optimiser in optimisers.values():
            for group in optimiser.param_groups:
                group["lr"] = rate * group["pace"]
            optimiser.step()
        losses.append(value.item())
        if step % 4 == 0 or progress == 1:
            average.update_parameters(model)
        if not calibration and progress >= _HELD_OUT_UNTIL:
            with torch.no_grad():
                calibration = calibrate(average.module.eval())
        if (step + 1) % 500 == 0:
            log.info("Step %d of %d, loss %.3f", step + 1, schedule.steps, np.mean(losses[-500:]))
            state = {name: part.state_dict() for name, part in parts.items()}
            partial = schedule.checkpoint.with_suffix(".partial")
            torch.save({**state, "run": run, "step": step + 1, "calibration": calibration}, partial)
            partial.replace(schedule.checkpoint)
    model.load_state_dict(average.module.state_dict())
    model.eval()
    return calibration
