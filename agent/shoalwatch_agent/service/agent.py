"""The agent's loop. It alone touches the outbox; cameras and the link reach it through one queue."""

import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from queue import Empty, Queue
from threading import Event, Thread

from shoalwatch_agent.service.camera import CameraDone, CameraWork, Commit
from shoalwatch_agent.service.config import Device
from shoalwatch_agent.settings import Site
from shoalwatch_agent.welfare.lookout import Lookout
from shoalwatch_sync.link import BrokerSettings, Link, Message, Subscribed
from shoalwatch_sync.notifications.notifier import Notifier
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.notifications.wording import notice_for
from shoalwatch_sync.outbox import Outbox
from shoalwatch_sync.protocol import ack_topic
from shoalwatch_sync.records import Alert, Record
from shoalwatch_sync.uplink import Uplink

log = logging.getLogger(__name__)

_PURGE_S = 3600.0


def run_agent(
    device: Device,
    broker: BrokerSettings,
    cameras: Sequence[CameraWork],
    stop: Event,
    until_synced: bool,
    notify: Sequence[Target] = (),
) -> int:
    """Run until `stop` is set or, if asked, until all is analysed and acknowledged. Gives the number of failures."""
    events: Queue[Commit | CameraDone | Subscribed | Message] = Queue()
    with ExitStack() as stack:
        outbox = stack.enter_context(closing(Outbox(device.data_dir)))
        notifier = stack.enter_context(closing(Notifier(device.data_dir, notify))) if notify else None
        link = stack.enter_context(closing(Link(broker, device.id, ack_topic(device.id), events)))
        uplink, halt = Uplink(device.id, outbox, link), Event()
        for work in cameras:
            camera, site = work.pipeline.camera, work.pipeline.site
            lookout = Lookout(
                camera, site, outbox.open_alerts(), outbox.recalled(work.memory_key), outbox.accepted_normals
            )
            worker = Thread(target=work.run, args=(events.put, outbox.finished_jobs(), lookout, halt), name=camera.id)
            worker.start()
            stack.callback(worker.join)
        stack.callback(halt.set)
        working, failures, purged_s = len(cameras), 0, time.monotonic()
        while not stop.is_set() and not (until_synced and not working and uplink.synced):
            with suppress(Empty):
                match events.get(timeout=0.2):
                    case Commit(records, job, memory):
                        if notifier:  # First, since news is told only once however often it is queued.
                            _tell(notifier, records, device, cameras[0].pipeline.site)
                        outbox.put(records, job, memory)
                    case CameraDone(count):
                        working, failures = working - 1, failures + count
                        if not working:
                            log.info("Every file is analysed; %d records await acknowledgement", outbox.backlog())
                    case event:
                        uplink.handle(event)
            uplink.send()
            if time.monotonic() - purged_s > _PURGE_S:
                purged_s = time.monotonic()
                outbox.purge(time.time() - device.retention_days * 86400)
    return failures


def _tell(notifier: Notifier, records: Sequence[Record], device: Device, site: Site) -> None:
    notifier.submit(
        (target, notice_for(alert, device.id, site.name, site.timezone, "cleared" if alert.cleared else "raised"))
        for alert in records
        if isinstance(alert, Alert)
        for target in notifier.targets
        if target.covers(alert.severity, (site.name, device.id))
    )
