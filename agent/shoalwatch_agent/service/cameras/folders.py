"""The worker for a camera whose footage comes as videos or still pictures, into a folder that is watched."""

import heapq
import logging
import time
from collections.abc import Sequence
from enum import IntEnum
from itertools import count
from pathlib import Path
from typing import NamedTuple

from shoalwatch_agent.files.footage import Kind
from shoalwatch_agent.service.cameras.context import CameraWork, WorkerContext
from shoalwatch_agent.service.cameras.file_memory import Claims, Entry, FileMemory, key_of
from shoalwatch_agent.service.cameras.watchlist import SETTLING_S, Stamp, Watchlist, stamp_of
from shoalwatch_agent.service.cameras.ways import way_of, ways_of_0_1_0
from shoalwatch_agent.service.storage.commits import Commit
from shoalwatch_agent.service.storage.evidence import Evidence
from shoalwatch_agent.video.isolated_file import IsolatedFile
from shoalwatch_agent.video.named_times import named_time
from shoalwatch_agent.video.origin import Origin
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.records import Record, Skipped
from shoalwatch_sync.support.supervision import Every

log = logging.getLogger(__name__)

REPORTED_AFTER_S = 15.0
"""A file that cannot be read may still be being copied."""
_LOOK_S = 0.5
_FORGETTING_S = 30.0
_LONGEST_TEXT = 1000
_NO_STAMP = Stamp(size=0, modified_ns=0, inode=0, permissions=0)


class _Turn(IntEnum):
    """The order in which files are analysed."""

    NEW = 0
    BACKLOG = 1
    """It was there at the start."""
    AGAIN = 2
    """It has been analysed, but in another way."""


class _Due(NamedTuple):
    turn: _Turn
    order: int
    path: Path
    stamp: Stamp | None


class _Problem(NamedTuple):
    reason: str
    since_s: float
    partly: bool = False


class Folder:
    """It outlives its workers, so that a file that hung one is not given to the next."""

    def __init__(
        self, work: CameraWork, sources: Sequence[Path], outbox: Outbox, evidence: Evidence, claims: Claims
    ) -> None:
        self._memory = FileMemory(work.settings.id, outbox, claims)
        self._watchlist = Watchlist(
            sources, outbox.path.parent, evidence.folder, lambda folder: self._memory.of(folder).holds
        )
        self._way = way_of(work)
        self._same_ways = {self._way, *ways_of_0_1_0(work, outbox.analyses())}
        self._due: list[_Due] = []
        """A heap."""
        self._order = count()
        self._has_looked = False
        self._backlog: set[Path] = set()
        self._problems: dict[Path, _Problem] = {}
        self._passed_over: dict[Path, str] = {}

    def watch(self, context: WorkerContext) -> None:
        look_due = Every(_LOOK_S)
        forgetting_due = Every(_FORGETTING_S)
        while context.pulse.beat():
            if look_due() and not (context.once and self._has_looked):
                self._look(context)
                self._report_problems(context, REPORTED_AFTER_S)
            if forgetting_due() and not context.once:
                self._forget_files_that_are_gone(context)
            if self._due:
                self._take_next(context)
                continue
            if self._watchlist.fault:
                context.report("down", self._watchlist.fault)
            else:
                context.report("idle", "waiting for files")
            if context.once:
                self._report_problems(context, patience_s=0)
                return
            context.pulse.rest(_LOOK_S)

    def _look(self, context: WorkerContext) -> None:
        settled = self._watchlist.settled(0 if context.once else SETTLING_S)
        if not self._has_looked:
            self._has_looked = True
            self._backlog = set(self._watchlist.stamps)
            if context.once and not (self._watchlist.stamps or self._watchlist.fault):
                log.error("There are no video files or pictures to analyse")
                context.status.failures += 1
        for path in settled:
            stamp = self._watchlist.stamps[path]
            turn = self._turn_of(path, stamp)
            if turn is not None:
                heapq.heappush(self._due, _Due(turn, next(self._order), path, stamp))
            self._backlog.discard(path)
        self._note_passed_over(self._watchlist.passed_over)

    def _turn_of(self, path: Path, stamp: Stamp | None) -> _Turn | None:
        """None if the file has been analysed as it is, in the present way."""
        entry = self._memory.of(path)
        if stamp and entry.stamp == stamp.size_and_time:
            return None if entry.way in self._same_ways else _Turn.AGAIN
        return _Turn.BACKLOG if path in self._backlog else _Turn.NEW

    def _note_passed_over(self, passed_over: dict[Path, str]) -> None:
        for path, reason in passed_over.items():
            if self._passed_over.get(path) != reason:
                self._problems[path] = _Problem(reason, time.monotonic())
        for path in self._passed_over.keys() - passed_over.keys():
            self._problems.pop(path, None)
        self._passed_over = passed_over

    def _forget_files_that_are_gone(self, context: WorkerContext) -> None:
        """Nothing is forgotten while a folder cannot be read, or while all are empty."""
        if self._watchlist.is_whole and self._watchlist.stamps:
            notes = self._memory.forget_all_but([*self._watchlist.stamps, *self._passed_over])
            if notes:
                context.deliver(Commit([], notes))

    def _take_next(self, context: WorkerContext) -> None:
        """A file that has changed since it was queued is left, and will be due again once it has settled."""
        due = heapq.heappop(self._due)
        if context.once or (due.stamp and due.stamp == stamp_of(due.path)):
            self._try(context, due.path, due.stamp or _NO_STAMP)

    def _try(self, context: WorkerContext, path: Path, stamp: Stamp) -> None:
        context.report("analysing", f"analysing {path.name}")
        # It counts as failed until it ends well, since it may hang or end this worker.
        context.status.failures += 1
        self._problems[path] = _Problem("its analysis hung or failed; the device's log says why", time.monotonic())
        entry = Entry(stamp=stamp.size_and_time, way=self._way, path=_storable(path.absolute()), inode=stamp.inode)
        try:
            if path in self._watchlist.stills:
                records = context.analyse_still(self._watchlist.stills[path])
                self._finish(context, path, entry, kind="pictures", records=records)
            else:
                self._analyse(context, path, entry)
        except (InputError, OSError) as error:
            if context.pulse.beat():
                said = getattr(error, "strerror", None) or str(error)
                reason = said.removeprefix(f"{path}: ")
                log.error("%s: %s", path, reason)
                self._problems[path] = _Problem(reason, time.monotonic())
                return
        context.status.failures -= 1

    def _analyse(self, context: WorkerContext, path: Path, entry: Entry) -> None:
        work = context.work
        video = IsolatedFile(path, work.settings.fps, context.decoders)
        origin = work.pipeline.origin_of(video, work.start)
        named = named_time(path.absolute())
        entry.digest = video.digest
        entry.opening = video.opening.digest
        entry.named = named.readings[0].isoformat() if named else None
        entry.start = origin.start.utc.isoformat()

        earlier = self._name_footage(origin, path, entry)
        if earlier:
            origin.judged_s = earlier.judged_s
        if origin.start.doubt:
            log.warning("Its time is in doubt, since %s: %s", origin.start.doubt.for_an_agent, path)

        outcome = {"digest", "way", "start"}
        if earlier and earlier.model_dump(include=outcome) == entry.model_dump(include=outcome):
            log.info("%s: already analysed", path)
            entry.seconds = earlier.seconds
        else:
            entry.seconds = context.analyse(video.frames(work.settings.working_pixels), origin, path)
        if not context.pulse.beat():
            return
        self._finish(context, path, entry, kind="videos", shortfall=video.shortfall, earlier=earlier)
        if video.losses:
            log.warning("%s: %s", path, "; ".join(video.losses))

    def _name_footage(self, origin: Origin, path: Path, entry: Entry) -> Entry | None:
        """Give the footage the source that it has had before, or one of its own. Gives its earlier entry, if any."""
        earlier = self._memory.earlier_form(path, entry)
        is_named_by_content = origin.source == entry.digest
        if earlier and earlier.source and (is_named_by_content or earlier.digest != entry.digest or not earlier.path):
            origin.source = earlier.source
        elif is_named_by_content:
            origin.source = self._memory.source_for(entry)
        entry.source = origin.source
        return earlier if earlier and earlier.source == origin.source else None

    def _finish(
        self,
        context: WorkerContext,
        path: Path,
        entry: Entry,
        *,
        kind: Kind,
        records: Sequence[Record] = (),
        shortfall: str | None = None,
        earlier: Entry | None = None,
    ) -> None:
        """The records and the note that their file is done are committed together."""
        if context.pulse.replaced:
            return
        del self._problems[path]
        skipped = self._memory.of(path).skipped
        if earlier and not skipped:
            skipped = earlier.skipped
        if shortfall:
            self._problems[path] = _Problem(shortfall, time.monotonic(), partly=True)
            entry.skipped = skipped
        elif skipped:
            records = [*records, skipped.model_copy(update={"mended": True})]
        notes = self._memory.remember(path, entry)
        if not self._memory.of(path.parent).holds:
            notes |= self._memory.remember(path.parent, Entry(holds=kind))
        if kind == "videos":
            notes |= context.learned
        context.deliver(Commit(list(records), notes))

    def _report_problems(self, context: WorkerContext, patience_s: float) -> None:
        """Each is reported once, whatever the restarts, unless its file has been renamed or is growing."""
        deployment = context.work.pipeline.deployment
        for path, problem in list(self._problems.items()):
            if time.monotonic() - problem.since_s < patience_s or self._watchlist.is_changing(path):
                continue
            del self._problems[path]
            entry = self._memory.of(path)
            reason = _storable(problem.reason)
            is_there = context.once or path in self._watchlist.stamps or path in self._passed_over
            if is_there and not (entry.skipped and entry.skipped.reason == reason):
                entry.skipped = Skipped(
                    id=digest_of([deployment.camera, key_of(path)]),
                    simulated=deployment.simulated,
                    deployment=deployment.id,
                    camera=deployment.camera,
                    file=_storable(path),
                    reason=reason,
                    noticed=context.clock.reading.at(time.monotonic()),
                    partly=problem.partly,
                )
                context.deliver(Commit([entry.skipped], self._memory.remember(path, entry)))


def _storable(text: object) -> str:
    """A file's name need not be valid UTF-8."""
    return str(text).encode(errors="replace").decode()[-_LONGEST_TEXT:]
