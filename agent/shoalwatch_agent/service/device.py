"""The settings of a device as a whole. Nothing heavy is imported, so that `agent status` is quick."""

from pathlib import Path

from pydantic import ConfigDict, Field

from shoalwatch_sync.records import Name
from shoalwatch_sync.support.config import ConfigPath, Section


class Device(Section):
    id: Name
    data_dir: ConfigPath = Path("/var/lib/shoalwatch")
    retention_days: float = Field(90, ge=1)
    heartbeat_s: float = Field(180, ge=0.2, le=86400)
    uplink_silent_s: float = Field(900, ge=1)
    undelivered_s: float = Field(60, ge=1)


class StorageSettings(Section):
    evidence_gb: float = Field(20, ge=0)
    outbox_mb: float = Field(4000, ge=1)
    free_mb: float = Field(500, ge=0)
    thumbnails_mb_a_day: float = Field(1.5, ge=0)


class UpdateSettings(Section):
    key: ConfigPath | None = None
    trial_s: float = Field(120, ge=1)
    longest_comparison_s: float = Field(86400, ge=1)


class OnlyDevice(Section):
    """A device's configuration, with all but its [device] passed over."""

    model_config = ConfigDict(extra="ignore")
    device: Device
