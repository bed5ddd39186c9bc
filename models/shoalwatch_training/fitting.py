"""The training loop that every model shares."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

log = logging.getLogger(__name__)

_HELD_OUT_UNTIL = 0.7


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    seed: int
    checkpoint: Path
    """Progress is saved here. A run with the same schedule carries on from it."""


def low_precision() -> torch.autocast:
    """bfloat16 is three times as fast where the processor has it, and far slower where it has not."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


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
    groups = [
        {"params": [p for p in model.parameters() if (p.ndim > 1) == decays], "weight_decay": 0.05 * decays}
        for decays in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    smoothing = get_ema_multi_avg_fn(1 - 1 / max(schedule.steps / 200, 1))  # type: ignore[no-untyped-call]
    average = AveragedModel(model, multi_avg_fn=smoothing, use_buffers=True)
    parts: dict[str, nn.Module | torch.optim.Optimizer] = {"model": model, "average": average, "optimiser": optimiser}
    run = repr((schedule, [tuple(p.shape) for p in model.parameters()]))
    first, calibration, losses = 0, [], []
    if schedule.checkpoint.exists() and (saved := torch.load(schedule.checkpoint))["run"] == run:
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        first, calibration = saved["step"], saved["calibration"]
        log.info("Carrying on from step %d of %s", first, schedule.checkpoint)
    for step in range(first, schedule.steps):
        progress = (step + 1) / schedule.steps
        for group in optimiser.param_groups:
            group["lr"] = schedule.learning_rate * min(progress / 0.03, 0.505 + 0.495 * math.cos(math.pi * progress))
        value = loss(np.random.default_rng([schedule.seed, step]), bool(calibration))
        optimiser.zero_grad()
        value.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(model.parameters(), 5.0)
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
