"""Opening the master database, on SQLite or PostgreSQL, and writing to it one writer at a time."""

import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.migrating import migrate
from shoalwatch_sync.master.tables import meta
from shoalwatch_sync.support.credentials import holds_credentials
from shoalwatch_sync.support.sqlite_faults import is_damage

_WRITER_LOCK = 0x5A0A1  # The number of the advisory lock that every writer takes on PostgreSQL.
_BUSY_S = 10
_MOST_EXTRA_CONNECTIONS = 50
_URL_FORM = "--db should be a file, or a URL such as postgresql://user@host/shoalwatch"
_SHARED_FOLDER = stat.S_ISGID | stat.S_IWGRP
_SHARED_FILE = 0o660


class UnavailableError(InputError):
    """The database is full, locked or out of reach. Trying later may help."""


class DamagedError(UnavailableError):
    """The database's file is damaged."""


def open_master(place: str, write: bool, create: bool = True, any_version: bool = False) -> Engine:
    """Open a SQLite file or a database URL. Only a writer creates or migrates it."""
    engine = _engine_for(place, write)
    shown = engine.url.set(query={}).render_as_string() if is_url(place) else place
    is_sqlite = engine.name == "sqlite"
    if is_sqlite:
        _prepare_file(Path(engine.url.database or ""), shown, write=write, create=create)
        _tune_sqlite(engine, write)
    try:
        transaction = writing(engine) if write and not is_sqlite else engine.begin()
        with transaction as connection:
            migrate(connection, shown, write=write, any_version=any_version)
        if write and is_sqlite:
            with engine.connect() as connection:  # Only now, so that another program's file is left as it was.
                connection.connection.cursor().execute("PRAGMA journal_mode = WAL")
    except DBAPIError as error:
        engine.dispose()
        raise explained(error, shown) from None
    return engine


def is_url(place: str) -> bool:
    return "://" in place


def explained(error: DBAPIError, shown: str) -> InputError:
    """The database's error as one line for the user. `shown` names the database."""
    cause = " ".join(str(error.orig).split())
    if is_damage(error.orig or error):
        return DamagedError(f"{shown}: {cause}")
    if "readonly database" in cause:
        return InputError(f"{shown}: this user may not write it; use sudo, or join the group that owns it")
    if isinstance(error, OperationalError):
        return UnavailableError(f"{shown}: {cause}")
    return InputError(f"{shown}: {cause}")


def impatient(master: Engine) -> Engine:
    """The same database, for a service that must go on when another writer keeps the lock."""
    return master.execution_options(lock_patience_s=_BUSY_S)


def writing(master: Engine) -> AbstractContextManager[Connection]:
    """A write transaction. There is one at a time, so that merges and change numbers cannot interleave."""
    patience_s = master.get_execution_options().get("lock_patience_s")
    if master.name == "sqlite":
        return _writing_sqlite(master, patience_s)
    return _writing_postgresql(master, patience_s)


def utc_now() -> datetime:
    """The time as the master stores it: in UTC, without a zone."""
    return datetime.now(UTC).replace(tzinfo=None)


def generation(connection: Connection) -> str:
    """Names this master and its backups. When it changes, devices send again all that they still hold."""
    return str(connection.execute(select(meta.c.value).where(meta.c.key == "generation")).scalar_one())


def _engine_for(place: str, write: bool) -> Engine:
    """No message here repeats `place`, which may hold a password."""
    if not is_url(place) and holds_credentials(place) and not Path(place).exists():
        raise InputError(_URL_FORM)
    try:
        url = make_url(place) if is_url(place) else URL.create("sqlite", database=place)
        options: dict[str, Any] = {"max_overflow": _MOST_EXTRA_CONNECTIONS}
        if url.get_backend_name() != "sqlite":
            if "@" in f"{url.host}{url.database}":
                raise InputError("in the password of --db, write @ as %40 and / as %2F; or give it as PGPASSWORD")
            options["pool_pre_ping"] = True
            if not write:  # A reader must see one moment, as it does on SQLite.
                options["isolation_level"] = "REPEATABLE READ"
        return create_engine(url, **options)
    except (ArgumentError, ValueError):
        raise InputError(_URL_FORM) from None
    except ModuleNotFoundError:
        raise InputError("this database needs a driver: pip install '.[postgres]'") from None


@contextmanager
def _writing_postgresql(master: Engine, patience_s: float | None) -> Iterator[Connection]:
    with master.begin() as connection:
        if patience_s:
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{patience_s}s'")
        connection.execute(select(func.pg_advisory_xact_lock(_WRITER_LOCK)))
        yield connection


@contextmanager
def _writing_sqlite(master: Engine, patience_s: float | None) -> Iterator[Connection]:
    """A lock file covers the transaction, and also the checkpoint that may follow its commit.

    Older SQLite can corrupt a database when one connection writes while another checkpoints.
    """
    from filelock import FileLock, Timeout

    lock = FileLock(f"{master.url.database}.lock")
    try:
        lock.acquire(timeout=patience_s)
    except OSError as error:
        cause = "another program keeps its lock" if isinstance(error, Timeout) else f"its lock: {error.strerror}"
        raise OperationalError(None, None, OSError(cause)) from None
    try:
        with master.begin() as connection:
            yield connection
    finally:
        lock.release()


def _prepare_file(path: Path, shown: str, *, write: bool, create: bool) -> None:
    may_create = write and create
    if not may_create and not path.is_file():
        raise InputError(f"{shown}: no such database; the collector or the demo makes it")
    path.parent.mkdir(parents=True, exist_ok=True)
    if write:
        _share_with_the_group(path)


def _share_with_the_group(path: Path) -> None:
    """In a folder that a group shares, all its members can write the master, whoever made it and with what umask.

    SQLite would never make a file that its group can write. It gives its journals the permissions of the database.
    """
    if path.parent.stat().st_mode & _SHARED_FOLDER != _SHARED_FOLDER:
        return
    made_here = [path, Path(f"{path}.lock")]
    journals = [Path(f"{path}-wal"), Path(f"{path}-shm")]
    for file in made_here + journals:
        with suppress(OSError):  # There is no such journal, or the file is another member's, who has done the same.
            if file in made_here and not file.exists():
                file.touch()
            file.chmod(_SHARED_FILE)


def _tune_sqlite(engine: Engine, write: bool) -> None:
    @event.listens_for(engine, "connect")
    def connect(connection: Any, _: Any) -> None:
        connection.isolation_level = None  # Transactions are begun below, not by the driver.
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute(f"PRAGMA busy_timeout = {_BUSY_S * 1000}")
        connection.execute(f"PRAGMA query_only = {not write}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A deferred transaction that has read fails at once if another writes first, whatever the timeout.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
