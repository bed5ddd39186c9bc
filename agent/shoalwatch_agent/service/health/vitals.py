"""The device's measurements of itself, and the faults that they show."""

import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import psutil

from shoalwatch_agent.service.cameras.supervisor import CameraSupervisor
from shoalwatch_agent.service.clock import Clock
from shoalwatch_agent.service.config import ServiceConfig
from shoalwatch_agent.service.faults import Faults
from shoalwatch_agent.service.storage.commits import Storage
from shoalwatch_agent.service.storage.evidence import Evidence
from shoalwatch_agent.service.updates.store import UpdateStore
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.fleet.expiry import EXPIRING, WARNING_DAYS, days_left
from shoalwatch_sync.support.supervision import Every
from shoalwatch_sync.wire.heartbeat import Heartbeat

_NOTABLE_CLOCK_ERROR_S = 60


class Vitals:
    def __init__(
        self, config: ServiceConfig, outbox: Outbox, storage: Storage, evidence: Evidence, clock: Clock, stays: bool
    ) -> None:
        self._config, self._outbox, self._storage, self._evidence, self._clock = (
            config,
            outbox,
            storage,
            evidence,
            clock,
        )
        self._stays, self._started_s, self._software = stays, time.monotonic(), version("shoalwatch")
        self._certificate_days: int | None = None
        self._certificate_due = Every(3600)
        self.restarts = 0
        """Of threads other than the cameras'."""

    def heartbeat(self, posts: Sequence[CameraSupervisor], shelf: UpdateStore | None) -> Heartbeat:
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
            restarts=self.restarts + sum(post.worker.restarts for post in posts),
            updates={slot: seen[0] for slot, seen in shelf.state.seen.items()} if shelf else {},
            in_use=dict(shelf.in_use.items()) if shelf else {},
            open_alerts=self._outbox.open_alert_ids(),
            cameras=[post.beat() for post in posts],
        )

    def check(self, faults: Faults) -> None:
        storage, clock, reserve = self._storage, self._clock, self._evidence.reserve_bytes
        if storage.stuck or (self._evidence.exhausted and storage.free_bytes < reserve / 2):
            faults.set("disk-full", f"The disk has {storage.free_bytes / 1e6:.0f} MB free, with all video deleted.")
        elif storage.free_bytes >= reserve:
            faults.set("disk-full", None)
        if self._evidence.failure:
            faults.happened("evidence-lost", f"{self._evidence.failure} The counts are not affected.")
            self._evidence.failure = None
        while storage.losses:
            what = storage.losses.pop(0).what
            faults.happened("records-lost", f"Unsent {what} were given up for want of space.", "critical", subject=what)
        if not clock.reading.provisional:
            wrong = f"The device's clock is {clock.error_s:+.0f} s from the collector's, whose time is used. Check NTP."
            faults.set("clock-wrong", wrong if abs(clock.error_s) > _NOTABLE_CLOCK_ERROR_S else None)
            if self._certificate_due():
                days = self._certificate_days = days_left(
                    self._config.uplink.certificate, clock.reading.at(time.monotonic())
                )
                soon = f"The certificate expires in {days} days. Run `shoalwatch fleet renew {self._config.device.id}`."
                faults.set(EXPIRING, soon if days is not None and days < WARNING_DAYS else None)
        faults.expire()


def _memory_bytes() -> int:
    """With what is the decoders' own."""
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
