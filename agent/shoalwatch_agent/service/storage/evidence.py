"""What stays on the device until the centre asks for it: each clip's video, boxes and crops."""

import gzip
import json
import shutil
import time
import zipfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

from pydantic import BaseModel

from shoalwatch_agent.service.device import StorageSettings
from shoalwatch_agent.service.storage.evidence_files import (
    ALERT_MARK,
    BOXES,
    CROPS,
    SOURCE,
    VIDEO,
    EvidenceFile,
    files_in,
    least_precious_first,
)
from shoalwatch_sync.support.supervision import Pulse
from shoalwatch_sync.wire.saved_clip import SavedClip

if TYPE_CHECKING:
    from shoalwatch_agent.summaries.clips import ClipBoxes

FOLDER = "evidence"

_BOXES_HEADER = "frame,time,track,left,top,width,height,certainty\n"
_BOXES_ROW = "%d,%.3f,%d,%d,%d,%d,%d,%.2f\n"
_MOST_RESERVED_SHARE = 0.1  # Of the disk, whatever `free_mb` asks.
_FREEING_MARGIN = 1.2
_SPACE_CHECK_S = 0.5
_SHORTEST_TIDYING_REST_S = 2.0
_TIDYING_REST = 200  # How many times as long as it took, before it is done again.
_MARK_LEAD = 100  # A mark may be made before its clip's video, so it stays while it is within this many files.


class VideoSource(BaseModel):
    """Where a clip's video lies within one of the user's own files, which is therefore not copied."""

    path: str
    fps: float | None
    clip: SavedClip


class _OpenBoxes(NamedTuple):
    clip: str
    path: Path


def reserve_bytes(settings: StorageSettings, disk_bytes: int) -> float:
    """How much of the disk the agent keeps free."""
    return min(settings.free_mb * 1e6, _MOST_RESERVED_SHARE * disk_bytes)


class Evidence:
    """Safe from any thread. Failing to save evidence never stops the analysis."""

    def __init__(self, data_dir: Path, settings: StorageSettings) -> None:
        data_dir.mkdir(parents=True, exist_ok=True)
        self.folder = data_dir / FOLDER
        self.reserve_bytes = reserve_bytes(settings, shutil.disk_usage(data_dir).total)
        self.exhausted = False
        """Space is short, and there is nothing left here to delete."""
        self.failure: str | None = None
        """Why something could not be saved, until the agent has told of it."""
        self._quota_bytes = settings.evidence_gb * 1e9
        self._order = count(max((file.order for file in files_in(self.folder)), default=0) + 1)
        self._open_boxes: dict[str, _OpenBoxes] = {}
        """By camera, the file of the clip in progress."""
        self._tidying = Lock()

    @property
    def wanted(self) -> bool:
        return self._quota_bytes > 0 and not self.exhausted

    def new_path(self, clip: str, suffix: str) -> Path:
        self.folder.mkdir(exist_ok=True)
        return self.folder / f"{next(self._order):08}_{clip}{suffix}"

    def find(self, clip: str, *endings: str) -> Path | None:
        """The newest file of this clip that ends in one of these ways and is not empty."""
        names = {f"{clip}{ending}" for ending in endings}
        found = []
        for file in files_in(self.folder):
            _, _, name = Path(file.path).name.partition("_")
            if file.size and name in names:
                found.append(file)
        return Path(max(found).path) if found else None

    def protect(self, clips: Iterable[str]) -> None:
        """Their video will go last. A clip may be one that is still to come."""
        if not self.wanted:
            return
        with suppress(OSError):
            for clip in clips:
                self.new_path(clip, ALERT_MARK).touch()

    def keep(self, result: "ClipBoxes", source: VideoSource | None) -> None:
        """Add a checkpoint's boxes, or a finished clip's with its crops."""
        if not self.wanted:
            return
        try:
            self._add_boxes(result)
            if result.clip.complete:
                self._write_crops(result)
                if source:
                    self.new_path(result.clip.id, SOURCE).write_text(json.dumps(source.model_dump(mode="json")))
        except OSError as error:
            self.failure = f"A clip's boxes and crops could not be saved ({error.strerror})."

    def keep_tidy(self, pulse: Pulse) -> None:
        """Look through the folder now and then, and at once when space runs short or comes back."""
        due_s = 0.0
        while pulse.beat():
            started_s = time.monotonic()
            is_short = self._short_bytes() > 0
            if started_s >= due_s or is_short != self.exhausted:
                self.tidy()
                took_s = time.monotonic() - started_s
                due_s = started_s + max(_SHORTEST_TIDYING_REST_S, _TIDYING_REST * took_s)
            pulse.rest(_SPACE_CHECK_S)

    def tidy(self) -> None:
        with self._tidying:
            files = list(files_in(self.folder))
            short_bytes = self._short_bytes()
            over_quota_bytes = sum(file.size for file in files) - self._quota_bytes
            excess_bytes = max(over_quota_bytes, _FREEING_MARGIN * short_bytes)
            kept = set(files)
            for file in least_precious_first(files, self._quota_bytes):
                if excess_bytes <= 0:
                    break
                with suppress(OSError):
                    Path(file.path).unlink()
                    excess_bytes -= file.size
                    kept.remove(file)
            _delete_old_marks(kept)
            self.exhausted = short_bytes > 0 and self._short_bytes() > 0

    def _add_boxes(self, result: "ClipBoxes") -> None:
        clip = result.clip
        begun = self._open_boxes.pop(clip.camera, None)
        if begun and begun.clip == clip.id:
            path = begun.path
            if path.exists():  # It may have been deleted for room.
                _append_gzip(path, _boxes_text(result))
        else:
            path = self.new_path(clip.id, f"_{clip.analysis}{BOXES}")
            _append_gzip(path, _BOXES_HEADER + _boxes_text(result))
        if not clip.complete:
            self._open_boxes[clip.camera] = _OpenBoxes(clip.id, path)

    def _write_crops(self, result: "ClipBoxes") -> None:
        path = self.new_path(result.clip.id, f"_{result.clip.analysis}{CROPS}")
        with zipfile.ZipFile(path, "w") as archive:
            for track, jpeg in result.crops.items():
                archive.writestr(zipfile.ZipInfo(f"{track}.jpg"), jpeg)

    def _short_bytes(self) -> float:
        return max(self.reserve_bytes - shutil.disk_usage(self.folder.parent).free, 0)


def _boxes_text(result: "ClipBoxes") -> str:
    """Times count from the start of the clip."""
    offset_s = result.clip.offset_s
    return "".join(_BOXES_ROW % (frame, time_s - offset_s, *box) for frame, time_s, *box in result.rows.tolist())


def _append_gzip(path: Path, text: str) -> None:
    with path.open("ab") as file:  # Gzip members may follow each other.
        file.write(gzip.compress(text.encode(), compresslevel=3, mtime=0))


def _delete_old_marks(files: Collection[EvidenceFile]) -> None:
    videos = [file for file in files if file.suffix in VIDEO]
    oldest_video = min((video.order for video in videos), default=0)
    clips_with_video = {video.clip for video in videos}
    for file in files:
        if file.suffix == ALERT_MARK and file.order < oldest_video - _MARK_LEAD and file.clip not in clips_with_video:
            Path(file.path).unlink(missing_ok=True)
