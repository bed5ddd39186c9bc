"""Checking that a database is a master that this release can use, and bringing its tables up to date."""

import secrets
from pathlib import Path

from sqlalchemy import Connection, inspect

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.tables import meta

_MIGRATIONS = Path(__file__).parent / "migrations"
_REVISION_DIGITS = 4  # The name of each migration's file starts with its revision.


def migrate(connection: Connection, shown: str, *, write: bool, any_version: bool) -> None:
    """`shown` names the database in messages. With `any_version`, an older master is accepted as it is."""
    known = sorted(path.name[:_REVISION_DIGITS] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))
    table_names = inspect(connection).get_table_names()
    found = None
    if "alembic_version" in table_names:
        found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    if found == known[-1]:
        return
    if found is None and (table_names or not write):
        raise InputError(f"{shown}: not a Shoalwatch master database")
    if found and found not in known:
        raise InputError(f"{shown} was written by a newer Shoalwatch; upgrade to open it")
    if any_version:
        return
    if not write:
        raise InputError(f"{shown} is from an older Shoalwatch; start the collector on it once to migrate it")

    _upgrade_tables(connection)
    if found is None:
        first_rows = [{"key": "generation", "value": secrets.token_hex(8)}, {"key": "change", "value": "0"}]
        connection.execute(meta.insert(), first_rows)
    else:
        # No migration can do this, since only today's code applies judgements, and only to today's tables.
        from shoalwatch_sync.master.judging import apply_all_judgements

        apply_all_judgements(connection)


def _upgrade_tables(connection: Connection) -> None:
    # Alembic takes longer to import than most commands take to run, so it is imported only when it has work.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
