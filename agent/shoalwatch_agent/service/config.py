"""A device's configuration file."""

import os
import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

import astral.sun
from pydantic import Field, PlainValidator, SecretStr, ValidationInfo, model_validator

from shoalwatch_agent.service.device import Device, StorageSettings, UpdateSettings
from shoalwatch_agent.service.storage.evidence import FOLDER
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.tank_settings import Hours, within
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.support.config import Section, beside_the_file
from shoalwatch_sync.support.credentials import holds_credentials
from shoalwatch_sync.wire.link import BrokerSettings
from shoalwatch_sync.wire.metrics import MetricsSettings
from shoalwatch_sync.wire.protocol import COLLECTOR

MOST_CAMERAS = 16
_SCHEMES = ("rtsp", "rtsps", "http", "https")
_HOST = re.compile(r"(\d+(\.\d+){3}|[\w.-]+:\d+)(/|$)|rtsps?//|https?//", re.IGNORECASE)
_BROKEN_LOGIN = re.compile(r"[^/?#@\[]*:(?!\d*[/?#])[^/?#@]*[/?#].*@")  # Its start would be sent out as a host's name.
_TWILIGHT_DEGREES = -6.0  # The sun is this high at the limit of civil twilight.
_FROM_THE_FLEET = {
    "uplink": {"ca": "ca.pem", "certificate": "device.pem", "key": "device.key"},
    "updates": {"key": "updates.key"},
}


def _source(given: Any, info: ValidationInfo) -> Path | SecretStr:
    """A live camera's address is a secret, since it may hold a password anywhere."""
    text = str(given).strip() if isinstance(given, str | Path) else ""
    scheme, is_url, rest = text.partition("://")
    if is_url and scheme.lower() in _SCHEMES:
        if _BROKEN_LOGIN.match(rest):
            raise ValueError("in a password, write / as %2F, ? as %3F and # as %23")
        return SecretStr(f"{scheme.lower()}://{rest}")
    if not text or is_url or text.lower().startswith(tuple(f"{scheme}:" for scheme in _SCHEMES)):
        raise ValueError("give an rtsp:// or http:// address, a device such as /dev/video0, a file or a folder")
    if text.startswith(("/dev/video", "/dev/v4l/")):
        return SecretStr(text)
    path = beside_the_file(Path(text), info)
    if (holds_credentials(text) or _HOST.match(text)) and not os.path.lexists(path):
        raise ValueError("this looks like a camera's address, which must begin with rtsp:// or http://")
    return path


Source = Annotated[Path | SecretStr, PlainValidator(_source)]


class Camera(CameraSettings):
    guarded_by_themselves = ("source",)

    source: Source | None = None
    recording_hours: Hours | None = None
    daylight_only: bool = False
    silent_after_s: float | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _fits_the_source(self) -> Self:
        if isinstance(self.source, SecretStr) and self.fps:
            raise ValueError("fps corrects files; a live camera's frames are timed as they come")
        if isinstance(self.source, Path) and (self.recording_hours or self.daylight_only):
            raise ValueError("recording_hours and daylight_only are for live cameras")
        return self

    def is_recording(self, site: Site, now: datetime) -> bool:
        """Asked afresh each time, so that neither a change of the clock nor a restart can miss a start."""
        if self.recording_hours:
            local = now.astimezone(ZoneInfo(site.timezone or "UTC"))
            if not within(self.recording_hours, local.time()):
                return False
        if self.daylight_only and site.latitude is not None and site.longitude is not None:
            return astral.sun.elevation(astral.Observer(site.latitude, site.longitude), now) > _TWILIGHT_DEGREES
        return True


class DeviceConfig(Section):
    """`analyse` and `demo` read the same file as the agent, but need no part of it."""

    device: Device | None = None
    uplink: BrokerSettings | None = None
    site: Site = Site()
    cameras: tuple[Camera, ...] = ()
    notify: tuple[Target, ...] = ()
    storage: StorageSettings = StorageSettings()
    updates: UpdateSettings = UpdateSettings()
    metrics: MetricsSettings = MetricsSettings()

    @model_validator(mode="before")
    @classmethod
    def _with_the_fleets_files(cls, values: Any, info: ValidationInfo) -> Any:
        """Those that `fleet add-device` put beside the configuration need not be named in it."""
        folder = info.context
        if not folder:
            return values
        # A missing [uplink] stays missing, since its files are no use without its url.
        sections = {"updates": {}} | values
        for section, files in _FROM_THE_FLEET.items():
            found = {key: name for key, name in files.items() if Path(folder, name).is_file()}
            given = sections.get(section)
            if found and isinstance(given, dict):
                values = values | {section: found | given}
        return values

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.cameras) > MOST_CAMERAS:
            raise ValueError(f"past the limit of {MOST_CAMERAS} cameras on a device")
        if any(target.escalation for target in self.notify):
            raise ValueError("only the collector hears whether staff have answered, so escalation is set there")
        if len({camera.id for camera in self.cameras}) < len(self.cameras):
            raise ValueError("each of the cameras needs an id of its own")
        if self.device and self.device.id == COLLECTOR:
            raise ValueError(f"device.id cannot be {COLLECTOR!r}")
        for camera in self.cameras:
            self._check_hours(camera)
            self._check_folder(camera)
        return self

    def _check_hours(self, camera: Camera) -> None:
        hours = {
            "recording_hours": camera.recording_hours,
            "lit_hours": camera.lit_hours and not camera.always_lit,
            "feeding": camera.tank.feeding,
            "cleaning": camera.tank.cleaning,
        }
        given = [name for name, value in hours.items() if value]
        if given and isinstance(camera.source, SecretStr) and not self.site.timezone:
            raise ValueError(f"a live camera with {given[0]} needs site.timezone")
        if camera.daylight_only and self.site.latitude is None:
            raise ValueError("daylight_only needs site.latitude and site.longitude")

    def _check_folder(self, camera: Camera) -> None:
        if self.device and isinstance(camera.source, Path):
            evidence = (self.device.data_dir / FOLDER).resolve()
            if camera.source.resolve().is_relative_to(evidence):
                raise ValueError(f"{evidence} is emptied when space runs short; keep the camera's files elsewhere")


class SourcedCamera(Camera):
    source: Source


class ServiceConfig(DeviceConfig):
    device: Device
    uplink: BrokerSettings


class AgentConfig(ServiceConfig):
    cameras: tuple[SourcedCamera, ...] = Field(min_length=1)
