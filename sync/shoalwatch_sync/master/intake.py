"""Sorting what arrives into records to merge, records to keep for later, and things to set aside."""

import logging
import time
from dataclasses import dataclass, field
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import from_json
from sqlalchemy import Connection, Engine, delete, func, select

from shoalwatch_sync.identities import digest_of, digest_of_bytes
from shoalwatch_sync.master.database import generation, utc_now, writing
from shoalwatch_sync.master.devices import note_contact
from shoalwatch_sync.master.handling import accepted_normals, close_orphans, note_arrivals
from shoalwatch_sync.master.merge import merge
from shoalwatch_sync.master.rows import insert_once
from shoalwatch_sync.master.tables import devices, fragments, kept, set_aside
from shoalwatch_sync.notifications.wording import reference
from shoalwatch_sync.records import RECORD, SCHEMA, Record, kind_of
from shoalwatch_sync.wire.protocol import Ack, Batch, Fragment, MessageError, compact_json, first_problem, to_ranges

log = logging.getLogger(__name__)

_KNOWN_KINDS = {kind_of(record_type) for record_type in get_args(Record)}
_LONGEST_DEVICE_NAME = 64
# The master keeps only so much of what it sets aside from one device, since the device has its own copy.
_MOST_SET_ASIDE = 1000
_MOST_SET_ASIDE_BYTES = 64_000
# These two keep an acknowledgement within the broker's 64 kB. A record that is not answered is sent again.
_MOST_ANSWERED = 700
_MOST_REASONS = 5


@dataclass
class _Outcome:
    """What became of a batch. `stored` and `refusals` go by sequence number."""

    mark: int
    stored: list[int] = field(default_factory=list)
    refusals: list[tuple[int, str]] = field(default_factory=list)
    merged: list[Record] = field(default_factory=list)


def receive(master: Engine, device: str, batch: Batch) -> tuple[Ack, list[Record]]:
    """Commit a batch in one transaction. Gives its acknowledgement, and the records that changed the master."""
    with writing(master) as connection:
        known = connection.execute(select(devices).filter_by(device=device)).first()
        if known and known.revoked:
            raise MessageError("this device has been revoked")
        mark = known.mark if known else 0
        master_is_behind = batch.mark > mark
        if batch.epoch and not master_is_behind:
            outcome = _take_records(_Intake(connection, device, batch.epoch), batch, mark)
            beat = batch.heartbeats[0] if batch.heartbeats else None
            now = utc_now()
            if beat is None or not beat.backlog:  # Otherwise an alert's end may still be on its way.
                close_orphans(connection, device, batch.epoch, beat.open_alerts if beat else None, now)
            note_contact(connection, device, known, outcome.mark, beat, now)
        else:
            outcome = _Outcome(mark)
        ack = Ack(
            epoch=batch.epoch,
            batch=batch.batch,
            generation=generation(connection),
            now_s=time.time(),
            mark=outcome.mark,
            replay=master_is_behind,
            stored=to_ranges(outcome.stored),
            set_aside=_briefly(outcome.refusals),
            accepted_normals=accepted_normals(connection, device),
        )
    return ack, outcome.merged


def merge_kept(master: Engine) -> None:
    """Try again the records that an older collector could not understand."""
    with writing(master) as connection:
        for device, digest, epoch in connection.execute(select(*kept.c["device", "digest", "epoch"])).all():
            taking_out = delete(kept).filter_by(device=device, digest=digest).returning(kept.c.body)
            body = connection.execute(taking_out).scalar_one()
            intake = _Intake(connection, device, epoch)
            intake.take(from_json(body))
            intake.merge()


def set_message_aside(master: Engine, topic: str, payload: bytes, reason: str) -> None:
    """The message is put down to whatever its topic gives as a device, even if that is no valid name."""
    _, _, device, *_ = topic.split("/")
    with writing(master) as connection:
        _set_aside(connection, device[:_LONGEST_DEVICE_NAME], payload, reason)


class _Intake:
    """Takes one device's entries one by one, and then merges the records among them together."""

    def __init__(self, connection: Connection, device: str, epoch: str) -> None:
        self._connection = connection
        self._device = device
        self._epoch = epoch
        self._records: list[Record] = []

    def take(self, entry: Any) -> str | None:
        """Gives why the entry was set aside, if it was."""
        try:
            if isinstance(entry, dict) and entry.get("kind") == "fragment":
                whole = self._assemble(Fragment.model_validate(entry))
                return None if whole is None else self.take(from_json(whole))
            if _is_from_a_newer_release(entry):
                self._keep(entry)
            else:
                self._records.append(RECORD.validate_python(entry))
        except (ValueError, RecursionError) as error:
            reason = first_problem(error) if isinstance(error, ValidationError) else "its fragments do not form JSON"
            _set_aside(self._connection, self._device, compact_json(entry).encode(), reason)
            return reason
        return None

    def merge(self) -> list[Record]:
        merged = merge(self._connection, self._device, self._records)
        # A repeat counts too: it shows that the outbox in use now still holds the alert.
        alert_ids = [record.id for record in self._records if record.kind == "alert"]
        references = {alert_id: reference(self._device, alert_id) for alert_id in alert_ids}
        note_arrivals(self._connection, self._device, self._epoch, references)
        return merged

    def _keep(self, entry: Any) -> None:
        body = compact_json(entry)
        insert_once(self._connection, kept, device=self._device, digest=digest_of(entry), epoch=self._epoch, body=body)

    def _assemble(self, fragment: Fragment) -> str | None:
        """Store a fragment. Gives the text of the whole record if this was the last one missing."""
        connection = self._connection
        key = {"device": self._device, "whole": fragment.whole}
        insert_once(connection, fragments, **key, position=fragment.index, text=fragment.text)
        arrived = connection.execute(select(func.count()).select_from(fragments).filter_by(**key)).scalar_one()
        if arrived < fragment.count:
            return None
        in_order = select(fragments.c.text).filter_by(**key).order_by(fragments.c.position)
        text = "".join(connection.execute(in_order).scalars())
        connection.execute(delete(fragments).filter_by(**key))
        return text


def _take_records(intake: _Intake, batch: Batch, mark: int) -> _Outcome:
    reasons = {}
    for number, entry in batch.records[:_MOST_ANSWERED]:
        reasons[number] = intake.take(entry)
    return _Outcome(
        mark=mark + 1 if batch.records else mark,
        stored=[number for number, reason in reasons.items() if not reason],
        refusals=[(number, reason) for number, reason in reasons.items() if reason],
        merged=intake.merge(),
    )


def _is_from_a_newer_release(entry: Any) -> bool:
    if not isinstance(entry, dict):
        return False
    kind = entry.get("kind")
    schema = entry.get("schema")
    if not isinstance(kind, str) or not isinstance(schema, int):
        return False
    return schema > SCHEMA or kind not in _KNOWN_KINDS


def _briefly(refusals: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Only the first few refusals tell the device their reason. The master keeps every reason."""
    return refusals[:_MOST_REASONS] + [(number, "refused") for number, _ in refusals[_MOST_REASONS:]]


def _set_aside(connection: Connection, device: str, body: bytes, reason: str) -> None:
    is_new = insert_once(
        connection,
        set_aside,
        device=device,
        digest=digest_of_bytes(body),
        received=utc_now(),
        reason=reason,
        body=body[:_MOST_SET_ASIDE_BYTES],
    )
    if not is_new:
        return
    newest_first = select(set_aside.c.digest).filter_by(device=device).order_by(set_aside.c.received.desc())
    too_old = set_aside.c.digest.in_(newest_first.offset(_MOST_SET_ASIDE))
    connection.execute(delete(set_aside).where(set_aside.c.device == device, too_old))
    log.warning("Set aside something from %r: %r", device, reason)
