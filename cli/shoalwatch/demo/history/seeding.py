"""Putting the simulated history into a master, by the same merge that the collector uses."""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from random import Random

from sqlalchemy import Connection, Engine, select

from shoalwatch.demo.history import farm, reef
from shoalwatch.demo.history.common import FPS
from shoalwatch.demo.history.reef_pictures import crops_of
from shoalwatch_sync.master import evidence, tables
from shoalwatch_sync.master.database import writing
from shoalwatch_sync.master.devices import note_contact
from shoalwatch_sync.master.handling import note_arrivals
from shoalwatch_sync.master.merge import merge
from shoalwatch_sync.master.orders import exchange
from shoalwatch_sync.notifications.wording import reference
from shoalwatch_sync.records import Clip, Record
from shoalwatch_sync.wire.heartbeat import CameraBeat, Heartbeat
from shoalwatch_sync.wire.orders import Chunk, ChunkHead

_SEEDED_KEY = "simulated until"
_BATCH_RECORDS = 500
_CLIPS_WITH_CROPS = 5
_BUSY_ABOVE_TRACKS = 8
_DAY_S = 86400


def seed_history(master: Engine, now: datetime) -> datetime:
    """Once for each master. Gives the time at which its history ends."""
    with writing(master) as connection:
        seeded = connection.execute(select(tables.meta.c.value).filter_by(key=_SEEDED_KEY)).scalar()
        if seeded:
            return datetime.fromisoformat(seeded)
        connection.execute(tables.meta.insert().values(key=_SEEDED_KEY, value=now.isoformat()))
        _seed_device(connection, reef.DEVICE, reef.reef_records(now), now)
        _seed_device(connection, farm.DEVICE, farm.farm_records(now), now)
    return now


def _seed_device(connection: Connection, device: str, records: Iterator[Record], now: datetime) -> None:
    """Its last few busy clips get crops, so that there are tracks to review."""
    last_by_camera: dict[str, Clip] = {}
    busy: deque[Clip] = deque(maxlen=_CLIPS_WITH_CROPS)
    for batch in _batches(records):
        merge(connection, device, batch)
        references = {record.id: reference(device, record.id) for record in batch if record.kind == "alert"}
        note_arrivals(connection, device, "simulated", references)
        clips = [record for record in batch if record.kind == "clip"]
        last_by_camera |= {clip.camera: clip for clip in clips}
        for clip in clips:
            is_current = clip.analysis == last_by_camera[clip.camera].analysis
            if is_current and len(clip.sightings) > _BUSY_ABOVE_TRACKS:
                busy.append(clip)
    stored_now = now.astimezone(UTC).replace(tzinfo=None)
    note_contact(connection, device, None, 0, _heartbeat(last_by_camera.values(), now), stored_now)
    for clip in busy:
        _send_crops(connection, device, clip, stored_now)


def _batches(records: Iterator[Record]) -> Iterator[list[Record]]:
    for first in records:
        yield [first, *islice(records, _BATCH_RECORDS - 1)]


def _heartbeat(last_clips: Iterable[Clip], now: datetime) -> Heartbeat:
    cameras = [
        CameraBeat(
            id=clip.camera,
            deployment=clip.deployment,
            analysis=clip.analysis,
            state="analysing" if now - clip.start < timedelta(hours=1) else "off-hours",
            fps=FPS,
            view=clip.view,
        )
        for clip in last_clips
    ]
    return Heartbeat(
        interval_s=_DAY_S,
        stays=False,
        software="simulated",
        clock="confirmed",
        cameras=cameras,
        running_s=_DAY_S * reef.DAYS,
        backlog=0,
        disk_free_mb=41_000,
        memory_mb=300,
    )


def _send_crops(connection: Connection, device: str, clip: Clip, now: datetime) -> None:
    order = evidence.request(connection, device, clip.id, "crops", now, clip.analysis)
    content = crops_of(clip, Random(clip.id))
    head = ChunkHead(order=order, offset=0, size=len(content), sha256=hashlib.sha256(content).hexdigest())
    exchange(connection, device, Chunk(head, content))
