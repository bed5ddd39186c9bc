"""What the collector does with each message, and on each of its rounds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Engine
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError

from shoalwatch_sync.collector.config import CollectorConfig
from shoalwatch_sync.collector.health import Health
from shoalwatch_sync.collector.storage_alarm import StorageAlarm
from shoalwatch_sync.collector.switch import DeadMansSwitch
from shoalwatch_sync.fleet.standing import read_standings
from shoalwatch_sync.master import evidence, orders
from shoalwatch_sync.master.database import utc_now, writing
from shoalwatch_sync.master.devices import apply_standings, fleet
from shoalwatch_sync.master.escalation import queue_due_notices
from shoalwatch_sync.master.intake import merge_kept, receive, set_message_aside
from shoalwatch_sync.master.notices import opened_queue
from shoalwatch_sync.notifications.dispatcher import CLOSING_PATIENCE_S, Dispatcher
from shoalwatch_sync.records import Record
from shoalwatch_sync.support.supervision import Every, tell_systemd
from shoalwatch_sync.wire.link import Link, Message
from shoalwatch_sync.wire.metrics import Sample, samples_of
from shoalwatch_sync.wire.orders import Chunk
from shoalwatch_sync.wire.protocol import MessageError, channel_of, down_topic, sender, unpack_batch

_TIDYING_S = 3600
_VALUE_ERRORS = (DataError, IntegrityError)
"""With these the database refuses what a message holds, so sending that again would not help."""

Listener = Callable[[str, Sequence[Record]], None]
"""It is told the device and the records that changed the master, after each commit."""


@dataclass
class _Totals:
    messages: int = 0
    records: int = 0
    set_aside: int = 0
    database_errors: int = 0

    def samples(self) -> Iterator[Sample]:
        yield Sample("collector_messages_total", "Taken from the broker", {}, self.messages)
        yield Sample("collector_records_total", "That changed the master", {}, self.records)
        yield Sample("collector_set_aside_total", "Messages and records that could not be accepted", {}, self.set_aside)
        yield Sample("collector_database_errors_total", "Transactions that failed", {}, self.database_errors)


class Collector:
    def __init__(
        self,
        config: CollectorConfig,
        master: Engine,
        *,
        link: Link,
        alarm: StorageAlarm,
        wake: Callable[[], None],
        listener: Listener | None,
    ) -> None:
        """`wake` is called from another thread when `dispatch` has something to do."""
        self._config = config
        self._master = master
        self._link = link
        self._alarm = alarm
        self._listener = listener
        self._dispatcher = Dispatcher(
            partial(opened_queue, master), config.notify, wake, undelivered_s=config.alerts.undelivered_s
        )
        self._switch = DeadMansSwitch(config.dead_mans_switch)
        self._health = Health(config, self._switch)
        self._totals = _Totals()
        self._tidying_due = Every(_TIDYING_S)
        self._has_merged_kept = False
        self._alarm_knows_places = False

    def take(self, message: Message) -> None:
        self._totals.messages += 1
        with self._surviving_failure():
            try:
                device = sender(message.topic)
                if channel_of(message.topic) == "chunk":
                    self._take_chunk(device, Chunk.unpacked(message.payload))
                else:
                    self._take_batch(device, message.payload)
            except MessageError as error:
                self._set_aside(message, str(error))
            except _VALUE_ERRORS:
                self._set_aside(message, "the database cannot hold one of its values")

    def dispatch(self) -> None:
        with self._surviving_failure():
            self._dispatcher.turn()

    def make_round(self) -> None:
        """Do everything that depends on time passing, and not on a message."""
        tell_systemd("WATCHDOG=1")
        self._link.revive()
        with self._surviving_failure():
            if self._alarm.is_failing:
                self._alarm.probe(self._master)
            if not self._has_merged_kept:
                merge_kept(self._master)
                self._has_merged_kept = True
            self._look_after_the_fleet()
            self._notify()
            if self._link.ready and not self._alarm.is_failing and not self._dispatcher.is_cut_off:
                self._switch.call_if_due()

    def samples(self) -> Iterator[Sample]:
        """The collector's own metrics, and then those of each device."""
        yield Sample("collector_connected", "1 while it has the broker", {}, self._link.ready)
        yield from self._totals.samples()
        undelivered = len(self._dispatcher.undelivered)
        yield Sample("collector_undelivered_notices", "That a target has not taken", {}, undelivered)
        if self._alarm.is_failing:
            return
        now = utc_now()
        with writing(self._master) as connection:
            states = fleet(connection, now)
        for device, heard, state, beat in states:
            if beat and heard and state != "revoked":
                yield from samples_of(device, beat, (now - heard).total_seconds())

    def close(self) -> None:
        with self._surviving_failure():
            self._dispatcher.finish(CLOSING_PATIENCE_S)

    @contextmanager
    def _surviving_failure(self) -> Iterator[None]:
        """Whatever is not acknowledged comes again, so a failure of the database costs only time."""
        try:
            yield
        except DBAPIError as error:
            self._totals.database_errors += 1
            self._alarm.note_failure(str(error.orig))
            self._health.excuse_devices(utc_now())

    def _look_after_the_fleet(self) -> None:
        with writing(self._master) as connection:
            if not self._alarm_knows_places:
                self._alarm.note_places(connection)
                self._alarm_knows_places = True
            apply_standings(connection, read_standings(self._config.revoked), utc_now())
            news = self._health.check(connection, self._link, utc_now())
            with_new_orders = orders.devices_with_new_orders(connection) if self._link.ready else []
            if self._tidying_due():
                evidence.forget_old_video(connection, utc_now())
        for device, alert in news:
            self._announce(device, [alert])
        for device in with_new_orders:
            self._offer_orders(device)

    def _take_batch(self, device: str, payload: bytes) -> None:
        batch = unpack_batch(payload)
        try:
            ack, merged = receive(self._master, device, batch)
        except DBAPIError as error:
            if not isinstance(error, _VALUE_ERRORS):
                self._alarm.pass_on(device, batch)
            raise
        self._link.publish(down_topic(device, "ack"), ack.model_dump_json(exclude_defaults=True).encode())
        self._totals.records += len(merged)
        self._totals.set_aside += len(ack.set_aside)
        kinds = {record.kind for record in merged}
        if "deployment" in kinds:
            self._alarm_knows_places = False
        self._announce(device, merged)
        if batch.heartbeats or "report" in kinds:
            self._offer_orders(device)

    def _take_chunk(self, device: str, chunk: Chunk) -> None:
        with writing(self._master) as connection:
            reply = orders.exchange(connection, device, chunk)
        if not reply:
            return
        self._link.publish(down_topic(device, "chunk"), reply.packed())
        evidence_is_whole = chunk.head.sha256 and reply.head.offset == chunk.head.size
        if evidence_is_whole:
            self._offer_orders(device)

    def _set_aside(self, message: Message, reason: str) -> None:
        self._totals.set_aside += 1
        set_message_aside(self._master, message.topic, message.payload, reason)

    def _offer_orders(self, device: str) -> None:
        with writing(self._master) as connection:
            due = orders.due_orders(connection, device)
        for order in due:
            self._link.publish(down_topic(device, "order"), order.encode())

    def _announce(self, device: str, merged: Sequence[Record]) -> None:
        """Tell the listener of records that have changed the master, and tell people of the alerts among them."""
        if self._listener and merged:
            self._listener(device, merged)
        alerts = [record for record in merged if record.kind == "alert"]
        if not alerts:
            return
        with self._surviving_failure():
            self._notify()
        if self._alarm.is_failing:
            for alert in alerts:
                self._alarm.tell(device, alert)

    def _notify(self) -> None:
        """Queue the notices that are due, and send what waits."""
        targets = self._config.notify
        if not targets:
            return
        settings = self._config.alerts
        if not self._alarm.is_failing:
            queue_due_notices(self._master, targets, settings.escalate_after_s, utc_now(), settings.explorer_url)
        self._dispatcher.turn()
