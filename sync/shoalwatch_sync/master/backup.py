"""Copying a whole master while it is in use. A backup is itself a SQLite master, whatever it was taken from."""

import secrets
import shutil
import sqlite3
from collections.abc import Collection
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from sqlalchemy import Engine, Table, delete, func, select
from sqlalchemy.exc import DatabaseError

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.database import DamagedError, open_master, writing
from shoalwatch_sync.master.tables import meta, metadata, notices, records
from shoalwatch_sync.support.replacing import replacing
from shoalwatch_sync.support.sqlite_faults import is_damage, set_aside


def back_up(master: Engine, out: Path) -> None:
    if out.resolve() == Path(master.url.database or "").resolve():
        raise InputError(f"{out} is the database itself")
    if Path(f"{out}-wal").exists():
        raise InputError(f"{out} is a database in use; name another file")
    if out.is_file():
        open_master(str(out), write=False, any_version=True).dispose()  # Only an earlier backup is replaced.
    with replacing(out) as partial:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{partial}{suffix}").unlink(missing_ok=True)
        partial.touch(0o600)
        if master.name == "sqlite":  # By whole pages, which is many times as fast as by rows.
            with closing(master.raw_connection()) as source, closing(sqlite3.connect(partial)) as pages:
                cast(sqlite3.Connection, source.driver_connection).backup(pages)
        else:
            copy = open_master(str(partial), write=True)
            try:
                _copy(master, copy)
            finally:
                copy.dispose()
                Path(f"{partial}.lock").unlink(missing_ok=True)
        with closing(sqlite3.connect(partial)) as whole:
            if not _is_whole(whole):
                raise DamagedError("the master is damaged, so no backup was written; restore an earlier one")
            # One plain file, which can be read where nothing can be written.
            whole.execute("PRAGMA journal_mode = DELETE")


def _is_whole(file: sqlite3.Connection) -> bool:
    with suppress(sqlite3.DatabaseError):
        return bool(file.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok")
    return False


def restore(backup: Path, place: str) -> Path | None:
    """Gives the file in which what was there before is kept. Devices notice by themselves what has to be replayed."""
    if backup.resolve() == Path(place).resolve():
        raise InputError(f"{backup} is the database itself")
    if Path(f"{backup}-wal").exists():
        raise InputError(f"{backup} is a database in use; take a backup of it with `shoalwatch master backup`")
    source, before = open_master(str(backup), write=False, any_version=True), None
    with closing(source.raw_connection()) as file:
        if not _is_whole(cast(sqlite3.Connection, file.driver_connection)):
            raise InputError(f"{backup} is damaged; try an earlier backup")
    is_file = "://" not in place
    if not is_file or Path(place).exists():
        stem = place if is_file else backup
        before = next(name for n in count(1) if not (name := Path(f"{stem}.before-restore-{n}")).exists())
        try:
            present = open_master(place, write=True)
            try:
                back_up(present, before)
            finally:
                present.dispose()
        except (DamagedError, DatabaseError) as error:
            if not is_file or (isinstance(error, DatabaseError) and not is_damage(error.orig or error)):
                raise
            before = set_aside(Path(place))
    target = open_master(place, write=True)
    with TemporaryDirectory(dir=Path(place).parent if is_file else None) as folder:
        # A copy, because a backup from an earlier release has to be migrated.
        migrated = open_master(str(shutil.copyfile(backup, Path(folder, "backup.db"))), write=True)
        _copy(migrated, target, kept=[notices])  # Or the alerts that devices replay would be told again.
        with writing(target) as connection:  # A cursor from before must not pass for one of the restored history.
            connection.execute(delete(meta).filter_by(key="restored"))
            connection.execute(meta.insert().values(key="restored", value=secrets.token_hex(4)))
        for engine in (source, migrated, target):
            engine.dispose()
    return before


def move(source: Engine, target: Engine) -> int:
    """Into an empty master. It keeps its generation, so devices notice nothing. Gives the number of records."""
    with target.connect() as connection:
        for table in (table for table in metadata.sorted_tables if table is not meta):
            if connection.execute(select(table).limit(1)).first():
                raise InputError(f"--to already holds {table.name}; name an empty database")
    _copy(source, target)
    with target.begin() as connection:
        if target.name == "postgresql":
            connection.exec_driver_sql("ANALYZE")
        return connection.execute(select(func.count()).select_from(records)).scalar_one()


def _copy(source: Engine, target: Engine, kept: Collection[Table] = ()) -> None:
    """From one snapshot, in one transaction. A `kept` table stays as it is in the target, unless it is empty."""
    with source.connect() as reader, writing(target) as writer:
        for table in metadata.sorted_tables:
            if table in kept and writer.execute(select(table).limit(1)).first():
                continue
            writer.execute(delete(table))
            for rows in reader.execute(select(table), execution_options={"yield_per": 500}).mappings().partitions():
                writer.execute(table.insert(), list(map(dict, rows)))
