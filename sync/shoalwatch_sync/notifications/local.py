"""Sending notices without a master.

A device does so for its own targets, from a queue on its disk. A collector does so from a queue in memory while its
master can store nothing.
"""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event, RLock, Thread

from sqlite_utils import Database

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.notifications import local_schema
from shoalwatch_sync.notifications.dispatcher import CLOSING_PATIENCE_S, UNDELIVERED_S, Dispatcher
from shoalwatch_sync.notifications.pacing import FLOOD_S
from shoalwatch_sync.notifications.queue import NoticeQueue
from shoalwatch_sync.notifications.targets import Target, addressed
from shoalwatch_sync.notifications.wording import Occasion, Place, notice_for, reference
from shoalwatch_sync.records import Alert
from shoalwatch_sync.support.local_database import locked, open_local

log = logging.getLogger(__name__)

_TURN_S = 1.0


class LocalQueue:
    """It is safe from any thread. If its disk fails, it carries on in memory, because people must still be told."""

    def __init__(self, folder: Path | None) -> None:
        """Without a `folder` it is in memory from the start."""
        self._lock = RLock()
        self._closing = ExitStack()
        self._in_memory = Database(sqlite3.connect(":memory:", check_same_thread=False))
        local_schema.migrations.apply(self._in_memory)
        self._db = self._in_memory
        if folder:
            self._open(folder / "notifications.db")

    @contextmanager
    def opened(self) -> Iterator[NoticeQueue]:
        """A transaction. If that fails on disk, the error is raised, and the next one is in memory."""
        with self._lock:
            try:
                with self._db.atomic():
                    yield _queue_in(self._db)
            except sqlite3.Error as error:
                if self._db is not self._in_memory:
                    log.error("Notifications wait in memory until the next start (%s)", error)
                    self._move_into_memory()
                raise

    def change(self, make: Callable[[NoticeQueue], object]) -> None:
        """Make a change in a transaction. If that fails on disk, it is made again in memory."""
        try:
            with self.opened() as queue:
                make(queue)
        except sqlite3.Error:
            with self.opened() as queue:
                make(queue)

    def close(self) -> None:
        with self._lock:
            self._closing.close()

    def _open(self, path: Path) -> None:
        self._closing.callback(locked(path).release)
        try:
            on_disk, _ = open_local(path, local_schema.migrations, local_schema.NEWEST, check=True)
        except InputError as error:
            log.error("%s; notifications wait in memory until the next start", error)
            return
        self._closing.callback(on_disk.close)
        self._db = on_disk
        self.change(NoticeQueue.end_leases)  # They were held by a process that has ended.

    def _move_into_memory(self) -> None:
        on_disk = self._db
        self._db = self._in_memory
        with suppress(sqlite3.Error):  # The disk may not even be readable.
            _queue_in(self._in_memory).take_over(_queue_in(on_disk))


def _queue_in(db: Database) -> NoticeQueue:
    return NoticeQueue(lambda statement, values: db.conn.execute(statement, values).fetchall())


class NoticeSender:
    """Turns alerts into notices in a `LocalQueue`, and sends them from a thread of its own."""

    def __init__(
        self,
        folder: Path | None,
        targets: Sequence[Target],
        *,
        undelivered_s: float = UNDELIVERED_S,
        flood_s: float = FLOOD_S,
    ) -> None:
        self.queue = LocalQueue(folder)
        self._targets = targets
        self._woken = Event()
        self._is_closing = False
        self.dispatcher = Dispatcher(
            self.queue.opened, targets, self._woken.set, undelivered_s=undelivered_s, flood_s=flood_s
        )
        self._thread = Thread(target=self._serve, name="notifier", daemon=True)
        self._thread.start()

    def tell(self, alert: Alert, place: Place, explorer_url: str | None = None) -> None:
        """The alert's notices are in the queue when this returns."""

        def add_notices(queue: NoticeQueue) -> None:
            notice = notice_for(alert, place, _occasion(alert, place, queue), explorer_url)
            for target in addressed(self._targets, alert.severity, place.names):
                queue.add(target, notice, time.time())

        self.queue.change(add_notices)
        self._woken.set()

    def close(self, patience_s: float = CLOSING_PATIENCE_S) -> None:
        """Wait a little for what is due. From a queue on disk, the rest is sent after the next start."""
        self._is_closing = True
        self._woken.set()
        self._thread.join()
        with suppress(sqlite3.Error):
            self.dispatcher.turn(start=patience_s > 0)
            self.dispatcher.finish(patience_s)
        self.queue.close()

    def _serve(self) -> None:
        while not self._is_closing:
            with suppress(sqlite3.Error):  # The queue has moved into memory.
                self.dispatcher.turn()
            self._woken.wait(_TURN_S)
            self._woken.clear()


def _occasion(alert: Alert, place: Place, queue: NoticeQueue) -> Occasion:
    if alert.cleared:
        return "cleared"
    if alert.severity == "critical" and queue.was_a_warning(reference(place.device, alert.id)):
        return "worse"
    return "raised"
