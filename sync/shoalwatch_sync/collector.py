"""The collector: from the broker into the master database, acknowledging only what it has committed."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from queue import Empty, Queue
from threading import Event

from pydantic import Field
from sqlalchemy import Engine
from sqlalchemy.exc import OperationalError

from shoalwatch_sync.config import ConfigPath, Section
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.link import BrokerSettings, Link, Message, Subscribed
from shoalwatch_sync.master.database import utc_now
from shoalwatch_sync.master.desk import review
from shoalwatch_sync.master.intake import merge_kept, receive, set_message_aside
from shoalwatch_sync.notifications.notifier import Notifier
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.protocol import ALL_UP, URGENT, MessageError, ack_topic, sender, unpack_batch
from shoalwatch_sync.records import Alert, Record

log = logging.getLogger(__name__)

_QUEUED_MESSAGES = 256  # Past this the link stops reading, the broker drops, and devices resend.
_REVIEW_S = 1.0

Listener = Callable[[str, Sequence[Record]], None]
"""Told the device and the records that changed the master, after each commit."""


class AlertSettings(Section):
    escalate_after_s: float = Field(900, ge=1)
    data_dir: ConfigPath | None = None


class CollectorConfig(Section):
    broker: BrokerSettings
    alerts: AlertSettings = AlertSettings()
    notify: tuple[Target, ...] = ()


class _AlertsFirst(Queue[Message | Subscribed]):
    def _put(self, event: Message | Subscribed) -> None:
        urgent = isinstance(event, Message) and event.topic.endswith(URGENT)
        self.queue.insert(0 if urgent else len(self.queue), event)


def collect(
    config: CollectorConfig, master: Engine, stop: Event, listener: Listener | None = None, ready: Event | None = None
) -> None:
    """Run until `stop` is set."""
    merge_kept(master)
    events = _AlertsFirst(_QUEUED_MESSAGES)
    with ExitStack() as stack:
        notifier = (
            stack.enter_context(closing(Notifier(_queue_folder(config, master), config.notify)))
            if config.notify
            else None
        )
        link = stack.enter_context(closing(Link(config.broker, "collector", ALL_UP, events)))
        stack.callback(_unblock, events)
        reviewed_s = 0.0
        while not stop.is_set():
            try:
                merged: Sequence[Record] = ()
                with suppress(Empty):
                    if isinstance(event := events.get(timeout=0.1), Message):
                        merged = _take(event, master, link, listener)
                    elif ready:
                        ready.set()
                if notifier and (
                    time.monotonic() - reviewed_s > _REVIEW_S or any(isinstance(record, Alert) for record in merged)
                ):
                    reviewed_s = time.monotonic()
                    review(master, notifier, config.alerts.escalate_after_s, utc_now())
            except OperationalError as error:
                log.error("The master database took nothing (%s); devices will send again", error.orig)


def _queue_folder(config: CollectorConfig, master: Engine) -> Path:
    if not config.alerts.data_dir and master.url.get_backend_name() != "sqlite":
        raise InputError("alerts.data_dir is missing; unsent notifications need a folder to wait in")
    return config.alerts.data_dir or Path(f"{master.url.database}.collector")


def _unblock(events: Queue[Message | Subscribed]) -> None:
    """The link's thread must not be left waiting for room."""
    events.maxsize = 0
    with suppress(Empty):
        events.get_nowait()


def _take(message: Message, master: Engine, link: Link, listener: Listener | None) -> Sequence[Record]:
    try:
        device, batch = sender(message.topic), unpack_batch(message.payload)
    except MessageError as error:
        set_message_aside(master, message.topic, message.payload, str(error))
        return ()
    ack, merged = receive(master, device, batch)
    link.publish(ack_topic(device), ack.model_dump_json().encode())
    if listener and merged:
        listener(device, merged)
    return merged
