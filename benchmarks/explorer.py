"""The explorer at the size of Fish4Knowledge, on SQLite, while a collector's merge is writing. All data is SIMULATED.

There are 10 cameras over 3 years with 525,600 reef clips, and one tank-year of windows. Building that takes about ten
minutes; give a path to keep it for the next run.
"""

import multiprocessing
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import numpy as np
import psutil
import requests

from harness.rig import Processes
from harness.support import SHOALWATCH, analysis, sighted
from shoalwatch.demo.history import farm
from shoalwatch_sync.master.database import open_master, writing
from shoalwatch_sync.master.merge import merge
from shoalwatch_sync.records import Clip, Deployment, Record

FIRST = datetime(2010, 10, 1, tzinfo=UTC) - timedelta(hours=2)  # 06:00 in Taiwan.
DAYS, CLIPS_A_DAY = 1095, 48
SPECIES = [f"Genus species{letter}" for letter in "abcdefghijklmnopqrstuvw"]


def examples() -> list[Clip]:
    chance, weights = random.Random(0), [1 / rank**1.5 for rank in range(1, len(SPECIES) + 2)]
    return [
        sighted(
            "c",
            [
                (name, chance.random(), chance.randrange(15), 3)
                for name in chance.choices([*SPECIES, None], weights, k=12)
            ],
            view=chance.choices(["clear", "murky", "fouled"], [30, 1, 0.3])[0],
            timezone="Asia/Taipei",
        )
        for _ in range(997)
    ]


def reef_clips(camera: int, days: Iterator[int] | range, pool: list[Clip]) -> Iterator[Record]:
    for day in days:
        for slot in range(CLIPS_A_DAY):
            start, name = FIRST + timedelta(days=day, minutes=15 * slot), f"cam{camera}-{day}-{slot}"
            place = {"camera": f"cam{camera}", "deployment": f"d{camera}", "start": start}
            yield pool[hash((camera, day, slot)) % len(pool)].model_copy(update={"id": name, "source": name, **place})


def store(master, device: str, records: Iterator[Record], size: int = 2000) -> None:
    while batch := list(islice(records, size)):
        with writing(master) as connection:
            merge(connection, device, batch)


def build(path: Path, days: int = DAYS) -> None:
    master, pool = open_master(str(path), write=True), examples()
    site = {"profile": "reef", "site": "Reef", "timezone": "Asia/Taipei", "latitude": 21.9, "longitude": 120.7}
    for camera in range(10):
        store(master, "reef", iter([analysis(), Deployment(id=f"d{camera}", camera=f"cam{camera}", **site)]))
        store(master, "reef", reef_clips(camera, range(days), pool))
    week = [record for record in farm.farm_records(FIRST) if getattr(record, "camera", "tank1") == "tank1"]
    store(master, "farm", (record for record in week if record.kind != "clip"))
    for k in range(min(days // 7 + 1, 52)):
        later = (record for record in week if record.kind == "clip")
        store(
            master,
            "farm",
            (c.model_copy(update={"id": f"{k}-{c.id}", "start": c.start + timedelta(weeks=k + 1)}) for c in later),
            200,
        )
    master.dispose()


def keep_writing(path: Path) -> None:
    """Fifty clips a second, which is three thousand times what ten cameras send."""
    master, clips = open_master(str(path), write=True), reef_clips(0, count(DAYS + random.randrange(10**4)), examples())
    while True:
        store(master, "reef", islice(clips, 5))
        time.sleep(0.1)


def some_filters(chance: random.Random) -> dict[str, object]:
    choices = {
        "year": [2011, 2012], "week": range(1, 53), "day": range(1, 8), "hour": range(6, 18), "species": SPECIES,
        "camera": [f"reef/cam{k}" for k in range(10)], "certainty": [70, 90], "view": ["clear", "fouled"],
        "analysis": ["a"], "reviewed": [True],
    }  # fmt: skip
    return {name: chance.choice(choices[name]) for name in chance.sample(sorted(choices), chance.randrange(4))}


def time_requests(address: str) -> None:
    chance, times_ms, session = random.Random(1), defaultdict(list), requests.Session()
    metrics = "mean_count", "max_n", "tracks", "tracks_per_hour", "richness", "diversity"

    def get(name: str, path: str, **parameters: object) -> None:
        started_s = time.perf_counter()
        session.get(f"{address}/api/v1/{path}", params=parameters).raise_for_status()
        times_ms[name].append(1000 * (time.perf_counter() - started_s))

    for _ in range(120):
        for metric in chance.sample(metrics, 3):
            by = chance.choice(["date", "week", "month", "hour"])
            get(f"explore, {metric}", "explore", metric=metric, by=by, **some_filters(chance))
        get("clips", "clips", **some_filters(chance))
        start = FIRST.date() + timedelta(days=chance.randrange(7, 300))
        for what in ("series", "maps"):
            get(
                f"tank {what}",
                f"tanks/farm/tank1/{what}",
                metric="speed_bl_s",
                start=start,
                end=start + timedelta(days=chance.choice([0, 6, 30])),
            )
        get("tank series, a year", "tanks/farm/tank1/series", metric="speed_bl_s", start="2010-10-01", end="2011-10-01")
        get("fleet", "fleet")
    for name, taken in sorted(times_ms.items()):
        print(f"{name}: median {np.median(taken):.0f} ms, 95th percentile {np.percentile(taken, 95):.0f} ms")


def export_memory(path: Path, folder: str, spawn: Processes) -> None:
    small, large = ["--camera", "reef/cam1"], ["--profile", "reef"]
    for what, ending in (("counts", "csv"), ("counts", "parquet"), ("dwca", "zip")):
        peaks = []
        for filters in ([*small, "--year", "2010"], small if what == "dwca" else large):
            out, started_s, peak = Path(folder, f"out.{ending}"), time.monotonic(), 0
            process = spawn([*SHOALWATCH, "export", what, "--db", path, "--out", out, *filters])
            while process.poll() is None:
                peak = max(peak, psutil.Process(process.pid).memory_info().rss)
                time.sleep(0.05)
            assert process.returncode == 0
            peaks.append(
                f"{out.stat().st_size / 1e6:.1f} MB, {time.monotonic() - started_s:.0f} s, peak {peak / 1e6:.0f} MB"
            )
        print(f"export {what} as {ending}:", "; ".join(peaks))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, closing(Processes()) as processes:
        if not (db := Path(sys.argv[1] if sys.argv[1:] else f"{scratch}/master.db")).exists():
            build(db)
        began_s = time.monotonic()
        explorer = processes([*SHOALWATCH, "explorer", "--db", db, "--port", 0], stdout=subprocess.PIPE, text=True)
        url = explorer.stdout.readline().split()[-1]
        total = requests.get(f"{url}/api/v1/explore").json()["total"]["clips"]
        print(
            f"{total:,} clips, {db.stat().st_size / 1e9:.1f} GB; first answer after {time.monotonic() - began_s:.0f} s"
        )
        (writer := multiprocessing.Process(target=keep_writing, args=(db,), daemon=True)).start()
        time_requests(url)
        assert writer.is_alive()
        writer.terminate()
        print(f"The explorer holds {psutil.Process(explorer.pid).memory_info().rss / 1e6:.0f} MB")
        export_memory(db, scratch, processes)
