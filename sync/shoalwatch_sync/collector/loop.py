"""The collector's loop."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from threading import Event

from sqlalchemy import Engine
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError

from shoalwatch_sync.collector.config import CollectorConfig
from shoalwatch_sync.collector.health import Health
from shoalwatch_sync.collector.inbox import Inbox
from shoalwatch_sync.collector.storage_alarm import StorageAlarm, open_when_possible
from shoalwatch_sync.collector.switch import DeadMansSwitch
from shoalwatch_sync.fleet.standing import read_standings
from shoalwatch_sync.master import orders
from shoalwatch_sync.master.database import impatient, utc_now, writing
from shoalwatch_sync.master.devices import apply_standings, fleet
from shoalwatch_sync.master.escalation import review
from shoalwatch_sync.master.intake import merge_kept, receive, set_message_aside
from shoalwatch_sync.master.notices import opened_queue
from shoalwatch_sync.notifications.dispatcher import Dispatcher
from shoalwatch_sync.records import Record
from shoalwatch_sync.support.supervision import Every, tell_systemd
from shoalwatch_sync.wire.link import Link, Message
from shoalwatch_sync.wire.metrics import Sample, samples_of, serving_metrics
from shoalwatch_sync.wire.orders import Chunk
from shoalwatch_sync.wire.protocol import MessageError, channel_of, down_topic, sender, unpack_batch, up_topic

_COUNTS = {
    "collector_messages_total": "Taken from the broker",
    "collector_records_total": "That changed the master",
    "collector_set_aside_total": "Messages and records that could not be accepted",
    "collector_database_errors_total": "Transactions that failed",
}

Listener = Callable[[str, Sequence[Record]], None]
"""Told the device and the records that changed the master, after each commit."""


def collect(
    config: CollectorConfig,
    master: Engine | str,
    stop: Event,
    listener: Listener | None = None,
    ready: Event | None = None,
) -> None:
    """Run until `stop` is set. The `master` may be given by its path or URL."""
    inbox = Inbox()
    topic = f"$share/collectors/{up_topic('+', '+')}" if config.share_as else up_topic("+", "+")
    with ExitStack() as stack:
        alarm = stack.enter_context(closing(StorageAlarm(config)))
        engine = open_when_possible(master, alarm, stop) if isinstance(master, str) else master
        if engine is None:
            return
        link = stack.enter_context(closing(Link(config.broker, config.name, topic, inbox)))
        collector = stack.enter_context(closing(_Collector(config, impatient(engine), link, alarm, inbox, listener)))
        stack.enter_context(serving_metrics(config.metrics, collector.samples))
        tell_systemd("READY=1")
        round_due = Every(1.0)
        while not stop.is_set():
            if round_due():
                collector.make_round()
            message = inbox.get(0.1)
            if message:
                collector.take(message)
            if inbox.was_woken():
                collector.dispatch()
            if ready and inbox.subscribed:
                ready.set()


class _Collector:
    def __init__(
        self,
        config: CollectorConfig,
        master: Engine,
        link: Link,
        alarm: StorageAlarm,
        inbox: Inbox,
        listener: Listener | None,
    ) -> None:
        self._config = config
        self._master = master
        self._link = link
        self._alarm = alarm
        self._listener = listener
        self._dispatcher = Dispatcher(
            partial(opened_queue, master), config.notify, inbox.wake, config.alerts.undelivered_s
        )
        self._switch = DeadMansSwitch(config.dead_mans_switch)
        self._health = Health(config, self._switch)
        self._counts: Counter[str] = Counter()
        self._tidying_due = Every(3600)
        self._has_merged_kept = False
        self._knows_places = False

    def close(self) -> None:
        with self._storing():
            self._dispatcher.finish(5.0)

    @contextmanager
    def _storing(self) -> Iterator[None]:
        """Whatever is not acknowledged comes again, so a failure costs only time."""
        try:
            yield
        except DBAPIError as error:
            self._counts["collector_database_errors_total"] += 1
            self._alarm.note_failure(str(error.orig))
            self._health.excuse_devices(utc_now())

    def take(self, message: Message) -> None:
        self._counts["collector_messages_total"] += 1
        with self._storing():
            try:
                if channel_of(message.topic) == "chunk":
                    self._take_chunk(sender(message.topic), Chunk.unpacked(message.payload))
                else:
                    self._take_batch(sender(message.topic), message.payload)
            except (MessageError, DataError, IntegrityError) as error:
                self._counts["collector_set_aside_total"] += 1
                reason = str(error) if isinstance(error, MessageError) else "the database cannot hold one of its values"
                set_message_aside(self._master, message.topic, message.payload, reason)

    def dispatch(self) -> None:
        with self._storing():
            self._dispatcher.turn()

    def make_round(self) -> None:
        tell_systemd("WATCHDOG=1")
        self._link.revive()
        with self._storing():
            if self._alarm.is_failing:
                self._alarm.probe(self._master)
            if not self._has_merged_kept:
                merge_kept(self._master)
                self._has_merged_kept = True
            self._look_after_the_fleet()
            self._review()
            if self._link.ready and not self._alarm.is_failing and not self._dispatcher.is_cut_off:
                self._switch.call_if_due()

    def samples(self) -> Iterator[Sample]:
        yield Sample("collector_connected", "1 while it has the broker", {}, self._link.ready)
        yield from (Sample(name, about, {}, self._counts[name]) for name, about in _COUNTS.items())
        yield Sample(
            "collector_undelivered_notices", "That a target has not taken", {}, len(self._dispatcher.undelivered)
        )
        if self._alarm.is_failing:
            return
        now = utc_now()
        with writing(self._master) as connection:
            states = fleet(connection, now)
        for device, heard, state, beat in states:
            if beat and heard and state != "revoked":
                yield from samples_of(device, beat, (now - heard).total_seconds())

    def _look_after_the_fleet(self) -> None:
        with writing(self._master) as connection:
            if not self._knows_places:
                self._alarm.note_places(connection)
                self._knows_places = True
            apply_standings(connection, read_standings(self._config.revoked), utc_now())
            news = self._health.check(connection, self._link, utc_now())
            ordered = orders.devices_with_new_orders(connection) if self._link.ready else []
            if self._tidying_due():
                orders.forget_old_video(connection, utc_now())
        for device, alert in news:
            self._tell(device, [alert])
        for device in ordered:
            self._offer(device)

    def _take_batch(self, device: str, payload: bytes) -> None:
        batch = unpack_batch(payload)
        try:
            ack, merged = receive(self._master, device, batch)
        except (DataError, IntegrityError):
            raise
        except DBAPIError:
            self._alarm.pass_on(device, batch)
            raise
        self._link.publish(down_topic(device, "ack"), ack.model_dump_json(exclude_defaults=True).encode())
        self._counts.update(collector_records_total=len(merged), collector_set_aside_total=len(ack.set_aside))
        kinds = {record.kind for record in merged}
        self._knows_places &= "deployment" not in kinds
        self._tell(device, merged)
        if batch.heartbeats or "report" in kinds:
            self._offer(device)

    def _take_chunk(self, device: str, chunk: Chunk) -> None:
        with writing(self._master) as connection:
            reply = orders.exchange(connection, device, chunk)
        if reply:
            self._link.publish(down_topic(device, "chunk"), reply.packed())
            if chunk.head.sha256 and reply.head.offset == chunk.head.size:
                self._offer(device)

    def _offer(self, device: str) -> None:
        with writing(self._master) as connection:
            due = orders.due_orders(connection, device)
        for order in due:
            self._link.publish(down_topic(device, "order"), order.encode())

    def _tell(self, device: str, merged: Sequence[Record]) -> None:
        if self._listener and merged:
            self._listener(device, merged)
        alerts = [record for record in merged if record.kind == "alert"]
        if not alerts:
            return
        with self._storing():
            self._review()
        if self._alarm.is_failing:
            for alert in alerts:
                self._alarm.tell(device, alert)

    def _review(self) -> None:
        if self._config.notify:
            settings = self._config.alerts
            if not self._alarm.is_failing:
                review(self._master, self._config.notify, settings.escalate_after_s, utc_now(), settings.explorer_url)
            self._dispatcher.turn()
