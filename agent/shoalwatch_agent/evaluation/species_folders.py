"""Pictures of single fish, in one folder per species or in a zip of such folders."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.video.archives import Archive
from shoalwatch_agent.video.pictures import decode, is_picture
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import taxon_name


class FishPicture(NamedTuple):
    rgb: Pixels
    species: str
    trajectory: str
    """Files named `<trajectory>_<n>` with a number in the first part show one fish; any other file stands alone."""


def read_pictures(source: Path) -> Iterator[FishPicture]:
    count = 0
    archive = Archive(source)
    for name in filter(is_picture, archive.names):
        if len(name.parts) < 2:
            raise InputError(f"{source}: {name} is in no species folder")
        image = cv2.cvtColor(decode(archive.read(name), archive.where(name)), cv2.COLOR_BGR2RGB)
        series = re.fullmatch(r"(.*\d.*)_\d+", name.stem)
        species = taxon_name(name.parent.name)
        yield FishPicture(image, species, series[1] if series else f"{species}/{name.stem}")
        count += 1
    if not count:
        raise InputError(f"{source}: no pictures found; expected one folder of them for each species")
