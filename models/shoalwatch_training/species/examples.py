"""Labelled crops, from species folders and from boxes in videos."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.detection.background import Background, read_opening
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.evaluation.labels import labelled_videos
from shoalwatch_agent.evaluation.matching import pair
from shoalwatch_agent.species.crops import crop_box, crop_padded
from shoalwatch_agent.species.folders import read_pictures
from shoalwatch_agent.video.files import VideoFile

STORED_SIZE = 112
STORED_CONTEXT = 2.0
_MOST_PER_VIDEO = 600


class Crop(NamedTuple):
    rgb: Pixels
    species: str
    group: str
    """The trajectory or video. A group is never split between training and calibration."""
    from_video: bool


def from_pictures(source: Path, padding: float) -> Iterator[Crop]:
    for rgb, species, trajectory in read_pictures(source):
        yield Crop(crop_padded(rgb, padding, STORED_SIZE, STORED_CONTEXT), species, trajectory, False)


def from_videos(source: Path, detector: FishNetwork, species: str | None = None) -> Iterator[Crop]:
    """Crops at the labelled boxes, and at the detector's own boxes of the same fish. `species` overrides the labels."""
    for path, labels in labelled_videos([source]):
        frames = VideoFile(path).frames()
        opening = read_opening(frames)
        background, earlier = Background(opening), opening[0].picture.y
        stride = len(labels.frames) // _MOST_PER_VIDEO + 1
        for frame in chain(opening, frames):
            mask = background.apply(frame, np.zeros((0, 4)))
            rows = labels.rows(frame.number)
            if len(rows) and frame.number % stride == 0:
                boxes = labels.boxes[rows] * np.tile(np.divide(frame.picture.y.shape[::-1], frame.source_size), 2)
                found = detector.find(frame.picture, background.scenery, earlier, mask)
                matched, own = pair(boxes, found)
                for row, box in chain(zip(rows, boxes, strict=True), zip(rows[matched], found[own], strict=True)):
                    if (name := species or str(labels.species[row])) and min(box[2:4]) >= 6:
                        yield Crop(crop_box(frame.picture, box, STORED_SIZE, STORED_CONTEXT), name, path.stem, True)
            earlier = frame.picture.y
