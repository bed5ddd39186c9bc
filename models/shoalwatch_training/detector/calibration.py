"""Turning a detector's score into the chance that its box is right."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.optimize import minimize

from shoalwatch_agent.arrays import Boxes, Floats
from shoalwatch_agent.evaluation.matching import judge
from shoalwatch_training.scenes.examples import Source

_HOLD_OUT_ONE_IN = 8

Trial = tuple[Boxes, Boxes, int | None]
"""The labels in a picture, the boxes found there, and its area if it is only partly labelled."""


def hold_out(sources: Sequence[Source]) -> tuple[list[Source], list[Source]]:
    """What may be learned from at once, and the whole videos or runs of pictures that wait for calibration."""
    rest = [[footage for index, footage in enumerate(source) if index % _HOLD_OUT_ONE_IN != 2] for source in sources]
    return rest, [source[2::_HOLD_OUT_ONE_IN] for source in sources if len(source) > 2]


def calibrate(trials: Iterable[Trial], prior: Sequence[float]) -> list[float]:
    """Platt scaling: the slope and offset of the logistic curve from a score to the share of boxes that are right."""
    scores: list[Floats] = [np.empty(0)]
    verdicts: list[Floats] = [np.empty(0)]
    for labels, found, area in trials:
        right, counted = judge(labels, found, area)
        scores.append(found[counted, 4])
        verdicts.append(right[counted])
    score = np.concatenate(scores).clip(1e-6, 1 - 1e-6)
    verdict = np.concatenate(verdicts)
    logit = np.log(score / (1 - score))

    def cost(line: Floats) -> float:
        fitted = line[0] * logit + line[1]
        return float((np.logaddexp(0, fitted) - verdict * fitted).sum() + 10 * ((line - prior) ** 2).sum())

    return [round(value, 3) for value in minimize(cost, prior).x.tolist()]
