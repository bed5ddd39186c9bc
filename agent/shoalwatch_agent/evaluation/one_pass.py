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
from shoalwatch_agent.geometry.boxes import paired_iou
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.replacing import replacing_text

OVERLAPS, ERRORS_PX = np.arange(21) / 20, np.arange(51)
_PRECISE_PX = 20


@dataclass
class Run:
    """One tracker's boxes, by sequence."""

    boxes: dict[str, Boxes] = field(default_factory=dict)
    seconds: float = 0.0


def run_trackers(sequences: Collection[Sequence], trackers: Mapping[str, Start]) -> dict[str, Run]:
    """A tracker's time covers its start and its steps, and not the decoding."""
    runs = {name: Run() for name in trackers}
    for sequence in sequences:
        first = sequence.truth[0]
        if not (np.isfinite(first).all() and (first[2:] > 0).all()):
            raise InputError(f"{sequence.name}: the first box is empty, so no tracker can start")
        for name, start in trackers.items():
            boxes, step, earlier_s = [], None, 0.0
            for time_s, image in islice(sequence.frames(), len(sequence.truth)):
                began_s = time.perf_counter()
                boxes.append(step(image, time_s - earlier_s) if step else first)
                step, earlier_s = step or start(image, first), time_s
                runs[name].seconds += time.perf_counter() - began_s
            if len(boxes) < len(sequence.truth):
                raise InputError(f"{sequence.name} has {len(boxes)} frames, but {len(sequence.truth)} boxes")
            runs[name].boxes[sequence.name] = np.array(boxes)
    return runs


def read_runs(folder: Path, sequences: Collection[Sequence]) -> dict[str, Run]:
    """`folder` holds a file for each sequence, or a folder of them for each tracker."""
    runs: dict[str, Run] = {}
    for place in [folder] if any(folder.glob("*.txt")) else sorted(folder.glob("[!.]*/")):
        run = runs[place.resolve().name] = Run()
        for name, truth, _ in sequences:
            boxes = run.boxes[name] = read_rectangles(path := place / f"{name}.txt")
            if len(boxes) != len(truth):
                raise InputError(f"{path} has {len(boxes)} boxes, but the truth has {len(truth)}")
    if not runs:
        raise InputError(f"{folder}: no results there; expected TRACKER/SEQUENCE.txt")
    return runs


def write_runs(folder: Path, runs: Mapping[str, Run]) -> None:
    for tracker, run in runs.items():
        for name, boxes in run.boxes.items():
            with replacing_text(folder / tracker / f"{name}.txt") as file:
                np.savetxt(file, boxes, "%.2f", ",")


def curves(truth: Boxes, found: Boxes) -> tuple[Floats, Floats]:
    """The share of frames with more than each overlap, and with at most each error of the centre."""
    found = np.vstack([truth[:1], found[1:]])
    usable = np.isfinite(found).all(1) & (found[:, 2:] > 0).all(1)
    found = found[np.maximum.accumulate(np.arange(len(found)) * usable)]
    labelled = (truth > 0).all(1)
    overlaps = np.where(labelled, paired_iou(truth, found), -1)
    errors = np.where(labelled, np.hypot(*(found[:, :2] + found[:, 2:] / 2 - truth[:, :2] - truth[:, 2:] / 2).T), -1)
    return (overlaps[:, None] > OVERLAPS).mean(0), (errors[:, None] <= ERRORS_PX).mean(0)


def one_pass_report(sequences: Collection[Sequence], runs: Mapping[str, Run]) -> dict[str, Any]:
    frames, trackers, plots = sum(len(sequence.truth) for sequence in sequences), {}, {}
    for name, run in runs.items():
        each = [curves(sequence.truth, run.boxes[sequence.name]) for sequence in sequences]
        success, precision = (np.mean(curve, 0) for curve in zip(*each, strict=True))
        trackers[name] = {"success": round(success.mean(), 4), "precision": round(precision[_PRECISE_PX], 4)}
        trackers[name]["fps"] = round(frames / run.seconds, 1) if run.seconds else None
        plots[name] = {"success": success.round(4).tolist(), "precision": precision.round(4).tolist()}
    return {"sequences": len(sequences), "frames": frames, "trackers": trackers, "curves": plots}
