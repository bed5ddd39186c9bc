"""Whether more fish are in view than can be counted."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.geometry.boxes import RECTANGLE, diagonals
from shoalwatch_agent.geometry.boxes import region as covered_by
from shoalwatch_agent.schools.flow import Flow
from shoalwatch_agent.schools.scene import means
from shoalwatch_agent.summaries.windows import ClosedWindow

_HEAP_FISH = 12  # Fewer can be told apart however they lie.
_BUSY_QUANTILE = 0.9  # Of the frames, so that a few bad ones make no heap.
_HEAP_COVER = 0.6
_HEAP_DEPTH = 2.0  # The mean number of boxes over a point that has any.

_NEAR_FISH = 3
_NEAR_QUANTILE = 0.75  # Of the boxes' lengths.
_NEAR_LENGTH = 0.13  # Of the picture's diagonal. Fish seen from above a tank are shorter.

_STREAMING_WIDTHS_S = 0.035  # Three quarters of the picture move faster than this in a pen.
_PARALLAX = 0.15  # Of the usual speed. A moving camera, a band of light or a wave moves everything alike.
_STILL_WIDTHS_S = 0.003
_CROSSWISE_BY_CHANCE = 0.5


class Sightings(NamedTuple):
    """What a window's boxes say about crowding."""

    heaped: bool
    """In the busiest second, the boxes fill the view or lie on each other."""
    near: bool
    """Several fish are in view on average, and many of them are close to the camera."""


def sightings_in(window: ClosedWindow, region: Pixels) -> Sightings:
    if not window.presences:
        return Sightings(heaped=False, near=False)
    frames = np.concatenate([presence.frames for presence in window.presences])
    boxes = np.concatenate([presence.boxes[:, RECTANGLE] for presence in window.presences])
    several = len(boxes) >= _NEAR_FISH * np.count_nonzero(window.observed_s)
    by_number = np.bincount(frames, minlength=len(window.times_s)).argsort()
    busy_frame = by_number[int(_BUSY_QUANTILE * len(by_number))]
    near = several and np.quantile(diagonals(boxes), _NEAR_QUANTILE) >= _NEAR_LENGTH * np.hypot(*region.shape)
    return Sightings(heaped=_is_a_heap(boxes[frames == busy_frame], region), near=bool(near))


def _is_a_heap(boxes: Boxes, region: Pixels) -> bool:
    if len(boxes) < _HEAP_FISH:
        return False
    depths = np.zeros(region.shape, np.int16)
    for box in boxes:
        depths[covered_by(box)] += 1
    covered = int(np.count_nonzero(depths))
    return bool(covered >= _HEAP_COVER * np.count_nonzero(region) or depths.sum() >= _HEAP_DEPTH * max(covered, 1))


class Motion(NamedTuple):
    """What the flow says about crowding."""

    usual_widths_s: float
    streaming: bool
    """Nearly all of the picture is on the move."""
    has_parallax: bool
    """Its parts move at speeds of their own, as fish at different distances do."""
    crosswise: float
    """How far things move across their edges: 0.5 by chance. Fish swim along theirs; grass and ripples do not."""


def motion_in(flows: Sequence[Flow], within: Floats) -> Motion:
    """`within` says which cells count."""
    if not flows:
        return Motion(usual_widths_s=0.0, streaming=False, has_parallax=False, crosswise=_CROSSWISE_BY_CHANCE)
    velocities = np.array([flow.in_cells()[within] for flow in flows])
    speeds = np.linalg.norm(velocities, axis=2)
    own_speeds = np.linalg.norm(velocities - np.median(velocities, 1, keepdims=True), axis=2)
    # Means over time, because a video that repeats frames has no flow in some of them.
    usual = float(np.median(speeds, 1).mean())
    return Motion(
        usual_widths_s=usual,
        streaming=bool(np.quantile(speeds, 0.25, axis=1).mean() >= _STREAMING_WIDTHS_S),
        has_parallax=bool(np.median(own_speeds, 1).mean() > _PARALLAX * usual),
        crosswise=_crosswise(flows, within),
    )


def _crosswise(flows: Sequence[Flow], within: Floats) -> float:
    """The share of the picture's gradient energy that lies in the direction of the flow, averaged over moving cells."""
    shares = []
    weights = []
    for flow in flows:
        across, down = (gradient.astype(np.float32) for gradient in cv2.spatialGradient(flow.texture))
        xx = means(across * across)[within]
        xy = means(across * down)[within]
        yy = means(down * down)[within]
        x, y = flow.in_cells()[within].T
        squared_speeds = x * x + y * y
        along_flow = x * x * xx + 2 * x * y * xy + y * y * yy
        shares.append(along_flow / (squared_speeds * (xx + yy)).clip(1e-12))
        weights.append(np.where(squared_speeds > _STILL_WIDTHS_S**2, np.sqrt(xx + yy), 0))
    return float(np.average(shares, weights=weights)) if np.any(weights) else _CROSSWISE_BY_CHANCE
