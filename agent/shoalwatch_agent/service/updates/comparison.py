"""Running a new model beside the old one, on the very same frames. Only the old one's answers are used."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.settings import MOST_FISH

_ENOUGH = 100
_COLLAPSED = 0.5


def _fish(_: Any, boxes: Floats) -> float:
    count = float((boxes[:, 4] >= 0.5).sum())
    return count if count <= MOST_FISH else 0  # A model that sees fish everywhere has found none.


def _named(model: Any, shares: Floats) -> float:
    return float(shares.max() >= 0.5 and model.manifest.labels[shares.argmax()].rank != "unknown")


def _placed(_: Any, points: Floats) -> float:
    return float((points[:, 2] >= 0.5).mean())


def _behaving(_: Any, likelihoods: Floats) -> float:
    return float((likelihoods >= 0.5).sum())


_MEASURES: dict[str, tuple[Callable[[Any, Floats], float], str]] = {
    "detector": (_fish, "fish found"),
    "species": (_named, "fish named"),
    "keypoints": (_placed, "fish with keypoints"),
    "behaviour": (_behaving, "frames of the behaviour"),
}


class Comparison:
    def __init__(self, task: str, old: Sequence[Pipeline], new: Sequence[Pipeline]) -> None:
        self._measure, self._unit = _MEASURES[task]
        self._old = self._new = self._occasions = 0.0
        self._failure: str | None = None
        self._watched: list[Any] = []
        for ours, theirs in zip(old, new, strict=True):
            models = [model for pipeline in (ours, theirs) for model in pipeline.models if model.manifest.task == task]
            if len(models) == 2:
                self._watch(*models)

    @property
    def is_decided(self) -> bool:
        """An empty scene says nothing about either model, so only looks in which one found something count."""
        return not self._watched or self._failure is not None or self._occasions >= _ENOUGH

    @property
    def summary(self) -> str:
        return f"{self._new:.0f} {self._unit} where the old model had {self._old:.0f}"

    @property
    def objection(self) -> str | None:
        collapsed = self._old >= _ENOUGH / 10 and self._new < _COLLAPSED * self._old
        return self._failure or (f"its detections collapsed: {self.summary}" if collapsed else None)

    def close(self) -> None:
        while self._watched:
            del self._watched.pop().find

    def _watch(self, old: Any, new: Any) -> None:
        """The hook lies on the model, because a live camera's pipeline is already running."""
        find = old.find

        def both(*inputs: Any) -> Floats:
            ours: Floats = find(*inputs)
            try:
                if not np.isfinite(theirs := new.find(*inputs)).all():
                    raise ValueError("it gave values that are not numbers")
                scores = self._measure(old, ours), self._measure(new, theirs)
                self._old, self._new = self._old + scores[0], self._new + scores[1]
                self._occasions += any(scores) or self._measure is not _fish
            except Exception as error:  # A trial model must never stop the camera.
                self._failure = f"it failed on a real frame: {error}"
            return ours

        old.find = both
        self._watched.append(old)
