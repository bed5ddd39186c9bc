"""Every piece of footage in a watched folder is counted once, or is reported."""

import os
import shutil
import subprocess
from contextlib import closing
from threading import Event

import numpy as np
import pytest

from harness.rig import Running, rows
from harness.support import exported_text, film, program, table, wait_for
from shoalwatch_agent.service.cameras import file_memory, folders, watchlist
from shoalwatch_agent.service.running import serve
from shoalwatch_agent.summaries import identity
from shoalwatch_agent.video.writer import VideoWriter
from shoalwatch_sync.edge.outbox import Outbox

OBSERVED = "SELECT file, duration_s FROM clips WHERE current ORDER BY start, camera"


@pytest.fixture
def footage(site, monkeypatch):
    monkeypatch.setattr(folders, "SETTLING_S", 0.5)
    monkeypatch.setattr(folders, "REPORTED_AFTER_S", 0.5)
    (folder := site.folder / "footage").mkdir()
    site.centre()
    site.configure(folder, camera="clip_s = 60")
    return folder


def stream_of(path, seconds):
    command = [program("ffmpeg"), "-v", "error", "-i", film(path.with_suffix(".mp4"), seconds), "-g", "10", path]
    subprocess.run(command, check=True)
    return path.read_bytes()


def black(path):
    path.parent.mkdir(exist_ok=True)
    with closing(VideoWriter(path, 5)) as writer:
        for frame in range(10):
            writer.write(np.zeros((120, 160, 3), np.uint8), frame / 5)
    return path


def run_once(site):
    return serve(site.config, Event(), once=True)


@pytest.mark.parametrize("way", ["renamed after a pause", "sized first"])
def test_a_file_that_is_copied_slowly_counts_once(site, footage, way):
    whole = stream_of(site.folder / "whole.ts", 6)
    half = whole[: len(whole) // 2 // 188 * 188]
    path = footage / ("copying.ts" if way.startswith("renamed") else "202406010930.ts")
    path.write_bytes(half if way.startswith("renamed") else half.ljust(len(whole), b"\0"))
    site.agent()
    assert site.until(OBSERVED)[0][1] < 5
    with path.open("r+b") as file:
        file.write(whole)
    path.rename(footage / "202406010930.ts")
    wait_for(lambda: ("202406010930.ts", 6) in site.rows(OBSERVED))
    assert len(site.rows(OBSERVED)) == 1


def test_files_that_are_alike_to_the_byte_are_each_recorded_unless_one_is_a_copy(site, footage):
    other = site.folder / "other"
    for path in (footage / "202406010100.mp4", footage / "202406010200.mp4", other / "202406010100.mp4"):
        black(path)
    video = film(footage / "202406010900.mp4")
    for path in (footage / "202406011000.mp4", other / "202406010900.mp4", footage / "202406010900 (copy).mp4"):
        shutil.copy(video, path)
    site.configure(footage, other)
    run_once(site)
    recorded = "SELECT camera, strftime('%H', start) FROM clips WHERE current ORDER BY 1, 2"
    expected = [("cam1", "01"), ("cam1", "02"), ("cam1", "09"), ("cam1", "10"), ("cam2", "01"), ("cam2", "09")]
    assert site.rows(recorded) == expected
    (footage / "202406011000.mp4").rename(footage / "202406011100.mp4")  # Its time is corrected.
    run_once(site)
    assert site.rows(recorded) == [*expected[:3], ("cam1", "11"), *expected[4:]]


def test_what_cannot_be_analysed_reaches_the_centre_once_and_is_mended(site, footage):
    whole = film(site.folder / "whole.mp4", 4).read_bytes()
    (footage / "cut.mp4").write_bytes(whole[: len(whole) // 2])
    (footage / "0001.rec").write_bytes(bytes(2_000_000))
    (footage / "gone").symlink_to(site.folder / "unmounted")
    with closing(Running(lambda stop: serve(site.config, stop, False))):
        site.until("SELECT 1 FROM skipped", 3)
        assert site.until("SELECT type, camera FROM alerts") == [("footage-skipped", "cam1")]
    reported = table(exported_text(site.master, "skipped"))
    assert "cannot be read as video" in next(row["reason"] for row in reported if row["file"].endswith("cut.mp4"))
    assert run_once(site) == 1
    assert table(exported_text(site.master, "skipped")) == reported
    (footage / "cut.mp4").write_bytes(whole)
    run_once(site)
    assert site.rows("SELECT file FROM skipped WHERE mended") == [(str(footage / "cut.mp4"),)]


def test_a_new_release_analyses_nothing_again_and_a_new_setting_neither_teaches_nor_alerts(site, footage, monkeypatch):
    film(footage / "202406010930.mp4", 10, fps=5)
    limit = '[[cameras.tank.thresholds]]\nmetric = "fish"\nbelow = 99\nfor_s = 0'
    site.configure(footage, camera=f'profile = "tank"\n{limit}')
    run_once(site)
    assert len(site.rows("SELECT 1 FROM alerts")) == 1

    def learned():
        with closing(Outbox(site.edge)) as outbox:
            return outbox.recalled("camera cam1")["welfare"]["windows"]

    monkeypatch.setattr(identity, "version", lambda _: "9.9")
    run_once(site)
    assert len(site.rows("SELECT 1 FROM clips")) == 1
    site.configure(footage, camera=f'profile = "tank"\nclip_s = 20\n{limit.replace("fish", "activity")}')
    run_once(site)
    assert len(site.rows("SELECT 1 FROM clips")) == 2
    assert site.rows("SELECT cleared FROM alerts") == [(None,)]
    assert learned() == 1


def test_the_names_of_files_that_are_gone_are_forgotten(site, footage, monkeypatch):
    monkeypatch.setattr(folders, "_FORGETTING_S", 0.5)
    monkeypatch.setattr(file_memory, "_FORGOTTEN_AFTER_S", 0.5)
    old, _ = (film(footage / f"20240601{hour}00.mp4", 1, seed=hour) for hour in (10, 11))
    site.agent()
    remembered = "SELECT 1 FROM meta WHERE key GLOB 'file *' AND value LIKE '%digest%'"
    wait_for(lambda: len(rows(site.edge / "edge.db", remembered)) == 2)
    old.unlink()
    wait_for(lambda: len(rows(site.edge / "edge.db", remembered)) == 1)


def test_among_thousands_of_files_a_new_one_is_found_without_looking_at_the_rest(tmp_path, monkeypatch):
    (folder := tmp_path / "footage").mkdir()
    for number in range(3000):
        (folder / f"{number}.mp4").touch()
    monkeypatch.setattr(watchlist, "_SWEEP_REST", 10**6)
    monkeypatch.setattr(watchlist, "_LISTING_REST", 0)
    watched = watchlist.Watchlist([folder], tmp_path / "edge", tmp_path / "edge/evidence", lambda _: None)
    assert len(watched.settled(0)) == 3000
    looked_at, stamp_of = [], watchlist.stamp_of
    monkeypatch.setattr(watchlist, "stamp_of", lambda path: looked_at.append(path) or stamp_of(path))
    (folder / "new.mp4").touch()
    os.utime(folder, (0, 1))
    assert watched.settled(0) == [folder / "new.mp4"]
    assert len(looked_at) < 50
