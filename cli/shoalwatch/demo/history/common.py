"""What the simulated reef and farm share."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from shoalwatch_sync.records import Deployment, ViewMeasures

CLIP_S = 600
MEASURES = ViewMeasures(brightness=0.45, contrast=0.08, obscured=0, change=2, shift=0, damaged=0)


def clip_starts(place: Deployment, days: int, now: datetime, hours: range) -> Iterator[datetime]:
    """By the site's clock, for each clip that has ended by `now`."""
    first = (now - timedelta(days=days)).replace(minute=0, second=0, microsecond=0).astimezone(UTC)
    for step in range(int((now - first).total_seconds() // CLIP_S)):
        if (
            start := (first + timedelta(seconds=step * CLIP_S)).astimezone(ZoneInfo(place.timezone or "UTC"))
        ).hour in hours:
            yield start


def about(place: Deployment) -> dict[str, Any]:
    return {
        "simulated": True,
        "deployment": place.id,
        "camera": place.camera,
        "time_source": "clock",
        "time_in_doubt": False,
    }


def clip_fields(place: Deployment, analysis: str, start: datetime) -> dict[str, Any]:
    offset_s = int(start.timestamp()) % 10**9
    names = {"id": f"{place.id}-{offset_s}", "source": place.id, "analysis": analysis, "file": "", "losses": []}
    times = {"start": start, "timezone": place.timezone, "offset_s": offset_s, "duration_s": CLIP_S}
    frames = {"first_frame": 1, "frames_analysed": 10 * CLIP_S, "frames_dropped": 0, "measures": MEASURES}
    return about(place) | names | times | frames
