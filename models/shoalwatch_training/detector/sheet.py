"""A sheet that shows what two detectors find in the same frames."""

from collections.abc import Sequence

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Pixels
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.evaluation.matching import pair
from shoalwatch_agent.files.overlay import colour_of, draw_status
from shoalwatch_agent.geometry.boxes import CERTAINTY, RECTANGLE
from shoalwatch_training.scenes.examples import Example, Footage

_ROWS = 6
_CANDIDATES = 12  # The most frames that are compared for one row.
_WIDTH = 640


def _drawn(example: Example, boxes: Boxes, caption: str) -> Pixels:
    scale = _WIDTH / example.picture.y.shape[1]
    image = cv2.resize(example.picture.to_bgr(), (_WIDTH, round(scale * len(example.picture.y))))
    for box in (boxes[:, RECTANGLE] * scale).round().astype(int).tolist():
        cv2.rectangle(image, box, colour_of(0), 2)
    draw_status(image, f"{caption}: {len(boxes)} fish")
    return image


def _sure_boxes(detector: FishNetwork, example: Example, least: float) -> Boxes:
    boxes = detector.find(example.sight())
    return np.asarray(boxes[boxes[:, CERTAINTY] >= least])


def before_and_after(footages: Sequence[Footage], before: FishNetwork, after: FishNetwork, least: float) -> Pixels:
    """From each sixth of the footage, the frame in which the two differ most, for better or worse."""
    frames = [(footage.name, example) for footage in footages for example in footage.examples]
    rows = []
    for part in np.array_split(np.arange(len(frames)), min(_ROWS, len(frames))):
        most = -1
        row = []
        for index in part[:: len(part) // _CANDIDATES + 1]:
            name, example = frames[index]
            old = _sure_boxes(before, example, least)
            new = _sure_boxes(after, example, least)
            found_by_both, _ = pair(old, new)
            difference = len(old) + len(new) - 2 * len(found_by_both)
            if difference > most:
                most = difference
                row = [_drawn(example, old, f"{name}, {example.time_s:.1f} s, before"), _drawn(example, new, "After")]
        rows.append(np.hstack(row))
    return np.vstack(rows)
