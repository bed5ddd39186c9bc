"""Labelling footage with the large model, and cleaning its labels by their agreement along tracks.

Either model alone is often wrong in one frame, and seldom in the same way all along a fish's path. So the boxes of
both are linked into tracks, and each track is judged whole: as a fish, as doubtful, or as nothing.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from shoalwatch_agent.arrays import Boxes
from shoalwatch_agent.detection.large import LargeModel
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.geometry.boxes import CERTAINTY, RECTANGLE, iou
from shoalwatch_agent.tracking.track import DOUBTED_RANGE, Track
from shoalwatch_agent.tracking.tracker import Tracker
from shoalwatch_training.scenes.examples import Example, Footage
from shoalwatch_training.scenes.scene import no_labels

log = logging.getLogger(__name__)

# After a box and the higher of the two certainties come each model's own.
_EDGE = CERTAINTY + 1
_LARGE = CERTAINTY + 2
_NOT_ASKED = -1.0
_FAINTEST = 0.1
_SAME_FISH = 0.3  # IoU.
_MISSING_S = 1.0
_LEAST_BOXES = 3
_LOOKS_WEIGHT = 0.65


class _Verdict(Enum):
    FISH = auto()
    DOUBTFUL = auto()
    NOTHING = auto()


class _Thresholds(NamedTuple):
    """The evidence from which a track is doubtful, and from which it is surely a fish."""

    doubtful: float
    sure: float


_IF_IT_SWAM = _Thresholds(doubtful=0.22, sure=0.5)
_IF_IT_STAYED = _Thresholds(doubtful=0.48, sure=0.66)  # A rock that looks like a fish does so in every frame.


def _both_opinions(edge: Boxes, large: Boxes | None) -> Boxes:
    """A row for each fish that either model found. Where both did, the box lies nearer to the surer one's."""
    edge = edge[edge[:, CERTAINTY] >= _FAINTEST]
    rows = np.column_stack([edge, edge[:, CERTAINTY], np.zeros(len(edge))])
    if large is None:
        rows[:, _LARGE] = _NOT_ASKED
        return rows
    large = large[large[:, CERTAINTY] >= _FAINTEST]
    overlap = iou(edge, large)
    edge_rows, large_rows = linear_sum_assignment(overlap, maximize=True)
    same = overlap[edge_rows, large_rows] >= _SAME_FISH
    edge_rows = edge_rows[same]
    large_rows = large_rows[same]

    edge_certainty = edge[edge_rows, CERTAINTY]
    large_certainty = large[large_rows, CERTAINTY]
    pull = (large_certainty / (large_certainty + edge_certainty))[:, None]
    rows[edge_rows, RECTANGLE] += pull * (large[large_rows, RECTANGLE] - edge[edge_rows, RECTANGLE])
    rows[edge_rows, CERTAINTY] = np.maximum(large_certainty, edge_certainty)
    rows[edge_rows, _LARGE] = large_certainty
    alone = np.delete(large, large_rows, 0)
    return np.vstack([rows, np.column_stack([alone, np.zeros(len(alone)), alone[:, CERTAINTY]])])


def _verdict(track: Track) -> _Verdict:
    boxes = np.array(track.boxes)
    asked = boxes[boxes[:, _LARGE] != _NOT_ASKED, _LARGE]
    # Each mean is drawn towards zero, so that a few certain boxes are less evidence than many.
    by_looks = asked.sum() / (len(asked) + 0.3)
    by_motion = boxes[:, _EDGE].sum() / (len(boxes) + 1)
    evidence = _LOOKS_WEIGHT * by_looks + (1 - _LOOKS_WEIGHT) * by_motion
    thresholds = _IF_IT_SWAM if track.range_lengths >= DOUBTED_RANGE else _IF_IT_STAYED
    if len(boxes) >= _LEAST_BOXES and evidence >= thresholds.sure:
        return _Verdict.FISH
    return _Verdict.DOUBTFUL if evidence >= thresholds.doubtful else _Verdict.NOTHING


def _labelled(example: Example, sure: Boxes, doubtful: Boxes) -> Example:
    """A person's box stands, and the models' boxes of the same fish go."""
    is_new = iou(sure, example.boxes).max(1, initial=0) < _SAME_FISH / 2
    return replace(
        example, boxes=np.vstack([example.boxes, sure[is_new]]), unlabelled=np.vstack([example.unlabelled, doubtful])
    )


def label_footage(footage: Footage, large: LargeModel, edge: FishNetwork, every: int) -> Footage:
    """The large model is slow, so it sees one example in `every`, and the tracks carry its word to the others."""
    tracker = Tracker(_MISSING_S)
    tracks: dict[int, Track] = {}
    for index, example in enumerate(footage.examples):
        second_opinion = large.find(example.picture.to_bgr()) if index % every == 0 else None
        boxes = _both_opinions(edge.find(example.sight()), second_opinion)
        tracks |= {track.number: track for track in tracker.update(example.time_s, boxes)}
    times_s = np.array([example.time_s for example in footage.examples])
    found: dict[tuple[int, _Verdict], Boxes] = defaultdict(no_labels)
    for track in tracks.values():
        verdict = _verdict(track)
        if verdict is _Verdict.NOTHING:
            continue
        indices, boxes, _ = track.positions(times_s)
        for index, box in zip(indices, boxes, strict=True):
            found[index, verdict] = np.vstack([found[index, verdict], box[RECTANGLE]])
    examples = [
        _labelled(example, sure=found[index, _Verdict.FISH], doubtful=found[index, _Verdict.DOUBTFUL])
        for index, example in enumerate(footage.examples)
    ]
    return replace(footage, examples=examples)


def label_all(footages: Sequence[Footage], large: LargeModel, edge: FishNetwork, looks: int) -> list[Footage]:
    """With about that many `looks` by the large model in all."""
    every = sum(len(footage.examples) for footage in footages) // looks + 1
    labelled = []
    for number, footage in enumerate(footages, 1):
        log.info("Labelling %s, %d of %d", footage.name, number, len(footages))
        labelled.append(label_footage(footage, large, edge, every))
    return labelled
