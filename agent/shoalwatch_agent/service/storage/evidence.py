"""What stays on the device until the centre asks for it: each clip's video, boxes and crops.

The files' names are the only index, so nothing can disagree with the folder after a crash. Each begins with a
counter, which gives their order whatever the clock has done.
"""

import gzip
import json
import os
import re
import shutil
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

from shoalwatch_agent.service.device import StorageSettings
from shoalwatch_sync.support.supervision import Pulse
from shoalwatch_sync.wire.saved_clip import SUFFIXES

if TYPE_CHECKING:
    from shoalwatch_agent.summaries.clips import ClipBoxes

FOLDER = "evidence"
VIDEO, BOXES, CROPS, SOURCE, _ALERT = (*SUFFIXES.values(),), ".boxes.csv.gz", ".crops.zip", ".source.json", ".alert"
_ENDINGS = "|".join(map(re.escape, (*VIDEO, BOXES, CROPS, SOURCE, _ALERT)))
_NAME = re.compile(rf"(\d{{8,15}})_([\w.-]+-\d+)(?:_[0-9a-f]{{16}})?({_ENDINGS})")
_DETAILS_SHARE, _ALERTS_SHARE = 0.25, 0.7  # Of the quota. Past these, the oldest would leave no room for recent video.


class _File(NamedTuple):
    order: int
    clip: str
    suffix: str
    """Empty for a stray."""
    size: int
    path: str


class Evidence:
    """Safe from any thread. Failing to save evidence never stops the analysis."""

    def __init__(self, data_dir: Path, settings: StorageSettings) -> None:
        self.folder, self._settings = data_dir / FOLDER, settings
        data_dir.mkdir(parents=True, exist_ok=True)
        self.reserve_bytes = min(settings.free_mb * 1e6, shutil.disk_usage(data_dir).total / 10)
        self._order = count(max((file.order for file in self._files()), default=0) + 1)
        self._open_boxes: dict[str, tuple[str, Path]] = {}
        self._tidying = Lock()
        self.exhausted = False
        """Space is short, and there is nothing left here to delete."""
        self.failure: str | None = None
        """Why something could not be saved, until the agent has told of it."""

    @property
    def wanted(self) -> bool:
        return bool(self._settings.evidence_gb) and not self.exhausted

    def new_path(self, clip: str, suffix: str) -> Path:
        self.folder.mkdir(exist_ok=True)
        return self.folder / f"{next(self._order):08}_{clip}{suffix}"

    def find(self, clip: str, *endings: str) -> Path | None:
        names = {f"{clip}{ending}" for ending in endings}
        found = [file for file in self._files() if file.size and Path(file.path).name.partition("_")[2] in names]
        return Path(max(found).path) if found else None

    def protect(self, clips: Iterable[str]) -> None:
        """Their video will go last. A clip may be one that is still to come."""
        with suppress(OSError):
            for clip in clips if self.wanted else ():
                self.new_path(clip, _ALERT).touch()

    def keep(self, result: "ClipBoxes", source: dict[str, object] | None) -> None:
        """Add a checkpoint's boxes, or a finished clip's. `source` says in which file its video is."""
        clip = result.clip
        if not self.wanted:
            return
        try:
            name, path = self._open_boxes.pop(clip.camera, ("", Path()))
            header = "" if name == clip.id else "frame,time,track,left,top,width,height,certainty\n"
            path = self.new_path(clip.id, f"_{clip.analysis}{BOXES}") if header else path
            rows = result.rows - (0, clip.offset_s, 0, 0, 0, 0, 0, 0)
            text = header + "%d,%.3f,%d,%d,%d,%d,%d,%.2f\n" * len(rows) % tuple(rows.ravel().tolist())
            if header or path.exists():
                with path.open("ab") as file:  # Gzip members may follow each other.
                    file.write(gzip.compress(text.encode(), 3, mtime=0))
            if not clip.complete:
                self._open_boxes[clip.camera] = clip.id, path
                return
            with zipfile.ZipFile(self.new_path(clip.id, f"_{clip.analysis}{CROPS}"), "w") as archive:
                for track, jpeg in result.crops.items():
                    archive.writestr(zipfile.ZipInfo(f"{track}.jpg"), jpeg)
            if source:
                self.new_path(clip.id, SOURCE).write_text(json.dumps(source))
        except OSError as error:
            self.failure = f"A clip's boxes and crops could not be saved ({error.strerror})."

    def keep_tidy(self, pulse: Pulse) -> None:
        """Look through the folder now and then, and at once when space runs short."""
        due_s = 0.0
        while pulse.beat():
            if (started_s := time.monotonic()) >= due_s or bool(self._short_bytes()) != self.exhausted:
                self.tidy()
                due_s = started_s + max(2.0, 200 * (time.monotonic() - started_s))
            pulse.rest(0.5)

    def tidy(self) -> None:
        with self._tidying:
            files, quota, short = sorted(self._files()), self._settings.evidence_gb * 1e9, self._short_bytes()
            excess = max(sum(file.size for file in files) - quota, short * 1.2)
            kept = set(files)
            for file in _least_precious_first(files, quota):
                if excess <= 0:
                    break
                with suppress(OSError):
                    Path(file.path).unlink()
                    excess -= file.size
                    kept.remove(file)
            oldest = min((file.order for file in kept if file.suffix in VIDEO), default=0)
            videos = {file.clip for file in kept if file.suffix in VIDEO}
            for file in kept:
                if file.suffix == _ALERT and file.order < oldest - 100 and file.clip not in videos:
                    Path(file.path).unlink(missing_ok=True)
            self.exhausted = bool(short and self._short_bytes())

    def _short_bytes(self) -> float:
        return max(self.reserve_bytes - shutil.disk_usage(self.folder.parent).free, 0)

    def _files(self, folder: str | None = None) -> Iterator[_File]:
        """Links are never followed, so nothing outside the folder can be deleted."""
        with suppress(OSError), os.scandir(folder or self.folder) as entries:
            for entry in entries:
                with suppress(OSError):
                    if entry.is_dir(follow_symlinks=False):
                        yield from self._files(entry.path)
                        continue
                    ours, size = not folder and _NAME.fullmatch(entry.name), entry.stat(follow_symlinks=False).st_size
                    yield (
                        _File(int(ours[1]), ours[2], ours[3], size, entry.path)
                        if ours
                        else _File(0, "", "", size, entry.path)
                    )


def _least_precious_first(files: list[_File], quota: float) -> list[_File]:
    """Strays; then plain video; then the video around alerts; then boxes and crops. Within each, the oldest."""
    alerted = {file.clip for file in files if file.suffix == _ALERT}
    room, ranked = {1: _ALERTS_SHARE * quota, 2: _DETAILS_SHARE * quota}, []
    for file in reversed(files):
        rank = int(file.clip in alerted) if file.suffix in VIDEO else 2 if file.suffix else 0
        if rank:
            rank, room[rank] = rank * (room[rank] > 0), room[rank] - file.size
        if file.suffix != _ALERT:
            ranked.append((rank, file))
    return [file for _, file in sorted(ranked)]
