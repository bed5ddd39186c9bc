"""Putting records in, taking them out to send, and noting what the collector has."""

import json
import secrets
import time
from collections.abc import Collection, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from shoalwatch_sync.edge.clock_reading import Reading
from shoalwatch_sync.edge.memory import ACCEPTED_NORMALS, EPOCH, GENERATION, MARK, RUNNING_S, Key, Notes, Value
from shoalwatch_sync.edge.schema import NEWEST, Priority, from_entries, migrations, stored
from shoalwatch_sync.identities import content_hash, identity
from shoalwatch_sync.records import Alert, Analysis, Clip, Outage, Record, Timed
from shoalwatch_sync.support.local_database import locked, open_local
from shoalwatch_sync.wire.protocol import Ack, NumberedEntry, as_entries, compact_json

_PRIORITIES = {"alert": Priority.ALERT, "clip": Priority.CLIP, "paths": Priority.CLIP, "thumbnail": Priority.THUMBNAIL}
_REVISABLE = ("clip/", "alert/", "paths/", "skipped/", "report/")
"""Such records can be revised at any time and must then outrank what the master has, so their versions are kept."""
_LAST_CHARACTER = "\U0010ffff"


class _Version(NamedTuple):
    revision: int
    complete: bool
    content: str


class Outbox:
    """Use it from one thread. It holds a lock on its folder, so it is the database's only writer."""

    def __init__(self, folder: Path, check: bool = False) -> None:
        """A damaged database is replaced by an empty one, and `damaged` says where it went."""
        self.path = folder / "edge.db"
        with ExitStack() as stack:
            stack.callback(locked(self.path).release)
            self.db, self.damaged = open_local(self.path, migrations, NEWEST, check)
            stack.callback(self.db.close)
            self.epoch = self.recall(EPOCH) or self._new_epoch()
            self.accepted_normals = self.recall(ACCEPTED_NORMALS) or {}
            self.mark = self.recall(MARK) or 0
            self._started_s = time.monotonic() - (self.recall(RUNNING_S) or 0)
            self.close = stack.pop_all().close

    @property
    def running_s(self) -> float:
        """How long agents have had this database open, in all."""
        return time.monotonic() - self._started_s

    def put(self, records: Iterable[Record], notes: Notes | None = None) -> None:
        """Commit records together with changes to the device's memory.

        A record that is already here unchanged is passed over; a changed one is a revision, and replaces it.
        """
        with self.db.atomic():
            for record in records:
                self._put(record)
            self._remember(notes or {})

    def replace(self, record: Record) -> None:
        """Queue a record as it is, in place of any other revision."""
        key = identity(record)
        priority = _PRIORITIES.get(record.kind, Priority.SMALL)
        is_open = isinstance(record, Alert | Outage) and not record.complete
        is_lasting = is_open or record.kind in ("analysis", "deployment")
        clock = None
        if isinstance(record, Timed) and record.clock:
            clock = _clock_key(record.clock.boot, record.clock.offset_s)
        self.db.execute("DELETE FROM outbox WHERE identity = ?", [key])
        for entry in as_entries(record.model_dump_json()):
            row = [priority, key, is_lasting, clock, entry]
            self.db.execute("INSERT INTO outbox (priority, identity, lasting, clock, body) VALUES (?, ?, ?, ?, ?)", row)
        version = [key, record.revision, record.complete, content_hash(record)]
        self.db.execute("INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?)", version)

    def checkpoint(self, clip: Clip) -> None:
        """Keep a clip in progress. It costs the link nothing unless it is never finished."""
        row = [identity(clip), clip.camera, clip.model_dump_json()]
        self.db.execute("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)", row)

    def release_checkpoints(self, camera: str | None = None) -> None:
        """Queue the clips in progress as they stand, because nothing is left to finish them."""
        query = "DELETE FROM checkpoints WHERE camera = coalesce(?, camera) RETURNING CAST(body AS BLOB)"
        with self.db.atomic():
            clips = [from_entries(row) for row in self.db.execute(query, [camera]).fetchall()]
            self.put(clip for clip in clips if clip)

    def retime(self, reading: Reading, limit: int = 50) -> bool:
        """Correct some of this boot's records by the present reading. Says whether there were any to correct."""
        already_right = _clock_key(reading.boot, reading.offset_s) if reading.provisional else ""
        # Each key of this boot is its name and a space, and "!" is the character after the space.
        query = "SELECT DISTINCT identity FROM outbox WHERE clock BETWEEN ? AND ? AND clock != ? LIMIT ?"
        rows = self.db.execute(query, [f"{reading.boot} ", f"{reading.boot}!", already_right, limit]).fetchall()
        with self.db.atomic():
            self.db.conn.executemany("UPDATE outbox SET clock = NULL WHERE identity = ?", rows)
            for record in stored(self.db, (key for (key,) in rows)):
                if isinstance(record, Timed):
                    self.replace(reading.retimed(record).model_copy(update={"revision": record.revision + 1}))
        return bool(rows)

    def waiting(self, limit: int, in_flight: Collection[int] = (), alerts_only: bool = False) -> list[NumberedEntry]:
        """The unacknowledged entries, by priority and then oldest first.

        A damaged one goes as a plain string, for the collector to set aside, because it would spoil its whole batch.
        """
        query = """
            SELECT seq, CAST(iif(json_valid(body), body, '"damaged"') AS BLOB) FROM outbox INDEXED BY waiting
            WHERE acknowledged_s IS NULL AND priority <= ? AND seq NOT IN (SELECT value FROM json_each(?))
            ORDER BY priority, seq LIMIT ?
        """
        last_priority = Priority.ALERT if alerts_only else max(Priority)
        rows = self.db.execute(query, [last_priority, compact_json(list(in_flight)), limit]).fetchall()
        return [(number, body.decode(errors="replace")) for number, body in rows]

    def backlog(self) -> int:
        query = "SELECT count(*) FROM outbox INDEXED BY waiting WHERE acknowledged_s IS NULL"
        ((count,),) = self.db.execute(query).fetchall()
        return int(count)

    def acknowledge(self, ack: Ack) -> None:
        """A restored master is sent again what it has lost, and a different one all that is still kept."""
        if ack.epoch != self.epoch:
            return
        now_s = self.running_s
        mark = max(self.mark, ack.mark)
        with self.db.atomic():
            is_another_master = self.recall(GENERATION) != ack.generation
            if is_another_master or ack.replay:
                self._send_again(after_mark=-1 if is_another_master else ack.mark)
                self._remember(GENERATION.note(ack.generation))
                mark = ack.mark
            if ack.accepted_normals.items() - self.accepted_normals.items():
                self._remember(ACCEPTED_NORMALS.note(self.accepted_normals | ack.accepted_normals))
                self.accepted_normals.update(ack.accepted_normals)
            rows: list[tuple[object, ...]] = [(now_s, ack.mark, None, first, last) for first, last in ack.stored]
            rows += [(now_s, ack.mark, reason, number, number) for number, reason in ack.set_aside]
            query = "UPDATE outbox SET acknowledged_s = ?, mark = ?, set_aside = ? WHERE seq BETWEEN ? AND ?"
            self.db.conn.executemany(query, rows)
            self._remember(MARK.note(mark) | RUNNING_S.note(now_s))
        self.mark = mark

    def purge(self, kept_s: float) -> None:
        """Delete the records that were acknowledged more than this many seconds of running ago."""
        with self.db.atomic():
            query = "DELETE FROM outbox WHERE acknowledged_s < ? AND NOT lasting RETURNING identity"
            gone = self.db.execute(query, [self.running_s - kept_s]).fetchall()
            final = [(key,) for (key,) in gone if not key.startswith(_REVISABLE)]
            self.db.conn.executemany("DELETE FROM versions WHERE identity = ?", final)
            self._remember(RUNNING_S.note(self.running_s))

    def open_episodes(self) -> list[Alert | Outage]:
        return [record for record in self._lasting() if isinstance(record, Alert | Outage)]

    def open_alerts(self) -> list[Alert]:
        return [episode for episode in self.open_episodes() if isinstance(episode, Alert)]

    def open_alert_ids(self) -> list[str]:
        query = "SELECT DISTINCT identity FROM outbox INDEXED BY lasting WHERE lasting AND identity GLOB 'alert/*'"
        return [key.split("/")[1] for (key,) in self.db.execute(query).fetchall()]

    def analyses(self) -> list[Analysis]:
        return [record for record in self._lasting() if isinstance(record, Analysis)]

    def recall(self, key: Key[Value]) -> Value | None:
        value = self.recalled(key.name)
        return None if value is None else key.adapter.validate_python(value)

    def recall_members(self, family: Key[Value]) -> dict[str, Value]:
        """All that is remembered under `family.member(suffix)`, by suffix."""
        prefix = family.member("").name
        return {
            name.removeprefix(prefix): family.adapter.validate_python(value)
            for name, value in self._stored_json(prefix, prefix + _LAST_CHARACTER).items()
        }

    def recalled(self, name: str) -> JsonValue:
        """The JSON that is stored under a name. `recall` gives it as its type."""
        return self._stored_json(name, name).get(name)

    def _stored_json(self, first_name: str, last_name: str) -> dict[str, JsonValue]:
        query = "SELECT key, CAST(value AS BLOB) FROM meta WHERE key BETWEEN ? AND ?"
        found = {}
        for name, text in self.db.execute(query, [first_name, last_name]).fetchall():
            with suppress(ValueError):  # What is damaged is forgotten.
                found[name] = json.loads(text)
        return found

    def _new_epoch(self) -> str:
        """In place of a damaged one, without which the collector would store no batch."""
        epoch = secrets.token_hex(8)
        self.put([], EPOCH.note(epoch))
        return epoch

    def _remember(self, notes: Notes) -> None:
        for name, value in notes.items():
            if value is None:
                self.db.execute("DELETE FROM meta WHERE key = ?", [name])
            else:
                self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", [name, compact_json(value)])

    def _put(self, record: Record) -> None:
        key = identity(record)
        known = self._version_of(key)
        revision = record.revision
        is_news = True
        if known:
            revision = max(revision, known.revision + 1)
            is_news = known.content != content_hash(record) and (record.complete or not known.complete)
        if isinstance(record, Analysis):
            # The analysis put into use last outranks the others, and the master prefers it where clips overlap.
            rival_revision = self._highest_revision_of_other_analyses(key)
            if rival_revision is not None:
                revision = max(revision, rival_revision + 1)
                if known and rival_revision > known.revision:
                    is_news = True
        self.db.execute("DELETE FROM checkpoints WHERE identity = ?", [key])
        if is_news:
            self.replace(record.model_copy(update={"revision": revision}))

    def _version_of(self, key: str) -> _Version | None:
        row = self.db.execute("SELECT revision, complete, content FROM versions WHERE identity = ?", [key]).fetchone()
        return _Version(*row) if row else None

    def _highest_revision_of_other_analyses(self, key: str) -> int | None:
        query = "SELECT max(revision) FROM versions WHERE identity GLOB 'analysis/*' AND identity != ?"
        ((revision,),) = self.db.execute(query, [key]).fetchall()
        return None if revision is None else int(revision)

    def _send_again(self, after_mark: int) -> None:
        query = (
            "UPDATE outbox SET acknowledged_s = NULL, set_aside = NULL WHERE acknowledged_s IS NOT NULL AND mark > ?"
        )
        self.db.execute(query, [after_mark])

    def _lasting(self) -> list[Record]:
        keys = self.db.execute("SELECT DISTINCT identity FROM outbox WHERE lasting").fetchall()
        return stored(self.db, (key for (key,) in keys))


def _clock_key(boot: str, offset_s: float) -> str:
    return f"{boot} {offset_s}"
