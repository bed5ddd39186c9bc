"""Where each fish's body lies in each frame of a window. Where a fish has no outline, its box stands in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.geometry.boxes import CERTAINTY, centres, diagonals
from shoalwatch_agent.geometry.strides import uncut
from shoalwatch_agent.summaries.windows import Poses, Presence
from shoalwatch_agent.tank.home_range import LEAST_CONFIDENCE
from shoalwatch_agent.tank.poses import CONFIDENCE, XY

_MOSTLY = 0.5
_HEADING_S = 0.2  # Either side of a frame.
_TRAVELLING = 0.1  # Body lengths in that time. The box of a fish that moves less does not tell its heading.


class Bodies(NamedTuple):
    """A row for each box."""

    frames: Floats
    places: Floats
    headings: Floats
    """Of unit length, or NaN."""
    spans: Floats
    """From snout to tail, or NaN."""
    clarities: Floats
    """The confidence of the surest keypoint."""
    diagonals: Floats
    certainties: Floats
    uncut: Floats
    motionless_s: Floats


def _poses(presence: Presence) -> Poses:
    """Boxes that a user gives have none, so theirs are all unknown."""
    count = len(presence.frames)
    return presence.poses or Poses(np.full(count, np.nan), np.full((count, 1, 3), np.nan))


def bodies_of(presence: Presence, times_s: Floats, size: Floats) -> Bodies:
    """`times_s` are those of the window's frames, and `size` is the picture's width and height."""
    frames = presence.frames
    boxes = presence.boxes
    poses = _poses(presence)
    keypoints = poses.keypoints[:, :, XY]
    axes = keypoints[:, 0] - keypoints[:, -1]
    spans = np.hypot(*axes.T).clip(1)
    places = keypoints.mean(1)
    headings = axes / spans[:, None]
    outlined = np.isfinite(places).all(1)
    if not outlined.all():
        places = centres(boxes)  # Throughout, since changing from one kind of centre to the other would be a jump.
        headings = np.where(outlined[:, None], headings, _courses(places, times_s[frames], diagonals(boxes)))
    return Bodies(
        frames=frames,
        places=places,
        headings=headings,
        spans=spans,
        clarities=poses.keypoints[:, :, CONFIDENCE].max(1),
        diagonals=diagonals(boxes),
        certainties=boxes[:, CERTAINTY],
        uncut=uncut(boxes, size),
        motionless_s=poses.motionless_s,
    )


def in_order_of_frame(tracks: Sequence[Bodies]) -> Bodies:
    """All the tracks' rows together."""
    columns = Bodies(*(np.concatenate(column) for column in zip(*tracks, strict=True)))
    order = np.argsort(columns.frames, kind="stable")
    return Bodies(*(column[order] for column in columns))


def _courses(places: Floats, times_s: Floats, lengths: Floats) -> Floats:
    """The direction of travel, or NaN for a fish that stays where it is."""
    before = times_s.searchsorted(times_s - _HEADING_S)
    after = times_s.searchsorted(times_s + _HEADING_S).clip(max=len(times_s) - 1)
    steps = places[after] - places[before]
    distances = np.hypot(*steps.T)
    return np.asarray(steps / np.where(distances > _TRAVELLING * lengths, distances, np.nan)[:, None])


def points_of(presence: Presence) -> Floats:
    """The confident keypoints. A fish that mostly has none gives its box's centre as often, and so weighs the same."""
    keypoints = _poses(presence).keypoints
    outlined: Floats = np.asarray(np.isfinite(keypoints).all((1, 2)))
    confident = keypoints[outlined[:, None] & (keypoints[..., CONFIDENCE] > LEAST_CONFIDENCE)][:, XY]
    if outlined.mean() >= _MOSTLY:
        return np.asarray(confident)
    return np.concatenate([confident, centres(presence.boxes[~outlined]).repeat(keypoints.shape[1], 0)])
