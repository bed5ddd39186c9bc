"""A source of still pictures, and when each of them was taken."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from shoalwatch_agent.settings import Site
from shoalwatch_agent.video.doubts import NO_PICTURE_TIMES
from shoalwatch_agent.video.pictures import PictureError, read_file, read_header
from shoalwatch_agent.video.start_time import StartTime, start_time
from shoalwatch_agent.video.stated_times import parsed
from shoalwatch_sync.identities import digest_of


class Still(NamedTuple):
    path: Path
    name: str
    """For records: with its folder's name, unless it was given by itself."""
    frame: int
    first: Path
    """The first picture of its series."""

    def taken(self, content: bytes, start: datetime | None, fps: float | None, site: Site) -> StartTime:
        """By its name, else its EXIF, else its file's date.

        `start` moves the whole series so that it begins then. `fps` spaces the pictures evenly from the first.
        """

        def time_of(path: Path, exif: str | None, given: datetime | None = None) -> StartTime:
            return start_time(path, parsed(exif), given, site.timezone, site.date_order)

        own = time_of(self.path, read_header(content, str(self.path)).taken)
        if not start and not fps:
            return own
        first_exif = None
        with suppress(PictureError):
            first_exif = read_header(read_file(self.first), str(self.first)).taken
        began = time_of(self.first, first_exif, start)
        if fps:
            return replace(began, utc=began.after((self.frame - 1) / fps))
        if self.frame == 1:
            return began
        first = time_of(self.first, first_exif)
        moved = replace(began, utc=began.utc + (own.utc - first.utc))
        guessed = "modified" in (first.source, own.source)
        return moved.doubted(NO_PICTURE_TIMES) if guessed else moved


@dataclass(frozen=True)
class Series:
    """A folder's pictures, or one picture that was given by itself."""

    path: Path
    pictures: Sequence[Path]
    """In name order."""

    @property
    def is_folder(self) -> bool:
        return self.path != self.pictures[0]

    @property
    def name(self) -> str:
        return _storable(self.path.resolve().name if self.is_folder else self.path.name)

    @property
    def digest(self) -> str:
        """Stays the same when the series is moved."""
        return digest_of([(picture.name, picture.exists() and picture.stat().st_size) for picture in self.pictures])

    def stills(self) -> Iterator[Still]:
        prefix = f"{self.name}/" if self.is_folder else ""
        for frame, picture in enumerate(self.pictures, 1):
            yield Still(picture, prefix + _storable(picture.name), frame, self.pictures[0])


def _storable(name: str) -> str:
    """A file's name need not be valid UTF-8."""
    return name.encode(errors="replace").decode()
