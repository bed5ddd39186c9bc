"""Sorting the files and folders that a user gives into videos and series of still pictures."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from shoalwatch_agent.stills.pictures import is_picture
from shoalwatch_agent.stills.series import Series
from shoalwatch_agent.video.files import files_below, is_video
from shoalwatch_agent.video.start_time import time_in_name

PICTURE_OVERLAY_SUFFIX = ".overlay.jpg"
RESULT_SUFFIX = ".detections.csv"
PICTURES_SUFFIX = ".pictures.csv"
_THUMBNAIL_FOLDER = re.compile(r"[\W_]*(thumb(nail)?s?|previews?)", re.IGNORECASE)
_WORD_END = re.compile(r"[\W_]|$")

Kind = Literal["videos", "pictures"]


class Footage(NamedTuple):
    videos: list[Path]
    """Also whatever is neither video nor picture, to be reported in its turn like any unreadable file."""
    series: list[Series]
    passed_over: list[Path]
    """Folders whose pictures were taken for thumbnails or plots."""

    @property
    def why_passed_over(self) -> str:
        others = f" and {len(self.passed_over) - 1} more folders" if len(self.passed_over) > 1 else ""
        return (
            f"the pictures in {self.passed_over[0]}{others} were taken for thumbnails, and passed over; "
            "to count them, give a folder that holds only pictures"
        )


def find_footage(paths: Iterable[Path], has_held: Callable[[Path], Kind | None] = lambda _: None) -> Footage:
    """Each source once. `has_held` says what a watched folder held before, since files come and go there."""
    videos: dict[Path, Path] = {}
    series: dict[Path, Series] = {}
    passed_over: dict[Path, Path] = {}
    for path in paths:
        if path.is_dir():
            found = _below(path, has_held)
        elif is_picture(path):
            found = Footage([], [Series(path, [path])], [])
        else:
            found = Footage([path], [], [])
        for video in found.videos:
            videos.setdefault(video.resolve(), video)
        for one in found.series:
            series.setdefault(one.path.resolve(), one)
        for folder in found.passed_over:
            passed_over.setdefault(folder.resolve(), folder)
    left_out = [folder for place, folder in passed_over.items() if place not in series]
    return Footage(list(videos.values()), list(series.values()), left_out)


def _below(root: Path, has_held: Callable[[Path], Kind | None]) -> Footage:
    files = files_below(root)
    videos = [file for file in files if is_video(file)]
    video_folders = {video.parent for video in videos}
    video_stems = {video.stem for video in videos}
    result_folders = {file.parent for file in files if file.name.endswith(RESULT_SUFFIX)} - {root}
    by_folder: defaultdict[Path, list[Path]] = defaultdict(list)
    for file in files:
        if is_picture(file) and not file.name.endswith(PICTURE_OVERLAY_SUFFIX) and file.is_file():
            by_folder[file.parent].append(file)

    def are_footage(folder: Path, pictures: Sequence[Path]) -> bool:
        held = has_held(folder)
        if held:
            return held == "pictures"
        if folder in video_folders or any(map(_THUMBNAIL_FOLDER.fullmatch, folder.relative_to(root).parts)):
            return False
        if videos or folder in result_folders:  # Only their names tell a camera's pictures from plots here.
            return any(time_in_name(picture.stem) for picture in pictures)
        return True

    series = []
    passed_over = []
    for folder, pictures in by_folder.items():
        own = [picture for picture in pictures if not _is_named_after(picture, video_stems)]
        if own and are_footage(folder, own):
            series.append(Series(folder, own))
        elif own and folder not in result_folders:
            passed_over.append(folder)
    return Footage(videos if videos or series else [root], series, passed_over)


def _is_named_after(picture: Path, stems: set[str]) -> bool:
    """As `dive.jpg`, `dive.mp4.jpg` and `dive-thumb.jpg` are after `dive.mp4`."""
    return bool(stems) and any(picture.stem[: end.start()] in stems for end in _WORD_END.finditer(picture.stem))
