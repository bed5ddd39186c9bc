"""Running a new model beside the old one, on the very same frames. Only the old one's answers are used."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.geometry.boxes import CERTAINTY
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.settings import MOST_FISH
from shoalwatch_agent.tank.poses import CONFIDENCE
from shoalwatch_models.bundle import SpeciesManifest
from shoalwatch_models.listening import Exchange, Listener, Model

_LIKELY = 0.5
_ENOUGH_OCCASIONS = 100
_LEAST_TO_COMPARE = 10  # If the old model found less than this, a fall may be chance.
_COLLAPSED_SHARE = 0.5


def _fish_found(_: Model, boxes: Floats) -> float:
    count = float((boxes[:, CERTAINTY] >= _LIKELY).sum())
    return count if count <= MOST_FISH else 0  # A model that sees fish everywhere has found none.


def _fish_named(model: Model, shares: Floats) -> float:
    assert isinstance(model.manifest, SpeciesManifest)
    label = model.manifest.labels[shares.argmax()]
    return float(shares.max() >= _LIKELY and label.rank != "unknown")


def _keypoints_placed(_: Model, points: Floats) -> float:
    return float((points[:, CONFIDENCE] >= _LIKELY).mean())


def _frames_behaving(_: Model, likelihoods: Floats) -> float:
    return float((likelihoods >= _LIKELY).sum())


class _Measure(NamedTuple):
    of: Callable[[Model, Floats], float]
    unit: str
    is_asked_without_fish: bool = False
    """An empty scene says nothing about either model, so it is no occasion."""


_MEASURES = {
    "detector": _Measure(_fish_found, "fish found", is_asked_without_fish=True),
    "species": _Measure(_fish_named, "fish named"),
    "keypoints": _Measure(_keypoints_placed, "fish with keypoints"),
    "behaviour": _Measure(_frames_behaving, "frames of the behaviour"),
}


class Comparison:
    """Listens to each running camera's model for one task, and puts its questions to the new model too."""

    def __init__(self, task: str, running: Sequence[Pipeline], new: Sequence[Pipeline]) -> None:
        self._measure = _MEASURES[task]
        self._old_score = 0.0
        self._new_score = 0.0
        self._occasions = 0
        self._failure: str | None = None
        self._listening: list[tuple[Model, Listener]] = []
        for running_pipeline, new_pipeline in zip(running, new, strict=True):
            old_model = running_pipeline.models.for_task(task)
            new_model = new_pipeline.models.for_task(task)
            if old_model and new_model:
                listener = partial(self._compare, old_model, new_model)
                old_model.add_listener(listener)
                self._listening.append((old_model, listener))

    @property
    def is_decided(self) -> bool:
        return not self._listening or self._failure is not None or self._occasions >= _ENOUGH_OCCASIONS

    @property
    def summary(self) -> str:
        return f"{self._new_score:.0f} {self._measure.unit} where the old model had {self._old_score:.0f}"

    @property
    def objection(self) -> str | None:
        if self._failure:
            return self._failure
        if self._old_score >= _LEAST_TO_COMPARE and self._new_score < _COLLAPSED_SHARE * self._old_score:
            return f"its detections collapsed: {self.summary}"
        return None

    def close(self) -> None:
        for model, listener in self._listening:
            model.remove_listener(listener)
        self._listening = []

    def _compare(self, old_model: Model, new_model: Model, exchange: Exchange) -> None:
        try:
            new_answer = exchange.ask(new_model)
            if not np.isfinite(new_answer).all():
                raise ValueError("it gave values that are not numbers")
            old_score = self._measure.of(old_model, exchange.answer)
            new_score = self._measure.of(new_model, new_answer)
        except Exception as error:  # A model on trial must never stop the camera.
            self._failure = f"it failed on a real frame: {error}"
            return
        self._old_score += old_score
        self._new_score += new_score
        if old_score or new_score or not self._measure.is_asked_without_fish:
            self._occasions += 1
