"""A SIMULATED master of the size of Fish4Knowledge: 10 reef cameras over 3 years, and a tank for one of them."""

import random
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from sqlalchemy import Engine

from harness.records import analysis, sighted
from shoalwatch.demo.history import farm
from shoalwatch_sync.master.database import open_master, writing
from shoalwatch_sync.master.merge import merge
from shoalwatch_sync.records import Clip, Deployment, Record

FIRST = datetime(2010, 9, 30, 22, tzinfo=UTC)  # This is 06:00 on 1 October in Taiwan.
DAYS = 1095
CAMERAS = 10
SPECIES = [f"Genus species{letter}" for letter in "abcdefghijklmnopqrstuvw"]
_CLIPS_A_DAY = 48
_CLIP_INTERVAL = timedelta(minutes=15)
_EXAMPLES = 997
_TRACKS_A_CLIP = 12
_TRACK_S = 3
_VIEW_WEIGHTS = {"clear": 30, "murky": 1, "fouled": 0.3}
_TANK_WEEKS = 52


def example_clips() -> list[Clip]:
    """A few species are common and most are rare. The rarest kind of track has no sure name."""
    chance = random.Random(0)
    names = [*SPECIES, None]
    weights = [1 / rank**1.5 for rank in range(1, len(names) + 1)]
    clips = []
    for _ in range(_EXAMPLES):
        chosen = chance.choices(names, weights, k=_TRACKS_A_CLIP)
        tracks = [(name, chance.random(), chance.randrange(15), _TRACK_S) for name in chosen]
        (view,) = chance.choices(list(_VIEW_WEIGHTS), list(_VIEW_WEIGHTS.values()))
        clips.append(sighted("c", tracks, view=view, timezone="Asia/Taipei"))
    return clips


def reef_clips(camera: int, days: Iterable[int], examples: list[Clip]) -> Iterator[Record]:
    for day in days:
        for slot in range(_CLIPS_A_DAY):
            name = f"cam{camera}-{day}-{slot}"
            changes = {
                "id": name,
                "source": name,
                "camera": f"cam{camera}",
                "deployment": f"d{camera}",
                "start": FIRST + timedelta(days=day) + slot * _CLIP_INTERVAL,
            }
            yield examples[hash((camera, day, slot)) % len(examples)].model_copy(update=changes)


def store(master: Engine, device: str, records: Iterable[Record], batch_size: int = 2000) -> None:
    remaining = iter(records)
    while True:
        batch = list(islice(remaining, batch_size))
        if not batch:
            return
        with writing(master) as connection:
            merge(connection, device, batch)


def build(path: Path, days: int = DAYS) -> None:
    master = open_master(str(path), write=True)
    _store_reef(master, days)
    _store_tank(master, weeks=min(days // 7 + 1, _TANK_WEEKS))
    master.dispose()


def _store_reef(master: Engine, days: int) -> None:
    examples = example_clips()
    site = {"profile": "reef", "site": "Reef", "timezone": "Asia/Taipei", "latitude": 21.9, "longitude": 120.7}
    for camera in range(CAMERAS):
        store(master, "reef", [analysis(), Deployment(id=f"d{camera}", camera=f"cam{camera}", **site)])
        store(master, "reef", reef_clips(camera, range(days), examples))


def _store_tank(master: Engine, weeks: int) -> None:
    """The demo's week of its first tank is repeated."""
    records = [record for record in farm.farm_records(FIRST) if getattr(record, "camera", "tank1") == "tank1"]
    store(master, "farm", [record for record in records if not isinstance(record, Clip)])
    clips = [record for record in records if isinstance(record, Clip)]
    for week in range(weeks):
        later = timedelta(weeks=week + 1)
        moved = (clip.model_copy(update={"id": f"{week}-{clip.id}", "start": clip.start + later}) for clip in clips)
        store(master, "farm", moved, batch_size=200)
