"""The device's measurements of itself, and the faults that they show."""

import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import psutil

from shoalwatch_agent.service.cameras.supervisor import CameraSupervisor
from shoalwatch_agent.service.clock import NOTABLE_ERROR_S, Clock
from shoalwatch_agent.service.config import ServiceConfig
from shoalwatch_agent.service.faults import Faults
from shoalwatch_agent.service.storage.commits import Storage
from shoalwatch_agent.service.storage.evidence import Evidence
from shoalwatch_agent.service.updates.store import UpdateStore
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.fleet.expiry import EXPIRING, WARNING_DAYS, days_left
from shoalwatch_sync.support.supervision import Every
from shoalwatch_sync.wire.heartbeat import Heartbeat

_CERTIFICATE_CHECK_S = 3600


class Vitals:
    def __init__(
        self, config: ServiceConfig, *, outbox: Outbox, storage: Storage, evidence: Evidence, clock: Clock, stays: bool
    ) -> None:
        """An agent `stays` unless it will end when its work is done."""
        self._config = config
        self._outbox = outbox
        self._storage = storage
        self._evidence = evidence
        self._clock = clock
        self._stays = stays
        self._started_s = time.monotonic()
        self._software = version("shoalwatch")
        self._certificate_days: int | None = None
        self._certificate_due = Every(_CERTIFICATE_CHECK_S)
        self.restarts = 0
        """Of threads other than the cameras'."""

    def heartbeat(self, cameras: Sequence[CameraSupervisor], store: UpdateStore | None) -> Heartbeat:
        return Heartbeat(
            interval_s=self._config.device.heartbeat_s,
            stays=self._stays,
            software=self._software,
            running_s=round(time.monotonic() - self._started_s),
            backlog=self._outbox.backlog(),
            disk_free_mb=self._storage.free_bytes // 10**6,
            memory_mb=_memory_bytes() // 10**6,
            temperature_c=_temperature_c(),
            clock=self._clock.reading.state,
            clock_error_s=self._clock.error_s,
            certificate_days=self._certificate_days,
            restarts=self.restarts + sum(camera.worker.restarts for camera in cameras),
            updates={slot: seen.version for slot, seen in store.state.seen.items()} if store else {},
            in_use=dict(store.in_use.items()) if store else {},
            open_alerts=self._outbox.open_alert_ids(),
            cameras=[camera.beat() for camera in cameras],
        )

    def check(self, faults: Faults) -> None:
        self._check_disk(faults)
        self._report_losses(faults)
        if not self._clock.reading.provisional:
            self._check_clock(faults)
            if self._certificate_due():
                self._check_certificate(faults)
        faults.expire()

    def _check_disk(self, faults: Faults) -> None:
        free_bytes = self._storage.free_bytes
        reserve_bytes = self._evidence.reserve_bytes
        if self._storage.stuck or (self._evidence.exhausted and free_bytes < reserve_bytes / 2):
            faults.set("disk-full", f"The disk has {free_bytes / 1e6:.0f} MB free, with all video deleted.")
        elif free_bytes >= reserve_bytes:
            faults.clear("disk-full")

    def _report_losses(self, faults: Faults) -> None:
        if self._evidence.failure:
            faults.happened("evidence-lost", f"{self._evidence.failure} The counts are not affected.")
            self._evidence.failure = None
        while self._storage.losses:
            what = self._storage.losses.pop(0).what
            faults.happened("records-lost", f"Unsent {what} were given up for want of space.", "critical", subject=what)

    def _check_clock(self, faults: Faults) -> None:
        error_s = self._clock.error_s
        if abs(error_s) > NOTABLE_ERROR_S:
            message = f"The device's clock is {error_s:+.0f} s from the collector's, whose time is used. Check NTP."
            faults.set("clock-wrong", message)
        else:
            faults.clear("clock-wrong")

    def _check_certificate(self, faults: Faults) -> None:
        days = days_left(self._config.uplink.certificate, self._clock.reading.at(time.monotonic()))
        self._certificate_days = days
        if days is not None and days < WARNING_DAYS:
            device = self._config.device.id
            faults.set(EXPIRING, f"The certificate expires in {days} days. Run `shoalwatch fleet renew {device}`.")
        else:
            faults.clear(EXPIRING)


def _memory_bytes() -> int:
    """The agent's resident memory, and what its decoders do not share with it."""
    agent = psutil.Process()
    total: int = agent.memory_info().rss
    for child in agent.children():
        with suppress(psutil.Error):
            memory = child.memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total


def _temperature_c() -> float | None:
    readings = []
    for sensor in Path("/sys/class/thermal").glob("thermal_zone*/temp"):
        with suppress(OSError, ValueError):
            readings.append(round(int(sensor.read_text()) / 1000, 1))
    return max(readings, default=None)
