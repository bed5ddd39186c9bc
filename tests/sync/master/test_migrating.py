"""The migrations make the master's tables, and touch no other database."""

import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master import tables
from shoalwatch_sync.master.database import open_master


def test_the_migrations_make_the_declared_tables(master):
    with master.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("CREATE TABLE diary (day)", "not a Shoalwatch master"),
        ("CREATE TABLE alembic_version AS SELECT '9999' AS version_num", "newer Shoalwatch"),
    ],
)
def test_a_foreign_or_newer_database_is_refused_untouched(tmp_path, sql, message):
    path = tmp_path / "other.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(sql)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        open_master(str(path), write=True)
    assert path.read_bytes() == before
