"""Labelling footage with the large model, and cleaning its labels by their agreement along tracks.

Either model alone is often wrong in one frame, and seldom in the same way all along a fish's path. So the boxes of
both are linked into tracks, and each track is judged whole: as a fish, as doubtful, or as nothing.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from shoalwatch_agent.arrays import Boxes
from shoalwatch_agent.detection.large import LargeModel
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.geometry.boxes import iou
from shoalwatch_agent.tracking.track import DOUBTED_RANGE, Track
from shoalwatch_agent.tracking.tracker import Tracker
from shoalwatch_training.scenes.examples import Example, Footage
from shoalwatch_training.scenes.scene import no_boxes

log = logging.getLogger(__name__)

_EDGE, _LARGE = 5, 6
"""After a box and the higher certainty come each model's own."""
_NOT_ASKED = -1.0
_FAINTEST = 0.1
_SAME_FISH = 0.3  # IoU.
_MISSING_S = 1.0
_LEAST_BOXES = 3
_LOOKS_WEIGHT = 0.65
_IF_IT_SWAM, _IF_IT_STAYED = (0.22, 0.5), (0.48, 0.66)
"""The evidence from which a track is doubtful, and sure. A rock that looks like a fish does so in every frame."""


def _both_opinions(edge: Boxes, large: Boxes | None) -> Boxes:
    edge = edge[edge[:, 4] >= _FAINTEST]
    rows = np.column_stack([edge, edge[:, 4], np.full(len(edge), _NOT_ASKED if large is None else 0)])
    if large is None:
        return rows
    large = large[large[:, 4] >= _FAINTEST]
    overlap = iou(edge, large)
    ours, theirs = linear_sum_assignment(overlap, maximize=True)
    same = overlap[ours, theirs] >= _SAME_FISH
    ours, theirs = ours[same], theirs[same]
    weights = (large[theirs, 4] / (large[theirs, 4] + edge[ours, 4]))[:, None]
    rows[ours, :4] += weights * (large[theirs, :4] - edge[ours, :4])
    rows[ours, 4] = np.maximum(large[theirs, 4], edge[ours, 4])
    rows[ours, _LARGE] = large[theirs, 4]
    alone = np.delete(large, theirs, 0)
    return np.vstack([rows, np.column_stack([alone, np.zeros(len(alone)), alone[:, 4]])])


def _verdict(track: Track) -> bool | None:
    """Whether it is a fish, or None if that is in doubt."""
    boxes = np.array(track.boxes)
    asked = boxes[boxes[:, _LARGE] != _NOT_ASKED, _LARGE]
    by_looks = asked.sum() / (len(asked) + 0.3)
    by_motion = boxes[:, _EDGE].sum() / (len(boxes) + 1)
    evidence = _LOOKS_WEIGHT * by_looks + (1 - _LOOKS_WEIGHT) * by_motion
    doubtful, sure = _IF_IT_SWAM if track.range_lengths >= DOUBTED_RANGE else _IF_IT_STAYED
    if len(boxes) >= _LEAST_BOXES and evidence >= sure:
        return True
    return None if evidence >= doubtful else False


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
    found: dict[tuple[int, bool], Boxes] = defaultdict(no_boxes)
    for track in tracks.values():
        verdict = _verdict(track)
        if verdict is not False:
            for index, box in zip(*track.positions(times_s)[:2], strict=True):
                found[index, bool(verdict)] = np.vstack([found[index, bool(verdict)], box[:4]])
    examples = [
        _labelled(example, found[index, True], found[index, False]) for index, example in enumerate(footage.examples)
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
