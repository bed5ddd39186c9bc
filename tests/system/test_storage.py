"""Full disks and damaged files."""

import json
import os
import random
import shutil
from contextlib import closing

import pytest

from harness.rig import MjpegCamera, fill, rows
from harness.support import NOON, alert, clip, deliver, film, query, shoalwatch, wait_for
from shoalwatch.demo.broker import free_port
from shoalwatch_agent.service.device import StorageSettings
from shoalwatch_agent.service.storage.commits import Commit, Storage
from shoalwatch_agent.service.storage.evidence import Evidence
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.records import Thumbnail, Window
from shoalwatch_sync.wire.protocol import Ack

WINDOWS = [
    Window(start_s=k, end_s=k + 10, observed_s=10, view="clear", fish=1, max_n=1, activity=1, measures=None)
    for k in range(0, 600, 10)
]


def thumbnail(name, size=8000):
    return Thumbnail(id=name, clip="c", analysis="a", camera="cam1", at_s=0, boxes=[], jpeg="A" * size)


def test_on_a_full_disk_space_is_freed_and_alerts_still_go_out(small_disk, site, webhook):
    (evidence := small_disk / "evidence/lost+found").mkdir(parents=True)
    (outside := site.folder / "precious.mp4").write_text("not ours")
    (small_disk / "evidence/link").symlink_to(site.folder)
    for empty in ("00000001_ab-0.mp4", "empty.mp4"):
        (small_disk / "evidence" / empty).touch()
    fill(evidence / "stray.bin")
    camera = site.keep(MjpegCamera())
    site.centre()
    more = f'[site]\ntimezone = "UTC"\n[[notify]]\nurl = "{webhook.url}"'
    site.configure(camera.url, camera='clip_s = 10\nlit_hours = ["00:00", "00:00"]', more=more)
    site.agent()
    site.until("SELECT 1 FROM clips")
    assert not (evidence / "stray.bin").exists()
    assert outside.exists()

    camera.covered = True  # Now something else takes every byte, as soon as it is free.
    wait_for(lambda: fill(small_disk / "runaway.log") or site.rows("SELECT 1 FROM alerts WHERE type = 'cannot-see'"))
    wait_for(lambda: any("cannot see" in title for title in webhook.titles(1)))
    assert site.rows("SELECT 1 FROM alerts WHERE type = 'disk-full'")
    assert not list((small_disk / "evidence").glob("*_*.mp4"))

    (small_disk / "runaway.log").unlink()
    site.until("SELECT 1 FROM alerts WHERE type = 'disk-full' AND cleared IS NOT NULL")
    offsets = [offset for (offset,) in site.until("SELECT offset_s FROM clips ORDER BY 1", 4)]
    assert offsets == list(range(0, 10 * len(offsets), 10))


def test_an_agent_starts_on_a_disk_that_has_stayed_full_and_alerts_from_memory(small_disk, site, webhook):
    site.centre()
    shoalwatch("agent", "run", "--config", site.configure(film(site.folder / "a.mp4")), "--exit")
    shutil.rmtree(small_disk / "evidence")
    (small_disk / "ballast").unlink()
    fill(small_disk / "runaway.log")
    site.configure(
        f"rtsp://127.0.0.1:{free_port()}/", camera="silent_after_s = 2", more=f'[[notify]]\nurl = "{webhook.url}"'
    )
    site.agent()
    wait_for(lambda: {("disk-full",), ("camera-silent",)} <= set(site.rows("SELECT type FROM alerts")))
    wait_for(lambda: any("camera silent" in title for title in webhook.titles(1)))
    (small_disk / "runaway.log").unlink()
    site.until("SELECT 1 FROM outages")


def test_the_quota_takes_strays_then_old_video_and_keeps_alerts_longest(tmp_path):
    evidence = Evidence(tmp_path, StorageSettings(evidence_gb=5500e-9))
    for k in range(6):
        evidence.new_path(f"run-{k}", ".mp4").write_bytes(bytes(1000))
        os.utime(evidence.find(f"run-{k}", ".mp4"), (0, 1e9 - k))  # The clock went backwards.
    evidence.new_path("run-0", f"_{'a' * 16}.crops.zip").write_bytes(bytes(500))
    (evidence.folder / "notes.txt").write_bytes(bytes(1000))
    evidence.protect(["run-1", "run-6"])
    evidence.new_path("run-6", ".mp4").write_bytes(bytes(1000))
    evidence.tidy()
    left = [path.name.partition("_")[2] for path in sorted(evidence.folder.iterdir()) if path.stat().st_size]
    assert left == ["run-1.mp4", "run-3.mp4", "run-4.mp4", "run-5.mp4", f"run-0_{'a' * 16}.crops.zip", "run-6.mp4"]


def test_a_full_outbox_gives_up_the_least_precious_first_and_says_so(outbox, master):
    settings = StorageSettings(outbox_mb=1, thumbnails_mb_a_day=100)
    storage, order = Storage(outbox, Evidence(outbox.path.parent, settings), settings), []
    storage.commit(Commit([clip(f"sent{k}", windows=WINDOWS) for k in range(30)]))
    outbox.acknowledge(Ack(epoch=outbox.epoch, batch="b", generation="g", now_s=1, stored=[(1, 30)]))
    storage.commit(Commit([*(thumbnail(f"t{k}") for k in range(30)), alert("over", complete=True, cleared=NOON)]))
    for k in range(900):
        assert storage.commit(Commit([clip(f"c{k}", 10 * k, windows=WINDOWS)]))
        counts = {
            what: outbox.db["outbox"].count_where("identity GLOB ?", [glob])
            for what, glob in (("thumbnails", "th*"), ("sent", "clip/sent*"))
        }
        order += [what for what, count in counts.items() if not count] + [loss.what for loss in storage.losses]
    assert list(dict.fromkeys(order)) == ["thumbnails", "sent", "windows", "clips"]
    assert outbox.path.stat().st_size <= 1e6

    deliver(master, *(json.loads(body) for _, body in outbox.waiting(9999)))
    declared = sum(
        last - first + 1
        for (ranges,) in query(master, "SELECT ranges FROM losses WHERE what = 'clips'")
        for first, last in json.loads(ranges)
    )
    assert declared + len(query(master, "SELECT * FROM clips")) == 900
    assert query(master, "SELECT id FROM alerts") == [("over",)]


def test_thumbnails_keep_to_their_daily_budget_across_restarts(tmp_path, monkeypatch):
    settings, now_s, sent = StorageSettings(thumbnails_mb_a_day=1), [0], []
    monkeypatch.setattr(Outbox, "running_s", property(lambda _: now_s[0]))
    for hour in range(24):
        with closing(Outbox(tmp_path)) as outbox:
            storage = Storage(outbox, Evidence(tmp_path, settings), settings)
            for k in range(6):
                now_s[0] += 600
                storage.commit(Commit([thumbnail(f"{hour}-{k}-{n}", 7000) for n in range(3)]))
            sent = [json.loads(body) for _, body in outbox.waiting(999)]
    assert 0.8e6 < sum(len(record["jpeg"]) * 3 / 4 for record in sent) <= 1e6
    assert sum(record["id"].endswith("-0") for record in sent) == 144


@pytest.mark.parametrize("damage", ["header", "pages", "cut", "card"])
def test_a_damaged_outbox_is_set_aside_and_new_records_are_not_taken_for_old_ones(site, damage):
    site.centre()
    film(site.folder / "footage/0.mp4")
    command = "agent", "run", "--config", site.configure("footage"), "--exit"
    shoalwatch(*command)
    with closing(Outbox(site.edge)) as outbox:
        outbox.put(clip(f"unsent{k}", k, windows=WINDOWS) for k in range(100))
    edge = site.edge / "edge.db"
    content = bytearray(edge.read_bytes())
    if damage == "card":
        shutil.rmtree(site.edge)
    else:
        middle, noise = len(content) // 8192 * 4096, random.Random(0).randbytes(40960)
        start = {"header": 0, "pages": middle, "cut": middle}[damage]
        content[start : None if damage == "cut" else start + len(noise)] = b"" if damage == "cut" else noise
        edge.write_bytes(content)
    film(site.folder / "footage/1.mp4", seed=1)
    shoalwatch(*command)
    assert site.rows("SELECT file FROM clips WHERE id NOT GLOB 'unsent*' ORDER BY 1") == [("0.mp4",), ("1.mp4",)]
    if damage != "card":
        assert (site.edge / "edge.db.damaged-1").exists()
        assert site.rows("SELECT what FROM losses") == [("outbox",)]
        assert site.rows("SELECT type FROM alerts") == [("records-lost",)]
        assert len(site.rows("SELECT id FROM clips")) >= {"header": 2, "pages": 80, "cut": 30}[damage]


def test_one_damaged_record_does_not_spoil_its_batch(outbox, master):
    outbox.put([clip("p"), clip("q", 10)])
    outbox.db.execute("UPDATE outbox SET body = CAST(x'7bff' AS TEXT) WHERE seq = 1")
    ack = deliver(master, *(json.loads(body) for _, body in outbox.waiting(9)))
    assert (ack.stored, len(ack.set_aside)) == ([(2, 2)], 1)


def test_a_damaged_master_is_restored_and_a_bad_backup_is_refused(sqlite, tmp_path):
    deliver(sqlite, clip())
    backup, other = tmp_path / "backup.db", tmp_path / "other.db"
    shoalwatch("master", "backup", backup, "--db", tmp_path / "master.db")
    other.write_text("no longer a database" * 99)
    assert "not a database" in shoalwatch("master", "backup", other, "--db", tmp_path / "master.db", code=1).stderr
    assert "not a database" in shoalwatch("master", "restore", other, "--db", tmp_path / "master.db", code=1).stderr
    assert "other.db.damaged-1" in shoalwatch("master", "restore", backup, "--db", other).stdout
    assert rows(other, "SELECT id FROM clips") == query(sqlite, "SELECT id FROM clips") == [("c",)]
