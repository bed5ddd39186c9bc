"""Where a camera is among its landmarks, which are the mean of recent reliefs and so have no fish in them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.view.alignment import ALIKE, Match, cell_means, match, search
from shoalwatch_agent.view.pose import AT_REST, Pose
from shoalwatch_agent.view.relief import Relief

_REACH = 0.1  # Of the picture's longer side. A camera that has gone further has been moved.
_NOTICED = 0.0025  # About a pixel, which the background model puts up with.

# Shares of the cells with detail that are found again.
_FOUND_SHARE = 0.2
_SURE_SHARE = 0.5

_BETTER = 0.6  # Of a cell's unlikeness, what may be left under the pose that suits it better.
_LEAST_MOVED = 6  # Cells of 25. Fewer may be one large fish in open water.
_STAYED_SHARE = 0.2  # Of the number of cells that moved.
_SHARPEST = 0.98


class Survey(NamedTuple):
    landmarks: Relief
    sways: bool


def survey(reliefs: Sequence[Relief]) -> Survey:
    """New landmarks. The reliefs are aligned first if that makes their mean sharper, as it does where there is sway."""
    resting = _mean(reliefs)
    in_place = [_in_place(_match_at_rest(resting, relief)) for relief in reliefs[::2]]
    if np.mean(in_place) <= 0.5:
        aligned = _aligned(reliefs)
        if aligned and _camera_moved(_sharpness(aligned, reliefs), _sharpness(resting, reliefs)):
            return Survey(aligned, sways=True)
    return Survey(resting, sways=False)


def locate(landmarks: Relief, relief: Relief, guess: Pose) -> Match | None:
    """None if the landmarks are not to be seen within reach."""
    fit = match(landmarks.fine, relief.fine, guess) if guess != AT_REST else None
    if not fit or fit.share < _SURE_SHARE:
        rough = search(landmarks.coarse, relief.coarse, guess)
        fit = match(landmarks.fine, relief.fine, rough.pose)
    return fit if fit.share >= _FOUND_SHARE and fit.pose.distance < _REACH else None


def displacement(landmarks: Relief, relief: Relief, guess: Pose) -> Pose | None:
    """At rest unless the camera has plainly moved, or None if the landmarks cannot be seen."""
    resting = _match_at_rest(landmarks, relief)
    if _in_place(resting):
        return AT_REST
    fit = locate(landmarks, relief, guess)
    if fit and fit.pose.distance > _NOTICED and _camera_moved(fit.likeness, resting.likeness):
        return fit.pose
    return AT_REST if fit or resting.share >= _FOUND_SHARE else None


def _mean(reliefs: Sequence[Relief]) -> Relief:
    return Relief(
        fine=np.mean([relief.fine for relief in reliefs], 0),
        coarse=np.mean([relief.coarse for relief in reliefs], 0),
    )


def _match_at_rest(landmarks: Relief, relief: Relief) -> Match:
    """The likeness if the camera is at rest, and a first step towards where it is."""
    return match(landmarks.fine, relief.fine, AT_REST, steps=1)


def _in_place(resting: Match) -> bool:
    return resting.share >= _FOUND_SHARE and resting.pose.distance < _NOTICED / 2


def _camera_moved(if_moved: Floats, if_resting: Floats) -> bool:
    """From each cell's likeness under either assumption.

    Fish, weed and ripples move parts of the picture their own ways. A camera moves all of it, and leaves none behind.
    """
    if_moved = np.nan_to_num(if_moved)
    if_resting = np.nan_to_num(if_resting)
    moved = _cells_that_prefer(if_moved, to=if_resting)
    stayed = _cells_that_prefer(if_resting, to=if_moved)
    return bool(moved >= max(_LEAST_MOVED, np.sum(if_moved > ALIKE) / 2) and stayed <= _STAYED_SHARE * moved)


def _cells_that_prefer(likeness: Floats, to: Floats) -> int:
    return int(np.sum((likeness > ALIKE) & (1 - likeness < _BETTER * (1 - to))))


def _aligned(reliefs: Sequence[Relief]) -> Relief | None:
    """Their mean, as seen from their mean pose; or None unless most of them show the same scenery."""
    landmarks = reliefs[len(reliefs) // 2]
    for _ in range(2):  # The first landmarks have fish in them.
        found = []
        for relief in reliefs:
            fit = locate(landmarks, relief, AT_REST)
            if fit:
                found.append((relief, fit.pose))
        if len(found) < 2:
            return None
        mean_pose = Pose(*np.mean([pose for _, pose in found], 0).tolist())
        landmarks = _mean([relief.seen_from(mean_pose.inverse().then(pose)) for relief, pose in found])
    return landmarks if len(found) > len(reliefs) / 2 else None


def _sharpness(mean: Relief, reliefs: Sequence[Relief]) -> Floats:
    """In each cell, the share of the reliefs' detail that survives in their mean."""
    in_each = sum(cell_means(relief.fine**2) for relief in reliefs) / len(reliefs)
    return np.asarray(np.sqrt(cell_means(mean.fine**2) / (in_each + 1e-3)).clip(0, _SHARPEST))
