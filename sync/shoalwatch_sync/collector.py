"""The collector: from the broker into the master database, acknowledging only what it has committed."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from queue import Empty, Queue
from threading import Event

from sqlalchemy import Engine
from sqlalchemy.exc import OperationalError

from shoalwatch_sync.config import Section
from shoalwatch_sync.link import BrokerSettings, Link, Message, Subscribed
from shoalwatch_sync.master.intake import merge_kept, receive, set_message_aside
from shoalwatch_sync.protocol import ALL_UP, MessageError, ack_topic, sender, unpack_batch
from shoalwatch_sync.records import Record

log = logging.getLogger(__name__)

_QUEUED_MESSAGES = 256  # Past this the link stops reading, the broker drops, and devices resend.

Listener = Callable[[str, Sequence[Record]], None]
"""Told the device and the records that changed the master, after each commit."""


class CollectorConfig(Section):
    broker: BrokerSettings


def collect(
    broker: BrokerSettings, master: Engine, stop: Event, listener: Listener | None = None, ready: Event | None = None
) -> None:
    """Run until `stop` is set."""
    merge_kept(master)
    events: Queue[Message | Subscribed] = Queue(_QUEUED_MESSAGES)
    with closing(Link(broker, "collector", ALL_UP, events)) as link:
        try:
            while not stop.is_set():
                with suppress(Empty):
                    if isinstance(event := events.get(timeout=0.1), Message):
                        _take(event, master, link, listener)
                    elif ready:
                        ready.set()
        finally:
            events.maxsize = 0  # The link's thread must not be left waiting for room.
            with suppress(Empty):
                events.get_nowait()


def _take(message: Message, master: Engine, link: Link, listener: Listener | None) -> None:
    try:
        try:
            device, batch = sender(message.topic), unpack_batch(message.payload)
        except MessageError as error:
            set_message_aside(master, message.topic, message.payload, str(error))
            return
        ack, merged = receive(master, device, batch)
    except OperationalError as error:
        log.error("The master database took nothing (%s); devices will send again", error.orig)
        return
    link.publish(ack_topic(device), ack.model_dump_json().encode())
    if listener and merged:
        listener(device, merged)
