"""Telling SQLite's faults apart, and putting a damaged file out of the way."""

import logging
import sqlite3
from itertools import count
from pathlib import Path

log = logging.getLogger(__name__)


def is_damage(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "unsupported file format" in str(error)


def is_full(error: BaseException) -> bool:
    """A full disk can also show as a failed write, or as a journal that cannot be made."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


def set_aside(path: Path) -> Path:
    """Rename a closed database, with its journal, to a name that is not taken."""
    aside = next(name for n in count(1) if not (name := path.with_name(f"{path.name}.damaged-{n}")).exists())
    for suffix in ("-wal", "-shm", ""):
        if (part := Path(f"{path}{suffix}")).exists():
            part.rename(f"{aside}{suffix}")
    log.error("%s is damaged, and has been set aside as %s", path, aside.name)
    return aside
