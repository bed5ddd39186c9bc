"""Alerts about the device itself: its cameras, disk, clock, certificate and updates."""

import secrets
import time
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, get_args

from shoalwatch_agent.service.clock import Clock
from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.records import Alert, Deployment, Severity
from shoalwatch_sync.support.credentials import redacted

CAMERA_SILENT = "camera-silent"

Happening = Literal["records-lost", "update-failed", "thread-restarted", "footage-skipped", "evidence-lost"]
"""What is over at once. Its alert stays open until it has not happened for a day."""

_HAPPENING_OPEN_S = 86400.0
_MOST_OF_A_TYPE = 50


class _Key(NamedTuple):
    type: str
    camera: str | None
    subject: str
    """Tells apart the alerts of one type. It is the end of the alert's id."""


class Faults:
    """One alert for each type, camera and subject, however long or often the fault shows."""

    def __init__(
        self, still_open: Iterable[Alert], home: Deployment, clock: Clock, send: Callable[[Alert], None]
    ) -> None:
        """`home` is any of the device's deployments, which gives its site."""
        self._open = {
            _Key(alert.type, alert.camera, alert.id.partition(".")[2]): alert
            for alert in still_open
            if not alert.source
        }
        self._home = home
        self._clock = clock
        self._send = send
        self._ends_s = {
            key: time.monotonic() + _HAPPENING_OPEN_S for key in self._open if key.type in get_args(Happening)
        }

    def set(
        self, name: str, message: str | None, severity: Severity = "warning", where: Deployment | None = None
    ) -> None:
        """Raise it, or clear it if there is no message."""
        key = _Key(name, where.camera if where else None, "")
        if message:
            self._raise(key, message, severity, where)
        else:
            self._clear(key)

    def happened(
        self,
        name: Happening,
        message: str,
        severity: Severity = "warning",
        where: Deployment | None = None,
        subject: str | None = None,
    ) -> None:
        """Each `subject` has an alert of its own, and so is told."""
        key = _Key(name, where.camera if where else None, digest_of(subject)[:8] if subject else "")
        others = [other for other in self._open if other.type == name and other != key]
        if len(others) >= _MOST_OF_A_TYPE:
            self._clear(others[0])
        self._ends_s[key] = time.monotonic() + _HAPPENING_OPEN_S
        self._raise(key, message, severity, where)

    def clear_all(self, name: Happening) -> None:
        for key in [key for key in self._open if key.type == name]:
            self._clear(key)

    def expire(self) -> None:
        for key in [key for key, end_s in self._ends_s.items() if time.monotonic() > end_s]:
            self._clear(key)

    def _raise(self, key: _Key, message: str, severity: Severity, where: Deployment | None) -> None:
        message = redacted("".join(filter(str.isprintable, message)))[:1000]
        if key in self._open:
            if (self._open[key].severity, severity) == ("warning", "critical"):
                self._open[key] = self._open[key].revised(severity=severity, message=message)
                self._send(self._open[key])
            return
        home, reading = where or self._home, self._clock.reading
        self._open[key] = Alert(
            id=f"{key.type}-{secrets.token_hex(8)}" + (f".{key.subject}" if key.subject else ""),
            complete=False,
            simulated=home.simulated,
            deployment=home.id,
            camera=key.camera,
            type=key.type,
            severity=severity,
            message=message,
            raised=reading.at(time.monotonic()),
            cleared=None,
            **reading.stamped("raised"),
        )
        self._send(self._open[key])

    def _clear(self, key: _Key) -> None:
        self._ends_s.pop(key, None)
        if key in self._open:
            reading = self._clock.reading
            self._send(reading.ended(self._open.pop(key), reading.at(time.monotonic())))
