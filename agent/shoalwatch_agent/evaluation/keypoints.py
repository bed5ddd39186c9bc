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
from shoalwatch_agent.files.point_tables import LANDMARKS, read_points
from shoalwatch_agent.species.crops import square
from shoalwatch_agent.tank.keypoint_model import KeypointModel
from shoalwatch_agent.video.archives import Archive
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.saved_text import read_text

_WITHIN = 0.05


class LabelledFish(NamedTuple):
    rgb: Pixels
    box: Floats
    points: dict[str, tuple[float, float]]
    picture: str
    """A hash of the picture."""
    recording: str
    """Pictures of one recording are never split between training and scoring."""


def read_keypoints(source: Path) -> list[LabelledFish]:
    """From a COCO `.json`, a DeepLabCut `CollectedData` table, or a folder or zip of them and their pictures."""
    if source.suffix.lower() == ".zip":
        with tempfile.TemporaryDirectory() as folder:
            Archive(source).unpack(Path(folder))
            return read_keypoints(Path(folder))
    files = [source] if source.is_file() else sorted([*source.rglob("[!.]*.json"), *source.rglob("CollectedData*.csv")])
    fish = [
        one for file in files for one in (_coco(file) if file.suffix.lower() == ".json" else _deeplabcut(file)) if one
    ]
    if not fish:
        raise InputError(
            f"{source}: found no fish with two or more keypoints, in COCO JSON or DeepLabCut's CollectedData"
        )
    return fish


def _coco(file: Path) -> Iterator[LabelledFish | None]:
    coco = parse_coco(read_text(file), str(file))
    images, names = (
        {image.id: image.file_name for image in coco.images},
        {kind.id: kind.keypoints for kind in coco.categories},
    )
    for number, labelled in enumerate(coco.annotations, 1):
        own, values = names.get(labelled.category_id, []), labelled.keypoints
        if labelled.image_id not in images or (values and len(values) != 3 * len(own)):
            raise InputError(
                f"{file}: annotation {number} names no listed image, or does not fit its category's keypoints"
            )
        points = {
            name: (x, y) for name, x, y, seen in zip(own, values[::3], values[1::3], values[2::3], strict=False) if seen
        }
        yield _fish(file, images[labelled.image_id], points, labelled.bbox)


def _deeplabcut(file: Path) -> Iterator[LabelledFish | None]:
    table = read_points(file)
    parts = [(part, table.values(part)) for part in table.parts if part.individual != LANDMARKS]
    for index, row in enumerate(table.rows):
        individuals: defaultdict[str, dict[str, tuple[float, float]]] = defaultdict(dict)
        for part, values in parts:
            if np.isfinite(values[index]).all():
                individuals[part.individual][part.name] = tuple(values[index, :2])
        for points in individuals.values():
            yield _fish(file, "/".join(row.cells[: table.parts[0].x]), points, None)


def _fish(
    file: Path, name: str, points: dict[str, tuple[float, float]], box: Sequence[float] | None
) -> LabelledFish | None:
    if len(points) < 2:
        return None
    relative = Path(*PureWindowsPath(name).parts)
    places = (
        file.parent / relative,
        file.parent / relative.name,
        file.parent / "images" / relative,
        file.parent.parent / relative,
    )
    content = next((place.read_bytes() for place in places if place.is_file()), b"")
    rgb = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB) if content else None
    if rgb is None:
        raise InputError(f"{file.name}: the picture {name} is missing or unreadable")
    corners = np.array(list(points.values()))
    bounds = np.array(
        box if box and len(box) == 4 and min(box[2:]) > 0 else [*corners.min(0), *np.ptp(corners, axis=0).clip(1)]
    )
    # Keep only the fish's surroundings, since the frames may be large and many.
    left, top = (bounds[:2] + bounds[2:] / 2 - bounds[2:].max()).clip(0).astype(int).tolist()
    side = int(2 * bounds[2:].max()) + 1
    if left >= rgb.shape[1] or top >= rgb.shape[0]:
        raise InputError(f"{file.name}: a fish lies outside the picture {name}")
    moved = {part: (x - left, y - top) for part, (x, y) in points.items()}
    digest = hashlib.sha256(content).hexdigest()[:12]
    return LabelledFish(
        rgb[top : top + side, left : left + side].copy(),
        bounds - np.array([left, top, 0, 0]),
        moved,
        digest,
        _recording(relative),
    )


def _recording(picture: Path) -> str:
    """The hour in its name, else its folder and its name without the frame's number."""
    hour = re.search(r"20\d\d\D?\d\d\D?\d\d\D?\d\d", picture.stem)
    return hour[0] if hour else f"{picture.parent.name}/{re.sub(r'[0-9]+$', '', picture.stem)}"


def keypoint_report(model: KeypointModel, fish: Sequence[LabelledFish], trained_on: set[str]) -> dict[str, Any]:
    """Errors are in body lengths: the distance between a fish's two furthest labelled points."""
    errors = defaultdict(list)
    unseen = [one for one in fish if one.picture not in trained_on]
    for rgb, box, points, _, _ in unseen:
        x, y = box[:2] + box[2:] / 2
        said = model.in_crop(square(rgb, x, y, box[2:].max() * model.context, model.size), box)
        places = np.array(list(points.values()))
        length = np.linalg.norm(places[:, None] - places, axis=2).max().clip(1)
        for name, point in zip(model.manifest.keypoints, said, strict=True):
            if name in points:
                errors[name].append(float(np.linalg.norm(point[:2] - points[name]) / length))
    if not errors:
        raise InputError("nothing to score: the model was trained on every picture, or has other keypoints")

    def scores(values: Sequence[float]) -> dict[str, float | None]:
        return {
            "within_5_percent": ratio(sum(v <= _WITHIN for v in values), len(values)),
            "mean_error": ratio(sum(values), len(values)),
        }

    return {
        **scores([value for values in errors.values() for value in values]),
        "fish": len(unseen),
        "left_out_as_trained_on": len(fish) - len(unseen),
        "keypoints": {name: scores(values) for name, values in errors.items()},
    }
