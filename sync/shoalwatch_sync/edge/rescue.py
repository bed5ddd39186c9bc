"""Saving what can be saved when the disk is full or the database is damaged."""

import secrets
import sqlite3
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.edge.schema import Priority, from_entries, stored
from shoalwatch_sync.identities import identity
from shoalwatch_sync.records import Alert, Clip, Loss
from shoalwatch_sync.wire.protocol import to_ranges

_AT_ONCE = 10  # Giving up rows writes to the journal, for which there is hardly room.
_THINNED = "the windows were given up for want of space"


def unused_bytes(outbox: Outbox) -> int:
    """Room within the file, which SQLite reuses and never gives back."""
    query = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
    return int(outbox.db.execute(query).fetchall()[0][0])


def make_room(outbox: Outbox, wanted_bytes: int, unsent_too: bool) -> list[Loss]:
    """Give up the least precious rows, oldest first, until that much of the file is unused. Losses are queued."""
    conditions = [f"priority = {Priority.THUMBNAIL:d}", "acknowledged_s IS NOT NULL AND NOT lasting"]
    if unsent_too:
        conditions.append("identity GLOB 'paths/*'")
    for condition in conditions:
        query = f"DELETE FROM outbox WHERE seq IN (SELECT seq FROM outbox WHERE {condition} LIMIT {_AT_ONCE})"
        while unused_bytes(outbox) < wanted_bytes and outbox.db.execute(query).rowcount:
            pass
    kinds: tuple[Literal["windows", "clips", "alerts"], ...] = ("windows", "clips", "alerts")
    return [loss for what in kinds if unsent_too and (loss := _give_up(outbox, wanted_bytes, what))]


def _give_up(outbox: Outbox, wanted_bytes: int, what: Literal["windows", "clips", "alerts"]) -> Loss | None:
    db, name, loss, last = outbox.db, secrets.token_hex(8), None, 0
    numbers, times = [], []
    query = f"""
        SELECT seq, identity FROM outbox WHERE acknowledged_s IS NULL AND priority = ? AND seq > ? AND NOT lasting
        AND NOT (? AND instr(body, '"windows":[]')) ORDER BY seq LIMIT {_AT_ONCE}
    """
    priority = Priority.ALERT if what == "alerts" else Priority.CLIP
    while unused_bytes(outbox) < wanted_bytes and (
        rows := db.execute(query, [priority, last, what == "windows"]).fetchall()
    ):
        last = rows[-1][0]
        with db.atomic():  # The loss is recorded with the giving up, or neither happens.
            for record in stored(db, dict.fromkeys(key for _, key in rows)):
                if not isinstance(record, Alert | Clip) or (what == "windows" and not getattr(record, "windows", ())):
                    continue
                times.append(record.raised if isinstance(record, Alert) else record.start)
                gone = db.execute("DELETE FROM outbox WHERE identity = ? RETURNING seq", [identity(record)])
                numbers += [seq for (seq,) in gone.fetchall()]
                if isinstance(record, Clip) and what == "windows":
                    # Incomplete, so that it cannot replace a whole copy whose acknowledgement was lost.
                    thinned = {"windows": [], "complete": False, "losses": [*record.losses, _THINNED]}
                    outbox.replace(record.model_copy(update=thinned))
            if times:
                ranges = to_ranges(numbers)
                loss = Loss(id=name, what=what, epoch=outbox.epoch, ranges=ranges, start=min(times), end=max(times))
                outbox.put([loss])
    return loss


def salvage(damaged: Path, outbox: Outbox) -> int:
    """Queue every unsent record that can still be read, take over what was learned, and record the loss."""
    entries: defaultdict[str, list[bytes]] = defaultdict(list)
    memory = []
    with closing(sqlite3.connect(damaged)) as old:
        old.text_factory = bytes
        with suppress(sqlite3.DatabaseError):
            old.execute("PRAGMA writable_schema = ON")  # Lets a file that was cut short be read.
            memory = old.execute("SELECT key, value FROM meta WHERE key GLOB 'camera *'").fetchall()
        for seq in range(1, _last_seq(old) + 1):  # Singly, so that a bad page costs only its own rows.
            query = "SELECT identity, body FROM outbox WHERE seq = ? AND (acknowledged_s IS NULL OR lasting)"
            with suppress(sqlite3.DatabaseError):
                for key, body in old.execute(query, [seq]).fetchall():
                    entries[key].append(body)
    saved = 0
    with outbox.db.atomic():
        for bodies in entries.values():
            if record := from_entries(bodies):
                outbox.put([record])
                saved += 1
        with suppress(sqlite3.IntegrityError):
            outbox.db.conn.executemany("INSERT INTO meta VALUES (CAST(? AS TEXT), CAST(? AS TEXT))", memory)
        outbox.put([Loss(id=secrets.token_hex(8), what="outbox", epoch=None, ranges=[], start=None, end=None)])
    return saved


def _last_seq(old: sqlite3.Connection) -> int:
    for query in ("SELECT seq FROM sqlite_sequence WHERE name = 'outbox'", "SELECT max(seq) FROM outbox"):
        with suppress(sqlite3.DatabaseError, TypeError, ValueError):
            return min(int(old.execute(query).fetchone()[0]), 10**7)
    return 0
