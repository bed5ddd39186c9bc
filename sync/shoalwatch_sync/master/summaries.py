"""Hourly summaries. They are summed again from the clips, never adjusted, so they cannot drift."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, delete, func, select

from shoalwatch_sync.master.tables import clip_counts, clips, hourly_counts, hourly_effort

COUNTS_OF_CLIP = (
    (clip_counts.c.device == clips.c.device)
    & (clip_counts.c.clip == clips.c.id)
    & (clip_counts.c.analysis == clips.c.analysis)
)


def refresh_hours(connection: Connection, device: str, camera_hours: Collection[tuple[str, datetime]]) -> None:
    """A clip belongs to the hour in which it starts. MaxN combines by maximum, and MeanCount by observed time."""
    group = clips.c.device, clips.c.camera, clips.c.hour, clips.c.simulated
    effort = select(*group, func.count(), func.sum(clips.c.duration_s), func.sum(clips.c.observed_s)).group_by(*group)
    counts = (
        select(
            *group,
            clip_counts.c.species,
            func.max(clip_counts.c.max_n),
            func.sum(clip_counts.c.tracks),
            func.sum(clip_counts.c.mean_count * clips.c.observed_s),
        )
        .join_from(clips, clip_counts, COUNTS_OF_CLIP)
        .group_by(*group, clip_counts.c.species)
    )
    for camera in {camera for camera, _ in camera_hours}:
        hours = [hour for name, hour in camera_hours if name == camera]
        for table, query in ((hourly_effort, effort), (hourly_counts, counts)):
            stale, fresh = ((t.c.device == device, t.c.camera == camera, t.c.hour.in_(hours)) for t in (table, clips))
            connection.execute(delete(table).where(*stale))
            connection.execute(table.insert().from_select(table.columns.keys(), query.where(*fresh, clips.c.current)))
