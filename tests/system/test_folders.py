"""Every piece of footage in a watched folder is counted once, or is reported."""

import os
import shutil
from contextlib import closing
from threading import Event

import av
import numpy as np
import pytest

from harness.cameras import camera_film, ffmpeg, first_half
from harness.footage import film
from harness.records import exported_text
from harness.rig import rows
from harness.support import shoalwatch, table, wait_for
from shoalwatch_agent.service.cameras import file_memory, folders, watchlist
from shoalwatch_agent.service.cameras.context import LEARNED
from shoalwatch_agent.service.running import serve
from shoalwatch_agent.summaries import identity
from shoalwatch_agent.video.writer import VideoWriter
from shoalwatch_sync.edge.outbox import Outbox

OBSERVED = "SELECT file, duration_s FROM clips WHERE current ORDER BY start, camera"


@pytest.fixture
def footage(site, monkeypatch):
    monkeypatch.setattr(folders, "SETTLING_S", 0.5)
    monkeypatch.setattr(folders, "REPORTED_AFTER_S", 0.5)
    folder = site.folder / "footage"
    folder.mkdir()
    site.centre()
    site.configure(folder, camera={"clip_s": 60})
    return folder


def stream_of(path, seconds):
    ffmpeg("-i", film(path.with_suffix(".mp4"), seconds), "-g", 10, path)
    return path.read_bytes()


def black(path):
    path.parent.mkdir(exist_ok=True)
    with closing(VideoWriter(path, 5)) as writer:
        for frame in range(10):
            writer.write(np.zeros((120, 160, 3), np.uint8), frame / 5)
    return path


def run_once(site):
    return serve(site.config, Event(), once=True)


def test_a_watched_folder_takes_new_files_and_counts_a_growing_one_once(site):
    whole = camera_film(site.folder / "whole.ts").read_bytes()
    footage = site.folder / "footage"
    footage.mkdir()
    site.centre()
    site.configure(footage, camera={"clip_s": 60})
    site.agent()
    (footage / "202406010930.ts").write_bytes(first_half(whole))
    assert site.first_value("SELECT duration_s FROM clips") < 9
    (footage / "202406010930.ts").write_bytes(whole)
    (footage / "202406010920.mp4").write_bytes(b"")
    film(footage / "202406010940.flv.mp4", seed=1)
    wait_for(lambda: site.rows("SELECT duration_s FROM clips ORDER BY start") == [(12,), (2,)])

    (name,), _ = site.rows("SELECT id FROM clips ORDER BY start")
    shoalwatch("fleet", "fetch", "reef", name, "video", "--db", site.db, "--out", site.folder)
    with av.open(site.folder / f"{name}.mp4") as excerpt:
        assert len(list(excerpt.decode(video=0))) == 120
    for kept in (site.edge / "evidence").glob("*.zip"):
        kept.unlink()
    assert "no longer has it" in shoalwatch("fleet", "fetch", "reef", name, "crops", "--db", site.db, code=1).stderr


@pytest.mark.parametrize("way", ["renamed after a pause", "sized first"])
def test_a_file_that_is_copied_slowly_counts_once(site, footage, way):
    whole = stream_of(site.folder / "whole.ts", 6)
    if way == "renamed after a pause":
        path = footage / "copying.ts"
        path.write_bytes(first_half(whole))
    else:
        path = footage / "202406010930.ts"
        path.write_bytes(first_half(whole).ljust(len(whole), b"\0"))
    site.agent()
    _, duration_s = site.until(OBSERVED)[0]
    assert duration_s < 5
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
    with closing(site.agent()):
        site.until("SELECT 1 FROM skipped", 3)
        assert site.until("SELECT type, camera FROM alerts") == [("footage-skipped", "cam1")]
    reported = table(exported_text(site.master, "skipped"))
    assert "cannot be read as video" in next(row["reason"] for row in reported if row["file"].endswith("cut.mp4"))
    assert run_once(site) == 1
    assert table(exported_text(site.master, "skipped")) == reported
    (footage / "cut.mp4").write_bytes(whole)
    run_once(site)
    assert site.rows("SELECT file FROM skipped WHERE mended") == [(str(footage / "cut.mp4"),)]


def tank_that_always_alerts_on(metric):
    return {"profile": "tank", "tank": {"thresholds": [{"metric": metric, "below": 99, "for_s": 0}]}}


def test_a_new_release_analyses_nothing_again_and_a_new_setting_neither_teaches_nor_alerts(site, footage, monkeypatch):
    film(footage / "202406010930.mp4", 10, fps=5)
    site.configure(footage, camera=tank_that_always_alerts_on("fish"))
    run_once(site)
    assert len(site.rows("SELECT 1 FROM alerts")) == 1

    def windows_learned():
        with closing(Outbox(site.edge)) as outbox:
            return outbox.recall(LEARNED.member("cam1")).welfare.windows

    monkeypatch.setattr(identity, "version", lambda _: "9.9")
    run_once(site)
    assert len(site.rows("SELECT 1 FROM clips")) == 1
    site.configure(footage, camera=tank_that_always_alerts_on("activity") | {"clip_s": 20})
    run_once(site)
    assert len(site.rows("SELECT 1 FROM clips")) == 2
    assert site.rows("SELECT cleared FROM alerts") == [(None,)]
    assert windows_learned() == 1


def test_the_names_of_files_that_are_gone_are_forgotten(site, footage, monkeypatch):
    monkeypatch.setattr(folders, "_FORGETTING_S", 0.5)
    monkeypatch.setattr(file_memory, "_FORGOTTEN_AFTER_S", 0.5)
    old = film(footage / "202406011000.mp4", 1, seed=10)
    film(footage / "202406011100.mp4", 1, seed=11)
    site.agent()
    remembered = "SELECT 1 FROM meta WHERE key GLOB 'file *' AND value LIKE '%digest%'"
    wait_for(lambda: len(rows(site.edge / "edge.db", remembered)) == 2)
    old.unlink()
    wait_for(lambda: len(rows(site.edge / "edge.db", remembered)) == 1)


def test_among_thousands_of_files_a_new_one_is_found_without_looking_at_the_rest(tmp_path, monkeypatch):
    folder = tmp_path / "footage"
    folder.mkdir()
    for number in range(3000):
        (folder / f"{number}.mp4").touch()
    monkeypatch.setattr(watchlist, "_SWEEP_REST", 10**6)
    monkeypatch.setattr(watchlist, "_LISTING_REST", 0)
    watched = watchlist.Watchlist([folder], tmp_path / "edge", tmp_path / "edge/evidence", lambda _: None)
    assert len(watched.settled(0)) == 3000
    looked_at = []
    stamp_of = watchlist.stamp_of

    def counted_stamp_of(path):
        looked_at.append(path)
        return stamp_of(path)

    monkeypatch.setattr(watchlist, "stamp_of", counted_stamp_of)
    (folder / "new.mp4").touch()
    os.utime(folder, (0, 1))
    assert watched.settled(0) == [folder / "new.mp4"]
    assert len(looked_at) < 50
