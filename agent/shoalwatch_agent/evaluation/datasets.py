"""Detection data sets in the YOLO and COCO layouts, as folders or zips."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Boxes, Pixels
from shoalwatch_agent.evaluation import coco, yolo
from shoalwatch_agent.files.box_tables import table_beside
from shoalwatch_agent.geometry.boxes import SIZE
from shoalwatch_agent.video.archives import Archive
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_agent.video.pictures import Header, decode, is_picture, read_header
from shoalwatch_sync.errors import InputError

_DESCRIPTIONS = (".json", ".yaml", ".yml")
# For each EXIF orientation that swaps a picture's sides: whether x and y then run backwards.
_REVERSED_AXES = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


@dataclass(frozen=True, eq=False)
class LabelledPicture:
    name: str
    """Its path within the data set."""
    frame: int
    """Its place among the pictures of its folder, from 1 in name order, as `analyse` counts."""
    size: tuple[int, int]
    """Width and height, upright."""
    boxes: Boxes
    """In pixels of the upright picture."""
    labels: list[str]
    """Each box's class, as it was written, but with plain spaces."""
    ignored: Boxes
    """Crowds, whose fish have no boxes of their own."""
    archive: Archive

    def read(self) -> Pixels:
        """Upright, in BGR."""
        name = PurePosixPath(self.name)
        return decode(self.archive.read(name), self.archive.where(name))


class _Mark(NamedTuple):
    box: tuple[float, ...]
    label: str
    crowd: bool = False
    drawn_on: tuple[float, float] | None = None
    """The width and height that the box's numbers refer to, if the labels say."""


def is_dataset(path: Path) -> bool:
    """Whether `path` is meant as a data set. A folder of labelled videos is not, whatever pictures lie in it."""
    if not path.is_dir():
        return path.suffix.lower() in (".zip", *_DESCRIPTIONS)
    if any(video.is_file() and table_beside(video) for video in find_videos([path])):
        return False
    archive = Archive(path)
    return bool(yolo.label_files(archive)) or any(_coco_texts(archive))


def read_dataset(path: Path) -> list[LabelledPicture]:
    """Every split, in name order. `path` may also be a `data.yaml`, or one COCO file, which is then read alone."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.suffix.lower() == ".json" and path.is_file():
        archive, name = coco.archive_around(path)
        marks = _coco_marks(archive, [(name, archive.text(name))])
    else:
        archive = Archive(path.parent if _is_description(path) else path)
        # Where a picture has both kinds of label, COCO's are taken, since they can mark crowds.
        marks = _yolo_marks(archive) | _coco_marks(archive, list(_coco_texts(archive)))
    if not marks:
        raise InputError(f"{path}: no labelled pictures there; expected YOLO's .txt files or COCO's .json with them")
    frames = _frame_numbers(archive)
    return [_labelled(archive, name, frames.get(name, 0), marks[name]) for name in sorted(marks)]


def _is_description(path: Path) -> bool:
    return path.suffix.lower() in _DESCRIPTIONS and path.is_file()


def _frame_numbers(archive: Archive) -> dict[PurePosixPath, int]:
    counts: defaultdict[PurePosixPath, int] = defaultdict(int)
    frames = {}
    for name in filter(is_picture, archive.names):
        counts[name.parent] += 1
        frames[name] = counts[name.parent]
    return frames


def _yolo_marks(archive: Archive) -> dict[PurePosixPath, list[_Mark]]:
    files = yolo.label_files(archive)
    classes = yolo.read_classes(archive) if files else {}
    marks = {}
    for picture, labels in files.items():
        rows = yolo.read_rows(archive, labels, classes) if labels else []
        marks[picture] = [_Mark(tuple(row.box), row.label, drawn_on=(1, 1)) for row in rows]
    return marks


def _coco_texts(archive: Archive) -> Iterator[tuple[PurePosixPath, str]]:
    for name in archive.names:
        if name.suffix.lower() == ".json":
            text = archive.text(name)
            if _is_meant_as_coco(text):
                yield name, text


def _is_meant_as_coco(text: str) -> bool:
    """Tools also write other JSON files, such as Label Studio's notes.

    One that is empty, or was cut short before its second key, counts too, or its split would be left out in silence.
    """
    keys = [key for key in ('"images"', '"annotations"') if key in text]
    if len(keys) == 2 or not text.strip():
        return True
    return bool(keys) and not _is_json(text)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _coco_marks(archive: Archive, files: list[tuple[PurePosixPath, str]]) -> dict[PurePosixPath, list[_Mark]]:
    index = coco.PictureIndex(archive)
    marks: dict[PurePosixPath, list[_Mark]] = {}
    for name, text in files:
        labels = coco.parse_coco(text, archive.where(name))
        images = {image.id: image for image in labels.images}
        classes = {category.id: category.name for category in labels.categories}
        pictures = {image.id: index.find(image.file_name, name) for image in labels.images}
        for picture in pictures.values():
            marks.setdefault(picture, [])
        for number, annotation in enumerate(labels.annotations, 1):
            box = _coco_box(annotation)
            if annotation.image_id not in images or len(box) not in (0, 4) or not np.isfinite(box).all():
                raise InputError(f"{archive.where(name)}: annotation {number} names no listed image, or has a bad box")
            if box:
                image = images[annotation.image_id]
                label = classes.get(annotation.category_id) or str(annotation.category_id)
                size = (image.width, image.height) if image.width and image.height else None
                marks[pictures[image.id]].append(_Mark(tuple(box), label, annotation.iscrowd, size))
    return marks


def _coco_box(annotation: coco.Annotation) -> list[float]:
    """Empty for an annotation that marks no place, such as a caption."""
    if annotation.bbox:
        return annotation.bbox
    if isinstance(annotation.segmentation, list) and annotation.segmentation:
        corners: list[float] = np.hstack(annotation.segmentation).tolist()
        return yolo.bounds(corners) if len(corners) > 1 else []
    return []


def _labelled(archive: Archive, name: PurePosixPath, frame: int, marks: list[_Mark]) -> LabelledPicture:
    header = read_header(archive.read(name), archive.where(name))
    marks = list(dict.fromkeys(marks))  # Files of instances and of keypoints repeat each other.
    boxes = np.reshape([_in_pixels(mark, header) for mark in marks], (-1, 4))
    has_area = (boxes[:, SIZE] > 0).all(axis=1)
    crowd = np.array([mark.crowd for mark in marks], bool)
    single = has_area & ~crowd
    return LabelledPicture(
        name=str(name),
        frame=frame,
        size=header.size,
        boxes=boxes[single],
        labels=[" ".join(marks[row].label.split()) for row in np.flatnonzero(single)],
        ignored=boxes[has_area & crowd],
        archive=archive,
    )


def _in_pixels(mark: _Mark, header: Header) -> Boxes:
    """Cut to the upright picture, which may have been resized since, or labelled by a tool that ignores EXIF."""
    left, top, width, height = mark.box
    corners = np.divide([[left, top], [left + width, top + height]], mark.drawn_on or header.size)
    is_stored_sideways = header.stored_size != header.size
    if is_stored_sideways and mark.drawn_on == header.stored_size:
        corners = corners[:, ::-1]
        corners = np.where(_REVERSED_AXES[header.orientation], 1 - corners, corners)
    first, last = np.sort(corners, axis=0).clip(0, 1) * header.size
    return np.concatenate([first, last - first])
