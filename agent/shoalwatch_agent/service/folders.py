"""The worker for a camera whose footage comes as videos or still pictures, into a folder that is watched."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from shoalwatch_agent.footage import Footage, Kind, find_footage
from shoalwatch_agent.service.camera import Shift
from shoalwatch_agent.service.storage import Commit
from shoalwatch_agent.stills.pictures import PictureError
from shoalwatch_agent.stills.series import Still
from shoalwatch_agent.video.files import VideoError, VideoFile
from shoalwatch_sync.records import Analysis, Record, digest_of

log = logging.getLogger(__name__)

_SETTLING_S = 3.0  # A file that has not changed for this long is taken to be whole.
_LOOK_AGAIN_S = 60.0


class Folder:
    """Outlives its workers, so that a file that hung one is not given to the next."""

    def __init__(self, camera: str, sources: Sequence[Path], finished: dict[str, Any]) -> None:
        """`finished` is what was remembered under `key_prefix`."""
        self._prefix, self._sources, self._finished = self.key_prefix(camera), sources, finished
        self._jobs = {entry["job"] for entry in finished.values() if "job" in entry}
        self._tried: dict[Path, list[int]] = {}
        self._stills: dict[Path, Still] = {}
        self._passed_over: list[Path] = []

    @staticmethod
    def key_prefix(camera: str) -> str:
        return f"file {camera} "

    def watch(self, shift: Shift) -> None:
        earlier: dict[Path, list[int]] = {}
        listed_s = 0.0
        while shift.pulse.beat():
            started_s, listing = time.monotonic(), self._list(shift)
            took_s, settled = time.monotonic() - started_s, started_s - listed_s >= _SETTLING_S
            entries = {path: self._finished.get(_key(path), {}) for path in listing}
            video_way = _way(shift, shift.work.pipeline.analysis)
            picture_way = _way(shift, shift.work.still_pipeline.analysis) if self._stills else ""
            ways = {path: picture_way if path in self._stills else video_way for path in listing}
            due = [
                path
                for path, stamp in listing.items()
                if (shift.once or (settled and earlier.get(path) == stamp))
                and self._tried.get(path) != stamp
                and (entries[path].get("stamp"), entries[path].get("way")) != (stamp, ways[path])
            ]
            earlier, listed_s = (listing, started_s) if settled else (earlier, listed_s)
            # New footage goes before what a changed setting or model is analysing again.
            for path in sorted(due, key=lambda path: bool(entries[path])):
                late = not shift.once and time.monotonic() - started_s > max(_LOOK_AGAIN_S, 50 * took_s)
                if not shift.pulse.beat() or late:
                    break
                self._try(shift, path, listing[path], ways[path])
            if missing := [source for source in self._sources if not source.exists()]:
                shift.report("down", f"{missing[0]} does not exist")
            elif not due or shift.once:
                shift.report("idle", "waiting for files")
            if shift.once:
                return
            if not due:
                shift.pulse.rest(max(_SETTLING_S, 50 * took_s))

    def _list(self, shift: Shift) -> dict[Path, list[int]]:
        listing, own = {}, shift.evidence.folder.resolve()
        footage = find_footage(self._sources, self._has_held)
        self._explain(footage)
        self._stills = {still.path: still for series in footage.series for still in series.stills()}
        for path in (*footage.videos, *self._stills):
            stamp = [0, 0]
            with suppress(OSError):
                stamp = [(stat := path.stat()).st_size, stat.st_mtime_ns]
            if (shift.once or path.is_file()) and not path.resolve().is_relative_to(own):
                listing[path] = stamp
        return listing

    def _has_held(self, folder: Path) -> Kind | None:
        """So thumbnails stay thumbnails when their videos are deleted, and a stray video does not end a time-lapse."""
        kind: Kind | None = self._finished.get(_key(folder), {}).get("holds")
        return kind

    def _explain(self, footage: Footage) -> None:
        if footage.passed_over and not self._passed_over:
            log.warning("%s", footage.why_passed_over)
        self._passed_over = footage.passed_over

    def _try(self, shift: Shift, path: Path, stamp: list[int], way: str) -> None:
        self._tried[path] = stamp
        shift.report("analysing", f"analysing {path.name}")
        shift.status.failures += 1  # Until it ends well, since it may hang or end this worker.
        try:
            if path in self._stills:
                records = shift.analyse_still(self._stills[path])
                self._finish(shift, path, "pictures", {"stamp": stamp, "way": way}, records)
            else:
                self._analyse(shift, path, stamp, way)
        except (VideoError, PictureError, OSError) as error:
            log.error("%s", error)
        else:
            shift.status.failures -= 1
            del self._tried[path]

    def _analyse(self, shift: Shift, path: Path, stamp: list[int], way: str) -> None:
        work, before = shift.work, self._finished.get(_key(path), {})
        video = VideoFile(path, work.settings.fps)
        origin, opening = work.pipeline.origin_of(video, work.start), video.opening_digest()
        job = digest_of([way, video.digest, origin.file, origin.start.utc.isoformat()])
        # A recorder that paused for longer than we waited: the longer file revises the clips of the shorter one.
        if before.get("opening") == opening and (stamp[0] > before["stamp"][0] or before["digest"] == video.digest):
            origin.source = before["source"]
        if job in self._jobs:
            log.info("%s: already analysed", path)
        else:
            shift.analyse(video.frames(work.settings.working_pixels), origin, path)
        if shift.pulse.beat():
            entry = {"stamp": stamp, "way": way, "job": job, "opening": opening, "digest": video.digest}
            self._jobs = self._jobs - {before.get("job")} | {job}
            self._finish(shift, path, "videos", entry | {"source": origin.source}, [])
        if video.losses:
            log.warning("%s: %s", path, "; ".join(video.losses))

    def _finish(self, shift: Shift, path: Path, kind: Kind, entry: dict[str, Any], records: list[Record]) -> None:
        """The records and the note that their file is done are committed together."""
        if shift.pulse.replaced:
            return
        entries = {_key(path): entry}
        if not self._has_held(path.parent):
            entries[_key(path.parent)] = {"holds": kind}
        self._finished.update(entries)
        memory = {self._prefix + key: value for key, value in entries.items()}
        shift.deliver(Commit(records, memory | (shift.learned if kind == "videos" else {})))


def _way(shift: Shift, analysis: Analysis) -> str:
    """A file is analysed again when this changes."""
    return digest_of([analysis.id, shift.work.pipeline.deployment.id, str(shift.work.start)])


def _key(path: Path) -> str:
    return digest_of(str(path.absolute()))
