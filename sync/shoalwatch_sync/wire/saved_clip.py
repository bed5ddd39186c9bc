"""What a piece of saved video says of itself."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from shoalwatch_sync.records import Name, Seconds, Time, TimeSource

SUFFIXES = {"mp4": ".mp4", "matroska": ".mkv", "nut": ".nut"}
"""By format."""


class SavedClip(BaseModel):
    """Kept as JSON in the file's comment, so that analysing it again gives a second analysis of the same clip."""

    source: Name
    start: Time
    """Of the run or file, from which the seconds below count."""
    time_source: TimeSource
    time_in_doubt: bool
    first_s: float = Field(0, ge=-60, le=1e10)
    """Of the first frame, which is the key frame before the clip."""
    from_s: Seconds
    until_s: Seconds

    @classmethod
    def of(cls, metadata: Mapping[str, str]) -> Self | None:
        with suppress(ValidationError):
            return cls.model_validate_json(metadata.get("comment") or metadata.get("COMMENT", ""))
        return None
