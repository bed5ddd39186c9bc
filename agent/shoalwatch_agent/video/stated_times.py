"""When a video says that it was recorded. Makers disagree on what the same field means."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import av

from shoalwatch_agent.video.doubts import MISSING_CHAPTER, Doubt

LATEST_YEAR = 3000
_EARLIEST_YEAR = 1990  # Cameras without a clock write 1904 or 1970.
_GOPRO_NAME = re.compile(r"(?<![a-z])(?:G(?P<kind>[HXPS])(?P<chapter>\d\d)|GOPR)(?P<number>\d{4})(?!\d)", re.IGNORECASE)


class Stated(NamedTuple):
    time: datetime
    """Without a zone if it is by the camera's own clock."""
    doubt: Doubt | None = None


def parsed(text: str | None) -> Stated | None:
    """From ISO 8601."""
    with suppress(ValueError):
        time = datetime.fromisoformat(text or "")
        if _EARLIEST_YEAR <= time.year <= LATEST_YEAR:
            return Stated(time)
    return None


def stated_in(container: av.container.InputContainer, path: Path, length_s: float) -> Stated | None:
    stream = container.streams.video[0]
    tags = {name.lower(): value for name, value in (stream.metadata | container.metadata).items()}
    if container.format.name == "dhav" and container.start_time:  # Dahua stamps each frame by the wall clock.
        wall_clock = datetime.fromtimestamp(container.start_time // av.time_base, UTC).replace(tzinfo=None)
        return parsed(wall_clock.isoformat())
    from_apple = parsed(tags.get("com.apple.quicktime.creationdate"))
    if from_apple:
        return from_apple
    stated = parsed(tags.get("creation_time"))
    if not stated:
        return None
    if "gopro" in tags.get("handler_name", "").lower() or _GOPRO_NAME.search(path.stem):
        return Stated(stated.time.replace(tzinfo=None))  # It writes local time, and calls it UTC.
    if "com.android.version" in tags:  # It writes the time at which recording ended.
        return Stated(stated.time - timedelta(seconds=round(length_s)))
    return stated


def after_earlier_chapters(
    stated: Stated, path: Path, describe: Callable[[Path], tuple[Stated | None, float] | None]
) -> Stated:
    """A GoPro cuts a recording into chapters, which all state its start.

    `describe` gives what a file states and its length in seconds, or None if it cannot be read.
    """
    name = _GOPRO_NAME.search(path.name)
    if not name or not name["chapter"]:
        return stated
    elapsed_s = 0.0
    for chapter in _earlier_chapters(name):
        described = describe(path.with_name(path.name.replace(name[0], chapter)))
        if described is None:
            return Stated(stated.time + timedelta(seconds=elapsed_s), MISSING_CHAPTER)
        stated_there, length_s = described
        if stated_there != stated:  # This model times each chapter.
            return stated
        elapsed_s += length_s
    return Stated(stated.time + timedelta(seconds=round(elapsed_s, 3)))


def _earlier_chapters(name: re.Match[str]) -> list[str]:
    prefix = name[0][:2]
    earlier = [f"{prefix}{chapter:02}{name['number']}" for chapter in range(1, int(name["chapter"]))]
    if prefix.upper() == "GP":  # Older models call the first chapter GOPR, and the second GP01.
        first_prefix = "GOPR" if prefix.isupper() else "gopr"
        earlier.insert(0, first_prefix + name["number"])
    return earlier
