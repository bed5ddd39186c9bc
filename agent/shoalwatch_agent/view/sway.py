"""Taking out the sway of a camera on a mooring or a light frame."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.video.frames import Frame, Picture
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.view.alignment import ALIKE, AT_REST, Match, Pose, Relief, Surveyor, cell_means, match, search
from shoalwatch_agent.view.beats import Beat

_REACH = 0.1  # Of the picture's longer side. A camera that has gone further has been moved.
_NOTICED = 0.0025  # About a pixel, which the background model puts up with.
_FOUND_SHARE, _SURE_SHARE = 0.2, 0.5
_BETTER = 0.6  # Of a cell's unlikeness, what may be left under the pose that suits it better.
_LEAST_MOVED = 6  # Cells of 25. Fewer may be one large fish in open water.
_STAYED_SHARE = 0.2
_CALM_S, _LOST_S = 3.0, 6.0
_KEPT_BEATS = 12
_LEARNING_RATE = 0.05
_SETTLING = 0.001  # The landmarks lean this far towards each frame, so that a lasting offset fades away.


class WayBack:
    """From places in steadied frames to those in the frames as they were filmed."""

    def __init__(self) -> None:
        self._poses: dict[int, tuple[Pose, tuple[int, int]]] = {}

    def note(self, frame: Frame, pose: Pose) -> None:
        self._poses[frame.number] = pose, frame.source_size

    def restore(self, numbers: Floats, boxes: Floats, keypoints: Floats) -> None:
        """Move boxes, and keypoints' x, y and confidence, in place. They are in the original's pixels, by frame."""
        for number, (pose, size) in self._poses.items():
            rows = slice(numbers.searchsorted(number), numbers.searchsorted(number, "right"))
            if rows.start == rows.stop:
                continue
            matrix = pose.matrix(size[::-1])
            middles = (boxes[rows, :2] + boxes[rows, 2:] / 2) @ matrix[:, :2].T + matrix[:, 2]
            reaches = abs(pose.turn) * boxes[rows, 2:] / 2
            boxes[rows, :2] = (middles - reaches).clip(0, np.subtract(size, 1))
            boxes[rows, 2:] = ((middles + reaches).clip(0, size) - boxes[rows, :2]).clip(1)
            x, y = keypoints[rows, 0::3].copy(), keypoints[rows, 1::3].copy()
            for axis, (per_x, per_y, offset) in enumerate(matrix):
                keypoints[rows, axis::3] = per_x * x + per_y * y + offset

    def forget_before(self, number: int) -> None:
        self._poses = {later: pose for later, pose in self._poses.items() if later >= number}


class Steadier:
    """Holds the picture to its landmarks, which are the mean of recent reliefs and so have no fish in them."""

    _swayed_s: float
    _found_s: float

    def __init__(self, opening: Sequence[Beat], masks: Masks, way_back: WayBack) -> None:
        self._masks, self._way_back = masks, way_back
        self._masked = None if masks.free.all() else cv2.dilate(~masks.free, np.ones((5, 5), np.uint8))
        self._recent = deque((beat.relief for beat in opening), _KEPT_BEATS)
        self._pose = AT_REST
        self._shown: Picture | None = None
        self._survey(opening[-1].end_s)

    def steadied(self, beat: Beat) -> list[Frame]:
        """Each frame as a camera at rest would have seen it."""
        self._recent.append(beat.relief)
        pose = _displacement(self._landmarks, beat.relief, self._pose)
        if pose and pose != AT_REST:
            self._swayed_s = max(self._swayed_s, beat.end_s)
        if beat.end_s - self._swayed_s < _CALM_S:
            frames = [self._followed(frame, beat.surveyor) for frame in beat.frames]
        else:
            frames = beat.frames
            self._pose, self._shown = AT_REST, frames[-1].picture
        if pose:
            self._learn(beat, self._pose)
        elif beat.end_s - self._found_s > _LOST_S:
            self._survey(beat.end_s)
        return frames

    def _survey(self, now_s: float) -> None:
        """Make landmarks afresh."""
        reliefs = list(self._recent)
        resting = _mean(reliefs)
        in_place = [_in_place(_resting(resting, relief)) for relief in reliefs[::2]]
        aligned = None if np.mean(in_place) > 0.5 else _aligned(reliefs)
        sways = aligned is not None and _camera_moved(_sharpness(aligned, reliefs), _sharpness(resting, reliefs))
        self._landmarks = aligned if aligned and sways else resting
        self._swayed_s = now_s if sways else -np.inf
        self._found_s = now_s

    def _followed(self, frame: Frame, surveyor: Surveyor) -> Frame:
        fit = _locate(self._landmarks, surveyor.relief(frame.picture.y), self._pose)
        if fit:
            self._pose = fit.pose
        self._way_back.note(frame, self._pose)
        return self._warped(frame)

    def _learn(self, beat: Beat, pose: Pose) -> None:
        self._found_s = max(self._found_s, beat.end_s)
        relief = beat.relief
        if pose.distance > _SETTLING:
            relief = relief.seen_from(pose.scaled(1 - _SETTLING / pose.distance))
        for known, seen in zip(self._landmarks, relief, strict=True):
            cv2.accumulateWeighted(seen, known, _LEARNING_RATE)

    def _warped(self, frame: Frame) -> Frame:
        """What has swung out of sight, or behind a mask, stays as it was last seen."""
        shown = self._shown or frame.picture
        planes = [self._moved(plane, before.copy()) for plane, before in zip(frame.picture, shown, strict=True)]
        if self._masked is not None:
            hidden = self._moved(self._masked, np.zeros_like(self._masked))
            for plane, before, step in zip(planes, shown, (1, 2, 2), strict=True):
                np.copyto(plane, before, where=hidden[::step, ::step] > 0)
        self._shown = Picture(*planes)
        return self._masks.paint(replace(frame, picture=self._shown))

    def _moved(self, plane: Pixels, onto: Pixels) -> Pixels:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            plane, self._pose.matrix(plane.shape), plane.shape[::-1], onto, flags, cv2.BORDER_TRANSPARENT
        )


def _mean(reliefs: Sequence[Relief]) -> Relief:
    return Relief(*(np.mean(each, 0) for each in zip(*reliefs, strict=True)))


def _resting(landmarks: Relief, relief: Relief) -> Match:
    """The likeness if the camera is at rest, and a first step towards where it is."""
    return match(landmarks.fine, relief.fine, AT_REST, steps=1)


def _in_place(resting: Match) -> bool:
    return resting.share >= _FOUND_SHARE and resting.pose.distance < _NOTICED / 2


def _locate(landmarks: Relief, relief: Relief, guess: Pose) -> Match | None:
    fit = match(landmarks.fine, relief.fine, guess) if guess != AT_REST else None
    if not fit or fit.share < _SURE_SHARE:
        fit = match(landmarks.fine, relief.fine, search(landmarks.coarse, relief.coarse, guess).pose)
    return fit if fit.share >= _FOUND_SHARE and fit.pose.distance < _REACH else None


def _displacement(landmarks: Relief, relief: Relief, guess: Pose) -> Pose | None:
    """At rest unless the camera has plainly moved, or None if the landmarks cannot be seen."""
    resting = _resting(landmarks, relief)
    if _in_place(resting):
        return AT_REST
    fit = _locate(landmarks, relief, guess)
    if fit and fit.pose.distance > _NOTICED and _camera_moved(fit.likeness, resting.likeness):
        return fit.pose
    return AT_REST if fit or resting.share >= _FOUND_SHARE else None


def _camera_moved(if_moved: Floats, if_resting: Floats) -> bool:
    """From each cell's likeness under either assumption.

    Fish, weed and ripples move parts of the picture their own ways. A camera moves all of it, and leaves none behind.
    """
    if_moved, if_resting = np.nan_to_num(if_moved), np.nan_to_num(if_resting)
    moved = np.sum((if_moved > ALIKE) & (1 - if_moved < _BETTER * (1 - if_resting)))
    stayed = np.sum((if_resting > ALIKE) & (1 - if_resting < _BETTER * (1 - if_moved)))
    return bool(moved >= max(_LEAST_MOVED, np.sum(if_moved > ALIKE) / 2) and stayed <= _STAYED_SHARE * moved)


def _aligned(reliefs: Sequence[Relief]) -> Relief | None:
    """Their mean, as seen from their mean pose; or None unless most of them show the same scenery."""
    landmarks = reliefs[len(reliefs) // 2]
    for _ in range(2):  # The first landmarks have fish in them.
        found = [(relief, fit.pose) for relief in reliefs if (fit := _locate(landmarks, relief, AT_REST))]
        if len(found) < 2:
            return None
        middle = Pose(*np.mean([pose for _, pose in found], 0).tolist())
        landmarks = _mean([relief.seen_from(middle.inverse().then(pose)) for relief, pose in found])
    return landmarks if len(found) > len(reliefs) / 2 else None


def _sharpness(mean: Relief, reliefs: Sequence[Relief]) -> Floats:
    """In each cell, the share of the reliefs' detail that survives in their mean."""
    each = sum(cell_means(relief.fine**2) for relief in reliefs) / len(reliefs)
    return np.asarray(np.sqrt(cell_means(mean.fine**2) / (each + 1e-3)).clip(0, 0.98))
