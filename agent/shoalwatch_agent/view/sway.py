"""Taking out the sway of a camera on a mooring or a light frame."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.geometry.boxes import CORNER, SIZE, centres
from shoalwatch_agent.video.frames import Frame, Picture
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.view.beats import Beat
from shoalwatch_agent.view.landmarks import displacement, locate, survey
from shoalwatch_agent.view.pose import AT_REST, Pose
from shoalwatch_agent.view.relief import Relief

_CALM_S = 3.0  # For so long after the last sway, every frame is still steadied.
_LOST_S = 6.0  # Landmarks that have not been seen for so long are made afresh.
_KEPT_BEATS = 12
_LEARNING_RATE = 0.05
_SETTLING = 0.001  # The landmarks lean this far towards each frame, so that a lasting offset fades away.
_MASK_REACH = np.ones((5, 5), np.uint8)
_PLANE_STEPS = (1, 2, 2)  # Colour is kept at half size.


class _Filmed(NamedTuple):
    pose: Pose
    size: tuple[int, int]
    """The original's width and height."""


class WayBack:
    """From places in steadied frames to those in the frames as they were filmed."""

    def __init__(self) -> None:
        self._by_frame: dict[int, _Filmed] = {}

    def note(self, frame: Frame, pose: Pose) -> None:
        self._by_frame[frame.number] = _Filmed(pose, frame.source_size)

    def as_filmed(self, numbers: Floats, boxes: Floats, keypoints: Floats) -> tuple[Floats, Floats]:
        """Boxes and keypoints, moved back. They are in the original's pixels, in order of their frames' `numbers`."""
        boxes = boxes.copy()
        keypoints = keypoints.copy()
        for number, filmed in self._by_frame.items():
            rows = slice(numbers.searchsorted(number), numbers.searchsorted(number, "right"))
            if rows.start < rows.stop:
                width, height = filmed.size
                matrix = filmed.pose.matrix((height, width))
                boxes[rows] = _moved_boxes(boxes[rows], matrix, filmed)
                keypoints[rows] = _moved_keypoints(keypoints[rows], matrix)
        return boxes, keypoints

    def forget_before(self, number: int) -> None:
        self._by_frame = {later: filmed for later, filmed in self._by_frame.items() if later >= number}


def _moved_boxes(boxes: Floats, matrix: Floats, filmed: _Filmed) -> Floats:
    """They stay upright, and within the picture."""
    turn = matrix[:, :2]
    shift = matrix[:, 2]
    middles = centres(boxes) @ turn.T + shift
    reaches = abs(filmed.pose.turn) * boxes[:, SIZE] / 2
    moved = boxes.copy()
    moved[:, CORNER] = (middles - reaches).clip(0, np.subtract(filmed.size, 1))
    moved[:, SIZE] = ((middles + reaches).clip(0, filmed.size) - moved[:, CORNER]).clip(1)
    return moved


def _moved_keypoints(keypoints: Floats, matrix: Floats) -> Floats:
    """Each row holds x, y and confidence for one keypoint after another."""
    x = keypoints[:, 0::3]
    y = keypoints[:, 1::3]
    moved = keypoints.copy()
    for axis, (per_x, per_y, offset) in enumerate(matrix):
        moved[:, axis::3] = per_x * x + per_y * y + offset
    return moved


class Steadier:
    """Holds the picture to its landmarks."""

    _landmarks: Relief
    _swayed_s: float
    _found_s: float

    def __init__(self, opening: Sequence[Beat], masks: Masks, way_back: WayBack) -> None:
        self._masks = masks
        self._way_back = way_back
        self._masked = None if masks.free.all() else cv2.dilate(~masks.free, _MASK_REACH)
        self._recent = deque((beat.relief for beat in opening), _KEPT_BEATS)
        self._pose = AT_REST
        self._shown: Picture | None = None
        self._survey(opening[-1].end_s)

    def steadied(self, beat: Beat) -> list[Frame]:
        """Each frame as a camera at rest would have seen it."""
        self._recent.append(beat.relief)
        pose = displacement(self._landmarks, beat.relief, self._pose)
        if pose and pose != AT_REST:
            self._swayed_s = max(self._swayed_s, beat.end_s)
        if beat.end_s - self._swayed_s < _CALM_S:
            frames = [self._followed(frame, beat.relief_maker.relief(frame.picture.y)) for frame in beat.frames]
        else:
            frames = beat.frames
            self._pose = AT_REST
            self._shown = frames[-1].picture
        if pose:
            self._learn(beat, self._pose)
        elif beat.end_s - self._found_s > _LOST_S:
            self._survey(beat.end_s)
        return frames

    def _survey(self, now_s: float) -> None:
        self._landmarks, sways = survey(list(self._recent))
        self._swayed_s = now_s if sways else -np.inf
        self._found_s = now_s

    def _followed(self, frame: Frame, relief: Relief) -> Frame:
        fit = locate(self._landmarks, relief, self._pose)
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
            for plane, before, step in zip(planes, shown, _PLANE_STEPS, strict=True):
                np.copyto(plane, before, where=hidden[::step, ::step] > 0)
        self._shown = Picture(*planes)
        return self._masks.paint(replace(frame, picture=self._shown))

    def _moved(self, plane: Pixels, onto: Pixels) -> Pixels:
        height, width = plane.shape
        matrix = self._pose.matrix(plane.shape)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(plane, matrix, (width, height), onto, flags, cv2.BORDER_TRANSPARENT)
