"""The worker for a camera whose footage comes as videos or still pictures, into a folder that is watched."""

import heapq
import logging
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from shoalwatch_agent.files.footage import Kind
from shoalwatch_agent.service.cameras.context import CameraWork, WorkerContext
from shoalwatch_agent.service.cameras.file_memory import Claims, Entry, FileMemory, key_of
from shoalwatch_agent.service.cameras.watchlist import SETTLING_S, Stamp, Watchlist, stamp_of
from shoalwatch_agent.service.cameras.ways import way_of, ways_of_0_1_0
from shoalwatch_agent.service.storage.commits import Commit
from shoalwatch_agent.service.storage.evidence import Evidence
from shoalwatch_agent.video.isolated_file import IsolatedFile
from shoalwatch_agent.video.named_times import named_time
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.records import Record, Skipped
from shoalwatch_sync.support.supervision import Every

log = logging.getLogger(__name__)

REPORTED_AFTER_S = 15.0
"""A file that cannot be read may still be being copied."""
_LOOK_S, _FORGETTING_S = 0.5, 30.0
_NEW, _BACKLOG, _AGAIN = range(3)


class _Problem(NamedTuple):
    reason: str
    since_s: float
    partly: bool = False


class Folder:
    """It outlives its workers, so that a file that hung one is not given to the next."""

    def __init__(
        self, work: CameraWork, sources: Sequence[Path], outbox: Outbox, evidence: Evidence, claims: Claims
    ) -> None:
        camera = work.settings.id
        self._memory = FileMemory(camera, outbox.recalled_under(FileMemory.prefix_for(camera)), claims)
        self._watchlist = Watchlist(
            sources, outbox.path.parent, evidence.folder, lambda folder: self._memory.of(folder).holds
        )
        self._way = way_of(work)
        self._same_ways = {self._way, *ways_of_0_1_0(work, outbox.analyses())}
        self._due: list[tuple[int, int, Path, Stamp | None]] = []
        """A heap: files that have just come, then those that were there at the start, then those to analyse again."""
        self._order = count()
        self._backlog: set[Path] | None = None
        self._problems: dict[Path, _Problem] = {}
        self._passed_over: dict[Path, str] = {}

    def watch(self, shift: WorkerContext) -> None:
        look_due, forgetting_due = Every(_LOOK_S), Every(_FORGETTING_S)
        while shift.pulse.beat():
            if look_due() and not (shift.once and self._backlog is not None):
                self._look(shift)
                self._report_problems(shift, REPORTED_AFTER_S)
            if forgetting_due() and not shift.once and self._watchlist.is_whole and self._watchlist.stamps:
                forgotten = self._memory.forget_all_but([*self._watchlist.stamps, *self._passed_over])
                if forgotten:
                    shift.deliver(Commit([], forgotten))
            if self._due:
                _, _, path, stamp = heapq.heappop(self._due)
                if shift.once or (stamp and stamp == stamp_of(path)):  # Or it will be due again once it has settled.
                    self._try(shift, path, stamp or Stamp(0, 0, 0, 0))
                continue
            if self._watchlist.fault:
                shift.report("down", self._watchlist.fault)
            else:
                shift.report("idle", "waiting for files")
            if shift.once:
                self._report_problems(shift, 0)
                return
            shift.pulse.rest(_LOOK_S)

    def _look(self, shift: WorkerContext) -> None:
        watchlist = self._watchlist
        settled = watchlist.settled(0 if shift.once else SETTLING_S)
        if self._backlog is None:
            self._backlog = set(watchlist.stamps)
            if shift.once and not (watchlist.stamps or watchlist.fault):
                log.error("There are no video files or pictures to analyse")
                shift.status.failures += 1
        for path in settled:
            stamp, entry = watchlist.stamps[path], self._memory.of(path)
            is_unchanged = stamp is not None and entry.stamp == stamp[:2]
            if not (is_unchanged and entry.way in self._same_ways):
                rank = _AGAIN if is_unchanged else _BACKLOG if path in self._backlog else _NEW
                heapq.heappush(self._due, (rank, next(self._order), path, stamp))
            self._backlog.discard(path)
        for path, reason in watchlist.passed_over.items():
            if self._passed_over.get(path) != reason:
                self._problems[path] = _Problem(reason, time.monotonic())
        for path in self._passed_over.keys() - watchlist.passed_over.keys():
            self._problems.pop(path, None)
        self._passed_over = watchlist.passed_over

    def _try(self, shift: WorkerContext, path: Path, stamp: Stamp) -> None:
        shift.report("analysing", f"analysing {path.name}")
        # Until it ends well, since it may hang or end this worker.
        shift.status.failures += 1
        self._problems[path] = _Problem("its analysis hung or failed; the device's log says why", time.monotonic())
        entry = Entry(stamp=stamp[:2], way=self._way, path=_storable(path.absolute()), inode=stamp.inode)
        try:
            if path in self._watchlist.stills:
                self._finish(shift, path, "pictures", entry, shift.analyse_still(self._watchlist.stills[path]))
            else:
                self._analyse(shift, path, entry)
        except (InputError, OSError) as error:
            if shift.pulse.beat():
                reason = (getattr(error, "strerror", None) or str(error)).removeprefix(f"{path}: ")
                log.error("%s: %s", path, reason)
                self._problems[path] = _Problem(reason, time.monotonic())
                return
        shift.status.failures -= 1

    def _analyse(self, shift: WorkerContext, path: Path, entry: Entry) -> None:
        work = shift.work
        video = IsolatedFile(path, work.settings.fps, shift.decoders)
        origin = work.pipeline.origin_of(video, work.start)
        named = named_time(path.absolute())
        entry.digest, entry.opening = video.digest, video.opening.digest
        entry.named = named.readings[0].isoformat() if named else None
        entry.start = origin.start.utc.isoformat()

        earlier = self._memory.earlier_form(path, entry)
        is_named_by_content = origin.source == video.digest
        if earlier and earlier.source and (is_named_by_content or earlier.digest != entry.digest or not earlier.path):
            origin.source = earlier.source
        elif is_named_by_content:
            origin.source = self._memory.source_for(entry)
        if earlier and earlier.source != origin.source:
            earlier = None
        if earlier:
            origin.judged_s = earlier.judged_s
        entry.source = origin.source
        if origin.start.doubt:
            log.warning("Its time is in doubt, since %s: %s", origin.start.doubt, path)

        outcome = {"digest", "way", "start"}
        if earlier and earlier.model_dump(include=outcome) == entry.model_dump(include=outcome):
            log.info("%s: already analysed", path)
            entry.seconds = earlier.seconds
        else:
            entry.seconds = shift.analyse(video.frames(work.settings.working_pixels), origin, path)
        if not shift.pulse.beat():
            return
        self._finish(shift, path, "videos", entry, [], video.shortfall, earlier)
        if video.losses:
            log.warning("%s: %s", path, "; ".join(video.losses))

    def _finish(
        self,
        shift: WorkerContext,
        path: Path,
        kind: Kind,
        entry: Entry,
        records: list[Record],
        shortfall: str | None = None,
        earlier: Entry | None = None,
    ) -> None:
        """The records and the note that their file is done are committed together."""
        if shift.pulse.replaced:
            return
        del self._problems[path]
        skipped = self._memory.of(path).skipped or (earlier.skipped if earlier else None)
        if shortfall:
            self._problems[path] = _Problem(shortfall, time.monotonic(), partly=True)
            entry.skipped = skipped
        elif skipped:
            records = [*records, skipped.model_copy(update={"mended": True})]
        memory: dict[str, Any] = self._memory.remember(path, entry)
        if not self._memory.of(path.parent).holds:
            memory |= self._memory.remember(path.parent, Entry(holds=kind))
        shift.deliver(Commit(records, memory | (shift.learned if kind == "videos" else {})))

    def _report_problems(self, shift: WorkerContext, patience_s: float) -> None:
        """Each once, whatever the restarts. Not one that has been renamed or is growing."""
        deployment = shift.work.pipeline.deployment
        for path, problem in list(self._problems.items()):
            if time.monotonic() - problem.since_s < patience_s or self._watchlist.is_changing(path):
                continue
            del self._problems[path]
            entry = self._memory.of(path)
            reason = _storable(problem.reason)
            is_there = shift.once or path in self._watchlist.stamps or path in self._passed_over
            if is_there and not (entry.skipped and entry.skipped.reason == reason):
                entry.skipped = Skipped(
                    id=digest_of([deployment.camera, key_of(path)]),
                    simulated=deployment.simulated,
                    deployment=deployment.id,
                    camera=deployment.camera,
                    file=_storable(path),
                    reason=reason,
                    noticed=shift.clock.reading.at(time.monotonic()),
                    partly=problem.partly,
                )
                shift.deliver(Commit([entry.skipped], self._memory.remember(path, entry)))


def _storable(text: object) -> str:
    """A file's name need not be valid UTF-8."""
    return str(text).encode(errors="replace").decode()[-1000:]
