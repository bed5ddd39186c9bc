"""What the simulated reef and farm share."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from shoalwatch_agent.profiles import ProfileName
from shoalwatch_sync.identities import clip_id, footage_alert_id, thumbnail_id
from shoalwatch_sync.records import Clip, Deployment, Thumbnail, ViewMeasures

CLIP_S = 600
FPS = 10
_MEASURES = ViewMeasures(brightness=0.45, contrast=0.08, obscured=0, change=2, shift=0, damaged=0)


def deployment(camera: str, *, profile: ProfileName, site: str, timezone: str) -> Deployment:
    return Deployment(
        id=f"simulated-{camera}",
        simulated=True,
        camera=camera,
        profile=profile,
        site=f"{site} (simulated)",
        timezone=timezone,
        latitude=None,
        longitude=None,
    )


def clip_starts(place: Deployment, days: int, now: datetime, hours: range) -> Iterator[datetime]:
    """By the site's clock, for each clip that has ended by `now`."""
    zone = ZoneInfo(place.timezone or "UTC")
    first = (now - timedelta(days=days)).replace(minute=0, second=0, microsecond=0).astimezone(UTC)
    for index in range(int((now - first).total_seconds() // CLIP_S)):
        start = (first + timedelta(seconds=index * CLIP_S)).astimezone(zone)
        if start.hour in hours:
            yield start


def camera_fields(place: Deployment) -> dict[str, Any]:
    """Those that a camera's clips, alerts and outages all have."""
    return {
        "simulated": True,
        "deployment": place.id,
        "camera": place.camera,
        "time_source": "clock",
        "time_in_doubt": False,
    }


def clip_fields(place: Deployment, analysis: str, start: datetime) -> dict[str, Any]:
    """Those that do not depend on what was seen."""
    offset_s = _offset_s(start)
    return {
        **camera_fields(place),
        "id": clip_id(place.id, offset_s),
        "source": place.id,
        "analysis": analysis,
        "file": "",
        "losses": [],
        "start": start,
        "timezone": place.timezone,
        "offset_s": offset_s,
        "duration_s": CLIP_S,
        "first_frame": 1,
        "frames_analysed": FPS * CLIP_S,
        "frames_dropped": 0,
        "measures": _MEASURES,
    }


def alert_fields(place: Deployment, alert_type: str, raised: datetime) -> dict[str, Any]:
    alert_id = footage_alert_id(place.id, alert_type, place.camera, _offset_s(raised))
    return {**camera_fields(place), "id": alert_id, "type": alert_type, "raised": raised}


def thumbnail(clip: Clip, jpeg: str, at_s: float) -> Thumbnail:
    return Thumbnail(
        id=thumbnail_id(clip.id, clip.analysis, 0),
        simulated=True,
        clip=clip.id,
        analysis=clip.analysis,
        camera=clip.camera,
        at_s=at_s,
        boxes=[],
        jpeg=jpeg,
    )


def _offset_s(time: datetime) -> int:
    """Each simulated camera is one source, which began at the last whole billion seconds of Unix time."""
    return int(time.timestamp()) % 10**9
