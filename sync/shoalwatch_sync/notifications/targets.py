"""Where notifications go, and how one message is handed to a service."""

import logging
from collections.abc import Collection
from functools import cached_property
from typing import Any

from pydantic import ConfigDict, Field, SecretStr, field_validator

from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.records import Severity
from shoalwatch_sync.support.config import Section

log = logging.getLogger(__name__)

_LONGEST_BODY_BYTES = 3500
_TITLE_BYTES = 40
_USUAL_PRIORITIES = {"critical": "priority=emergency", "warning": "priority=normal", "cleared": "priority=moderate"}
_PRIORITIES = {
    "ntfy": {"critical": "priority=max", "warning": "priority=default", "cleared": "priority=low"},
    # Pushover's "emergency" repeats until it is answered in its own app. "High" already passes quiet hours.
    "Pushover": _USUAL_PRIORITIES | {"critical": "priority=high"},
    "E-Mail": {"critical": "+X-Priority=1&+Importance=high"},
    "Gotify": _USUAL_PRIORITIES,
    "Growl": _USUAL_PRIORITIES,
    "Join": _USUAL_PRIORITIES,
    "Opsgenie": _USUAL_PRIORITIES,
    "Prowl": _USUAL_PRIORITIES,
    "Pushsafer": _USUAL_PRIORITIES,
}
"""By Apprise's name for a service, and then by the kind of notice: what to add to the URL."""


class Target(Section):
    url: SecretStr
    """An Apprise URL. It holds passwords, so it is never logged or stored."""
    severity: Severity = "warning"
    sites: tuple[str, ...] | None = None
    escalation: bool = False

    @field_validator("url")
    @classmethod
    def _known_service(cls, url: SecretStr) -> SecretStr:
        if _service(url.get_secret_value()) is None:
            raise ValueError("Apprise does not know this kind of URL; one example is ntfys://ntfy.example.org/topic")
        return url

    @cached_property
    def key(self) -> str:
        """It stands for the URL in the queue."""
        return digest_of(self.url.get_secret_value())

    @cached_property
    def shown(self) -> str:
        """Its name in messages, which gives nothing secret away."""
        scheme, _, _ = self.url.get_secret_value().partition(":")
        return f"{scheme} target {self.key[:6]}"

    @cached_property
    def room_bytes(self) -> int:
        """How long a body it takes in one message, beside a short title."""
        service = _service(self.url.get_secret_value())
        room_bytes: int = service.body_maxlen
        title_goes_in_body = service.title_maxlen <= 0 or service.overflow_amalgamate_title
        if title_goes_in_body:
            room_bytes -= _TITLE_BYTES
        return min(room_bytes, _LONGEST_BODY_BYTES)

    def takes(self, kind: str) -> bool:
        return kind == "critical" or self.severity == "warning"

    def covers(self, places: Collection[str]) -> bool:
        """`places` are an alert's site name and device id. Their capitals and spacing make no difference."""
        if self.sites is None:
            return True
        known = [place.casefold().split() for place in places]
        return any(site.casefold().split() in known for site in self.sites)

    def send(self, title: str, body: str, kind: str, snapshot: bytes | None, patience_s: float) -> bool:
        """Gives whether the service took it."""
        from apprise import NotifyFormat, NotifyType
        from apprise.attachment.memory import AttachMemory

        service = self._service_for(kind, patience_s)
        styles = {"critical": NotifyType.FAILURE, "warning": NotifyType.WARNING}
        style = styles.get(kind, NotifyType.INFO)
        picture = None
        if snapshot and service.attachment_support:
            picture = AttachMemory(content=snapshot, name="snapshot.jpg", mimetype="image/jpeg")
        try:
            return bool(service.notify(body, title, style, body_format=NotifyFormat.TEXT, attach=picture))
        except Exception as error:  # From any of Apprise's many services. Its text could hold the URL.
            log.error("The %s failed with %s", self.shown, type(error).__name__)
            return False

    def _service_for(self, kind: str, patience_s: float) -> Any:
        """The service, with timeouts and a priority. Options in the user's own URL come last, and so outrank them."""
        url = self.url.get_secret_value()
        as_given = _service(url)
        address, _, own_options = url.partition("?")
        options = [f"cto={patience_s}", f"rto={patience_s}", "overflow=split"]
        priorities = _PRIORITIES.get(str(as_given.service_name), {})
        if kind in priorities:
            options.append(priorities[kind])
        if own_options:
            options.append(own_options)
        return _service(f"{address}?{'&'.join(options)}") or as_given


class OnlyTargets(Section):
    """The targets in any configuration."""

    model_config = ConfigDict(extra="ignore")
    notify: tuple[Target, ...] = Field(min_length=1)


def addressed(targets: Collection[Target], severity: Severity, places: Collection[str]) -> list[Target]:
    """Those that hear of an alert at once. A critical one that is nobody's concern is everybody's."""
    concerned = [target for target in targets if target.takes(severity) and target.covers(places)]
    first_to_hear = [target for target in concerned if not target.escalation]
    if severity == "critical":
        return first_to_hear or concerned or list(targets)
    return first_to_hear


def _service(url: str) -> Any:
    """Apprise's object for a URL, or None if it knows no such service."""
    import apprise

    logging.getLogger("apprise").disabled = True  # Its warnings repeat URLs.
    return apprise.Apprise.instantiate(url)
