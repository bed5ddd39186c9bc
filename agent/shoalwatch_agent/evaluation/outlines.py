"""Pixel-level detection and false alarm rates, against labelled outlines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.detection.background import Background
from shoalwatch_agent.detection.silhouette import silhouette
from shoalwatch_agent.evaluation.detection import ratio
from shoalwatch_agent.evaluation.matching import pair
from shoalwatch_agent.evaluation.results import Case
from shoalwatch_agent.geometry.boxes import region
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.video.opening import read_opening
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.saved_text import read_text
from shoalwatch_sync.wire.protocol import first_problem

_FRACTION_BITS = 4  # OpenCV draws between pixels if it is given whole numbers with a binary fraction.


class _Outline(BaseModel):
    frame: int
    polygon: list[float] = Field(min_length=2)


def pixel_rates(cases: Sequence[Case], warm_up_frames: int) -> dict[str, float | None]:
    """Over the fish that were found, in the videos that have a `<stem>.polygons.json`."""
    shared_pixels = 0
    true_pixels = 0
    said_pixels = 0
    for case in cases:
        for true, said in _silhouettes(case, warm_up_frames):
            shared_pixels += cv2.countNonZero(cv2.bitwise_and(true, said))
            true_pixels += cv2.countNonZero(true)
            said_pixels += cv2.countNonZero(said)
    if not true_pixels:
        return {}
    return {"pdr": ratio(shared_pixels, true_pixels), "pfar": ratio(said_pixels - shared_pixels, said_pixels)}


def read_outlines(path: Path) -> defaultdict[int, list[Floats]]:
    """Each frame's polygons, as rows of x and y."""
    polygons = defaultdict(list)
    try:
        for outline in TypeAdapter(list[_Outline]).validate_json(read_text(path)):
            polygons[outline.frame].append(np.column_stack([outline.polygon[:-1:2], outline.polygon[1::2]]))
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from None
    return polygons


def filled(polygons: Sequence[Floats], frame: Frame) -> Pixels:
    """A mask at the frame's working size."""
    mask = np.zeros_like(frame.picture.y)
    for points in polygons:
        corners = (points * frame.scale - 0.5) * 2**_FRACTION_BITS
        cv2.fillPoly(mask, [corners.astype(np.int32)], (255,), shift=_FRACTION_BITS)
    return mask


def _silhouettes(case: Case, warm_up_frames: int) -> Iterator[tuple[Pixels, Pixels]]:
    """The labelled mask and the found one, for each fish that was found."""
    if not case.video:
        return
    path = case.video.with_suffix(".polygons.json")
    if not path.is_file():
        return
    polygons_by_frame = read_outlines(path)
    frames = VideoFile(case.video).frames()
    opening = read_opening(frames)
    background = Background(opening)
    for frame in chain(opening, frames):
        found = frame.scaled(case.found.boxes[case.found.rows(frame.number)])
        background.apply(frame, found)
        if frame.number <= warm_up_frames:
            continue
        polygons = polygons_by_frame[frame.number]
        labelled = np.reshape([_bounds(points * frame.scale) for points in polygons], (-1, 4))
        for true_row, found_row in zip(*pair(labelled, found), strict=True):
            box = found[found_row]
            said = np.zeros_like(frame.picture.y)
            said[region(box)] = silhouette(frame.picture, background.scenery.picture, box)
            yield filled([polygons[true_row]], frame), said


def _bounds(points: Floats) -> Floats:
    return np.concatenate([points.min(axis=0), np.ptp(points, axis=0)])
