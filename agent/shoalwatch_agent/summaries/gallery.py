"""Choosing the pictures that show what a clip's counts rest on: a few scenes, and the best crop of each track."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.settings import WINDOW_S
from shoalwatch_agent.species.crops import crop_box
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.summaries.windows import ClosedWindow
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Frame, Picture
from shoalwatch_agent.video.jpegs import as_jpeg, small_jpeg
from shoalwatch_sync.records import Thumbnail, part_id

_CROP_SIZE, _CROP_CONTEXT = 112, 2.0  # As `train species` expects of a folder of pictures.
_SCENE_SIDE, _SCENE_BYTES = 320, 8000
_APART_S = 60


class _Scene(NamedTuple):
    time_s: float
    picture: Picture
    boxes: dict[int, list[float]]


class _Portrait(NamedTuple):
    quality: float
    picture: Picture | bytes
    """Cut and encoded only once its track counts."""
    box: list[float]


class Gallery:
    def __init__(self, crops: bool) -> None:
        self._crops = crops
        self._portraits: dict[int, _Portrait] = {}
        self._by_window: dict[int, _Scene] = {}
        self._scenes: dict[str, _Scene] = {}

    def see(self, frame: Frame, tracks: Sequence[Track]) -> None:
        index = int((frame.time_s + 1e-6) // WINDOW_S)
        if index not in self._by_window or len(tracks) > len(self._by_window[index].boxes):
            self._by_window[index] = _Scene(frame.time_s, frame.picture, {t.number: t.boxes[-1] for t in tracks})
        for track in tracks if self._crops else ():
            box, best = track.boxes[-1], self._portraits.get(track.number)
            quality = box[4] ** 2 * (box[2] * box[3]) ** 0.25  # The largest boxes often hold two fish.
            if not best or quality > 1.05 * best.quality:
                self._portraits[track.number] = _Portrait(quality, frame.picture, box)

    def close(self, window: ClosedWindow) -> None:
        counted = {presence.track.number for presence in window.presences}
        for number in counted & self._portraits.keys():
            if isinstance(picture := (portrait := self._portraits[number]).picture, Picture):
                crop = crop_box(picture, np.array(portrait.box), _CROP_SIZE, _CROP_CONTEXT)
                self._portraits[number] = portrait._replace(picture=as_jpeg(cv2.cvtColor(crop, cv2.COLOR_RGB2BGR), 85))
        if scene := self._by_window.pop(window.index, None):
            scene = scene._replace(boxes={number: box for number, box in scene.boxes.items() if number in counted})
            if len(scene.boxes) > len(self._scenes.setdefault("busiest", scene).boxes):
                self._scenes["busiest"] = scene
            self._scenes["last"] = scene
            self._scenes.setdefault("first", scene)

    def illustrated(self, result: ClipBoxes) -> ClipBoxes:
        clip, chosen, thumbnails = result.clip, list[_Scene](), []
        for scene in self._scenes.values():
            if all(abs(scene.time_s - other.time_s) >= _APART_S for other in chosen):
                chosen.append(scene)
        self._scenes = {}
        for index, (time_s, picture, boxes) in enumerate(chosen):
            shares = {number: np.divide(box[:4], picture.y.shape[::-1] * 2).round(3) for number, box in boxes.items()}
            thumbnails.append(
                Thumbnail(
                    id=f"{part_id(clip.id, clip.analysis)}-{index}",
                    simulated=clip.simulated,
                    clip=clip.id,
                    analysis=clip.analysis,
                    camera=clip.camera,
                    at_s=round(max(time_s - clip.offset_s, 0), 3),
                    boxes=[(number, *box.tolist()) for number, box in shares.items()],
                    jpeg=small_jpeg(picture, _SCENE_SIDE, _SCENE_BYTES),
                )
            )
        portraits = {seen.track: self._portraits.get(seen.track) for seen in clip.sightings}
        crops = {number: best.picture for number, best in portraits.items() if best and isinstance(best.picture, bytes)}
        return replace(result, crops=crops, thumbnails=thumbnails)

    def keep_only(self, numbers: Collection[int]) -> None:
        self._portraits = {number: portrait for number, portrait in self._portraits.items() if number in numbers}
