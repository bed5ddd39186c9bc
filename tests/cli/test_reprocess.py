import re
import subprocess
import sys
from datetime import timedelta

import psutil
import pytest

from harness.footage import film
from harness.ports import free_port
from harness.records import NOON, analysis, clip, deliver, exported_text, place_of, query
from harness.rig import QUIET, kill, listening
from harness.support import SHOALWATCH, shoalwatch, table, wait_for
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_sync.master.database import open_master, writing
from shoalwatch_sync.master.jobs import store
from shoalwatch_sync.records import Deployment


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    for seed in range(12):
        film(folder / f"2024060{seed % 3 + 1}{seed:02}00.mp4", 6, seed=seed)
    return folder


def records(master):
    return query(master, "SELECT device, identity, content_hash, revision FROM records ORDER BY content_hash")


def test_a_killed_worker_a_killed_run_and_a_bad_file_leave_the_records_of_one_worker(
    archive, postgresql, sqlite, spawn, tmp_path
):
    shoalwatch("reprocess", archive, "--db", place_of(sqlite), "--workers", 1)
    bad = tmp_path / "bad.mp4"
    bad.write_text("not a video")
    arguments = "reprocess", archive, bad, "--db", place_of(postgresql), "--workers", 2

    def done():
        return len(query(postgresql, "SELECT 1 FROM jobs WHERE state = 'done'"))

    run = spawn([*SHOALWATCH, *arguments], **QUIET)
    wait_for(done)
    children = psutil.Process(run.pid).children()
    kill(run)
    _, still_alive = psutil.wait_procs(children, 60)
    assert not still_alive
    before = done()

    run = spawn([*SHOALWATCH, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: done() > before)
    worker = max(psutil.Process(run.pid).children(), key=lambda child: child.memory_info().rss)
    worker.kill()
    out, errors = run.communicate(timeout=200)
    assert run.returncode == 1
    assert f"and {before} done before" in out
    assert re.fullmatch(r"Error: \S+bad.mp4: cannot be read as video.*\n", errors)
    jobs = table(exported_text(postgresql, "jobs"))
    assert sorted((job["state"], bool(job["reason"])) for job in jobs) == [("done", False)] * 12 + [("failed", True)]
    assert records(postgresql) == records(sqlite)
    kinds = dict(query(sqlite, "SELECT kind, count(*) FROM records GROUP BY kind"))
    assert kinds == {"deployment": 1, "analysis": 1, "clip": 12, "paths": 12}


def test_a_second_opinion_through_a_scheduler_lands_beside_the_devices_own(archive, spawn, tmp_path):
    video = min(archive.iterdir())
    db = str(tmp_path / "master.db")
    master = open_master(db, write=True)
    source = VideoFile(video).digest
    own = clip(f"{source}-0", source=source, camera="north", start=NOON + timedelta(days=9), revision=9)
    deliver(master, analysis(revision=3), own)
    dask = [sys.executable, "-m", "dask"]
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    private = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    spawn([*dask, "scheduler", "--port", port, *private], **QUIET)
    spawn([*dask, "worker", address, "--no-nanny", *private], **QUIET)
    wait_for(lambda: listening(port))
    config = tmp_path / "gmm.toml"
    config.write_text('[[cameras]]\ndetection.background = "gmm"\n')
    command = "reprocess", video, "--db", db, "--scheduler", address
    for more, current in (([], "vibe"), (["--config", config], "gmm"), ([], "vibe")):
        out = shoalwatch(*command, *more).stdout
        (row,) = table(exported_text(master, "clips"))
        assert row["device"] == "reef"
        assert row["camera"] == "north"
        assert row["start"].startswith("2024-06-10T12")
        settings = dict(query(master, "SELECT id, settings FROM analyses"))
        assert current in settings[row["analysis"]]
    assert "0 videos to do" in out
    assert query(master, "SELECT count(*) FROM clips") == [(3,)]


def test_an_archives_place_and_time_can_be_corrected_and_a_second_opinion_keeps_them(master):
    def run(name, camera, **fields):
        place = Deployment(
            id=camera, camera=camera, profile="reef", site=None, timezone=None, latitude=None, longitude=None
        )
        record = clip(analysis=name, camera=camera, deployment=camera, **fields)
        with writing(master) as connection:
            store(connection, None, analysis(name), place, [record])
        return [(row["camera"], row["start"][11:16]) for row in table(exported_text(master, "clips"))]

    assert run("a", "cam1") == [("cam1", "12:00")]
    assert run("a", "north", minute=60) == [("north", "13:00")]
    assert run("b", "cam1") == [("north", "13:00")]
    assert run("c", "cam1", minute=5, time_source="option") == [("north", "12:05")]
