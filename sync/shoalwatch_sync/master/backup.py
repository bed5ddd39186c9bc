"""Copying a whole master while it is in use. A backup is itself a SQLite master, whatever it was taken from."""

import secrets
import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from sqlalchemy import Connection, Engine, Table, delete, func, select
from sqlalchemy.exc import DatabaseError

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.database import DamagedError, is_url, open_master, writing
from shoalwatch_sync.master.rows import replace_rows
from shoalwatch_sync.master.tables import meta, metadata, notices, records
from shoalwatch_sync.support.replacing import replacing
from shoalwatch_sync.support.sqlite_faults import is_damage, set_aside

_ROWS_AT_ONCE = 500
_OWNER_ONLY = 0o600


def back_up(master: Engine, out: Path) -> None:
    if out.resolve() == Path(master.url.database or "").resolve():
        raise InputError(f"{out} is the database itself")
    if _is_in_use(out):
        raise InputError(f"{out} is a database in use; name another file")
    if out.is_file():
        open_master(str(out), write=False, any_version=True).dispose()  # Only an earlier backup is replaced.
    with replacing(out) as partial:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{partial}{suffix}").unlink(missing_ok=True)
        partial.touch(_OWNER_ONLY)
        if master.name == "sqlite":
            _copy_pages(master, partial)
        else:
            _copy_rows_to_file(master, partial)
        with closing(sqlite3.connect(partial)) as copy:
            if not _is_whole(copy):
                raise DamagedError("the master is damaged, so no backup was written; restore an earlier one")
            # This makes it one plain file, which can be read where nothing can be written.
            copy.execute("PRAGMA journal_mode = DELETE")


def restore(backup: Path, place: str) -> Path | None:
    """Gives the file in which what was there before is kept. Devices notice by themselves what has to be replayed."""
    _check_backup(backup, place)
    before = _keep_present_master(backup, place)
    with (
        _opened(place, write=True) as target,
        TemporaryDirectory(dir=None if is_url(place) else Path(place).parent) as folder,
    ):
        # A backup from an earlier release has to be migrated, and that is done to a copy.
        copy = shutil.copyfile(backup, Path(folder, "backup.db"))
        with _opened(str(copy), write=True) as migrated:
            _copy_rows(migrated, target, kept=[notices])  # Or the alerts that devices replay would be told again.
        with writing(target) as connection:  # A cursor from before must not pass for one of the restored history.
            replace_rows(connection, meta, [{"key": "restored", "value": secrets.token_hex(4)}])
    return before


def move(source: Engine, target: Engine) -> int:
    """Copy a master into an empty one, and give the number of records.

    It keeps its generation, so devices notice nothing.
    """
    with target.connect() as connection:
        for table in metadata.sorted_tables:
            if table is not meta and _has_rows(connection, table):
                raise InputError(f"--to already holds {table.name}; name an empty database")
    _copy_rows(source, target)
    with target.begin() as connection:
        if target.name == "postgresql":
            connection.exec_driver_sql("ANALYZE")
        return connection.execute(select(func.count()).select_from(records)).scalar_one()


def _check_backup(backup: Path, place: str) -> None:
    if backup.resolve() == Path(place).resolve():
        raise InputError(f"{backup} is the database itself")
    if _is_in_use(backup):
        raise InputError(f"{backup} is a database in use; take a backup of it with `shoalwatch master backup`")
    with _opened(str(backup), write=False, any_version=True) as source, _sqlite_connection(source) as file:
        if not _is_whole(file):
            raise InputError(f"{backup} is damaged; try an earlier backup")


def _keep_present_master(backup: Path, place: str) -> Path | None:
    """Back up the master that is about to be replaced. A damaged file is set aside as it is."""
    if is_url(place):
        return _back_up_beside(place, str(backup))
    if not Path(place).exists():
        return None
    try:
        return _back_up_beside(place, place)
    except DamagedError:
        return set_aside(Path(place))
    except DatabaseError as error:
        if not is_damage(error.orig or error):
            raise
        return set_aside(Path(place))


def _back_up_beside(place: str, neighbour: str) -> Path:
    names = (Path(f"{neighbour}.before-restore-{number}") for number in count(1))
    out = next(name for name in names if not name.exists())
    with _opened(place, write=True) as master:
        back_up(master, out)
    return out


def _copy_pages(master: Engine, out: Path) -> None:
    """SQLite copies whole pages many times as fast as rows can be copied."""
    with _sqlite_connection(master) as source, closing(sqlite3.connect(out)) as copy:
        source.backup(copy)


def _copy_rows_to_file(master: Engine, out: Path) -> None:
    try:
        with _opened(str(out), write=True) as copy:
            _copy_rows(master, copy)
    finally:
        Path(f"{out}.lock").unlink(missing_ok=True)


def _copy_rows(source: Engine, target: Engine, kept: Collection[Table] = ()) -> None:
    """From one snapshot, in one transaction. A `kept` table stays as it is in the target, unless it is empty."""
    with source.connect() as reader, writing(target) as writer:
        for table in metadata.sorted_tables:
            if table in kept and _has_rows(writer, table):
                continue
            writer.execute(delete(table))
            result = reader.execute(select(table), execution_options={"yield_per": _ROWS_AT_ONCE})
            for rows in result.mappings().partitions():
                writer.execute(table.insert(), [dict(row) for row in rows])


def _has_rows(connection: Connection, table: Table) -> bool:
    return connection.execute(select(table).limit(1)).first() is not None


def _is_in_use(path: Path) -> bool:
    return Path(f"{path}-wal").exists()


def _is_whole(file: sqlite3.Connection) -> bool:
    try:
        (answer,) = file.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError:
        return False
    return bool(answer == "ok")


@contextmanager
def _opened(place: str, *, write: bool, any_version: bool = False) -> Iterator[Engine]:
    engine = open_master(place, write=write, any_version=any_version)
    try:
        yield engine
    finally:
        engine.dispose()


@contextmanager
def _sqlite_connection(engine: Engine) -> Iterator[sqlite3.Connection]:
    with closing(engine.raw_connection()) as pooled:
        yield cast(sqlite3.Connection, pooled.driver_connection)
