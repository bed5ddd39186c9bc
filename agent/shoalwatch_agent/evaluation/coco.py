"""COCO's JSON files: their shape, and where the pictures that they name lie."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ValidationError

from shoalwatch_agent.video.archives import Archive, as_name
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.wire.protocol import first_problem


class Image(BaseModel):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None


class Annotation(BaseModel):
    image_id: int | str
    category_id: int | str = ""
    bbox: list[float] | None = None
    segmentation: list[list[float]] | list[float] | dict[str, object] | None = None
    iscrowd: bool = False
    keypoints: list[float] = []


class Category(BaseModel):
    id: int | str
    name: str = ""
    keypoints: list[str] = []


class Coco(BaseModel):
    images: list[Image]
    annotations: list[Annotation]
    categories: list[Category] = []


def parse_coco(text: str, where: str) -> Coco:
    try:
        return Coco.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"{where}: not COCO labels: {first_problem(error)}") from None


def archive_around(file: Path) -> tuple[Archive, PurePosixPath]:
    """The folder that holds one file of labels and its pictures, and the file's name in it."""
    file = file.absolute()
    root = file.parent.parent if file.parent.name.lower() in ("annotations", "labels") else file.parent
    return Archive(root), PurePosixPath(file.relative_to(root))


class PictureIndex:
    """Each tool writes a picture's path from another folder, or from its own server's, so only the ending is sure."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._by_name: defaultdict[str, list[PurePosixPath]] = defaultdict(list)
        for name in archive.names:
            self._by_name[name.name].append(name)

    def find(self, written: str, labels: PurePosixPath) -> PurePosixPath:
        """The picture that the file `labels` means."""
        wanted = as_name(written)

        def likeness(name: PurePosixPath) -> tuple[int, int, int]:
            same_ending = shared_parts(name.parts[::-1], wanted.parts[::-1])
            same_folder = shared_parts(name.parts, labels.parts)
            same_split = len([part for part in name.parent.parts if part in labels.stem])  # instances_val.json, val/
            return same_ending, same_folder, same_split

        places = sorted(self._by_name[wanted.name], key=likeness, reverse=True)
        if not places:
            raise InputError(f"{self._archive.where(labels)}: the picture {written} is missing")
        if len(places) > 1 and likeness(places[0]) == likeness(places[1]):
            raise InputError(f"{self._archive.where(labels)}: {written} could be {places[0]} or {places[1]}")
        return places[0]


def shared_parts(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    """How many parts are the same, from the start."""
    count = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        count += 1
    return count
