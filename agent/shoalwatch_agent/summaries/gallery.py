"""Choosing the pictures that show what a clip's counts rest on: a few scenes, and the best crop of each track."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.geometry.boxes import CERTAINTY, HEIGHT, RECTANGLE, WIDTH
from shoalwatch_agent.species.crops import crop_box
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.summaries.stage import Moment, Stage
from shoalwatch_agent.summaries.windows import ClosedWindow, window_at
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Picture
from shoalwatch_agent.video.jpegs import as_jpeg, small_jpeg
from shoalwatch_sync.identities import thumbnail_id
from shoalwatch_sync.records import Clip, Thumbnail

# As `train species` expects of a folder of pictures.
_CROP_SIZE = 112
_CROP_CONTEXT = 2.0
_CROP_QUALITY = 85
_WORTH_REPLACING = 1.05

_SCENE_SIDE = 320
_SCENE_BYTES = 8000
_SCENES_APART_S = 60


class _Scene(NamedTuple):
    time_s: float
    picture: Picture
    boxes: dict[int, list[float]]
    """By track."""


@dataclass
class _Portrait:
    quality: float
    picture: Picture | bytes
    """Cut and encoded only once its track counts."""
    box: list[float]

    def encode(self) -> None:
        if isinstance(self.picture, Picture):
            crop = crop_box(self.picture, np.array(self.box), _CROP_SIZE, _CROP_CONTEXT)
            self.picture = as_jpeg(cv2.cvtColor(crop, cv2.COLOR_RGB2BGR), _CROP_QUALITY)


class GalleryStage(Stage):
    def __init__(self, crops: bool) -> None:
        self._makes_crops = crops
        self._portraits: dict[int, _Portrait] = {}
        self._busiest_by_window: dict[int, _Scene] = {}
        self._busiest: _Scene | None = None
        self._first: _Scene | None = None
        self._last: _Scene | None = None

    def see(self, moment: Moment) -> None:
        if not moment.tracks and not moment.view.is_fresh:
            return
        frame = moment.frame
        index = window_at(frame.time_s)
        busiest = self._busiest_by_window.get(index)
        if not busiest or len(moment.tracks) > len(busiest.boxes):
            boxes = {track.number: track.boxes[-1] for track in moment.tracks}
            self._busiest_by_window[index] = _Scene(frame.time_s, frame.picture, boxes)
        if self._makes_crops:
            for track in moment.tracks:
                self._consider_portrait(track, frame.picture)

    def add_to_window(self, window: ClosedWindow) -> ClosedWindow:
        counted = {presence.track.number for presence in window.presences}
        for number in counted & self._portraits.keys():
            self._portraits[number].encode()
        scene = self._busiest_by_window.pop(window.place.index_in_video, None)
        if scene:
            scene = scene._replace(boxes={number: box for number, box in scene.boxes.items() if number in counted})
            if not self._busiest or len(scene.boxes) > len(self._busiest.boxes):
                self._busiest = scene
            self._first = self._first or scene
            self._last = scene
        return window

    def add_to_clip(self, result: ClipBoxes) -> ClipBoxes:
        clip = result.clip
        if not clip.complete:
            return result
        thumbnails = [_thumbnail(scene, clip, index) for index, scene in enumerate(self._take_scenes())]
        crops = {}
        for seen in clip.sightings:
            portrait = self._portraits.get(seen.track)
            if portrait and isinstance(portrait.picture, bytes):
                crops[seen.track] = portrait.picture
        return replace(result, crops=crops, thumbnails=thumbnails)

    def keep_only(self, numbers: Collection[int]) -> None:
        self._portraits = {number: portrait for number, portrait in self._portraits.items() if number in numbers}

    def _consider_portrait(self, track: Track, picture: Picture) -> None:
        box = track.boxes[-1]
        # Size counts for little, because the largest boxes often hold two fish.
        quality = box[CERTAINTY] ** 2 * (box[WIDTH] * box[HEIGHT]) ** 0.25
        best = self._portraits.get(track.number)
        if not best or quality > _WORTH_REPLACING * best.quality:
            self._portraits[track.number] = _Portrait(quality, picture, box)

    def _take_scenes(self) -> list[_Scene]:
        """The clip's most telling first, without any that is close in time to a better one."""
        chosen: list[_Scene] = []
        for scene in (self._busiest, self._last, self._first):
            if scene and all(abs(scene.time_s - other.time_s) >= _SCENES_APART_S for other in chosen):
                chosen.append(scene)
        self._busiest = self._first = self._last = None
        return chosen


def _thumbnail(scene: _Scene, clip: Clip, index: int) -> Thumbnail:
    height, width = scene.picture.y.shape
    boxes = []
    for number, box in scene.boxes.items():
        shares = np.divide(box[RECTANGLE], (width, height, width, height)).round(3)
        boxes.append((number, *shares.tolist()))
    return Thumbnail(
        id=thumbnail_id(clip.id, clip.analysis, index),
        simulated=clip.simulated,
        clip=clip.id,
        analysis=clip.analysis,
        camera=clip.camera,
        at_s=round(max(scene.time_s - clip.offset_s, 0), 3),
        boxes=boxes,
        jpeg=small_jpeg(scene.picture, _SCENE_SIDE, _SCENE_BYTES),
    )
