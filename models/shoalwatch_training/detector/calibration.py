"""Turning a detector's score into the chance that its box is right."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from shoalwatch_agent.arrays import Boxes, Floats
from shoalwatch_agent.detection.proposals import least_logit, merge, proposals_in
from shoalwatch_agent.evaluation.matching import judge
from shoalwatch_agent.geometry.boxes import CERTAINTY
from shoalwatch_training.scenes.examples import Source

UNTRAINED_CALIBRATION = 2.0, 1.0
_HOLD_OUT_ONE_IN = 8
_FIRST_HELD_OUT = 2  # A source of no more footages than this holds none out.
_PRIOR_WEIGHT = 10  # It keeps a curve that is fitted to few boxes near the one before.


class Trial(NamedTuple):
    """What a detector made of one picture."""

    labels: Boxes
    found: Boxes
    area: int | None = None
    """Of the picture, if it is only partly labelled."""


def uncalibrated_boxes(grid: Floats, *, stride: int, width: int, height: int, same_fish: float) -> Boxes:
    return merge(proposals_in(grid, stride, width, height, least_logit()), same_fish, 1.0, 0.0)


def hold_out(sources: Sequence[Source]) -> tuple[list[Source], list[Source]]:
    """What may be learned from at once, and the whole videos or runs of pictures that wait for calibration."""
    rest = []
    held_out = []
    for source in sources:
        rest.append([footage for index, footage in enumerate(source) if index % _HOLD_OUT_ONE_IN != _FIRST_HELD_OUT])
        if len(source) > _FIRST_HELD_OUT:
            held_out.append(source[_FIRST_HELD_OUT::_HOLD_OUT_ONE_IN])
    return rest, held_out


def calibrate(trials: Iterable[Trial], prior: Sequence[float]) -> list[float]:
    """Platt scaling: the slope and offset of the logistic curve from a score to the share of boxes that are right."""
    scores: list[Floats] = [np.empty(0)]
    verdicts: list[Floats] = [np.empty(0)]
    for labels, found, area in trials:
        right, counted = judge(labels, found, area)
        scores.append(found[counted, CERTAINTY])
        verdicts.append(right[counted])
    score = np.concatenate(scores).clip(1e-6, 1 - 1e-6)
    verdict = np.concatenate(verdicts)
    logit = np.log(score / (1 - score))

    def cost(line: Floats) -> float:
        slope, offset = line
        fitted = slope * logit + offset
        cross_entropy = (np.logaddexp(0, fitted) - verdict * fitted).sum()
        return float(cross_entropy + _PRIOR_WEIGHT * ((line - prior) ** 2).sum())

    return [round(value, 3) for value in minimize(cost, prior).x.tolist()]
