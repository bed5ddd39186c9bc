"""The edge database's tables, and how records lie in them."""

import json
import secrets
from collections.abc import Iterable
from enum import IntEnum

from sqlite_utils import Database, Migrations

from shoalwatch_sync.records import RECORD, Record

NEWEST = "0001"
migrations = Migrations("edge")


class Priority(IntEnum):
    """The order of sending."""

    ALERT = 0
    SMALL = 1
    CLIP = 2
    THUMBNAIL = 3


@migrations(name="0001")
def _create(db: Database) -> None:
    db.executescript("""
        CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
        CREATE TABLE outbox (
            seq INTEGER PRIMARY KEY AUTOINCREMENT,
            priority INTEGER NOT NULL,
            identity TEXT NOT NULL,
            lasting INTEGER NOT NULL,  -- Later records lean on it, or it is an open alert or outage.
            clock TEXT,                -- The boot and offset, while its times may still be corrected.
            acknowledged_s REAL,       -- In seconds of running, which no change of the clock can hasten.
            mark INTEGER,
            set_aside TEXT,
            body TEXT NOT NULL         -- A record or a fragment of one.
        ) STRICT;
        CREATE INDEX waiting ON outbox (priority, seq) WHERE acknowledged_s IS NULL;
        CREATE INDEX acknowledged ON outbox (acknowledged_s) WHERE acknowledged_s IS NOT NULL;
        CREATE INDEX by_identity ON outbox (identity);
        CREATE INDEX provisional ON outbox (clock) WHERE clock IS NOT NULL;
        CREATE INDEX lasting ON outbox (identity) WHERE lasting;
        CREATE TABLE versions (
            identity TEXT PRIMARY KEY, revision INTEGER NOT NULL, complete INTEGER NOT NULL, content TEXT NOT NULL
        ) STRICT, WITHOUT ROWID;
        CREATE TABLE checkpoints (identity TEXT PRIMARY KEY, camera TEXT NOT NULL, body TEXT NOT NULL) STRICT;
    """)
    db.execute("INSERT INTO meta VALUES ('epoch', json_quote(?))", [secrets.token_hex(8)])


def from_entries(entries: Iterable[bytes]) -> Record | None:
    """The record that these rows hold, unless they are damaged."""
    try:
        values = [json.loads(entry) for entry in entries]
        if values[0]["kind"] == "fragment":
            return RECORD.validate_json("".join(value["text"] for value in values))
        return RECORD.validate_python(values[0])
    except (ValueError, LookupError, TypeError):
        return None


def stored(db: Database, identities: Iterable[str]) -> list[Record]:
    """Damaged records are left out."""
    query = "SELECT CAST(body AS BLOB) FROM outbox WHERE identity = ? ORDER BY seq"
    records = []
    for key in identities:
        record = from_entries(body for (body,) in db.execute(query, [key]).fetchall())
        if record:
            records.append(record)
    return records
