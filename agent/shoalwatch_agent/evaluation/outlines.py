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


class _Outline(BaseModel):
    frame: int
    polygon: list[float] = Field(min_length=2)


def pixel_rates(cases: Sequence[Case], warm_up_frames: int) -> dict[str, float | None]:
    """Over the fish that were found, in the videos that have a `<stem>.polygons.json`."""
    totals = np.zeros(3)
    for case in cases:
        if case.video and (path := case.video.with_suffix(".polygons.json")).is_file():
            for true, said in _silhouettes(case, case.video, path, warm_up_frames):
                totals += [np.count_nonzero(pixels) for pixels in (true & said, true, said)]
    both, true_pixels, said_pixels = totals
    return {"pdr": ratio(both, true_pixels), "pfar": ratio(said_pixels - both, said_pixels)} if true_pixels else {}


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
        cv2.fillPoly(mask, [((points * frame.scale - 0.5) * 16).astype(np.int32)], (255,), shift=4)
    return mask


def _silhouettes(case: Case, video: Path, path: Path, warm_up_frames: int) -> Iterator[tuple[Pixels, Pixels]]:
    polygons = read_outlines(path)
    frames = VideoFile(video).frames()
    opening = read_opening(frames)
    background = Background(opening)
    for frame in chain(opening, frames):
        found = frame.scaled(case.found.boxes[case.found.rows(frame.number)])
        background.apply(frame, found)
        shapes = [points * frame.scale for points in polygons[frame.number]] if frame.number > warm_up_frames else []
        labelled = np.reshape([[*points.min(0), *np.ptp(points, axis=0)] for points in shapes], (-1, 4))
        for row, column in zip(*pair(labelled, found), strict=True):
            true, said = filled([polygons[frame.number][row]], frame), np.zeros_like(frame.picture.y)
            said[region(found[column])] = silhouette(frame.picture, background.scenery.picture, found[column])
            yield true, said
