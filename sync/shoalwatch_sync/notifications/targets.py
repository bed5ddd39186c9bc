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
_URGENT = {"critical": "priority=emergency", "warning": "priority=normal", "cleared": "priority=moderate"}
_PRIORITIES = {
    "ntfy": {"critical": "priority=max", "warning": "priority=default", "cleared": "priority=low"},
    # Pushover's "emergency" repeats until it is answered in its own app. "High" already passes quiet hours.
    "Pushover": _URGENT | {"critical": "priority=high"},
    "E-Mail": {"critical": "+X-Priority=1&+Importance=high"},
    **dict.fromkeys(("Gotify", "Growl", "Join", "Opsgenie", "Prowl", "Pushsafer"), _URGENT),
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
        return digest_of(self.url.get_secret_value())

    @cached_property
    def shown(self) -> str:
        return f"{self.url.get_secret_value().partition(':')[0]} target {self.key[:6]}"

    @cached_property
    def room_bytes(self) -> int:
        """How long a body it takes in one message, beside a short title."""
        service = _service(self.url.get_secret_value())
        title_shares_it = service.title_maxlen <= 0 or service.overflow_amalgamate_title
        return min(service.body_maxlen - (40 if title_shares_it else 0), _LONGEST_BODY_BYTES)

    def takes(self, kind: str) -> bool:
        return kind == "critical" or self.severity == "warning"

    def covers(self, places: Collection[str | None]) -> bool:
        """`places` are an alert's site name and device id."""
        known = [place.casefold().split() for place in places if place]
        return self.sites is None or any(site.casefold().split() in known for site in self.sites)

    def send(self, title: str, body: str, kind: str, snapshot: bytes | None, patience_s: float) -> bool:
        """Whether the service took it. Options in the user's own URL outrank those that are added here."""
        from apprise import NotifyFormat, NotifyType
        from apprise.attachment.memory import AttachMemory

        url = self.url.get_secret_value()
        priority = _PRIORITIES.get(str(_service(url).service_name), {}).get(kind)
        address, _, own_options = url.partition("?")
        options = [f"cto={patience_s}&rto={patience_s}&overflow=split", priority, own_options]
        service = _service(f"{address}?{'&'.join(filter(None, options))}") or _service(url)
        style = {"critical": NotifyType.FAILURE, "warning": NotifyType.WARNING}.get(kind, NotifyType.INFO)
        picture = None
        if snapshot and service.attachment_support:
            picture = AttachMemory(content=snapshot, name="snapshot.jpg", mimetype="image/jpeg")
        try:
            return bool(service.notify(body, title, style, body_format=NotifyFormat.TEXT, attach=picture))
        except Exception as error:  # From any of Apprise's many services. Its text could hold the URL.
            log.error("The %s failed with %s", self.shown, type(error).__name__)
            return False


class OnlyTargets(Section):
    """The targets in any configuration."""

    model_config = ConfigDict(extra="ignore")
    notify: tuple[Target, ...] = Field(min_length=1)


def addressed(targets: Collection[Target], severity: Severity, places: Collection[str | None]) -> list[Target]:
    """Those that hear of an alert at once. A critical one that is nobody's concern is everybody's."""
    chosen = [target for target in targets if target.takes(severity) and target.covers(places)]
    first = [target for target in chosen if not target.escalation]
    if severity == "critical":
        return first or chosen or list(targets)
    return first


def _service(url: str) -> Any:
    import apprise

    logging.getLogger("apprise").disabled = True  # Its warnings repeat URLs.
    return apprise.Apprise.instantiate(url)
