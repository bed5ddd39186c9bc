"""Opening the master database, and bringing its tables up to date."""

import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, inspect, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.tables import meta
from shoalwatch_sync.support.credentials import holds_credentials
from shoalwatch_sync.support.sqlite_faults import is_damage

_WRITER_LOCK = 0x5A0A1
_BUSY_S = 10
_URL_FORM = "--db should be a file, or a URL such as postgresql://user@host/shoalwatch"
_SHARED_FOLDER = stat.S_ISGID | stat.S_IWGRP
MIGRATIONS = Path(__file__).parent / "migrations"


class UnavailableError(InputError):
    """The database is full, locked or out of reach. Trying later may help."""


class DamagedError(UnavailableError):
    pass


def open_master(place: str, write: bool, create: bool = True, any_version: bool = False) -> Engine:
    """Open a SQLite file or a database URL. Only a writer creates or migrates it."""
    if "://" not in place and holds_credentials(place) and not Path(place).exists():
        raise InputError(_URL_FORM)
    try:
        url = make_url(place) if "://" in place else URL.create("sqlite", database=place)
        if "@" in f"{url.host}{url.database}" and url.get_backend_name() != "sqlite":
            raise InputError("in the password of --db, write @ as %40 and / as %2F; or give it as PGPASSWORD")
        # A reader must see one moment, as it does on SQLite.
        snapshot = {} if write or url.get_backend_name() == "sqlite" else {"isolation_level": "REPEATABLE READ"}
        engine = create_engine(url, pool_pre_ping=url.get_backend_name() != "sqlite", max_overflow=50, **snapshot)
    except (ArgumentError, ValueError):
        raise InputError(_URL_FORM) from None
    except ModuleNotFoundError:
        raise InputError("this database needs a driver: pip install '.[postgres]'") from None
    shown = url.set(query={}).render_as_string() if "://" in place else place
    if url.get_backend_name() == "sqlite":
        path = Path(url.database or "")
        if not (write and create) and not path.is_file():
            raise InputError(f"{shown}: no such database; the collector or the demo makes it")
        path.parent.mkdir(parents=True, exist_ok=True)
        if write:
            _share_with_the_group(path)
        _tune_sqlite(engine, write)
    try:
        with writing(engine) if write and url.get_backend_name() != "sqlite" else engine.begin() as connection:
            _migrate(connection, shown, write, any_version)
        if write and url.get_backend_name() == "sqlite":
            with engine.connect() as connection:  # Only now, so that another program's file is left as it was.
                connection.connection.cursor().execute("PRAGMA journal_mode = WAL")
    except DBAPIError as error:
        engine.dispose()
        raise explained(error, shown) from None
    return engine


def explained(error: DBAPIError, shown: str) -> InputError:
    cause = " ".join(str(error.orig).split())
    if is_damage(error.orig or error):
        return DamagedError(f"{shown}: {cause}")
    if "readonly database" in cause:
        return InputError(f"{shown}: this user may not write it; use sudo, or join the group that owns it")
    return (UnavailableError if isinstance(error, OperationalError) else InputError)(f"{shown}: {cause}")


def impatient(master: Engine) -> Engine:
    """The same database, for a service that must go on when another writer keeps the lock."""
    return master.execution_options(lock_patience_s=_BUSY_S)


@contextmanager
def writing(master: Engine) -> Iterator[Connection]:
    """A write transaction. The lock also covers the checkpoint that may follow its commit, because older SQLite
    can corrupt a database when one connection writes while another checkpoints."""
    patience_s = master.get_execution_options().get("lock_patience_s")
    if master.name != "sqlite":
        with master.begin() as connection:
            if patience_s:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{patience_s}s'")
            # One writer at a time here too, so that merges and change numbers cannot interleave.
            connection.execute(select(func.pg_advisory_xact_lock(_WRITER_LOCK)))
            yield connection
        return

    from filelock import FileLock, Timeout

    lock = FileLock(f"{master.url.database}.lock")
    try:
        lock.acquire(patience_s or -1)
    except OSError as error:
        cause = "another program keeps its lock" if isinstance(error, Timeout) else f"its lock: {error.strerror}"
        raise OperationalError(None, None, OSError(cause)) from None
    try:
        with master.begin() as connection:
            yield connection
    finally:
        lock.release()


def _share_with_the_group(path: Path) -> None:
    """In a folder that a group shares, all its members can write the master, whoever made it and with what umask.

    SQLite would never make a file that its group can write. It gives its journals the permissions of the database.
    """
    if path.parent.stat().st_mode & _SHARED_FOLDER != _SHARED_FOLDER:
        return
    for suffix in ("", ".lock", "-wal", "-shm"):
        part = Path(f"{path}{suffix}")
        with suppress(OSError):  # It is another member's, who has done the same.
            if not suffix.startswith("-") and not part.exists():
                part.touch()
            part.chmod(0o660)


def utc_now() -> datetime:
    """As the master stores times."""
    return datetime.now(UTC).replace(tzinfo=None)


def generation(connection: Connection) -> str:
    """Names this master and its backups. When it changes, devices send again all that they still hold."""
    return str(connection.execute(select(meta.c.value).where(meta.c.key == "generation")).scalar_one())


def _tune_sqlite(engine: Engine, write: bool) -> None:
    @event.listens_for(engine, "connect")
    def connect(connection: Any, _: Any) -> None:
        connection.isolation_level = None
        for pragma in ("synchronous = FULL", f"busy_timeout = {_BUSY_S * 1000}", f"query_only = {not write}"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A deferred transaction that has read fails at once if another writes first, whatever the timeout.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")


def _migrate(connection: Connection, shown: str, write: bool, any_version: bool) -> None:
    """Alembic takes longer to import than most commands take to run, so it is called only when it has work."""
    known, present = (
        sorted(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py")),
        inspect(connection).get_table_names(),
    )
    found = (
        connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        if "alembic_version" in present
        else None
    )
    if found == known[-1]:
        return
    if found is None and (not write or present):
        raise InputError(f"{shown}: not a Shoalwatch master database")
    if found and found not in known:
        raise InputError(f"{shown} was written by a newer Shoalwatch; upgrade to open it")
    if any_version:
        return
    if not write:
        raise InputError(f"{shown} is from an older Shoalwatch; start the collector on it once to migrate it")
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
    if found is None:
        first = [{"key": "generation", "value": secrets.token_hex(8)}, {"key": "change", "value": "0"}]
        connection.execute(meta.insert(), first)
    else:  # Only today's code can apply them, and only to today's tables.
        from shoalwatch_sync.master.judging import apply_all_judgements

        apply_all_judgements(connection)
