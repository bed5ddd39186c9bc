"""Sorting the files and folders that a user gives into videos and series of still pictures."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from shoalwatch_agent.files.series import Series
from shoalwatch_agent.video.finding import OVERLAY_SUFFIX, Listing, is_video, list_below
from shoalwatch_agent.video.named_times import named_time
from shoalwatch_agent.video.pictures import is_picture

PICTURE_OVERLAY_SUFFIX = ".overlay.jpg"
RESULT_SUFFIX = ".detections.csv"
PICTURES_SUFFIX = ".pictures.csv"
THUMBNAILS = "were taken for thumbnails, and passed over; to count them, give a folder that holds only pictures"
_THUMBNAIL_FOLDER = re.compile(r"[\W_]*(thumb(nail)?s?|previews?)", re.IGNORECASE)
_WORD_END = re.compile(r"[\W_]|$")
_MOST_KINDS_LISTED = 8

Kind = Literal["videos", "pictures"]


@dataclass
class Footage:
    videos: list[Path] = field(default_factory=list)
    """Also whatever was given and holds no footage, to be reported in its turn like any unreadable file."""
    series: list[Series] = field(default_factory=list)
    thumbnail_folders: list[Path] = field(default_factory=list)
    """Their pictures were taken for thumbnails or plots."""
    others: list[Path] = field(default_factory=list)
    """Files that are neither video nor picture."""
    unreadable: dict[Path, str] = field(default_factory=dict)
    folders: list[Path] = field(default_factory=list)

    def notes(self) -> Iterator[str]:
        """What was passed over."""
        if self.thumbnail_folders:
            first, *rest = self.thumbnail_folders
            more = f" and {len(rest)} more folders" if rest else ""
            yield f"the pictures in {first}{more} {THUMBNAILS}"
        if self.others:
            kinds = Counter(file.suffix.lower() or "without an ending" for file in self.others).most_common()
            listed = ", ".join(f"{number} {kind}" for kind, number in kinds[:_MOST_KINDS_LISTED])
            yield f"passed over {len(self.others)} files that are neither videos nor pictures by their names: {listed}"


def find_footage(
    paths: Iterable[Path], has_held: Callable[[Path], Kind | None] = lambda _: None, leave_out: Path | None = None
) -> Footage:
    """Each source once. `has_held` says what a watched folder held before, since files come and go there."""
    search = _Search(has_held, leave_out)
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112  (It raises nothing for a folder that may not be entered.)
            search.add_folder(path)
        else:
            search.add_file(path)
    return search.finish()


class _Search:
    """Knows each source by its real path, so that one which is given twice, or through a link, is taken once."""

    def __init__(self, has_held: Callable[[Path], Kind | None], leave_out: Path | None) -> None:
        self._has_held = has_held
        self._leave_out = leave_out
        self._footage = Footage()
        self._seen: set[str] = set()

    def add_file(self, path: Path) -> None:
        if not self._claim(os.path.realpath(path)):
            return
        if is_picture(path):
            self._footage.series.append(Series(path, [path]))
        else:
            self._footage.videos.append(path)

    def add_folder(self, path: Path) -> None:
        listing = list_below(path, self._leave_out)
        found = _sorted_out(path, listing, self._has_held)
        footage = self._footage
        footage.videos += [video for video in found.videos if self._claim(listing.files[video])]
        footage.series += [series for series in found.series if self._claim(os.path.realpath(series.path))]
        footage.others += [file for file in found.others if self._claim(listing.files[file])]
        footage.thumbnail_folders += found.thumbnail_folders
        footage.unreadable |= listing.unreadable
        footage.folders += listing.folders
        holds_nothing = not found.videos and not found.series and path not in listing.unreadable
        if holds_nothing and self._claim(os.path.realpath(path)):
            footage.videos.append(path)

    def finish(self) -> Footage:
        """A folder of thumbnails was not passed over after all if it was also given by itself, as a series."""
        footage = self._footage
        by_real_path = {os.path.realpath(folder): folder for folder in footage.thumbnail_folders}
        footage.thumbnail_folders = [
            folder for real, folder in by_real_path.items() if real not in self._seen or folder in footage.videos
        ]
        return footage

    def _claim(self, real_path: str) -> bool:
        """False if it was already taken."""
        is_new = real_path not in self._seen
        self._seen.add(real_path)
        return is_new


def _sorted_out(root: Path, listing: Listing, has_held: Callable[[Path], Kind | None]) -> Footage:
    found = Footage()
    by_folder: defaultdict[Path, list[Path]] = defaultdict(list)
    for file in listing.files:
        if is_video(file):
            found.videos.append(file)
        elif file.name.endswith((OVERLAY_SUFFIX, PICTURE_OVERLAY_SUFFIX)):
            continue
        elif is_picture(file):
            by_folder[file.parent].append(file)
        else:
            found.others.append(file)
    if not by_folder:
        return found
    video_folders = {video.parent for video in found.videos}
    video_stems = {video.stem for video in found.videos}
    result_folders = {file.parent for file in found.others if file.name.endswith(RESULT_SUFFIX)} - {root}

    def are_footage(folder: Path, pictures: Sequence[Path]) -> bool:
        held = has_held(folder)
        if held:
            return held == "pictures"
        if folder in video_folders or any(map(_THUMBNAIL_FOLDER.fullmatch, folder.relative_to(root).parts)):
            return False
        if found.videos or folder in result_folders:  # Only their names tell a camera's pictures from plots here.
            return any(map(_is_named_by_a_time, pictures))
        return True

    for folder, pictures in by_folder.items():
        own = [picture for picture in pictures if not _is_named_after(picture, video_stems)]
        if own and are_footage(folder, own):
            found.series.append(Series(folder, own))
        elif own and folder not in result_folders:
            found.thumbnail_folders.append(folder)
    return found


def _is_named_by_a_time(picture: Path) -> bool:
    named = named_time(picture)
    return named is not None and named.kind != "day"


def _is_named_after(picture: Path, stems: set[str]) -> bool:
    """As `dive.jpg`, `dive.mp4.jpg` and `dive-thumb.jpg` are after `dive.mp4`."""
    return bool(stems) and any(picture.stem[: end.start()] in stems for end in _WORD_END.finditer(picture.stem))
