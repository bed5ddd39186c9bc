"""How a device is now. Unlike a record, a heartbeat is never queued: only the latest matters."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from shoalwatch_sync.records import Count, Id, Name, Seconds, Text, View

ClockState = Literal["unconfirmed", "synchronised", "confirmed", "corrected"]
"""Unchecked; set by NTP; agreeing with the collector's; or wrong, with the collector's time used in its place."""
CameraState = Literal["starting", "analysing", "idle", "off-hours", "down"]
Total = Annotated[int, Field(ge=0, lt=2**63)]


class _Lenient(BaseModel):
    """Passes over what a newer device adds."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class CameraBeat(_Lenient):
    id: Name
    deployment: Name
    analysis: Name
    state: CameraState
    fps: float = 0
    """Frames analysed a second, lately."""
    frames: Total = 0
    """Since the agent started, as is `dropped`."""
    dropped: Total = 0
    view: View | None = None


class Heartbeat(_Lenient):
    interval_s: Annotated[float, Field(ge=0.1, le=86400)]
    stays: bool = True
    """False for an agent that will end when its work is done, whose silence is then no fault."""
    software: Text
    running_s: Seconds
    backlog: Total
    disk_free_mb: Total
    memory_mb: Total
    temperature_c: float | None = None
    clock: ClockState
    clock_error_s: float = 0
    """How far the system clock is ahead of the time in use."""
    certificate_days: int | None = None
    restarts: Count = 0
    """Of threads that died or hung."""
    updates: dict[Name, Count] = {}
    """By slot, the newest version that the device has taken up or turned down."""
    in_use: dict[Name, Count] = {}
    open_alerts: list[Id] = []
    cameras: list[CameraBeat] = Field(max_length=16)
