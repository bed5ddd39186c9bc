"""Opening a SQLite file that one process owns."""

import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from sqlite_utils import Database, Migrations

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.sqlite_faults import is_damage, is_full, set_aside


def locked(path: Path) -> BaseFileLock:
    """Keeps a second writer out until it is released."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_suffix(".lock"), thread_local=False)
    try:
        lock.acquire(timeout=2)
    except Timeout:
        raise InputError(
            f"{path.parent} is in use by another Shoalwatch; stop it, or choose another data_dir"
        ) from None
    return lock


def open_local(path: Path, migrations: Migrations, newest: str, check: bool) -> tuple[Database, Path | None]:
    """The database, migrated and durable, and where its predecessor was put if that was damaged.

    `check` reads the whole file. Without it, damage may show only later.
    """
    db = _open_unless_damaged(path, migrations, newest, check)
    if db is not None:
        return db, None
    aside = set_aside(path)
    db, _ = open_local(path, migrations, newest, check)
    return db, aside


def _open_unless_damaged(path: Path, migrations: Migrations, newest: str, check: bool) -> Database | None:
    try:
        return _open_even_on_a_full_disk(path, migrations, newest, check)
    except UnicodeDecodeError:
        return None
    except sqlite3.DatabaseError as error:
        if is_damage(error):
            return None
        raise InputError(f"{path}: {error}; check that its disk has room, and that this user may write there") from None


def _open_even_on_a_full_disk(path: Path, migrations: Migrations, newest: str, check: bool) -> Database | None:
    try:
        return _open(path, migrations, newest, check, exclusive=False)
    except sqlite3.OperationalError as error:
        if not is_full(error):
            raise
    return _open(path, migrations, newest, check, exclusive=True)


def _open(path: Path, migrations: Migrations, newest: str, check: bool, exclusive: bool) -> Database | None:
    """None if the check finds damage. An exclusive connection needs no file for sharing, and so no free space."""
    with ExitStack() as unless_usable:
        connection = unless_usable.enter_context(closing(sqlite3.connect(path, check_same_thread=False)))
        if exclusive:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        db = Database(connection)
        db.enable_wal()
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA journal_size_limit = 1000000")
        db.execute("PRAGMA wal_autocheckpoint = 200")  # A short journal still fits when the disk is nearly full.
        if any(applied.name > newest for applied in migrations.applied(db)):
            raise InputError(f"{path}: written by a newer Shoalwatch; upgrade to open it")
        if check and db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            return None
        migrations.apply(db)
        unless_usable.pop_all()
        return db
