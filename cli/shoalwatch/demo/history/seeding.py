"""Putting the simulated history into a master, by the same merge that the collector uses."""

import hashlib
import random
from datetime import UTC, datetime, timedelta
from itertools import islice

from sqlalchemy import Connection, Engine, select

from shoalwatch.demo.history import farm, reef
from shoalwatch_sync.master import evidence, tables
from shoalwatch_sync.master.database import writing
from shoalwatch_sync.master.devices import note_contact
from shoalwatch_sync.master.handling import note_arrivals
from shoalwatch_sync.master.merge import merge
from shoalwatch_sync.master.orders import exchange
from shoalwatch_sync.notifications.wording import reference
from shoalwatch_sync.records import Clip
from shoalwatch_sync.wire.heartbeat import CameraBeat, Heartbeat
from shoalwatch_sync.wire.orders import Chunk, ChunkHead

_WITH_CROPS = 5


def seed_history(master: Engine, now: datetime) -> datetime:
    """Once for each master. Gives the time at which its history ends."""
    with writing(master) as connection:
        if seeded := connection.execute(select(tables.meta.c.value).filter_by(key="simulated until")).scalar():
            return datetime.fromisoformat(seeded)
        connection.execute(tables.meta.insert().values(key="simulated until", value=now.isoformat()))
        stored_now = now.astimezone(UTC).replace(tzinfo=None)
        for device, records in ((reef.DEVICE, reef.reef_records(now)), (farm.DEVICE, farm.farm_records(now))):
            last: dict[str, Clip] = {}
            busy: list[Clip] = []
            while batch := list(islice(records, 500)):
                merge(connection, device, batch)
                note_arrivals(
                    connection, device, "simulated", {r.id: reference(device, r.id) for r in batch if r.kind == "alert"}
                )
                last |= {record.camera: record for record in batch if record.kind == "clip"}
                busy = [
                    *busy,
                    *(
                        r
                        for r in batch
                        if r.kind == "clip" and len(r.sightings) > 8 and r.analysis == last[r.camera].analysis
                    ),
                ][-_WITH_CROPS:]
            note_contact(connection, device, None, 0, _heartbeat(last, now), stored_now)
            for clip in busy:
                _send_crops(connection, device, clip, stored_now)
    return now


def _heartbeat(last: dict[str, Clip], now: datetime) -> Heartbeat:
    cameras = [
        CameraBeat(
            id=camera,
            deployment=clip.deployment,
            analysis=clip.analysis,
            state="analysing" if now - clip.start < timedelta(hours=1) else "off-hours",
            fps=10,
            view=clip.view,
        )
        for camera, clip in last.items()
    ]
    figures = {"running_s": 86400 * reef.DAYS, "backlog": 0, "disk_free_mb": 41_000, "memory_mb": 300}
    return Heartbeat(interval_s=86400, stays=False, software="simulated", clock="confirmed", cameras=cameras, **figures)


def _send_crops(connection: Connection, device: str, clip: Clip, now: datetime) -> None:
    order, content = (
        evidence.request(connection, device, clip.id, "crops", now, clip.analysis),
        reef.crops_of(clip, random.Random(clip.id)),
    )
    exchange(
        connection,
        device,
        Chunk(ChunkHead(order=order, offset=0, size=len(content), sha256=hashlib.sha256(content).hexdigest()), content),
    )
