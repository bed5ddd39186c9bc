"""Committing records on a disk that may be full."""

import logging
import secrets
import shutil
import sqlite3
from collections import deque
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from shoalwatch_agent.service.device import StorageSettings
from shoalwatch_agent.service.storage.evidence import Evidence
from shoalwatch_agent.service.storage.thumbnail_budget import ThumbnailBudget
from shoalwatch_sync.edge.memory import Notes
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.edge.rescue import make_room
from shoalwatch_sync.records import Clip, Loss, Record, Thumbnail
from shoalwatch_sync.support.sqlite_faults import is_full

log = logging.getLogger(__name__)

_JOURNAL_BYTES = 1_500_000
"""Left free, because with no room for its journal SQLite cannot even delete."""
_BALLAST = "ballast"
"""A file that is only there to be deleted when the disk is full."""
_BALLAST_BYTES = 3_000_000
_ROOM_BYTES = 200_000
_LARGE_ROOM_BYTES = 8 * _ROOM_BYTES
_MOST_HELD = 300


class Commit(NamedTuple):
    """What goes into the outbox in one transaction."""

    records: list[Record]
    notes: Notes | None = None
    checkpoint: Clip | None = None


class Relief(IntEnum):
    """How much may be given up for room. Each level includes those before it."""

    NONE = 0
    VIDEO = 1
    SENT_RECORDS = 2
    """And thumbnails, whether sent or not."""
    UNSENT_RECORDS = 3
    MANY_UNSENT_RECORDS = 4


def clear_the_way(data_dir: Path, evidence: Evidence) -> None:
    """Free what can be freed without the database, which cannot be opened on a full disk."""
    if shutil.disk_usage(data_dir).free < 2 * _JOURNAL_BYTES:
        evidence.tidy()
    if shutil.disk_usage(data_dir).free < _JOURNAL_BYTES:
        (data_dir / _BALLAST).unlink(missing_ok=True)


class Storage:
    def __init__(self, outbox: Outbox, evidence: Evidence, settings: StorageSettings) -> None:
        self._outbox = outbox
        self._evidence = evidence
        self._settings = settings
        self._folder = outbox.path.parent
        self._thumbnail_budget = ThumbnailBudget(outbox, settings)
        self._held: deque[Commit] = deque()
        self._dropped_clips: list[Clip] = []
        """The first and the latest of the clips for which there was no room even in memory."""
        self.losses: list[Loss] = []
        """The caller alerts on these, and removes them."""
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
        ballast = self._folder / _BALLAST
        if not ballast.exists() and self.free_bytes > self._evidence.reserve_bytes + 2 * _BALLAST_BYTES:
            with suppress(OSError):
                ballast.write_bytes(secrets.token_bytes(_BALLAST_BYTES))  # Random, or a file system might compress it.
        self._limit_database()
        self._flush()

    def commit(self, commit: Commit) -> bool:
        """Whether it is on disk. If not, it is tried again until it is."""
        records = _without_thumbnails(commit.records)
        offered = [record for record in commit.records if isinstance(record, Thumbnail)]
        thumbnails = [] if self._evidence.exhausted else self._thumbnail_budget.spend_on(offered)
        notes = commit.notes or {}
        if thumbnails:
            notes = notes | self._thumbnail_budget.notes()
        if records or not self._held:  # A checkpoint is not worth holding.
            self._held.append(Commit([*records, *thumbnails], notes, commit.checkpoint))
        if len(self._held) > _MOST_HELD:
            self._drop_a_held_commit()
        self._flush()
        return not self._held

    def relieve(self, relief: Relief) -> None:
        if relief >= Relief.VIDEO:
            clear_the_way(self._folder, self._evidence)
            self._outbox.db.execute("PRAGMA wal_checkpoint").fetchall()
            self._limit_database()
        if relief >= Relief.SENT_RECORDS:
            wanted_bytes = _LARGE_ROOM_BYTES if relief == Relief.MANY_UNSENT_RECORDS else _ROOM_BYTES
            self.losses += make_room(self._outbox, wanted_bytes, unsent_too=relief >= Relief.UNSENT_RECORDS)

    def _drop_a_held_commit(self) -> None:
        """The oldest that holds a clip goes, or else the oldest of all."""
        oldest = next((commit for commit in self._held if _clips_of(commit)), self._held[0])
        self._held.remove(oldest)
        dropped = self._dropped_clips + _clips_of(oldest)
        self._dropped_clips = dropped[:1] + dropped[-1:]

    def _flush(self) -> None:
        while self._held and self._put(self._held[0]):
            self._held.popleft()
        if self._dropped_clips and not self._held:
            starts = [clip.start for clip in self._dropped_clips]
            self._dropped_clips = []
            loss = Loss(
                id=secrets.token_hex(8), what="clips", epoch=None, ranges=[], start=min(starts), end=max(starts)
            )
            self.losses.append(loss)
            self.commit(Commit([loss]))

    def _put(self, commit: Commit) -> bool:
        """Try again with more and more given up. Says whether the commit need not be held any longer."""
        for relief in Relief:
            # Unsent records are given up only for a new record, and only if that can help.
            if relief >= Relief.UNSENT_RECORDS and (not commit.records or self.free_bytes < _ROOM_BYTES):
                break
            records = _without_thumbnails(commit.records) if relief >= Relief.SENT_RECORDS else commit.records
            try:
                self.relieve(relief)
                with self._outbox.db.atomic():
                    self._outbox.put(records, commit.notes)
                    if commit.checkpoint:
                        self._outbox.checkpoint(commit.checkpoint)
                return True
            except sqlite3.OperationalError as error:
                if not is_full(error):
                    raise
        log.error("The disk is full, so records wait in memory")
        return not commit.records

    def _limit_database(self) -> None:
        """SQLite then reports a full disk while it can still recover from one."""
        db = self._outbox.db
        ((pages, page_bytes),) = db.execute("SELECT * FROM pragma_page_count, pragma_page_size").fetchall()
        most_bytes = min(self._settings.outbox_mb * 1e6, pages * page_bytes + self.free_bytes - _JOURNAL_BYTES)
        most_pages = max(int(most_bytes / page_bytes), 1)
        db.execute(f"PRAGMA max_page_count = {most_pages}").fetchall()


def _without_thumbnails(records: list[Record]) -> list[Record]:
    return [record for record in records if not isinstance(record, Thumbnail)]


def _clips_of(commit: Commit) -> list[Clip]:
    return [record for record in commit.records if isinstance(record, Clip)]
