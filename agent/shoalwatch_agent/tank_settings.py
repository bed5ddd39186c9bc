"""What a user can set about a tank. Places are shares of the picture's width and height."""

from datetime import time
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.geometry.tank_shapes import Circle, Polygon, Shape
from shoalwatch_sync.records import FeedingPhase, Severity
from shoalwatch_sync.support.config import ConfigPath, Section

_DAY_S = 24 * 3600
_ANY_PICTURE = (100, 100)  # Places are shares, so a picture of any size shows whether the tank lies within it.
_WHOLE_PICTURE = (0, 0, 1, 1)


def _local(hours: tuple[time, time]) -> tuple[time, time]:
    if any(hour.tzinfo for hour in hours):
        raise ValueError('give two local times, such as ["07:00", "19:00"]')
    return hours


Hours = Annotated[tuple[time, time], AfterValidator(_local)]
"""From one local time to another, which may be past midnight."""


def _is_a_share(value: float) -> float:
    if not -1 <= value <= 2:  # A tank may reach past the edge of the picture.
        raise ValueError("give shares of the picture, from 0 to 1, not pixels")
    return value


Place = Annotated[float, AfterValidator(_is_a_share)]
Metric = Literal[
    "fish", "activity", "speed_bl_s", "polarisation", "nearest_neighbour_bl", "height", "inlet_share", "wall_share",
    "surface_share", "motionless",
    "rel_core_area", "rel_home_range", "core_ratio", "groups", "adca", "circularity", "cac",
]  # fmt: skip


def within(hours: tuple[time, time], clock: time, before_s: float = 0, after_s: float = 0) -> bool:
    """Whether a time of day lies in those hours, once they are widened. Hours that end as they begin last all day."""
    start, end = hours
    length_s = (_since_midnight_s(end) - _since_midnight_s(start)) % _DAY_S
    if length_s == 0:
        length_s = _DAY_S
    elapsed_s = (_since_midnight_s(clock) - _since_midnight_s(start) + before_s) % _DAY_S
    return elapsed_s < length_s + before_s + after_s


def _since_midnight_s(clock: time) -> int:
    return clock.hour * 3600 + clock.minute * 60 + clock.second


class Threshold(Section):
    metric: Metric
    below: float | None = None
    above: float | None = None
    for_s: float = Field(60, ge=0)
    severity: Severity = "warning"

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.below is None and self.above is None:
            raise ValueError("give below, above or both")
        return self


class TankSettings(Section):
    view: Literal["overhead", "side"] = "overhead"
    circle: tuple[Place, Place, Place] | None = None
    rectangle: tuple[Place, Place, Place, Place] | None = None
    polygon: tuple[tuple[Place, Place], ...] | None = Field(None, min_length=3, max_length=200)
    inlet: tuple[Place, Place] | None = None
    width_cm: float | None = Field(None, gt=0)
    fish: int | None = Field(None, ge=1)
    fish_shade: Literal["dark", "light"] | None = None
    keypoints_model: ConfigPath | None = None
    feeding: tuple[Hours, ...] = ()
    around_feeding_s: float = Field(600, ge=0, le=7200)
    cleaning: tuple[Hours, ...] = ()
    learning_h: float = Field(48, ge=0.01)
    motionless_s: float = Field(120, ge=10)
    thresholds: tuple[Threshold, ...] = ()

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        shapes = [shape for shape in (self.circle, self.rectangle, self.polygon) if shape is not None]
        if len(shapes) > 1:
            raise ValueError("give only one of circle, rectangle and polygon")
        if not self.shape(_ANY_PICTURE).mask(_ANY_PICTURE).any():
            raise ValueError("the tank lies outside the picture")
        return self

    @model_validator(mode="after")
    def _thresholds_can_be_measured(self) -> Self:
        for threshold in self.thresholds:
            if threshold.metric == "inlet_share" and not self.inlet:
                raise ValueError("a threshold on inlet_share needs the inlet")
            if threshold.metric in ("height", "surface_share") and self.view != "side":
                raise ValueError(f'a threshold on {threshold.metric} needs view = "side"')
        return self

    def shape(self, picture: tuple[int, ...]) -> Shape:
        """In the pixels of a picture of that height and width. With none set, the whole picture is the tank."""
        height, width = picture
        if self.circle:
            return Circle(*np.multiply(self.circle, (width, height, width)))
        if self.polygon:
            return Polygon(np.multiply(self.polygon, (width, height)))
        return Polygon.rectangle(*np.multiply(self.rectangle or _WHOLE_PICTURE, (width, height, width, height)))

    def inlet_in(self, picture: tuple[int, ...]) -> Floats | None:
        return np.multiply(self.inlet, picture[::-1]) if self.inlet else None

    def feeding_phase(self, clock: time) -> FeedingPhase:
        if any(within(meal, clock) for meal in self.feeding):
            return "during"
        if any(within(meal, clock, after_s=self.around_feeding_s) for meal in self.feeding):
            return "after"
        if any(within(meal, clock, before_s=self.around_feeding_s) for meal in self.feeding):
            return "before"
        return "none"
