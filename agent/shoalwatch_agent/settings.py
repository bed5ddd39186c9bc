"""What a user can set about a site and a camera. `firmware_config/agent-reference.toml` explains each setting."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.profiles import PROFILES, Profile, ProfileName
from shoalwatch_agent.tank_settings import Hours, TankSettings
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.video.named_days import DateOrder
from shoalwatch_sync.records import Name, Share, Text, Zone
from shoalwatch_sync.support.config import ConfigPath, Section

WINDOW_S = 10
MOST_FISH = 500
"""In one frame. Past this, the view is crowded."""


class Site(Section):
    name: Text | None = None
    timezone: Zone | None = None
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)
    species: tuple[Text, ...] | None = None
    date_order: DateOrder | None = None

    @model_validator(mode="after")
    def _whole_position(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("give both latitude and longitude, or neither")
        return self


class DetectionSettings(Section):
    method: Literal["network", "blobs"] = "network"
    background: Literal["vibe", "gmm", "knn", "apmm", "im", "adaboost"] = "vibe"
    model: ConfigPath | None = None
    working_pixels: int | None = Field(None, ge=64 * 64, le=1920 * 1080)
    masks: tuple[tuple[Share, Share, Share, Share], ...] = ()


class TrackingSettings(Section):
    method: Literal["covariance", "camshift"] = "covariance"
    least_certainty: Share = 0.5
    missing_s: float = Field(1.25, ge=0.2, le=3)


class SpeciesSettings(Section):
    enabled: bool | None = None
    model: ConfigPath | None = None
    sure_certainty: Share = 0.8


class BehaviourSettings(Section):
    model: ConfigPath | None = None
    sure_certainty: Share = 0.8


class CameraSettings(Section):
    id: Name = "cam1"
    profile: ProfileName = "reef"
    fps: Annotated[float, Field(ge=0.01, le=1000)] | None = None
    clip_s: int = Field(600, ge=WINDOW_S, le=3600, multiple_of=WINDOW_S)
    lit_hours: Hours | None = None
    detection: DetectionSettings = DetectionSettings()
    tracking: TrackingSettings = TrackingSettings()
    species: SpeciesSettings = SpeciesSettings()
    behaviour: BehaviourSettings = BehaviourSettings()
    tank: TankSettings = TankSettings()

    @model_validator(mode="after")
    def _fits_the_profile(self) -> Self:
        if not self.traits.is_enclosed and self.tank != TankSettings():
            raise ValueError('the tank settings need profile = "tank"')
        return self

    def result_changing(self, exclude_defaults: bool = False) -> dict[str, Any]:
        """Without paths, which models' checksums replace, and without what only decides alerts."""
        unchanging: dict[str, Any] = {
            "id": True,
            "lit_hours": True,
            "detection": {"model"},
            "species": {"model"},
            "behaviour": True,
            "tank": True,
        }
        if self.behaviour.model:
            unchanging["behaviour"] = {"model"}
        if self.traits.is_enclosed:
            unchanging["tank"] = {"keypoints_model", "cleaning", "learning_h", "thresholds"}
        return self.model_dump(
            mode="json", include=set(CameraSettings.model_fields), exclude=unchanging, exclude_defaults=exclude_defaults
        )

    def water(self, shape: tuple[int, ...]) -> Pixels:
        """Where fish can be seen in a picture of that height and width: within the tank, and under no mask."""
        return Masks(self.detection.masks, shape).free & self.tank.shape(shape).mask(shape)

    @property
    def traits(self) -> Profile:
        """What its profile implies."""
        return PROFILES[self.profile]

    @property
    def own_models(self) -> list[str]:
        """The tasks for which the user has given a model."""
        given = {
            "detector": self.detection.model,
            "species": self.species.model,
            "keypoints": self.tank.keypoints_model,
            "behaviour": self.behaviour.model,
        }
        return [task for task, folder in given.items() if folder]

    @property
    def is_reviewable(self) -> bool:
        """Whether its tracks have crops and paths, by which people can judge them."""
        return self.names_species or self.traits.identifies_fish

    @property
    def always_lit(self) -> bool:
        if self.lit_hours is None:
            return False
        lights_on, lights_off = self.lit_hours
        return lights_on == lights_off

    @property
    def working_pixels(self) -> int:
        return self.detection.working_pixels or self.traits.working_pixels

    @property
    def uses_network(self) -> bool:
        return self.detection.method == "network"

    @property
    def names_species(self) -> bool:
        if self.species.enabled is not None:
            return self.species.enabled
        return self.traits.identifies_fish or self.species.model is not None
