"""One-pass evaluation, with the conventions of the OTB toolkit (Wu, Lim and Yang 2015)."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats
from shoalwatch_agent.evaluation.sequences import Sequence, read_rectangles
from shoalwatch_agent.evaluation.single_trackers import Start
from shoalwatch_agent.geometry.boxes import SIZE, centres, paired_iou
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.replacing import replacing_text

OVERLAPS = np.arange(21) / 20
"""The thresholds of the success plot."""
ERRORS_PX = np.arange(51)
"""The thresholds of the precision plot."""

_PRECISE_PX = 20
_UNLABELLED = -1  # The toolkit gives a frame without a label this overlap, and this error.


@dataclass
class Run:
    """One tracker's boxes, by sequence."""

    boxes: dict[str, Boxes] = field(default_factory=dict)
    seconds: float = 0.0


def run_trackers(sequences: Collection[Sequence], trackers: Mapping[str, Start]) -> dict[str, Run]:
    """A tracker's time covers its start and its steps, and not the decoding."""
    runs = {name: Run() for name in trackers}
    for sequence in sequences:
        if not _have_area(sequence.truth)[0]:
            raise InputError(f"{sequence.name}: the first box is empty, so no tracker can start")
        for name, start in trackers.items():
            boxes, seconds = _follow(sequence, start)
            runs[name].boxes[sequence.name] = boxes
            runs[name].seconds += seconds
    return runs


def _follow(sequence: Sequence, start: Start) -> tuple[Boxes, float]:
    """One tracker's boxes, and the seconds that it took."""
    boxes = []
    seconds = 0.0
    step = None
    earlier_s = 0.0
    for time_s, image in islice(sequence.frames(), len(sequence.truth)):
        began_s = time.perf_counter()
        if step is None:
            step = start(image, sequence.truth[0])
            boxes.append(sequence.truth[0])
        else:
            boxes.append(step(image, time_s - earlier_s))
        seconds += time.perf_counter() - began_s
        earlier_s = time_s
    if len(boxes) < len(sequence.truth):
        raise InputError(f"{sequence.name} has {len(boxes)} frames, but {len(sequence.truth)} boxes")
    return np.array(boxes), seconds


def _have_area(boxes: Boxes) -> Floats:
    return np.asarray(np.isfinite(boxes).all(axis=1) & (boxes[:, SIZE] > 0).all(axis=1))


def read_runs(folder: Path, sequences: Collection[Sequence]) -> dict[str, Run]:
    """`folder` holds a file for each sequence, or a folder of them for each tracker."""
    places = [folder] if any(folder.glob("*.txt")) else sorted(folder.glob("[!.]*/"))
    if not places:
        raise InputError(f"{folder}: no results there; expected TRACKER/SEQUENCE.txt")
    return {place.resolve().name: _read_run(place, sequences) for place in places}


def _read_run(folder: Path, sequences: Collection[Sequence]) -> Run:
    run = Run()
    for sequence in sequences:
        path = folder / f"{sequence.name}.txt"
        boxes = read_rectangles(path)
        if len(boxes) != len(sequence.truth):
            raise InputError(f"{path} has {len(boxes)} boxes, but the truth has {len(sequence.truth)}")
        run.boxes[sequence.name] = boxes
    return run


def write_runs(folder: Path, runs: Mapping[str, Run]) -> None:
    for tracker, run in runs.items():
        for name, boxes in run.boxes.items():
            with replacing_text(folder / tracker / f"{name}.txt") as file:
                np.savetxt(file, boxes, "%.2f", ",")


def curves(truth: Boxes, found: Boxes) -> tuple[Floats, Floats]:
    """The share of frames with more than each overlap, and with at most each error of the centre.

    The first box counts as right. Where a tracker has lost its fish, its last box stands.
    """
    found = np.vstack([truth[:1], found[1:]])
    latest_with_area = np.maximum.accumulate(np.where(_have_area(found), np.arange(len(found)), 0))
    found = found[latest_with_area]
    is_labelled = (truth > 0).all(axis=1)
    overlaps = np.where(is_labelled, paired_iou(truth, found), _UNLABELLED)
    errors_px = np.where(is_labelled, np.hypot(*(centres(found) - centres(truth)).T), _UNLABELLED)
    return (overlaps[:, None] > OVERLAPS).mean(axis=0), (errors_px[:, None] <= ERRORS_PX).mean(axis=0)


def one_pass_report(sequences: Collection[Sequence], runs: Mapping[str, Run]) -> dict[str, Any]:
    frames = sum(len(sequence.truth) for sequence in sequences)
    trackers = {}
    plots = {}
    for name, run in runs.items():
        each = [curves(sequence.truth, run.boxes[sequence.name]) for sequence in sequences]
        success = np.mean([curve for curve, _ in each], axis=0)
        precision = np.mean([curve for _, curve in each], axis=0)
        trackers[name] = {
            "success": round(success.mean(), 4),
            "precision": round(precision[_PRECISE_PX], 4),
            "fps": round(frames / run.seconds, 1) if run.seconds else None,
        }
        plots[name] = {"success": success.round(4).tolist(), "precision": precision.round(4).tolist()}
    return {"sequences": len(sequences), "frames": frames, "trackers": trackers, "curves": plots}
