"""Labelled crops, from species folders and from boxes in videos."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.detection.background import Background
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.detection.sight import Sight
from shoalwatch_agent.evaluation.matching import pair
from shoalwatch_agent.evaluation.species_folders import read_pictures
from shoalwatch_agent.files.box_tables import labelled_videos
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.geometry.boxes import SIZE
from shoalwatch_agent.species.crops import crop_box, crop_padded
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.video.opening import read_opening
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import UNIDENTIFIED
from shoalwatch_training.scenes.scene import no_labels

log = logging.getLogger(__name__)

STORED_SIZE = 112
STORED_CONTEXT = 2.0
"""A stored crop's side, over the longer side of the fish's box. It leaves room to shift and turn the view."""
_MOST_PER_VIDEO = 600
_SHORTEST_SIDE = 6  # In pixels, of a box that is used.


class Crop(NamedTuple):
    rgb: Pixels
    species: str
    group: str
    """The trajectory or video. A group is never split between training and calibration."""
    from_video: bool


def from_pictures(source: Path, padding: float) -> Iterator[Crop]:
    for rgb, species, trajectory in read_pictures(source):
        yield Crop(crop_padded(rgb, padding, STORED_SIZE, STORED_CONTEXT), species, group=trajectory, from_video=False)


def _labelled_frames(path: Path, labels: BoxTable) -> Iterator[tuple[Frame, Sight]]:
    """Frames that have labels, spread evenly through the video, each with what the detector needs to search it."""
    frames = VideoFile(path).frames()
    opening = read_opening(frames)
    background = Background(opening)
    earlier = opening[0].picture.y
    stride = len(labels.frames) // _MOST_PER_VIDEO + 1
    for frame in chain(opening, frames):
        mask = background.apply(frame, no_labels())
        if len(labels.rows(frame.number)) and frame.number % stride == 0:
            scenery = background.scenery
            yield frame, Sight(frame.picture, scenery.picture, scenery.spread, earlier, mask)
        earlier = frame.picture.y


def from_videos(source: Path, detector: FishNetwork, species: str | None = None) -> Iterator[Crop]:
    """Crops at the labelled boxes, and at the detector's own boxes of the same fish. `species` overrides the labels."""
    for path, labels in labelled_videos([source]):
        for frame, sight in _labelled_frames(path, labels):
            rows = labels.rows(frame.number)
            boxes = frame.scaled(labels.boxes[rows])
            found = detector.find(sight)
            matched, own = pair(boxes, found)
            for row, box in zip([*rows, *rows[matched]], [*boxes, *found[own]], strict=True):
                name = species or str(labels.species[row])
                if name and min(box[SIZE]) >= _SHORTEST_SIDE:
                    rgb = crop_box(frame.picture, box, STORED_SIZE, STORED_CONTEXT)
                    yield Crop(rgb, name, group=path.stem, from_video=True)


def read_crops(sources: Sequence[Path], unknown: Sequence[Path], padding: float, detector: Path) -> list[Crop]:
    """Of named fish (`sources`), and of fish that a model should decline to name (`unknown`)."""
    crops: list[Crop] = []
    for source in (*sources, *unknown):
        log.info("Reading %s", source)
        name = UNIDENTIFIED if source in unknown else None
        if source.suffix.lower() != ".zip" and find_videos([source])[0].is_file():
            crops += from_videos(source, FishNetwork(detector), name)
        else:
            crops += [crop._replace(species=name or crop.species) for crop in from_pictures(source, padding)]
    names = {crop.species for crop in crops}
    if len(names) < 2:
        raise InputError(f"training needs at least two species, and found {', '.join(names) or 'none'}")
    return crops
