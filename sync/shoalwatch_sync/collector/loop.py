"""The collector's loop."""

from contextlib import ExitStack, closing
from threading import Event

from sqlalchemy import Engine

from shoalwatch_sync.collector.collector import Collector, Listener
from shoalwatch_sync.collector.config import CollectorConfig
from shoalwatch_sync.collector.inbox import Inbox
from shoalwatch_sync.collector.storage_alarm import StorageAlarm, open_when_possible
from shoalwatch_sync.master.database import impatient
from shoalwatch_sync.support.supervision import Every, tell_systemd
from shoalwatch_sync.wire.link import Link
from shoalwatch_sync.wire.metrics import serving_metrics
from shoalwatch_sync.wire.protocol import up_topic

_ROUND_S = 1.0
_LONGEST_WAIT_S = 0.1  # For a message, before the loop looks at everything else again.


def collect(
    config: CollectorConfig,
    master: Engine | str,
    stop: Event,
    listener: Listener | None = None,
    ready: Event | None = None,
) -> None:
    """Run until `stop` is set. The `master` may be given by its path or URL. `ready` is set once it has subscribed."""
    with ExitStack() as stack:
        alarm = StorageAlarm(config)
        stack.callback(alarm.close)
        engine = open_when_possible(master, alarm, stop) if isinstance(master, str) else master
        if engine is None:
            return
        inbox = Inbox()
        link = stack.enter_context(closing(Link(config.broker, config.name, _subscription(config), inbox)))
        collector = Collector(config, impatient(engine), link=link, alarm=alarm, wake=inbox.wake, listener=listener)
        stack.callback(collector.close)
        stack.enter_context(serving_metrics(config.metrics, collector.samples))
        tell_systemd("READY=1")

        round_due = Every(_ROUND_S)
        while not stop.is_set():
            if round_due():
                collector.make_round()
            message = inbox.get(_LONGEST_WAIT_S)
            if message:
                collector.take(message)
            if inbox.was_woken():
                collector.dispatch()
            if ready and inbox.subscribed:
                ready.set()


def _subscription(config: CollectorConfig) -> str:
    """The broker gives each message of a shared subscription to only one of the collectors."""
    from_every_device = up_topic("+", "+")
    return f"$share/collectors/{from_every_device}" if config.share_as else from_every_device
