"""Labelled pictures. One from a video comes with the scenery that the agent would have had at that moment."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Pixels
from shoalwatch_agent.detection.background import LivingScenery
from shoalwatch_agent.detection.sight import Sight
from shoalwatch_agent.detection.vibe import RADIUS
from shoalwatch_agent.evaluation.datasets import is_dataset, read_dataset
from shoalwatch_agent.files.box_tables import labelled_videos
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.geometry.boxes import HEIGHT, RECTANGLE, SIZE, WIDTH, region
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.frames import Frame, Picture
from shoalwatch_agent.video.opening import read_opening
from shoalwatch_sync.errors import InputError
from shoalwatch_training.scenes.scene import no_labels

log = logging.getLogger(__name__)

_MOST_FRAMES = 500  # From one video, to bound memory.
_DATASET_PIXELS = 1.5e9  # Likewise: the pictures of a larger set are shrunk, and then thinned.
_LARGEST_PICTURE = 1280 * 720
_SMALLEST_SHRUNK = 480 * 270
_RUNS = 8  # The most runs that a data set's pictures are parted into.
_EARLIER_FRAMES = 4
_SHORTEST_SIDE = 2  # In pixels, of a box that is used.
_SPARE_FRAMES = 5  # Labels may run this far past a video's end.


@dataclass(frozen=True)
class Past:
    scenery: Picture
    spread: Pixels


@dataclass(frozen=True)
class Example:
    picture: Picture
    boxes: Boxes
    unlabelled: Boxes
    """What may be a fish that nobody boxed, and so is no negative."""
    earlier: Sequence[Pixels] = ()
    """Grey frames before this one, nearest first."""
    pasts: Sequence[Past] = ()
    """Without and with the labelled fish kept out of it, since the tracker holds only those that it has found."""
    time_s: float = 0.0

    def sight(self) -> Sight:
        """For a frame of video, with a plain difference from the scenery as its mask."""
        past = self.pasts[0]
        mask = cv2.threshold(cv2.absdiff(self.picture.y, past.scenery.y), RADIUS, 255, cv2.THRESH_BINARY)[1]
        return Sight(self.picture, past.scenery, past.spread, self.earlier[0], mask)


@dataclass(frozen=True)
class Footage:
    """A video, or a run of neighbouring pictures: what is held out, or not, as a whole."""

    name: str
    partly_labelled: bool
    examples: list[Example]

    @property
    def is_video(self) -> bool:
        return bool(self.examples[0].pasts)


Source = list[Footage]


def count_boxes(footages: Iterable[Footage]) -> int:
    return sum(len(example.boxes) for footage in footages for example in footage.examples)


def read_sources(complete: Sequence[Path], partial: Sequence[Path], working_pixels: int) -> list[Source]:
    """From videos or data sets in which every fish is boxed (`complete`), and in which only some are (`partial`)."""
    if not complete and not partial:
        raise InputError("name at least one video, folder or data set to learn from")
    sources = []
    for path in (*complete, *partial):
        log.info("Reading %s", path)
        if is_dataset(path):
            source = _read_pictures(path, path in partial)
        else:
            source = [
                _read_video(video, labels, path in partial, working_pixels) for video, labels in labelled_videos([path])
            ]
        sources.append([footage for footage in source if footage.examples])
    if not count_boxes(chain(*sources)):
        raise InputError("the label files hold no boxes to learn from")
    return [source for source in sources if source]


def _usable(boxes: Boxes) -> Boxes:
    return np.asarray(boxes[np.isfinite(boxes).all(1) & (boxes[:, SIZE] >= _SHORTEST_SIDE).all(1)])


def _read_pictures(path: Path, partly_labelled: bool) -> Source:
    pictures = read_dataset(path)
    pictures = pictures[:: int(len(pictures) * _SMALLEST_SHRUNK / _DATASET_PIXELS) + 1]
    most_pixels = min(_DATASET_PIXELS / max(len(pictures), 1), _LARGEST_PICTURE)
    examples = []
    for labelled in pictures:
        image = labelled.read()
        size = np.array(image.shape[1::-1])
        shrinkage = min(np.sqrt(most_pixels / size.prod()), 1)
        shrunk = np.maximum(size * shrinkage // 2 * 2, 2).astype(int)  # The colour planes need even sides.
        picture = Picture.from_bgr(cv2.resize(image, shrunk.tolist(), interpolation=cv2.INTER_AREA))
        scale = np.tile(shrunk / size, 2)
        if len(labelled.boxes) or not partly_labelled:
            examples.append(Example(picture, _usable(labelled.boxes * scale), labelled.ignored * scale))
    run = len(examples) // _RUNS + 1
    return [
        Footage(f"{path.stem} {start}", partly_labelled, examples[start : start + run])
        for start in range(0, len(examples), run)
    ]


def examples_from(frames: Iterator[Frame], boxes_in: Callable[[Frame], Boxes]) -> Iterator[tuple[int, Example]]:
    """Each frame's number, and the frame as an example."""
    opening = read_opening(frames)
    plain = LivingScenery(opening)
    holding = LivingScenery(opening)
    earlier = [opening[0].picture.y]
    for frame in chain(opening, frames):
        boxes = boxes_in(frame)
        plain.follow(frame, no_labels())
        holding.follow(frame, boxes)
        pasts = [Past(kept.scenery.picture, kept.scenery.spread) for kept in (plain, holding)]
        yield frame.number, Example(frame.picture, boxes, no_labels(), earlier, pasts, frame.time_s)
        earlier = [frame.picture.y, *earlier][:_EARLIER_FRAMES]


def _read_video(path: Path, labels: BoxTable, partly_labelled: bool, working_pixels: int) -> Footage:
    def boxes_in(frame: Frame) -> Boxes:
        return _usable(frame.scaled(labels.boxes[labels.rows(frame.number)]))

    video = VideoFile(path)
    useful_frames = len(labels.by_frame) if partly_labelled else video.expected_frames
    stride = max(math.ceil(useful_frames / _MOST_FRAMES), 1)
    last_number = 0
    examples = []
    count = 0
    for number, example in examples_from(video.frames(working_pixels), boxes_in):
        last_number = number
        if len(example.boxes) or not partly_labelled:
            if count % stride == 0:
                examples.append(replace(example, unlabelled=_small_movers(example)) if partly_labelled else example)
            count += 1
    if max(labels.by_frame, default=0) > last_number + _SPARE_FRAMES:
        raise InputError(f"{path}: it has {last_number} frames, but its labels go up to {max(labels.by_frame)}")
    return Footage(path.stem, partly_labelled, examples)


def _small_movers(example: Example) -> Boxes:
    """Small, solid changes in otherwise calm water. Sway has a wide spread, and stays a negative."""
    picture = example.picture
    past = example.pasts[0]
    spread = cv2.resize(cv2.blur(past.spread, (5, 5)), picture.y.shape[::-1])
    difference = cv2.blur(cv2.absdiff(picture.y, past.scenery.y), (3, 3))
    moving = (difference > 7 + 2.5 * spread.astype(np.float32)).astype(np.uint8)
    for box in example.boxes:
        moving[region(box, margin=2)] = 0
    stats = cv2.connectedComponentsWithStats(moving)[2][1:].astype(float)
    box_areas = stats[:, WIDTH] * stats[:, HEIGHT]
    pixels = stats[:, cv2.CC_STAT_AREA]
    is_solid = (pixels >= 12) & (pixels > 0.4 * box_areas)
    is_small = box_areas < 0.01 * moving.size
    movers = stats[is_solid & is_small, RECTANGLE]
    isolated = [moving[region(box, margin=8)].sum() < 2 * moving[region(box)].sum() for box in movers]
    return movers[isolated].reshape(-1, 4)
