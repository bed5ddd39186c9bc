"""The agent's loop. It alone touches the outbox; cameras and the link reach it through one queue."""

import logging
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from queue import Empty, Queue
from threading import Event, Thread

from shoalwatch_agent.service.camera import CameraDone, CameraWork, Commit
from shoalwatch_agent.service.config import Device
from shoalwatch_sync.link import BrokerSettings, Link, Message, Subscribed
from shoalwatch_sync.outbox import Outbox
from shoalwatch_sync.protocol import ack_topic
from shoalwatch_sync.uplink import Uplink

log = logging.getLogger(__name__)

_PURGE_S = 3600.0


def run_agent(
    device: Device, broker: BrokerSettings, cameras: Sequence[CameraWork], stop: Event, until_synced: bool
) -> int:
    """Run until `stop` is set or, if asked, until all is analysed and acknowledged. Gives the number of failures."""
    events: Queue[Commit | CameraDone | Subscribed | Message] = Queue()
    with (
        closing(Outbox(device.data_dir)) as outbox,
        closing(Link(broker, device.id, ack_topic(device.id), events)) as link,
    ):
        uplink, halt = Uplink(device.id, outbox, link), Event()
        arguments = events.put, outbox.finished_jobs(), outbox.open_alerts(), halt
        workers = [Thread(target=camera.run, args=arguments, name=camera.pipeline.camera.id) for camera in cameras]
        for worker in workers:
            worker.start()
        working, failures, purged_s = len(workers), 0, time.monotonic()
        try:
            while not stop.is_set() and not (until_synced and not working and uplink.synced):
                with suppress(Empty):
                    match events.get(timeout=0.2):
                        case Commit(records, job):
                            outbox.put(records, job)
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
        finally:
            halt.set()
            for worker in workers:
                worker.join()
    return failures
