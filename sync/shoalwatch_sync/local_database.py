"""Opening a SQLite file that one process owns."""

import sqlite3
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from sqlite_utils import Database, Migrations

from shoalwatch_sync.errors import InputError


def open_local(path: Path, migrations: Migrations, newest: str) -> tuple[Database, BaseFileLock]:
    """The database, migrated and durable, and the lock that keeps a second writer out until it is released."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_suffix(".lock"))
    try:
        lock.acquire(timeout=2)
    except Timeout:
        raise InputError(
            f"{path.parent} is in use by another Shoalwatch; stop it, or choose another data_dir"
        ) from None
    try:
        db = Database(sqlite3.connect(path, check_same_thread=False))
        db.enable_wal()
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA journal_size_limit = 8000000")
        if any(applied.name > newest for applied in migrations.applied(db)):
            raise sqlite3.DatabaseError("written by a newer Shoalwatch; upgrade to open it")
        migrations.apply(db)
    except sqlite3.DatabaseError as error:
        lock.release()
        raise InputError(f"{path}: {error}") from None
    return db, lock
