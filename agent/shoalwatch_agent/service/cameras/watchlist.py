"""Keeping up with the files of a watched folder, however many it holds."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from shoalwatch_agent.files.footage import THUMBNAILS, Footage, Kind, find_footage
from shoalwatch_agent.files.series import Still
from shoalwatch_agent.service.cameras.file_memory import SizeAndTime

SETTLING_S = 3.0
"""A file that has not changed for this long is taken to be whole."""

# Looking at every file, and listing the folders, are each done again after this many times as long as they took.
_SWEEP_REST = 50
_LISTING_REST = 4
_RECENT_FILES = 20
_LARGE_BYTES = 1000**2
_NEVER_FOOTAGE = {".csv", ".db", ".json", ".log", ".lrf", ".lrv", ".pdf", ".thm", ".txt", ".wav", ".xlsx", ".xml"}


class Stamp(NamedTuple):
    size: int
    modified_ns: int
    inode: int
    permissions: int
    """A hash of its mode and its owners."""

    @property
    def size_and_time(self) -> SizeAndTime:
        return SizeAndTime(self.size, self.modified_ns)


def stamp_of(path: Path) -> Stamp | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return Stamp(stat.st_size, stat.st_mtime_ns, stat.st_ino, hash((stat.st_mode, stat.st_uid, stat.st_gid)))


class Watchlist:
    """The folder is listed when it changes. Files are looked at while they are new, and all of them now and then."""

    def __init__(
        self, sources: Sequence[Path], data_dir: Path, evidence: Path, has_held: Callable[[Path], Kind | None]
    ) -> None:
        self._sources = sources
        self._data_dir = data_dir.resolve()
        self._evidence = evidence.resolve()
        self._has_held = has_held
        self.stamps: dict[Path, Stamp | None] = {}
        """Of each video and picture."""
        self.stills: dict[Path, Still] = {}
        self.passed_over: dict[Path, str] = {}
        """What may be footage and cannot be analysed, with the reason."""
        self.fault: str | None = None
        """Why a whole source cannot be read."""
        self.is_whole = False
        """Every folder could be read."""
        self._unsettled: dict[Path, float] = {}
        """When each file that is not yet known to be whole last changed."""
        self._recent: deque[Path] = deque(maxlen=_RECENT_FILES)
        self._folders: dict[Path, Stamp | None] = {}
        self._sweep_due_s = 0.0
        self._listing_due_s = 0.0

    def settled(self, patience_s: float) -> list[Path]:
        """The files that are new or changed, and have since been left alone that long. Each is given once."""
        began_s = time.monotonic()
        if began_s >= self._sweep_due_s:
            self._list()
            self._look_at(list(self.stamps))
            self._sweep_due_s = began_s + _SWEEP_REST * (time.monotonic() - began_s)
        else:
            if began_s >= self._listing_due_s and self._has_a_folder_changed():
                self._list()
            self._look_at([*self._unsettled, *self._recent])
        ready = [path for path, since_s in self._unsettled.items() if time.monotonic() - since_s >= patience_s]
        for path in ready:
            del self._unsettled[path]
        self._recent.extend(ready)
        return ready

    def is_changing(self, path: Path) -> bool:
        return path in self._unsettled

    def _has_a_folder_changed(self) -> bool:
        return any(stamp_of(path) != known for path, known in self._folders.items())

    def _look_at(self, paths: list[Path]) -> None:
        for path in paths:
            stamp = stamp_of(path)
            if path in self.stamps and stamp != self.stamps[path]:
                self.stamps[path] = stamp
                self._unsettled[path] = time.monotonic()

    def _list(self) -> None:
        began_s = time.monotonic()
        # The folders are stamped first, so that a change during the listing shows next time.
        before = {path: stamp_of(path) for path in self._folders}
        footage = find_footage(self._sources, self._has_held, leave_out=self._evidence)
        self._folders = {path: before.get(path) for path in (*self._sources, *footage.folders)}
        self.stills = {still.path: still for series in footage.series for still in series.stills()}
        folders = set(footage.folders)
        self._keep_only([path for path in (*footage.videos, *self.stills) if path not in folders], began_s)
        self._note_problems(footage)
        self._listing_due_s = time.monotonic() + _LISTING_REST * (time.monotonic() - began_s)

    def _keep_only(self, present: list[Path], now_s: float) -> None:
        """Files that are gone are dropped, and new ones are stamped."""
        stamps = {}
        unsettled = {}
        for path in present:
            if path in self.stamps:
                stamps[path] = self.stamps[path]
                if path in self._unsettled:
                    unsettled[path] = self._unsettled[path]
            else:
                stamps[path] = stamp_of(path)
                unsettled[path] = now_s
        self.stamps = stamps
        self._unsettled = unsettled

    def _note_problems(self, footage: Footage) -> None:
        faults = [f"{path} does not exist" for path in self._sources if not stamp_of(path)]
        faults += [
            f"{path} cannot be read ({footage.unreadable[path]})"
            for path in self._sources
            if path in footage.unreadable
        ]
        self.fault = faults[0] if faults else None
        self.is_whole = not faults and not footage.unreadable
        self.passed_over = {path: f"cannot be read ({why})" for path, why in footage.unreadable.items()}
        self.passed_over |= dict.fromkeys(footage.thumbnail_folders, f"its pictures {THUMBNAILS}")
        for path in footage.others:
            if path.suffix.lower() not in _NEVER_FOOTAGE and self._is_a_large_stranger(path):
                self.passed_over[path] = "its name does not end as a video's or a picture's does"

    def _is_a_large_stranger(self, path: Path) -> bool:
        stamp = stamp_of(path)
        if not stamp or stamp.size < _LARGE_BYTES:
            return False
        folder = path.parent.resolve()
        return folder != self._data_dir and not folder.is_relative_to(self._data_dir / "updates")
