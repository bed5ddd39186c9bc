"""Committing records on a disk that may be full."""

import logging
import secrets
import shutil
import sqlite3
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from shoalwatch_agent.service.device import StorageSettings
from shoalwatch_agent.service.storage.evidence import Evidence
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.edge.rescue import make_room
from shoalwatch_sync.records import Clip, Loss, Record, Thumbnail
from shoalwatch_sync.support.sqlite_faults import is_full

log = logging.getLogger(__name__)

_JOURNAL_BYTES = 1_500_000
"""Left free, because with no room for its journal SQLite cannot even delete."""
_BALLAST_BYTES = 3_000_000
_ROOM_BYTES = 200_000
_MOST_HELD = 300
_BURST = 0.2  # Of a day's thumbnails. The rest comes evenly, so that no 24 hours exceed the budget.


class Commit(NamedTuple):
    records: list[Record]
    memory: dict[str, Any] | None = None
    checkpoint: Clip | None = None


def clear_the_way(data_dir: Path, evidence: Evidence) -> None:
    """Free what can be freed without the database, which cannot be opened on a full disk."""
    if shutil.disk_usage(data_dir).free < 2 * _JOURNAL_BYTES:
        evidence.tidy()
    if shutil.disk_usage(data_dir).free < _JOURNAL_BYTES:
        (data_dir / "ballast").unlink(missing_ok=True)


class Storage:
    def __init__(self, outbox: Outbox, evidence: Evidence, settings: StorageSettings) -> None:
        self._outbox, self._evidence, self._settings, self._folder = outbox, evidence, settings, outbox.path.parent
        self._held: deque[Commit] = deque()
        self._allowances: dict[str, list[float]] = outbox.recalled("thumbnails") or {}
        self._overflow: list[Clip] = []
        self.losses: list[Loss] = []
        """For the caller to alert on, and empty."""
        self.check()

    @property
    def free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    @property
    def stuck(self) -> bool:
        """The disk takes nothing, and commits wait in memory."""
        return bool(self._held)

    def check(self) -> None:
        """Call every few seconds."""
        ballast = self._folder / "ballast"
        if not ballast.exists() and self.free_bytes > self._evidence.reserve_bytes + 2 * _BALLAST_BYTES:
            with suppress(OSError):
                ballast.write_bytes(secrets.token_bytes(_BALLAST_BYTES))  # Random, or a file system might compress it.
        self._limit()
        self._flush()

    def commit(self, commit: Commit) -> bool:
        """Whether it is on disk. If not, it is tried again until it is."""
        records = [record for record in commit.records if not isinstance(record, Thumbnail)]
        thumbnails = list(self._affordable([record for record in commit.records if isinstance(record, Thumbnail)]))
        memory = (commit.memory or {}) | ({"thumbnails": self._allowances} if thumbnails else {})
        if records or not self._held:  # A checkpoint is not worth holding.
            self._held.append(Commit([*records, *thumbnails], memory, commit.checkpoint))
        if len(self._held) > _MOST_HELD:
            oldest = next((held for held in self._held if any(r.kind == "clip" for r in held.records)), self._held[0])
            self._held.remove(oldest)
            lost = [*self._overflow, *(record for record in oldest.records if isinstance(record, Clip))]
            self._overflow = lost[:1] + lost[-1:]
        self._flush()
        return not self._held

    def relieve(self, step: int = 0) -> None:
        """Video goes first; then thumbnails and acknowledged records; and only then what has not been sent."""
        clear_the_way(self._folder, self._evidence)
        self._outbox.db.execute("PRAGMA wal_checkpoint").fetchall()
        self._limit()
        if step:
            self.losses += make_room(self._outbox, _ROOM_BYTES * max(step - 1, 1) ** 3, unsent_too=step > 1)

    def _flush(self) -> None:
        while self._held and self._put(self._held[0]):
            self._held.popleft()
        if self._overflow and not self._held:
            times, self._overflow = sorted(clip.start for clip in self._overflow), []
            loss = Loss(id=secrets.token_hex(8), what="clips", epoch=None, ranges=[], start=times[0], end=times[-1])
            self.losses.append(loss)
            self.commit(Commit([loss]))

    def _put(self, commit: Commit) -> bool:
        # Unsent records are given up only for a new record, and only if that can help.
        for step in range(-1, 4 if commit.records else 2):
            try:
                if step > 1 and self.free_bytes < _ROOM_BYTES:
                    break
                if step >= 0:
                    self.relieve(step)
                with self._outbox.db.atomic():
                    self._outbox.put([r for r in commit.records if step < 1 or r.kind != "thumbnail"], commit.memory)
                    if commit.checkpoint:
                        self._outbox.checkpoint(commit.checkpoint)
                return True
            except sqlite3.OperationalError as error:
                if not is_full(error):
                    raise
        log.error("The disk is full, so records wait in memory")
        return not commit.records

    def _limit(self) -> None:
        """SQLite then reports a full disk while it can still recover from one."""
        db = self._outbox.db
        pages, page_bytes = db.execute("SELECT * FROM pragma_page_count, pragma_page_size").fetchall()[0]
        most_bytes = min(self._settings.outbox_mb * 1e6, pages * page_bytes + self.free_bytes - _JOURNAL_BYTES)
        db.execute(f"PRAGMA max_page_count = {max(int(most_bytes / page_bytes), 1)}").fetchall()

    def _affordable(self, thumbnails: list[Thumbnail]) -> Iterator[Thumbnail]:
        """A clip's second and third go only while there is plenty, so that as many clips as possible have one."""
        day_bytes, now_s = self._settings.thumbnails_mb_a_day * 1e6, self._outbox.running_s
        for index, thumbnail in enumerate(() if self._evidence.exhausted else thumbnails):
            left, then_s = self._allowances.get(thumbnail.camera, (day_bytes, now_s))
            left = min(left + max(now_s - then_s, 0) / 86400 * (1 - _BURST) * day_bytes, _BURST * day_bytes)
            cost = 0.76 * len(thumbnail.jpeg) + 200  # Compression undoes base64.
            if left - cost >= _BURST * day_bytes / 2 * (index > 0):
                self._allowances[thumbnail.camera] = [left - cost, now_s]
                yield thumbnail
