"""What a user can set about a site and a camera. `firmware_config/agent-reference.toml` explains each setting."""

from datetime import time
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from shoalwatch_sync.config import ConfigPath, Section
from shoalwatch_sync.records import Name, Share, Text, Zone

WINDOW_S = 10


class Site(Section):
    name: Text | None = None
    timezone: Zone | None = None
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)
    species: tuple[Text, ...] | None = None

    @model_validator(mode="after")
    def _whole_position(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("give both latitude and longitude, or neither")
        return self


class DetectionSettings(Section):
    method: Literal["network", "blobs"] | None = None
    background: Literal["vibe", "gmm", "knn"] = "vibe"
    model: ConfigPath | None = None
    working_pixels: int = Field(480 * 270, ge=64 * 64, le=1920 * 1080)
    masks: tuple[tuple[Share, Share, Share, Share], ...] = ()


class TrackingSettings(Section):
    least_certainty: Share = 0.5
    missing_s: float = Field(1.0, ge=0.2, le=3)


class SpeciesSettings(Section):
    enabled: bool | None = None
    model: ConfigPath | None = None
    sure_certainty: Share = 0.8


class CameraSettings(Section):
    id: Name = "cam1"
    profile: Literal["reef", "tank"] = "reef"
    fps: Annotated[float, Field(ge=0.01, le=1000)] | None = None
    clip_s: int = Field(600, ge=WINDOW_S, le=3600, multiple_of=WINDOW_S)
    lit_hours: tuple[time, time] | None = None
    detection: DetectionSettings = DetectionSettings()
    tracking: TrackingSettings = TrackingSettings()
    species: SpeciesSettings = SpeciesSettings()

    @field_validator("lit_hours")
    @classmethod
    def _local_hours(cls, hours: tuple[time, time] | None) -> tuple[time, time] | None:
        if hours and any(hour.tzinfo for hour in hours):
            raise ValueError('give two local times, such as ["07:00", "19:00"]')
        return hours

    @property
    def uses_network(self) -> bool:
        if self.detection.method:
            return self.detection.method == "network"
        return self.profile == "reef" or self.detection.model is not None

    @property
    def names_species(self) -> bool:
        if self.species.enabled is not None:
            return self.species.enabled
        return self.profile == "reef" or self.species.model is not None
