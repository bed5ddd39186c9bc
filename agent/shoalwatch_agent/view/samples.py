"""What the view was like at one moment, and how a run of such samples is summed up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shoalwatch_sync.records import View, ViewMeasures

PERSISTS_S = 3.0
"""A passing fish can hide or change much of the view, so some states must last this long. They then count from
their beginning."""


@dataclass(frozen=True)
class Sample:
    """`docs/view.md` defines its measures."""

    time_s: float
    state: View
    sees: bool
    brightness: float
    contrast: float
    obscured: float
    change: float
    shift: float = 0.0
    new_scene: bool = False
    """The scenery no longer shows what the camera does, and must be learned afresh."""

    def blinded(self, state: View) -> "Sample":
        return replace(self, state=state, sees=False)


class Relabelling(NamedTuple):
    """Word that a state has lasted, so that the camera could not see in earlier samples either."""

    times_s: frozenset[float]
    state: View

    def applied_to(self, sample: Sample) -> Sample:
        is_news = sample.time_s in self.times_s and (sample.sees or sample.state != self.state)
        return sample.blinded(self.state) if is_news else sample


def summarise(samples: Sequence[Sample], damaged: float) -> ViewMeasures:
    rows = np.array([(sample.brightness, sample.contrast, sample.obscured, sample.change) for sample in samples])
    brightness, contrast, obscured, change = rows.mean(0).round(3).tolist()
    return ViewMeasures(
        brightness=brightness,
        contrast=contrast,
        obscured=obscured,
        change=change,
        shift=round(max(sample.shift for sample in samples), 3),
        damaged=round(damaged, 3),
    )
