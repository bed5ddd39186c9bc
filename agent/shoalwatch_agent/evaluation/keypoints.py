"""Labelled keypoints, from COCO or DeepLabCut, and a model's score on them."""

import hashlib
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.evaluation.coco import parse_coco
from shoalwatch_agent.evaluation.detection import ratio
from shoalwatch_agent.files.point_tables import LANDMARKS, PLACE, read_points
from shoalwatch_agent.geometry.boxes import CORNER, SIZE, centres
from shoalwatch_agent.species.crops import square
from shoalwatch_agent.tank.keypoint_model import KeypointModel
from shoalwatch_agent.video.archives import Archive
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.saved_text import read_text

Points = dict[str, tuple[float, float]]
"""Where each labelled part of a fish is."""

_NEAR_BL = 0.05
_FEWEST_POINTS = 2
_COCO_VALUES = 3  # For each keypoint: x, y, and whether it was labelled.
_HOUR = re.compile(r"20\d\d\D?\d\d\D?\d\d\D?\d\d")


class LabelledFish(NamedTuple):
    rgb: Pixels
    box: Floats
    points: Points
    picture: str
    """A hash of the picture."""
    recording: str
    """Pictures of one recording are never split between training and scoring."""


class _Label(NamedTuple):
    picture_name: str
    points: Points
    box: Sequence[float] | None = None


def read_keypoints(source: Path) -> list[LabelledFish]:
    """From a COCO `.json`, a DeepLabCut `CollectedData` table, or a folder or zip of them and their pictures."""
    if source.suffix.lower() == ".zip":
        with tempfile.TemporaryDirectory() as folder:
            Archive(source).unpack(Path(folder))
            return read_keypoints(Path(folder))
    files = [source] if source.is_file() else sorted([*source.rglob("[!.]*.json"), *source.rglob("CollectedData*.csv")])
    fish = []
    for file in files:
        labels = _coco(file) if file.suffix.lower() == ".json" else _deeplabcut(file)
        fish += [_fish(file, label) for label in labels if len(label.points) >= _FEWEST_POINTS]
    if not fish:
        raise InputError(
            f"{source}: found no fish with two or more keypoints, in COCO JSON or DeepLabCut's CollectedData"
        )
    return fish


def _coco(file: Path) -> Iterator[_Label]:
    coco = parse_coco(read_text(file), str(file))
    pictures = {image.id: image.file_name for image in coco.images}
    names_by_category = {category.id: category.keypoints for category in coco.categories}
    for number, annotation in enumerate(coco.annotations, 1):
        names = names_by_category.get(annotation.category_id, [])
        values = annotation.keypoints
        if annotation.image_id not in pictures or len(values) not in (0, _COCO_VALUES * len(names)):
            raise InputError(
                f"{file}: annotation {number} names no listed image, or does not fit its category's keypoints"
            )
        triples = np.reshape(values, (-1, _COCO_VALUES)).tolist()
        points = {name: (x, y) for name, (x, y, is_labelled) in zip(names, triples, strict=False) if is_labelled}
        yield _Label(pictures[annotation.image_id], points, annotation.bbox)


def _deeplabcut(file: Path) -> Iterator[_Label]:
    table = read_points(file)
    parts = [(part, table.values(part)) for part in table.parts if part.individual != LANDMARKS]
    path_columns = slice(table.parts[0].x)  # A picture's path takes one column or several, before the first point.
    for index, row in enumerate(table.rows):
        individuals: defaultdict[str, Points] = defaultdict(dict)
        for part, values in parts:
            if np.isfinite(values[index]).all():
                individuals[part.individual][part.name] = tuple(values[index, PLACE])
        for points in individuals.values():
            yield _Label("/".join(row.cells[path_columns]), points)


def _fish(file: Path, label: _Label) -> LabelledFish:
    """Only its surroundings are kept, since the pictures may be large and many."""
    picture = Path(*PureWindowsPath(label.picture_name).parts)
    content = _content_of(picture, file.parent)
    rgb = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB) if content else None
    if rgb is None:
        raise InputError(f"{file.name}: the picture {label.picture_name} is missing or unreadable")
    box = _box_of(label)
    length = box[SIZE].max()
    left, top = (centres(box[None])[0] - length).clip(0).astype(int).tolist()
    side = int(2 * length) + 1
    if left >= rgb.shape[1] or top >= rgb.shape[0]:
        raise InputError(f"{file.name}: a fish lies outside the picture {label.picture_name}")
    box[CORNER] -= (left, top)
    return LabelledFish(
        rgb=rgb[top : top + side, left : left + side].copy(),
        box=box,
        points={part: (x - left, y - top) for part, (x, y) in label.points.items()},
        picture=hashlib.sha256(content).hexdigest()[:12],
        recording=_recording(picture),
    )


def _content_of(picture: Path, labels_folder: Path) -> bytes:
    """Empty if it is in none of the places where labelling programs put it."""
    places = (
        labels_folder / picture,
        labels_folder / picture.name,
        labels_folder / "images" / picture,
        labels_folder.parent / picture,
    )
    return next((place.read_bytes() for place in places if place.is_file()), b"")


def _box_of(label: _Label) -> Floats:
    """Its own, if that has an area; else the box around its points."""
    if label.box and len(label.box) == 4 and min(label.box[SIZE]) > 0:
        return np.array(label.box)
    points = np.array(list(label.points.values()))
    return np.concatenate([points.min(axis=0), np.ptp(points, axis=0).clip(1)])


def _recording(picture: Path) -> str:
    """The hour in its name, else its folder and its name without the frame's number."""
    hour = _HOUR.search(picture.stem)
    return hour[0] if hour else f"{picture.parent.name}/{re.sub(r'[0-9]+$', '', picture.stem)}"


def keypoint_report(model: KeypointModel, fish: Sequence[LabelledFish], trained_on: set[str]) -> dict[str, Any]:
    unseen = [one for one in fish if one.picture not in trained_on]
    errors = defaultdict(list)
    for one in unseen:
        for name, error in _errors_bl(model, one):
            errors[name].append(error)
    if not errors:
        raise InputError("nothing to score: the model was trained on every picture, or has other keypoints")
    return {
        **_scores([error for own in errors.values() for error in own]),
        "fish": len(unseen),
        "left_out_as_trained_on": len(fish) - len(unseen),
        "keypoints": {name: _scores(own) for name, own in errors.items()},
    }


def _errors_bl(model: KeypointModel, fish: LabelledFish) -> Iterator[tuple[str, float]]:
    """Each labelled keypoint's, in body lengths: the distance between the fish's two furthest labelled points."""
    x, y = centres(fish.box[None])[0]
    crop = square(fish.rgb, x, y, fish.box[SIZE].max() * model.context, model.size)
    places = np.array(list(fish.points.values()))
    length = np.linalg.norm(places[:, None] - places, axis=2).max().clip(1)
    for name, found in zip(model.manifest.keypoints, model.in_crop(crop, fish.box), strict=True):
        if name in fish.points:
            yield name, float(np.linalg.norm(found[PLACE] - fish.points[name]) / length)


def _scores(errors_bl: Sequence[float]) -> dict[str, float | None]:
    near = [error for error in errors_bl if error <= _NEAR_BL]
    return {"within_5_percent": ratio(len(near), len(errors_bl)), "mean_error": ratio(sum(errors_bl), len(errors_bl))}
