"""Finding the files below a folder, and telling which are videos."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from shoalwatch_agent.video.archives import HIDDEN_STARTS

OVERLAY_SUFFIX = ".overlay.mp4"
_VIDEO_NAME = re.compile(
    r".+\.(h?26[45]|3g[p2]|asf|avi|dav|divx|dv|f4v|flv|hevc|insv|m2?ts|m[24]v|mjpe?g|mkv|mov|mp4|mpe?g|mxf|nut|og[gv]"
    r"|[mt]od|ts|vob|webm|wmv|y4m)",
    re.IGNORECASE | re.DOTALL,
)


@dataclass
class Listing:
    files: dict[Path, str] = field(default_factory=dict)
    """In name order, each with its path once links are followed."""
    folders: list[Path] = field(default_factory=list)
    unreadable: dict[Path, str] = field(default_factory=dict)
    """Folders and broken links, each with the reason."""


def list_below(root: Path, leave_out: Path | None = None) -> Listing:
    """With subfolders, and without what is hidden. `leave_out` is a folder's real path."""
    listing = Listing()
    visited = {str(leave_out)}

    def add(folder: Path, real: str) -> None:
        visited.add(real)
        listing.folders.append(folder)
        try:
            with os.scandir(folder) as found:
                entries = sorted(found, key=lambda entry: entry.name)
        except OSError as error:
            listing.unreadable[folder] = str(error.strerror)
            return
        for entry in entries:
            if entry.name.startswith(HIDDEN_STARTS):
                continue
            path = folder / entry.name
            try:
                is_link = entry.is_symlink()
                real_path = os.path.realpath(path, strict=True) if is_link else f"{real}{os.sep}{entry.name}"
                if entry.is_file():
                    listing.files[path] = real_path
                elif entry.is_dir() and real_path not in visited:
                    add(path, real_path)
            except OSError as error:
                listing.unreadable[path] = str(error.strerror)

    add(root, os.path.realpath(root))
    return listing


def is_video(file: Path) -> bool:
    """By its name."""
    return bool(_VIDEO_NAME.fullmatch(file.name)) and not file.name.endswith(OVERLAY_SUFFIX)


def find_videos(paths: Iterable[Path]) -> list[Path]:
    """Each file given, and the videos below each folder given, once each. Not hidden files or overlays."""
    found: dict[str, Path] = {}
    for path in paths:
        inside = {file: real for file, real in list_below(path).files.items() if is_video(file)}
        if not inside:  # A folder without videos stays in the list, to be reported like any unreadable file.
            inside = {path: os.path.realpath(path)}
        for file, real in inside.items():
            found.setdefault(real, file)
    return list(found.values())
