"""Sorting what arrives into records to merge, records to keep for later, and things to set aside."""

import hashlib
import logging
import time
from dataclasses import dataclass, field
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import from_json
from sqlalchemy import Connection, Engine, delete, func, select

from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.master import tables
from shoalwatch_sync.master.database import generation, utc_now, writing
from shoalwatch_sync.master.devices import note_contact
from shoalwatch_sync.master.handling import accepted_normals, close_orphans, note_arrivals
from shoalwatch_sync.master.merge import merge
from shoalwatch_sync.master.rows import insert_once
from shoalwatch_sync.notifications.wording import reference
from shoalwatch_sync.records import RECORD, SCHEMA, Record
from shoalwatch_sync.wire.protocol import Ack, Batch, Fragment, MessageError, compact_json, first_problem, to_ranges

log = logging.getLogger(__name__)

_KINDS = {kind.model_fields["kind"].default for kind in get_args(Record)}
_KEPT_BYTES, _KEPT_COUNT = 64_000, 1000  # Of what is set aside from one device, which keeps its own copy.
_MOST_ANSWERED, _MOST_REASONS = 700, 5
"""So that an acknowledgement fits the broker's 64 kB. A record that is not answered is sent again."""


@dataclass
class _Intake:
    connection: Connection
    device: str
    epoch: str
    records: list[Record] = field(default_factory=list)

    def take(self, entry: Any) -> str | None:
        """Why the entry was set aside, if it was."""
        try:
            kind, schema = (entry.get("kind"), entry.get("schema")) if isinstance(entry, dict) else (None, None)
            if kind == "fragment":
                whole = self._assemble(Fragment.model_validate(entry))
                return None if whole is None else self.take(from_json(whole))
            if isinstance(kind, str) and isinstance(schema, int) and (schema > SCHEMA or kind not in _KINDS):
                insert_once(
                    self.connection,
                    tables.kept,
                    device=self.device,
                    digest=digest_of(entry),
                    epoch=self.epoch,
                    body=compact_json(entry),
                )
            else:
                self.records.append(RECORD.validate_python(entry))
        except (ValueError, RecursionError) as error:
            reason = first_problem(error) if isinstance(error, ValidationError) else "its fragments do not form JSON"
            _set_aside(self.connection, self.device, compact_json(entry).encode(), reason)
            return reason
        return None

    def merge(self) -> list[Record]:
        merged = merge(self.connection, self.device, self.records)
        # A repeat counts too: it shows that the outbox in use now still holds the alert.
        alerts = {alert.id: reference(self.device, alert.id) for alert in self.records if alert.kind == "alert"}
        note_arrivals(self.connection, self.device, self.epoch, alerts)
        return merged

    def _assemble(self, fragment: Fragment) -> str | None:
        table, execute = tables.fragments, self.connection.execute
        key = {"device": self.device, "whole": fragment.whole}
        insert_once(self.connection, table, **key, position=fragment.index, text=fragment.text)
        if execute(select(func.count()).select_from(table).filter_by(**key)).scalar_one() < fragment.count:
            return None
        text = "".join(execute(select(table.c.text).filter_by(**key).order_by(table.c.position)).scalars())
        execute(delete(table).filter_by(**key))
        return text


def receive(master: Engine, device: str, batch: Batch) -> tuple[Ack, list[Record]]:
    """Commit a batch in one transaction. Gives its acknowledgement, and the records that changed the master."""
    with writing(master) as connection:
        known, now = connection.execute(select(tables.devices).filter_by(device=device)).first(), utc_now()
        mark, merged, reasons = known.mark if known else 0, [], {}
        replay = batch.mark > mark
        if known and known.revoked:
            raise MessageError("this device has been revoked")
        if batch.epoch and not replay:
            intake = _Intake(connection, device, batch.epoch)
            reasons = {number: intake.take(entry) for number, entry in batch.records[:_MOST_ANSWERED]}
            merged, mark = intake.merge(), mark + bool(batch.records)
            beat = batch.heartbeats[0] if batch.heartbeats else None
            if beat is None or not beat.backlog:  # Else an alert's end may still be on its way.
                close_orphans(connection, device, batch.epoch, beat.open_alerts if beat else None, now)
            note_contact(connection, device, known, mark, beat, now)
        ack = Ack(
            epoch=batch.epoch,
            batch=batch.batch,
            generation=generation(connection),
            now_s=time.time(),
            mark=mark,
            replay=replay,
            stored=to_ranges(number for number, reason in reasons.items() if not reason),
            set_aside=_briefly([(number, reason) for number, reason in reasons.items() if reason]),
            accepted_normals=accepted_normals(connection, device),
        )
    return ack, merged


def _briefly(refusals: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """The master keeps every reason."""
    return refusals[:_MOST_REASONS] + [(number, "refused") for number, _ in refusals[_MOST_REASONS:]]


def merge_kept(master: Engine) -> None:
    """Try again the records that an older collector could not understand."""
    with writing(master) as connection:
        for device, digest, epoch in connection.execute(select(*tables.kept.c["device", "digest", "epoch"])).all():
            query = delete(tables.kept).filter_by(device=device, digest=digest).returning(tables.kept.c.body)
            intake = _Intake(connection, device, epoch)
            intake.take(from_json(connection.execute(query).scalar_one()))
            intake.merge()


def set_message_aside(master: Engine, topic: str, payload: bytes, reason: str) -> None:
    with writing(master) as connection:
        _set_aside(connection, topic.split("/")[2][:64], payload, reason)


def _set_aside(connection: Connection, device: str, body: bytes, reason: str) -> None:
    digest, now = hashlib.sha256(body).hexdigest()[:16], utc_now()
    table = tables.set_aside
    if insert_once(
        connection, table, device=device, digest=digest, received=now, reason=reason, body=body[:_KEPT_BYTES]
    ):
        oldest = select(table.c.digest).filter_by(device=device).order_by(table.c.received.desc()).offset(_KEPT_COUNT)
        connection.execute(delete(table).where(table.c.device == device, table.c.digest.in_(oldest)))
        log.warning("Set aside something from %r: %r", device, reason)
