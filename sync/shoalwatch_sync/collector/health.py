"""The collector's watch over the fleet and over itself."""

import time
from datetime import datetime, timedelta

from sqlalchemy import Connection

from shoalwatch_sync.collector.config import CollectorConfig
from shoalwatch_sync.collector.switch import DeadMansSwitch
from shoalwatch_sync.fleet.expiry import EXPIRING, WARNING_DAYS, days_left
from shoalwatch_sync.master.devices import centre_alerts, clear_alert, raise_alert, watch_refusals, watch_silence
from shoalwatch_sync.records import Record, Severity
from shoalwatch_sync.support.supervision import Every
from shoalwatch_sync.wire.link import Link
from shoalwatch_sync.wire.protocol import LONGEST_URGENT_WAIT_S

_STALLED_S = 30
_BROKER_SILENT, _SWITCH_SILENT = "broker-silent", "switch-unreachable"


class Health:
    def __init__(self, config: CollectorConfig, switch: DeadMansSwitch) -> None:
        self._config = config
        self._switch = switch
        self._listening_since: datetime | None = None
        self._listened_s = time.monotonic()
        self._certificates_due = Every(3600)
        self._refusals_due = Every(5)
        self._days_left: dict[str, int] = {}

    def excuse_devices(self, now: datetime) -> None:
        """Their heartbeats could not be stored. Unanswered, they now wait longer before each further try."""
        self._listening_since = now + timedelta(seconds=LONGEST_URGENT_WAIT_S)

    def check(self, connection: Connection, link: Link, now: datetime) -> list[tuple[str, Record]]:
        """Raise and clear the centre's own alerts, and give them with their devices."""
        if not link.ready:
            self._listening_since = None
        else:
            if not self._listening_since or time.monotonic() - self._listened_s > _STALLED_S:
                self._listening_since = max(self._listening_since or now, now)
            self._listened_s = time.monotonic()
        news = watch_silence(connection, now, self._listening_since)
        if self._refusals_due():
            news += watch_refusals(connection, now)
        own = self._config.name
        raised = {name for device, name in centre_alerts(connection) if device == own}
        faults = self._faults(link, raised)
        for name in faults.keys() - raised:
            news.append((own, raise_alert(connection, own, name, *faults[name], now)))
        for name in raised & {_BROKER_SILENT, _SWITCH_SILENT, EXPIRING} - faults.keys():
            news.append((own, clear_alert(connection, own, name, now)))
        return news

    def _faults(self, link: Link, raised: set[str]) -> dict[str, tuple[Severity, str]]:
        faults: dict[str, tuple[Severity, str]] = {}
        too_long = time.monotonic() - self._listened_s > self._config.alerts.broker_silent_s
        if not link.ready and (too_long or _BROKER_SILENT in raised):
            faults[_BROKER_SILENT] = "critical", f"The collector cannot reach the broker: {link.complaint}."
        if self._switch.is_unreachable:
            message = "The dead man's switch takes no calls, so a dead centre could go unnoticed. Check its url."
            faults[_SWITCH_SILENT] = "warning", message
        if link.ready and self._certificates_due():
            broker = self._config.broker
            held = {"collector": broker.certificate, "authority": broker.ca, "broker": link.broker_certificate()}
            days = {name: days_left(certificate) for name, certificate in held.items()}
            self._days_left = {name: left for name, left in days.items() if left is not None}
        soon = [f"the {name}'s in {days} days" for name, days in self._days_left.items() if days < WARNING_DAYS]
        if soon or (EXPIRING in raised and not link.ready):
            faults[EXPIRING] = "warning", f"A certificate expires: {', '.join(soon)}. See `shoalwatch fleet renew`."
        return faults
