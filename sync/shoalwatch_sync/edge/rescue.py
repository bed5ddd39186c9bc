"""Saving what can be saved when the disk is full or the database is damaged."""

import secrets
import sqlite3
from collections import defaultdict
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, get_args

from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.edge.schema import Priority, from_entries, stored
from shoalwatch_sync.identities import identity
from shoalwatch_sync.records import Alert, Clip, Loss
from shoalwatch_sync.wire.protocol import to_ranges

_Unsent = Literal["windows", "clips", "alerts"]
"""What may be given up before it was sent, the least precious first."""

_AT_ONCE = 10  # Giving up rows writes to the journal, for which there is hardly room.
_THINNED = "the windows were given up for want of space"
_MOST_SALVAGED_ROWS = 10**7  # A damaged file may claim any number.


def unused_bytes(outbox: Outbox) -> int:
    """Room within the file, which SQLite reuses and never gives back."""
    query = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
    ((unused,),) = outbox.db.execute(query).fetchall()
    return int(unused)


def make_room(outbox: Outbox, wanted_bytes: int, unsent_too: bool) -> list[Loss]:
    """Give up the least precious rows, oldest first, until that much of the file is unused. Losses are queued."""
    _delete(outbox, wanted_bytes, f"priority = {Priority.THUMBNAIL:d}")
    _delete(outbox, wanted_bytes, "acknowledged_s IS NOT NULL AND NOT lasting")
    if not unsent_too:
        return []
    _delete(outbox, wanted_bytes, "identity GLOB 'paths/*'")
    losses = [_give_up(outbox, wanted_bytes, what) for what in get_args(_Unsent)]
    return [loss for loss in losses if loss]


def _delete(outbox: Outbox, wanted_bytes: int, condition: str) -> None:
    query = f"DELETE FROM outbox WHERE seq IN (SELECT seq FROM outbox WHERE {condition} LIMIT {_AT_ONCE})"
    while unused_bytes(outbox) < wanted_bytes:
        if not outbox.db.execute(query).rowcount:
            return


def _give_up(outbox: Outbox, wanted_bytes: int, what: _Unsent) -> Loss | None:
    """One loss covers all that goes, and is revised as more does."""
    query = f"""
        SELECT seq, identity FROM outbox WHERE acknowledged_s IS NULL AND priority = ? AND seq > ? AND NOT lasting
        AND NOT (? AND instr(body, '"windows":[]')) ORDER BY seq LIMIT {_AT_ONCE}
    """
    priority = Priority.ALERT if what == "alerts" else Priority.CLIP
    loss_id = secrets.token_hex(8)
    loss = None
    last_number = 0
    numbers: list[int] = []
    times: list[datetime] = []
    while unused_bytes(outbox) < wanted_bytes:
        rows = outbox.db.execute(query, [priority, last_number, what == "windows"]).fetchall()
        if not rows:
            break
        last_number, _ = rows[-1]
        with outbox.db.atomic():  # The loss is recorded with the giving up, or neither happens.
            for record in stored(outbox.db, dict.fromkeys(key for _, key in rows)):
                if isinstance(record, Alert):
                    times.append(record.raised)
                    numbers += _remove(outbox, record)
                elif isinstance(record, Clip) and (what != "windows" or record.windows):
                    times.append(record.start)
                    numbers += _remove(outbox, record)
                    if what == "windows":
                        outbox.replace(_without_windows(record))
            if times:
                ranges = to_ranges(numbers)
                loss = Loss(id=loss_id, what=what, epoch=outbox.epoch, ranges=ranges, start=min(times), end=max(times))
                outbox.put([loss])
    return loss


def _remove(outbox: Outbox, record: Alert | Clip) -> list[int]:
    """Gives the sequence numbers that it had."""
    gone = outbox.db.execute("DELETE FROM outbox WHERE identity = ? RETURNING seq", [identity(record)])
    return [number for (number,) in gone.fetchall()]


def _without_windows(clip: Clip) -> Clip:
    """It is incomplete, so that it cannot replace a whole copy whose acknowledgement was lost."""
    return clip.model_copy(update={"windows": [], "complete": False, "losses": [*clip.losses, _THINNED]})


def salvage(damaged: Path, outbox: Outbox) -> int:
    """Queue every unsent record that can still be read, take over what was learned, and record the loss.

    Gives the number of records that were saved.
    """
    learned = []
    with closing(sqlite3.connect(damaged)) as old:
        old.text_factory = bytes
        with suppress(sqlite3.DatabaseError):
            old.execute("PRAGMA writable_schema = ON")  # Lets a file that was cut short be read.
            learned = old.execute("SELECT key, value FROM meta WHERE key GLOB 'camera *'").fetchall()
        entries = _readable_entries(old)
    saved = 0
    with outbox.db.atomic():
        for bodies in entries.values():
            record = from_entries(bodies)
            if record:
                outbox.put([record])
                saved += 1
        with suppress(sqlite3.IntegrityError):
            outbox.db.conn.executemany("INSERT INTO meta VALUES (CAST(? AS TEXT), CAST(? AS TEXT))", learned)
        outbox.put([Loss(id=secrets.token_hex(8), what="outbox", epoch=None, ranges=[], start=None, end=None)])
    return saved


def _readable_entries(old: sqlite3.Connection) -> dict[bytes, list[bytes]]:
    """By identity. Rows are read singly, so that a bad page costs only its own."""
    query = "SELECT identity, body FROM outbox WHERE seq = ? AND (acknowledged_s IS NULL OR lasting)"
    entries = defaultdict(list)
    for number in range(1, _last_number(old) + 1):
        with suppress(sqlite3.DatabaseError):
            for key, body in old.execute(query, [number]).fetchall():
                entries[key].append(body)
    return entries


def _last_number(old: sqlite3.Connection) -> int:
    for query in ("SELECT seq FROM sqlite_sequence WHERE name = 'outbox'", "SELECT max(seq) FROM outbox"):
        with suppress(sqlite3.DatabaseError, TypeError, ValueError):
            (number,) = old.execute(query).fetchone()
            return min(int(number), _MOST_SALVAGED_ROWS)
    return 0
