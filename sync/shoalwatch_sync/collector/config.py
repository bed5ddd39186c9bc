"""The collector's configuration file."""

from pathlib import Path

from pydantic import Field, SecretStr, field_validator

from shoalwatch_sync.fleet.standing import STANDINGS_FILE
from shoalwatch_sync.notifications.dispatcher import UNDELIVERED_S
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.records import Name
from shoalwatch_sync.support.config import ConfigPath, Section
from shoalwatch_sync.wire.link import BrokerSettings
from shoalwatch_sync.wire.metrics import MetricsSettings
from shoalwatch_sync.wire.protocol import COLLECTOR


class AlertSettings(Section):
    escalate_after_s: float = Field(900, ge=1)
    broker_silent_s: float = Field(300, ge=1)
    cannot_store_s: float = Field(30, ge=1)
    undelivered_s: float = Field(UNDELIVERED_S, ge=1)
    explorer_url: str | None = Field(None, pattern=r"^https?://[^\s@]+$")


class SwitchSettings(Section):
    """A service that raises the alarm when it stops being called."""

    url: SecretStr
    every_s: float = Field(60, ge=0.1)

    @field_validator("url")
    @classmethod
    def _on_the_web(cls, url: SecretStr) -> SecretStr:
        if not url.get_secret_value().lower().startswith(("http://", "https://")):
            raise ValueError("it should start with https:// or http://")
        return url


class CollectorConfig(Section):
    share_as: Name | None = None
    revoked: ConfigPath = Field(Path(STANDINGS_FILE), validate_default=True)
    broker: BrokerSettings
    alerts: AlertSettings = AlertSettings()
    notify: tuple[Target, ...] = ()
    dead_mans_switch: SwitchSettings | None = None
    metrics: MetricsSettings = MetricsSettings()

    @property
    def name(self) -> str:
        """Its name at the broker, and the device under which its own alerts are raised."""
        return f"{COLLECTOR}-{self.share_as}" if self.share_as else COLLECTOR
