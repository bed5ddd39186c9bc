"""A queue of notices that needs no master: a device's on its disk, or one in memory when nothing can be stored."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event, RLock, Thread

from sqlite_utils import Database, Migrations

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.notifications.dispatcher import Dispatcher
from shoalwatch_sync.notifications.queue import NoticeQueue
from shoalwatch_sync.notifications.targets import Target, addressed
from shoalwatch_sync.notifications.wording import Occasion, Place, notice_for, reference
from shoalwatch_sync.records import Alert
from shoalwatch_sync.support.local_database import locked, open_local

log = logging.getLogger(__name__)

_NEWEST = "0002"
_migrations = Migrations("notifications")


@_migrations(name="0001")
def _create(db: Database) -> None:
    db.executescript("""
        CREATE TABLE notices (
            target TEXT NOT NULL, key TEXT NOT NULL, kind TEXT NOT NULL, title TEXT NOT NULL, body TEXT NOT NULL,
            happened_s REAL NOT NULL, snapshot BLOB, sent_s REAL, UNIQUE (target, key)
        ) STRICT;
        CREATE INDEX by_sending ON notices (target, sent_s);
    """)


@_migrations(name="0002")
def _as_in_the_master(db: Database) -> None:
    db.executescript("""
        ALTER TABLE notices ADD number INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE notices ADD reference TEXT NOT NULL DEFAULT '';
        ALTER TABLE notices ADD link TEXT;
        ALTER TABLE notices ADD target_name TEXT NOT NULL DEFAULT 'earlier target';
        ALTER TABLE notices ADD queued_s REAL NOT NULL DEFAULT 0;
        ALTER TABLE notices ADD leased_until_s REAL NOT NULL DEFAULT 0;
        ALTER TABLE notices ADD failures INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE notices ADD sending INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE notices ADD reported INTEGER NOT NULL DEFAULT 0;
        UPDATE notices SET number = rowid;
        CREATE INDEX by_number ON notices (number);
        CREATE INDEX by_reference ON notices (reference);
        CREATE INDEX unsent ON notices (number) WHERE sent_s IS NULL;
    """)
    keys = db.execute("SELECT key, rowid FROM notices").fetchall()
    references = [(reference(*key.split("/")[:2]), row) for key, row in keys]
    db.conn.executemany("UPDATE notices SET reference = ? WHERE rowid = ?", references)


class LocalQueue:
    """Safe from any thread. If its disk fails, it carries on in memory, because people must still be told."""

    def __init__(self, folder: Path | None) -> None:
        """Without a `folder` it is in memory from the start."""
        self._lock = RLock()
        self._closing = ExitStack()
        self._db = Database(sqlite3.connect(":memory:", check_same_thread=False))
        _migrations.apply(self._db)
        self._spare: Database | None = None
        if folder:
            self._open(folder / "notifications.db")

    def _open(self, path: Path) -> None:
        self._closing.callback(locked(path).release)
        try:
            on_disk = open_local(path, _migrations, _NEWEST, check=True)[0]
        except InputError as error:
            log.error("%s; notifications wait in memory until the next start", error)
            return
        self._closing.callback(on_disk.close)
        self._spare, self._db = self._db, on_disk
        self.change(lambda _: self._db.execute("UPDATE notices SET leased_until_s = 0 WHERE sent_s IS NULL"))

    @contextmanager
    def opened(self) -> Iterator[NoticeQueue]:
        """A transaction. If that fails on disk, the error is raised, and the next one is in memory."""
        with self._lock:
            try:
                with self._db.atomic():
                    yield _queue_in(self._db)
            except sqlite3.Error as error:
                if self._spare is not None:
                    log.error("Notifications wait in memory until the next start (%s)", error)
                    on_disk, self._db, self._spare = self._db, self._spare, None
                    with suppress(sqlite3.Error):
                        _queue_in(self._db).take_over(_queue_in(on_disk))
                raise

    def change(self, make: Callable[[NoticeQueue], object]) -> None:
        try:
            with self.opened() as queue:
                make(queue)
        except sqlite3.Error:
            with self.opened() as queue:
                make(queue)

    def close(self) -> None:
        with self._lock:
            self._closing.close()


def _queue_in(db: Database) -> NoticeQueue:
    return NoticeQueue(lambda statement, values: db.conn.execute(statement, values).fetchall())


class NoticeSender:
    """Sends from a thread of its own."""

    def __init__(self, folder: Path | None, targets: Sequence[Target], **timing: float) -> None:
        """`timing` is for its dispatcher."""
        self.queue = LocalQueue(folder)
        self._targets = targets
        self._woken = Event()
        self._closing = False
        self.dispatcher = Dispatcher(self.queue.opened, targets, self._woken.set, **timing)
        self._thread = Thread(target=self._serve, name="notifier", daemon=True)
        self._thread.start()

    def tell(self, alert: Alert, place: Place, explorer_url: str | None = None) -> None:
        """Its notices are in the queue when this returns."""

        def add(queue: NoticeQueue) -> None:
            occasion: Occasion = "cleared" if alert.cleared else "raised"
            is_open_and_critical = alert.severity == "critical" and not alert.cleared
            if is_open_and_critical and queue.was_a_warning(reference(place.device, alert.id)):
                occasion = "worse"
            notice = notice_for(alert, place, occasion, explorer_url)
            for target in addressed(self._targets, alert.severity, (place.site, place.device)):
                queue.add(target, notice, time.time())

        self.queue.change(add)
        self._woken.set()

    def close(self, patience_s: float = 5.0) -> None:
        """Waits a little for what is due. The rest is sent after the next start."""
        self._closing = True
        self._woken.set()
        self._thread.join()
        with suppress(sqlite3.Error):
            self.dispatcher.turn(start=patience_s > 0)
            self.dispatcher.finish(patience_s)
        self.queue.close()

    def _serve(self) -> None:
        while not self._closing:
            with suppress(sqlite3.Error):  # The queue has moved into memory.
                self.dispatcher.turn()
            self._woken.wait(1.0)
            self._woken.clear()
