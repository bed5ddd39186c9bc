"""Alerts about the device itself: its cameras, disk, clock, certificate and updates."""

import time
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, Self, get_args

from shoalwatch_agent.service.clock import Clock
from shoalwatch_sync.identities import digest_of, new_alert_id
from shoalwatch_sync.records import Alert, Deployment, Severity
from shoalwatch_sync.support.credentials import redacted

CAMERA_SILENT = "camera-silent"

Happening = Literal["records-lost", "update-failed", "thread-restarted", "footage-skipped", "evidence-lost"]
"""What is over at once. Its alert stays open until it has not happened for a day."""

_HAPPENING_OPEN_S = 86400.0
_MOST_OF_A_TYPE = 50
LONGEST_MESSAGE = 1000


class _Key(NamedTuple):
    type: str
    camera: str | None
    subject: str
    """Tells apart the alerts of one type. It is the end of the alert's id."""

    @classmethod
    def of(cls, alert: Alert) -> Self:
        _, _, subject = alert.id.partition(".")
        return cls(alert.type, alert.camera, subject)


def _key(name: str, where: Deployment | None, subject: str | None = None) -> _Key:
    camera = where.camera if where else None
    return _Key(name, camera, digest_of(subject)[:8] if subject else "")


def printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))


def fit_to_send(message: str) -> str:
    """Without secrets or control characters, and short enough for a record."""
    return redacted(printable(message))[:LONGEST_MESSAGE]


class Faults:
    """One alert for each type, camera and subject, however long or often the fault shows."""

    def __init__(
        self, still_open: Iterable[Alert], home: Deployment, clock: Clock, send: Callable[[Alert], None]
    ) -> None:
        """`home` is any of the device's deployments, which gives its site."""
        self._open = {_Key.of(alert): alert for alert in still_open if not alert.source}
        self._home = home
        self._clock = clock
        self._send = send
        self._ends_s = {
            key: time.monotonic() + _HAPPENING_OPEN_S for key in self._open if key.type in get_args(Happening)
        }

    def set(self, name: str, message: str, severity: Severity = "warning", where: Deployment | None = None) -> None:
        """Raise an alert that stays open until it is cleared."""
        self._raise(_key(name, where), message, severity, where)

    def clear(self, name: str, where: Deployment | None = None) -> None:
        self._clear(_key(name, where))

    def happened(
        self,
        name: Happening,
        message: str,
        severity: Severity = "warning",
        where: Deployment | None = None,
        subject: str | None = None,
    ) -> None:
        """Each `subject` has an alert of its own, and so is told."""
        key = _key(name, where, subject)
        others = [other for other in self._open if other.type == name and other != key]
        if len(others) >= _MOST_OF_A_TYPE:
            self._clear(others[0])
        self._ends_s[key] = time.monotonic() + _HAPPENING_OPEN_S
        self._raise(key, message, severity, where)

    def thread_restarted(self, fault: str, where: Deployment | None = None) -> None:
        self.happened("thread-restarted", f"{fault}, and was started again. The device's log says why.", where=where)

    def clear_all(self, name: Happening) -> None:
        for key in [key for key in self._open if key.type == name]:
            self._clear(key)

    def expire(self) -> None:
        for key in [key for key, end_s in self._ends_s.items() if time.monotonic() > end_s]:
            self._clear(key)

    def _raise(self, key: _Key, message: str, severity: Severity, where: Deployment | None) -> None:
        message = fit_to_send(message)
        if key in self._open:
            if self._open[key].severity == "warning" and severity == "critical":
                self._open[key] = self._open[key].revised(severity=severity, message=message)
                self._send(self._open[key])
            return
        home = where or self._home
        reading = self._clock.reading
        alert_id = new_alert_id(key.type)
        self._open[key] = Alert(
            id=f"{alert_id}.{key.subject}" if key.subject else alert_id,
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
