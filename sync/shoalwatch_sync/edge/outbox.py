"""Putting records in, taking them out to send, and noting what the collector has."""

import json
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from shoalwatch_sync.edge.clock_reading import Reading
from shoalwatch_sync.edge.schema import NEWEST, Priority, from_entries, migrations, stored
from shoalwatch_sync.identities import content_hash, identity
from shoalwatch_sync.records import Alert, Analysis, Clip, Outage, Record, Timed
from shoalwatch_sync.support.local_database import locked, open_local
from shoalwatch_sync.wire.protocol import Ack, as_entries, compact_json

_PRIORITIES = {"alert": Priority.ALERT, "clip": Priority.CLIP, "paths": Priority.CLIP, "thumbnail": Priority.THUMBNAIL}


class Outbox:
    """Use it from one thread. It holds a lock on its folder, so it is the database's only writer."""

    def __init__(self, folder: Path, check: bool = False) -> None:
        """A damaged database is replaced by an empty one, and `damaged` says where it went."""
        self.path = folder / "edge.db"
        with ExitStack() as stack:
            stack.callback(locked(self.path).release)
            self.db, self.damaged = open_local(self.path, migrations, NEWEST, check)
            stack.callback(self.db.close)
            self.epoch: str = self.recalled("epoch")
            self.accepted_normals: dict[str, str] = self.recalled("accepted normals") or {}
            self.mark: int = self.recalled("mark") or 0
            self._started_s: float = time.monotonic() - (self.recalled("running_s") or 0)
            self.close = stack.pop_all().close

    @property
    def running_s(self) -> float:
        """How long agents have had this database open, in all."""
        return time.monotonic() - self._started_s

    def put(self, records: Iterable[Record], memory: Mapping[str, Any] | None = None) -> None:
        """Commit records together with `memory`, which is for `recalled`.

        A record that is already here unchanged is passed over; a changed one is a revision, and replaces it.
        """
        with self.db.atomic():
            for record in records:
                self._put(record)
            for key, value in (memory or {}).items():
                self._remember(key, value)

    def _put(self, record: Record) -> None:
        db, key, content = self.db, identity(record), content_hash(record)
        known = db.execute("SELECT revision, complete, content FROM versions WHERE identity = ?", [key]).fetchone()
        revision = max(record.revision, known[0] + 1 if known else 0)
        is_news = not known or (known[2] != content and record.complete >= known[1])
        if isinstance(record, Analysis):
            # The analysis put into use last outranks the others, and the master prefers it where clips overlap.
            query = "SELECT revision FROM versions WHERE identity GLOB 'analysis/*' AND identity != ? ORDER BY 1 DESC"
            rival = db.execute(query, [key]).fetchall()[:1]
            is_news = is_news or bool(rival and rival[0][0] > known[0])
            revision = max(revision, rival[0][0] + 1 if rival else 0)
        db.execute("DELETE FROM checkpoints WHERE identity = ?", [key])
        if is_news:
            self.replace(record.model_copy(update={"revision": revision}))

    def replace(self, record: Record) -> None:
        """Queue a record as it is, in place of any other revision."""
        db, key = self.db, identity(record)
        is_open = isinstance(record, Alert | Outage) and not record.complete
        stamp = record.clock if isinstance(record, Timed) else None
        clock = _clock_key(stamp.boot, stamp.offset_s) if stamp else None
        priority = _PRIORITIES.get(record.kind, Priority.SMALL)
        db.execute("DELETE FROM outbox WHERE identity = ?", [key])
        for entry in as_entries(record.model_dump_json()):
            row = [priority, key, is_open or record.kind in ("analysis", "deployment"), clock, entry]
            db.execute("INSERT INTO outbox (priority, identity, lasting, clock, body) VALUES (?, ?, ?, ?, ?)", row)
        version = [key, record.revision, record.complete, content_hash(record)]
        db.execute("INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?)", version)

    def checkpoint(self, clip: Clip) -> None:
        """Keep a clip in progress. It costs the link nothing unless it is never finished."""
        row = [identity(clip), clip.camera, clip.model_dump_json()]
        self.db.execute("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)", row)

    def release_checkpoints(self, camera: str | None = None) -> None:
        """Queue the clips in progress as they stand, because nothing is left to finish them."""
        query = "DELETE FROM checkpoints WHERE camera = coalesce(?, camera) RETURNING CAST(body AS BLOB)"
        with self.db.atomic():
            self.put(clip for row in self.db.execute(query, [camera]).fetchall() if (clip := from_entries(row)))

    def retime(self, reading: Reading, limit: int = 50) -> bool:
        """Correct some of this boot's records by the present reading. Says whether there were any to correct."""
        query = "SELECT DISTINCT identity FROM outbox WHERE clock BETWEEN ? AND ? AND clock != ? LIMIT ?"
        right = _clock_key(reading.boot, reading.offset_s) if reading.provisional else ""
        rows = self.db.execute(query, [f"{reading.boot} ", f"{reading.boot}!", right, limit]).fetchall()
        with self.db.atomic():
            self.db.conn.executemany("UPDATE outbox SET clock = NULL WHERE identity = ?", rows)
            for record in stored(self.db, (key for (key,) in rows)):
                if isinstance(record, Timed):
                    self.replace(reading.retimed(record).model_copy(update={"revision": record.revision + 1}))
        return bool(rows)

    def waiting(self, limit: int, in_flight: Collection[int] = (), alerts_only: bool = False) -> list[tuple[int, str]]:
        """Sequence numbers and JSON of unacknowledged entries, by priority and then oldest first.

        A damaged one goes as a plain string, for the collector to set aside, because it would spoil its whole batch.
        """
        query = """
            SELECT seq, CAST(iif(json_valid(body), body, '"damaged"') AS BLOB) FROM outbox INDEXED BY waiting
            WHERE acknowledged_s IS NULL AND priority <= ? AND seq NOT IN (SELECT value FROM json_each(?))
            ORDER BY priority, seq LIMIT ?
        """
        values = [Priority.ALERT if alerts_only else max(Priority), compact_json(list(in_flight)), limit]
        return [(seq, body.decode(errors="replace")) for seq, body in self.db.execute(query, values).fetchall()]

    def backlog(self) -> int:
        query = "SELECT count(*) FROM outbox INDEXED BY waiting WHERE acknowledged_s IS NULL"
        return int(self.db.execute(query).fetchall()[0][0])

    def acknowledge(self, ack: Ack) -> None:
        """A restored master is sent again what it has lost, and a different one all that is still kept."""
        if ack.epoch != self.epoch:
            return
        db, now_s, mark = self.db, self.running_s, max(self.mark, ack.mark)
        with db.atomic():
            if (is_other := self.recalled("generation") != ack.generation) or ack.replay:
                query = "UPDATE outbox SET acknowledged_s = NULL, set_aside = NULL"
                db.execute(f"{query} WHERE acknowledged_s IS NOT NULL AND mark > ?", [-1 if is_other else ack.mark])
                self._remember("generation", ack.generation)
                mark = ack.mark
            if ack.accepted_normals.items() - self.accepted_normals.items():
                self._remember("accepted normals", self.accepted_normals | ack.accepted_normals)
                self.accepted_normals.update(ack.accepted_normals)
            query = "UPDATE outbox SET acknowledged_s = ?, mark = ?, set_aside = ? WHERE seq BETWEEN ? AND ?"
            answers = [(None, *run) for run in ack.stored] + [(reason, seq, seq) for seq, reason in ack.set_aside]
            db.conn.executemany(query, [(now_s, ack.mark, *answer) for answer in answers])
            self._remember("mark", mark)
            self._remember("running_s", now_s)
        self.mark = mark

    def purge(self, kept_s: float) -> None:
        with self.db.atomic():
            query = "DELETE FROM outbox WHERE acknowledged_s < ? AND NOT lasting RETURNING identity"
            gone = self.db.execute(query, [self.running_s - kept_s]).fetchall()
            # These can be revised at any time, and must then outrank what the master has.
            final = [row for row in gone if not row[0].startswith(("clip/", "alert/", "paths/", "skipped/", "report/"))]
            self.db.conn.executemany("DELETE FROM versions WHERE identity = ?", final)
            self._remember("running_s", self.running_s)

    def open_episodes(self) -> list[Alert | Outage]:
        return [record for record in self._lasting() if isinstance(record, Alert | Outage)]

    def analyses(self) -> list[Analysis]:
        return [record for record in self._lasting() if isinstance(record, Analysis)]

    def _lasting(self) -> list[Record]:
        keys = self.db.execute("SELECT DISTINCT identity FROM outbox WHERE lasting").fetchall()
        return stored(self.db, (key for (key,) in keys))

    def open_alerts(self) -> list[Alert]:
        return [episode for episode in self.open_episodes() if isinstance(episode, Alert)]

    def open_alert_ids(self) -> list[str]:
        query = "SELECT DISTINCT identity FROM outbox INDEXED BY lasting WHERE lasting AND identity GLOB 'alert/*'"
        return [key.split("/")[1] for (key,) in self.db.execute(query).fetchall()]

    def recalled(self, key: str) -> Any:
        return self.recalled_under(key).get("")

    def recalled_under(self, prefix: str) -> dict[str, Any]:
        """By the rest of each key that starts with `prefix`."""
        query, found = "SELECT key, CAST(value AS BLOB) FROM meta WHERE key BETWEEN ? AND ?", {}
        for key, value in self.db.execute(query, [prefix, f"{prefix}\U0010ffff"]).fetchall():
            with suppress(ValueError):  # What is damaged is forgotten.
                found[key.removeprefix(prefix)] = json.loads(value)
        return found

    def _remember(self, key: str, value: Any) -> None:
        """None forgets it."""
        if value is None:
            self.db.execute("DELETE FROM meta WHERE key = ?", [key])
        else:
            self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", [key, compact_json(value)])


def _clock_key(boot: str, offset_s: float) -> str:
    return f"{boot} {offset_s}"
