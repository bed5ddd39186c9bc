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
    archive = Archive(source)
    names = [name for name in archive.names if is_picture(name)]
    if not names:
        raise InputError(f"{source}: no pictures found; expected one folder of them for each species")
    for name in names:
        if not name.parent.parts:
            raise InputError(f"{source}: {name} is in no species folder")
        rgb = cv2.cvtColor(decode(archive.read(name), archive.where(name)), cv2.COLOR_BGR2RGB)
        species = taxon_name(name.parent.name)
        numbered = re.fullmatch(r"(?P<trajectory>.*\d.*)_\d+", name.stem)
        yield FishPicture(rgb, species, numbered["trajectory"] if numbered else f"{species}/{name.stem}")
