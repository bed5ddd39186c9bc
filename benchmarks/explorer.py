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
from contextlib import closing
from datetime import timedelta
from itertools import count, islice
from pathlib import Path

import numpy as np
import psutil
import requests

from benchmarks.large_master import CAMERAS, DAYS, FIRST, SPECIES, build, example_clips, reef_clips, store
from harness.rig import Processes
from harness.support import SHOALWATCH
from shoalwatch_sync.master.database import open_master

METRICS = ("mean_count", "max_n", "tracks", "tracks_per_hour", "richness", "diversity")
FILTERS = {
    "year": [2011, 2012],
    "week": range(1, 53),
    "day": range(1, 8),
    "hour": range(6, 18),
    "species": SPECIES,
    "camera": [f"reef/cam{camera}" for camera in range(CAMERAS)],
    "certainty": [70, 90],
    "view": ["clear", "fouled"],
    "analysis": ["a"],
    "reviewed": [True],
}


def keep_writing(db: Path) -> None:
    """Fifty clips a second, which is three thousand times what ten cameras send."""
    master = open_master(str(db), write=True)
    later_days = count(DAYS + random.randrange(10**4))
    clips = reef_clips(0, later_days, example_clips())
    while True:
        store(master, "reef", islice(clips, 5))
        time.sleep(0.1)


def some_filters(chance: random.Random) -> dict[str, object]:
    names = chance.sample(sorted(FILTERS), chance.randrange(4))
    return {name: chance.choice(FILTERS[name]) for name in names}


def time_requests(address: str, rounds: int) -> None:
    chance = random.Random(1)
    session = requests.Session()
    times_ms = defaultdict(list)

    def get(name: str, path: str, **parameters: object) -> None:
        started_s = time.perf_counter()
        session.get(f"{address}/api/v1/{path}", params=parameters).raise_for_status()
        times_ms[name].append(1000 * (time.perf_counter() - started_s))

    for _ in range(rounds):
        for metric in chance.sample(METRICS, 3):
            by = chance.choice(["date", "week", "month", "hour"])
            get(f"explore, {metric}", "explore", metric=metric, by=by, **some_filters(chance))
        get("clips", "clips", **some_filters(chance))
        start = FIRST.date() + timedelta(days=chance.randrange(7, 300))
        for what in ("series", "maps"):
            end = start + timedelta(days=chance.choice([0, 6, 30]))
            get(f"tank {what}", f"tanks/farm/tank1/{what}", metric="speed_bl_s", start=start, end=end)
        get("tank series, a year", "tanks/farm/tank1/series", metric="speed_bl_s", start="2010-10-01", end="2011-10-01")
        get("fleet", "fleet")
    for name, taken in sorted(times_ms.items()):
        print(f"{name}: median {np.median(taken):.0f} ms, 95th percentile {np.percentile(taken, 95):.0f} ms")


def measure_export(spawn: Processes, db: Path, what: str, out: Path, filters: list[str]) -> str:
    started_s = time.monotonic()
    process = spawn([*SHOALWATCH, "export", what, "--db", db, "--out", out, *filters])
    peak_bytes = 0
    while process.poll() is None:
        peak_bytes = max(peak_bytes, psutil.Process(process.pid).memory_info().rss)
        time.sleep(0.05)
    assert process.returncode == 0
    return f"{out.stat().st_size / 1e6:.1f} MB, {time.monotonic() - started_s:.0f} s, peak {peak_bytes / 1e6:.0f} MB"


def measure_exports(spawn: Processes, db: Path, folder: Path) -> None:
    one_camera = ["--camera", "reef/cam1"]
    small = [*one_camera, "--year", "2010"]
    for what, ending in (("counts", "csv"), ("counts", "parquet"), ("dwca", "zip")):
        large = one_camera if what == "dwca" else ["--profile", "reef"]
        figures = [measure_export(spawn, db, what, folder / f"out.{ending}", filters) for filters in (small, large)]
        print(f"export {what} as {ending}:", "; ".join(figures))


def measure(db: Path, folder: Path, rounds: int = 120) -> None:
    with closing(Processes()) as spawn:
        began_s = time.monotonic()
        explorer = spawn([*SHOALWATCH, "explorer", "--db", db, "--port", 0], stdout=subprocess.PIPE, text=True)
        address = explorer.stdout.readline().split()[-1]
        clips = requests.get(f"{address}/api/v1/explore").json()["total"]["clips"]
        took_s = time.monotonic() - began_s
        print(f"{clips:,} clips, {db.stat().st_size / 1e9:.1f} GB; first answer after {took_s:.0f} s")
        writer = multiprocessing.Process(target=keep_writing, args=(db,), daemon=True)
        writer.start()
        time_requests(address, rounds)
        assert writer.is_alive()
        writer.terminate()
        print(f"The explorer holds {psutil.Process(explorer.pid).memory_info().rss / 1e6:.0f} MB")
        measure_exports(spawn, db, folder)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        db = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(scratch, "master.db")
        if not db.exists():
            build(db)
        measure(db, Path(scratch))


if __name__ == "__main__":
    main()
