"""Telling SQLite's faults apart, and putting a damaged file out of the way."""

import logging
import sqlite3
from itertools import count
from pathlib import Path

log = logging.getLogger(__name__)


def _primary_code(error: BaseException) -> int:
    """It is the lowest byte of SQLite's extended result code."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_damage(error: BaseException) -> bool:
    code = _primary_code(error)
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "unsupported file format" in str(error)


def is_full(error: BaseException) -> bool:
    """A full disk can also show as a failed write, or as a journal that cannot be made."""
    return _primary_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


def set_aside(path: Path) -> Path:
    """Rename a closed database, with its journal, to a name that is not taken."""
    candidates = (path.with_name(f"{path.name}.damaged-{number}") for number in count(1))
    aside = next(candidate for candidate in candidates if not candidate.exists())
    for suffix in ("-wal", "-shm", ""):
        part = Path(f"{path}{suffix}")
        if part.exists():
            part.rename(f"{aside}{suffix}")
    log.error("%s is damaged, and has been set aside as %s", path, aside.name)
    return aside
