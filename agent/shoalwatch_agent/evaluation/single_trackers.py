"""Following one fish from a first box, without a look at any later frame."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.evaluation.covariance_follower import CovarianceFollower, picture_of
from shoalwatch_agent.geometry.boxes import CORNER, SIZE
from shoalwatch_agent.tracking import camshift
from shoalwatch_models.bundle import SHIPPED

Step = Callable[[Pixels, float], Floats]
"""From a BGR frame and the seconds since the last, to a box. A lost fish's is NaN."""
Start = Callable[[Pixels, Floats], Step]
"""From the first frame and box."""

_OPENCV = ("KCF", "CSRT", "MIL", "Boosting", "TLD", "MOSSE", "MedianFlow")
_SMALLEST_SIDE = 6  # MIL never returns from less.
_MOST_RESIZING = 2  # Of CAMSHIFT's box, against the first.


def _camshift(image: Pixels, box: Floats) -> Step:
    colours = camshift.colours(picture_of(image), box)
    first_sides = box[SIZE]

    def step(image: Pixels, _: float) -> Floats:
        nonlocal box
        moved = camshift.shifted(picture_of(image), colours, box)
        sides = moved[SIZE].clip(first_sides / _MOST_RESIZING, first_sides * _MOST_RESIZING)
        box = np.concatenate([moved[CORNER] + (moved[SIZE] - sides) / 2, sides])
        return box

    return step


def _opencv(create: Callable[[], Any], image: Pixels, box: Floats) -> Step:
    tracker = create()
    lost = np.full(4, np.nan)
    height, width = image.shape[:2]
    corner = box[CORNER].clip(0, np.subtract((width, height), _SMALLEST_SIDE))
    far_corner = np.minimum(box[CORNER] + box[SIZE], (width, height))
    sides = (far_corner - corner).clip(_SMALLEST_SIDE)
    try:
        tracker.init(image, np.append(corner, sides).astype(int).tolist())
    except cv2.error:
        return lambda *_: lost

    def step(image: Pixels, _: float) -> Floats:
        try:
            found, box = tracker.update(image)
        except cv2.error:
            return lost
        return np.array(box, float) if found else lost

    return step


def available_trackers() -> dict[str, Start]:
    """Ours, CAMSHIFT, and whichever the installed OpenCV has."""
    found: dict[str, Start] = {
        "covariance": partial(CovarianceFollower, FishNetwork(SHIPPED / "detector")),
        "CAMSHIFT": _camshift,
    }
    for name, module in product(_OPENCV, (cv2, getattr(cv2, "legacy", None))):
        create = getattr(module, f"Tracker{name}_create", None)
        if create:
            found.setdefault(name, partial(_opencv, create))
    return found
