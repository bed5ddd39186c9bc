"""The collector's watch over the fleet and over itself."""

import time
from datetime import datetime, timedelta

from sqlalchemy import Connection

from shoalwatch_sync.collector.config import CollectorConfig
from shoalwatch_sync.collector.switch import DeadMansSwitch
from shoalwatch_sync.fleet.expiry import EXPIRING, WARNING_DAYS, days_left
from shoalwatch_sync.master.centre_alerts import AlertNews, Fault, clear_alert, open_alerts, raise_alert
from shoalwatch_sync.master.device_watch import watch_refusals, watch_silence
from shoalwatch_sync.support.supervision import Every
from shoalwatch_sync.wire.link import Link
from shoalwatch_sync.wire.protocol import LONGEST_URGENT_WAIT_S

_STALLED_S = 30  # A collector that made no check for this long was not listening either.
_CERTIFICATES_EVERY_S = 3600
_REFUSALS_EVERY_S = 5
_BROKER_SILENT = "broker-silent"
_SWITCH_UNREACHABLE = "switch-unreachable"


class Health:
    def __init__(self, config: CollectorConfig, switch: DeadMansSwitch) -> None:
        self._config = config
        self._switch = switch
        self._listening_since: datetime | None = None
        self._last_listened_s = time.monotonic()
        self._certificates_due = Every(_CERTIFICATES_EVERY_S)
        self._refusals_due = Every(_REFUSALS_EVERY_S)
        self._days_left: dict[str, int] = {}

    def excuse_devices(self, now: datetime) -> None:
        """Their heartbeats could not be stored. Unanswered, they now wait longer before each further try."""
        self._listening_since = now + timedelta(seconds=LONGEST_URGENT_WAIT_S)

    def check(self, connection: Connection, link: Link, now: datetime) -> list[AlertNews]:
        """Raise and clear the alerts for which the centre is responsible."""
        self._note_listening(link, now)
        news = watch_silence(connection, now, self._listening_since)
        if self._refusals_due():
            news += watch_refusals(connection, now)
        return news + self._watch_itself(connection, link, now)

    def _note_listening(self, link: Link, now: datetime) -> None:
        if not link.ready:
            self._listening_since = None
            return
        if self._listening_since is None:
            self._listening_since = now
        elif time.monotonic() - self._last_listened_s > _STALLED_S:
            self._listening_since = max(self._listening_since, now)
        self._last_listened_s = time.monotonic()

    def _watch_itself(self, connection: Connection, link: Link, now: datetime) -> list[AlertNews]:
        name = self._config.name
        raised = open_alerts(connection)
        faults = {
            _BROKER_SILENT: self._broker_fault(link, is_raised=name in raised[_BROKER_SILENT]),
            _SWITCH_UNREACHABLE: self._switch_fault(),
            EXPIRING: self._certificate_fault(link, is_raised=name in raised[EXPIRING]),
        }
        news = []
        for alert_type, fault in faults.items():
            open_id = raised[alert_type].get(name)
            if fault and not open_id:
                news.append(raise_alert(connection, name, fault, now))
            elif open_id and not fault:
                news.append(clear_alert(connection, name, open_id, now))
        return news

    def _broker_fault(self, link: Link, is_raised: bool) -> Fault | None:
        silent_s = time.monotonic() - self._last_listened_s
        if not link.ready and (is_raised or silent_s > self._config.alerts.broker_silent_s):
            return Fault(_BROKER_SILENT, "critical", f"The collector cannot reach the broker: {link.complaint}.")
        return None

    def _switch_fault(self) -> Fault | None:
        if self._switch.is_unreachable:
            message = "The dead man's switch takes no calls, so a dead centre could go unnoticed. Check its url."
            return Fault(_SWITCH_UNREACHABLE, "warning", message)
        return None

    def _certificate_fault(self, link: Link, is_raised: bool) -> Fault | None:
        """The broker's certificate can be read only over a link, so without one the alert is never cleared."""
        if link.ready and self._certificates_due():
            self._read_certificates(link)
        soon = [f"the {owner}'s in {days} days" for owner, days in self._days_left.items() if days < WARNING_DAYS]
        if soon or (is_raised and not link.ready):
            return Fault(
                EXPIRING, "warning", f"A certificate expires: {', '.join(soon)}. See `shoalwatch fleet renew`."
            )
        return None

    def _read_certificates(self, link: Link) -> None:
        by_owner = {
            "collector": days_left(self._config.broker.certificate),
            "authority": days_left(self._config.broker.ca),
            "broker": days_left(link.broker_certificate()),
        }
        self._days_left = {owner: days for owner, days in by_owner.items() if days is not None}
