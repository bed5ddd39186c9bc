"""A device's configuration file."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_sync.config import ConfigPath, Section
from shoalwatch_sync.link import BrokerSettings
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.records import Name

MOST_CAMERAS = 16


class Device(Section):
    id: Name
    data_dir: ConfigPath = Path("/var/lib/shoalwatch")
    retention_days: float = Field(90, ge=1)


class Camera(CameraSettings):
    source: ConfigPath | None = None

    @field_validator("source", mode="before")
    @classmethod
    def _on_disk(cls, source: Any) -> Any:
        if isinstance(source, str) and ("://" in source or source.startswith("/dev/") or not source.strip()):
            raise ValueError("give a video file or a folder; this version cannot read live cameras")
        return source


class DeviceConfig(Section):
    """`analyse` and `demo` read the same file as the agent, but need no part of it."""

    device: Device | None = None
    uplink: BrokerSettings | None = None
    site: Site = Site()
    cameras: tuple[Camera, ...] = ()
    notify: tuple[Target, ...] = ()

    @model_validator(mode="after")
    def _few_and_distinct(self) -> Self:
        if len(self.cameras) > MOST_CAMERAS:
            raise ValueError(f"past the limit of {MOST_CAMERAS} cameras on a device")
        if any(target.escalation for target in self.notify):
            raise ValueError("only the collector hears whether staff have answered, so escalation is set there")
        if len({camera.id for camera in self.cameras}) < len(self.cameras):
            raise ValueError("each of the cameras needs an id of its own")
        return self


class SourcedCamera(Camera):
    source: ConfigPath


class AgentConfig(DeviceConfig):
    device: Device
    uplink: BrokerSettings
    cameras: tuple[SourcedCamera, ...] = Field(min_length=1)
