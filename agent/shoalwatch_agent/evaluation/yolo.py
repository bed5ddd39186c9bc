"""YOLO's label files: which belongs to which picture, their rows, and the names of their classes."""

import math
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import yaml  # type: ignore[import-untyped]

from shoalwatch_agent.video.archives import Archive
from shoalwatch_agent.video.pictures import is_picture
from shoalwatch_sync.errors import InputError

_NAME_LISTS = ("classes.txt", "_darknet.labels", "labelmap.txt")
_PICTURE_FOLDERS = ("images", "jpegimages")
_BOX_VALUES = 4
_FEWEST_POLYGON_VALUES = 6
_OVERHANG = 0.5  # Tools let a box reach past the picture's edge, but a value beyond this must be in pixels.


class Classes(NamedTuple):
    names: dict[int, str]
    with_keypoints: bool = False
    """Numbers after a row's box are then keypoints, and not more of a polygon."""


class Row(NamedTuple):
    label: str
    box: list[float]
    """Left, top, width and height, as shares of the upright picture."""


def label_files(archive: Archive) -> dict[PurePosixPath, PurePosixPath | None]:
    """Each picture's label file. One that has none shows no fish, unless its whole folder is without labels."""
    texts = {name.with_suffix(""): name for name in archive.names if name.suffix.lower() == ".txt"}
    found = {}
    for picture in filter(is_picture, archive.names):
        places = _label_places(picture.with_suffix(""))
        found[picture] = next((texts[place] for place in places if place in texts), None)
    labelled_folders = {picture.parent for picture, labels in found.items() if labels}
    return {picture: labels for picture, labels in found.items() if picture.parent in labelled_folders}


def _label_places(stem: PurePosixPath) -> list[PurePosixPath]:
    """Under `labels` in place of `images`, beside the picture, or in a `labels` folder beside it."""
    mirrored = [
        PurePosixPath(*stem.parts[:index], "labels", *stem.parts[index + 1 :])
        for index, part in enumerate(stem.parent.parts)
        if part.lower() in _PICTURE_FOLDERS
    ]
    return [*reversed(mirrored), stem, stem.parent / "labels" / stem.name]


def read_classes(archive: Archive) -> dict[PurePosixPath, Classes]:
    """By the folder that they hold for, with all that lies below it."""
    found = {}
    for name in archive.names:
        if name.name.lower() in _NAME_LISTS or name.suffix == ".names":
            names = [line.strip() for line in archive.text(name).splitlines()]
            found[name.parent] = Classes(dict(enumerate(names)))
    for name in archive.names:
        if name.suffix.lower() in (".yaml", ".yml"):
            description = _description(archive, name)
            names_given = description.get("names")
            if isinstance(names_given, list):
                names_given = dict(enumerate(names_given))
            if isinstance(names_given, dict):
                numbered = {int(key): str(value) for key, value in names_given.items() if str(key).isdecimal()}
                found[name.parent] = Classes(numbered, with_keypoints="kpt_shape" in description)
    return found


def _description(archive: Archive, name: PurePosixPath) -> dict[str, Any]:
    try:
        # The base loader leaves every value as text, so that a class called "no" keeps its name.
        description = yaml.load(archive.text(name), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{archive.where(name)}: not YAML: {' '.join(str(error).split())}") from None
    return description if isinstance(description, dict) else {}


def read_rows(archive: Archive, name: PurePosixPath, classes: dict[PurePosixPath, Classes]) -> list[Row]:
    """A class that no file names is called by its number."""
    own = next((classes[folder] for folder in name.parents if folder in classes), Classes({}))
    rows = []
    for number, line in enumerate(archive.text(name).splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                rows.append(_row(line, own))
            except ValueError as error:
                raise InputError(f"{archive.where(name)}, line {number}: {error}") from None
    return rows


def _row(line: str, classes: Classes) -> Row:
    expected = f"expected a class's number, then a box or a polygon, not {line.strip()[:60]!r}"
    try:
        kind, *values = (float(cell.replace(",", ".")) for cell in line.split())
    except ValueError:
        raise ValueError(expected) from None
    if len(values) < _BOX_VALUES or kind < 0 or not kind.is_integer():
        raise ValueError(expected)
    if len(values) < _FEWEST_POLYGON_VALUES or classes.with_keypoints:
        places = values[:_BOX_VALUES]
        x, y, width, height = places
        box = [x - width / 2, y - height / 2, width, height]
    else:
        places = values[: len(values) // 2 * 2]  # An odd number at the end is a certainty or a track.
        box = bounds(places)
    if not all(math.isfinite(place) and -_OVERHANG <= place <= 1 + _OVERHANG for place in places):
        raise ValueError("places should be shares of the picture's width and height, from 0 to 1")
    return Row(classes.names.get(int(kind)) or str(int(kind)), box)


def bounds(polygon: list[float]) -> list[float]:
    """Left, top, width and height around x, y, x, y and so on."""
    xs = polygon[::2]
    ys = polygon[1::2]
    return [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]
