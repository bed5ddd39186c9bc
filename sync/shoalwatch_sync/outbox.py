"""The edge database: every record waits here until the collector has committed it."""

import json
import secrets
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from sqlite_utils import Database, Migrations

from shoalwatch_sync.local_database import open_local
from shoalwatch_sync.protocol import Ack, as_entries, compact_json
from shoalwatch_sync.records import Alert, Analysis, Clip, Deployment, Record, content_hash, identity

_migrations = Migrations("edge")


@_migrations(name="0001")
def _create(db: Database) -> None:
    db.executescript("""
        CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
        CREATE TABLE outbox (
            seq INTEGER PRIMARY KEY AUTOINCREMENT,
            priority INTEGER NOT NULL,
            body TEXT NOT NULL,
            lasting INTEGER NOT NULL,
            acknowledged_s REAL,
            set_aside TEXT
        ) STRICT;
        CREATE INDEX waiting ON outbox (priority, seq) WHERE acknowledged_s IS NULL;
        CREATE INDEX acknowledged ON outbox (acknowledged_s) WHERE acknowledged_s IS NOT NULL;
        CREATE TABLE versions (
            identity TEXT PRIMARY KEY, revision INTEGER NOT NULL, complete INTEGER NOT NULL, content TEXT NOT NULL
        ) STRICT, WITHOUT ROWID;
        CREATE TABLE open_alerts (id TEXT PRIMARY KEY, body TEXT NOT NULL, seq INTEGER NOT NULL) STRICT;
        CREATE TABLE finished (file TEXT PRIMARY KEY, job TEXT NOT NULL) STRICT, WITHOUT ROWID;
    """)
    db.execute("INSERT INTO meta VALUES ('epoch', ?)", [secrets.token_hex(8)])


class Outbox:
    """Use it from one thread. It holds a lock on its folder, so it is the database's only writer."""

    def __init__(self, folder: Path) -> None:
        self._db, self._lock = open_local(folder / "edge.db", _migrations, "0001")
        self.accepted_normals: dict[str, str] = self.recalled("accepted normals") or {}
        self.epoch = self._meta("epoch") or ""

    def close(self) -> None:
        self._db.close()
        self._lock.release()

    def put(
        self,
        records: Iterable[Record],
        finished_job: tuple[str, str] | None = None,
        memory: dict[str, Any] | None = None,
    ) -> None:
        """Commit records together. One that is already here unchanged is passed over; a changed one is a revision.

        `finished_job` names a file and the way in which it was last analysed. `memory` is for `recalled`.
        """
        with self._db.atomic():
            for record in records:
                self._put(record)
            if finished_job:
                self._db.execute("INSERT OR REPLACE INTO finished VALUES (?, ?)", finished_job)
            for key, value in (memory or {}).items():
                self._remember(key, compact_json(value))

    def _put(self, record: Record) -> None:
        db, key, content = self._db, identity(record), content_hash(record)
        known = db.execute("SELECT revision, complete, content FROM versions WHERE identity = ?", [key]).fetchone()
        revision = max(record.revision, known[0] + 1 if known else 0)
        is_news = not known or (known[2] != content and record.complete >= known[1])
        if isinstance(record, Analysis):
            # The analysis put into use last outranks the others, and the master prefers it where clips overlap.
            query = "SELECT revision FROM versions WHERE identity GLOB 'analysis/*' AND identity != ? ORDER BY 1 DESC"
            rival = db.execute(query, [key]).fetchall()[:1]
            is_news = is_news or bool(rival and rival[0][0] > known[0])
            revision = max(revision, rival[0][0] + 1 if rival else 0)
        if not is_news:
            return
        text = compact_json(record.model_dump(mode="json") | {"revision": revision})
        priority = 0 if isinstance(record, Alert) else 2 if isinstance(record, Clip) else 1
        for entry in as_entries(text):
            row = [priority, entry, isinstance(record, Analysis | Deployment)]
            added = db.execute("INSERT INTO outbox (priority, body, lasting) VALUES (?, ?, ?)", row)
        db.execute("INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?)", [key, revision, record.complete, content])
        if isinstance(record, Alert):
            db.execute("DELETE FROM open_alerts WHERE id = ?", [record.id])
            if not record.complete:
                db.execute("INSERT INTO open_alerts VALUES (?, ?, ?)", [record.id, text, added.lastrowid])

    def waiting(self, limit: int, in_flight: Collection[int] = (), alerts_only: bool = False) -> list[tuple[int, str]]:
        """Sequence numbers and JSON of unacknowledged entries: alerts first, then oldest first."""
        query = """
            SELECT seq, body FROM outbox INDEXED BY waiting
            WHERE acknowledged_s IS NULL AND priority <= ? AND seq NOT IN (SELECT value FROM json_each(?))
            ORDER BY priority, seq LIMIT ?
        """
        return self._db.execute(query, [0 if alerts_only else 9, compact_json(list(in_flight)), limit]).fetchall()

    def backlog(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM outbox WHERE acknowledged_s IS NULL").fetchall()[0][0])

    def acknowledge(self, ack: Ack, now_s: float) -> None:
        """A new generation means a restored or different master, so everything that is still kept is sent again."""
        if ack.epoch != self.epoch:
            return
        db = self._db
        with db.atomic():
            if self._meta("generation") != ack.generation:
                db.execute("UPDATE outbox SET acknowledged_s = NULL, set_aside = NULL WHERE acknowledged_s IS NOT NULL")
                self._remember("generation", ack.generation)
            if ack.accepted_normals.items() - self.accepted_normals.items():
                self.accepted_normals.update(ack.accepted_normals)
                self._remember("accepted normals", compact_json(self.accepted_normals))
            for first, last in ack.stored:
                db.execute("UPDATE outbox SET acknowledged_s = ? WHERE seq BETWEEN ? AND ?", [now_s, first, last])
            for seq, reason in ack.set_aside:
                db.execute("UPDATE outbox SET acknowledged_s = ?, set_aside = ? WHERE seq = ?", [now_s, reason, seq])

    def purge(self, acknowledged_before_s: float) -> None:
        """Analyses, deployments and open alerts stay, because later records lean on them."""
        with self._db.atomic():
            query = "DELETE FROM outbox WHERE acknowledged_s < ? AND NOT lasting"
            query += " AND seq NOT IN (SELECT seq FROM open_alerts)"
            self._db.execute(query, [acknowledged_before_s])

    def open_alerts(self) -> list[Alert]:
        return [
            Alert.model_validate_json(body) for (body,) in self._db.execute("SELECT body FROM open_alerts").fetchall()
        ]

    def finished_jobs(self) -> set[str]:
        return {job for (job,) in self._db.execute("SELECT job FROM finished").fetchall()}

    def recalled(self, key: str) -> Any:
        return json.loads(self._meta(key) or "null")

    def _remember(self, key: str, value: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", [key, value])

    def _meta(self, key: str) -> str | None:
        rows = self._db.execute("SELECT value FROM meta WHERE key = ?", [key]).fetchall()
        return str(rows[0][0]) if rows else None
