import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import pytest
import requests

from harness.footage import film
from harness.rig import rows
from harness.support import ROOT, program, shoalwatch, table, wait_for


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return [line for line in connection.iterdump() if '"devices"' not in line]


def test_the_26_reef_files_give_26_clips_however_often_they_run(data, tmp_path):
    master = tmp_path / "master.db"
    command = ["demo", data / "reef/val", "--db", master, "--exit"]
    shoalwatch(*command)
    first = dump(master)
    assert len(table(shoalwatch("export", "clips", "--db", master).stdout)) == 26
    counts = table(shoalwatch("export", "counts", "--db", master).stdout)
    assert any(row["species"] == "Dascyllus reticulatus" and int(row["max_n"]) > 1 for row in counts)
    shoalwatch(*command)
    assert dump(master) == first
    (tmp_path / "master.db.agent").rename(tmp_path / "lost")  # Now it analyses and sends everything again.
    shoalwatch(*command)
    assert dump(master) == first


@pytest.mark.slow
def test_a_corrected_zone_or_rate_replaces_a_clip_and_a_bad_file_stops_nothing(tmp_path):
    video = film(tmp_path / "202406010930.mp4")
    master = tmp_path / "master.db"
    (tmp_path / "0-bad.mp4").write_text("no video")
    assert "0-bad.mp4" in shoalwatch("demo", tmp_path, "--db", master, "--exit", code=1).stderr
    shoalwatch("demo", video, "--db", master, "--exit", "--timezone", "Asia/Taipei", "--fps", 5)
    (row,) = table(shoalwatch("export", "clips", "--db", master).stdout)
    assert row["start"] == "2024-06-01T01:30:00Z"
    assert row["time_in_doubt"] == "false"
    assert row["duration_s"] == "4.0"


def test_make_demo_serves_the_users_videos_and_keeps_verdicts_for_the_next_run(tmp_path, spawn):
    videos = tmp_path / "Sam's  $5 footage"
    film(videos / "202406010930.mp4", 4)
    master = tmp_path / "demo-videos.db"
    # The environment that runs the tests stands in for the one that `make` would build.
    make = [program("make"), "--file", ROOT / "Makefile", "--old-file", ".venv/plain"]
    make += [f"BIN={Path(sys.executable).parent}", "demo", f"VIDEOS={videos}", "TIMEZONE=Asia/Taipei"]

    @contextmanager
    def running():
        """Gives what it printed up to the explorer's address."""
        process = spawn(make, cwd=tmp_path, stdout=subprocess.PIPE, text=True)
        printed = ""
        for line in process.stdout:
            printed += line
            if "The explorer is at" in line:
                break
        try:
            yield printed
        finally:
            for child in psutil.Process(process.pid).children(recursive=True):
                child.send_signal(signal.SIGINT)
        assert process.wait(60) == 0

    with running() as printed, requests.Session() as browser:
        assert "This adds to" not in printed
        ((clip, analysis),) = wait_for(lambda: rows(master, "SELECT id, analysis FROM clips"))
        (first_track, *_) = table(shoalwatch("export", "tracks", "--db", master).stdout)
        key = {"device": "demo", "clip": clip, "analysis": analysis, "track": int(first_track["track"])}
        address = re.search(r"http://127.0.0.1:\d+", printed).group()
        browser.trust_env = False
        answer = browser.post(f"{address}/api/v1/verdicts", json={"tracks": [key], "verdict": "rejected"})
        assert answer.status_code == 204

    with running() as printed:
        assert "This adds to demo-videos.db" in printed
    (clip,) = table(shoalwatch("export", "clips", "--db", master).stdout)
    assert clip["start"] == "2024-06-01T01:30:00Z"
    assert len(table(shoalwatch("export", "verdicts", "--db", master).stdout)) == 1
