"""Keeping within a disk, a quota and a budget."""

import json
import os
import shutil
from contextlib import closing

from harness.cameras import MjpegCamera, dead_address
from harness.footage import film
from harness.records import NOON, alert, clip, deliver, query
from harness.rig import fill
from harness.support import shoalwatch, wait_for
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
    evidence = small_disk / "evidence/lost+found"
    evidence.mkdir(parents=True)
    outside = site.folder / "precious.mp4"
    outside.write_text("not ours")
    (small_disk / "evidence/link").symlink_to(site.folder)
    for empty in ("00000001_ab-0.mp4", "empty.mp4"):
        (small_disk / "evidence" / empty).touch()
    fill(evidence / "stray.bin")
    camera = site.keep(MjpegCamera())
    site.centre()
    always_lit = {"clip_s": 10, "lit_hours": ["00:00", "00:00"]}
    site.configure(camera.url, camera=always_lit, site={"timezone": "UTC"}, notify=[{"url": webhook.url}])
    site.agent()
    site.until("SELECT 1 FROM clips")
    assert not (evidence / "stray.bin").exists()
    assert outside.exists()

    def take_every_free_byte_and_look_for_the_alert():
        fill(small_disk / "runaway.log")
        return site.rows("SELECT 1 FROM alerts WHERE type = 'cannot-see'")

    camera.covered = True
    wait_for(take_every_free_byte_and_look_for_the_alert)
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
    site.configure(dead_address(), camera={"silent_after_s": 2}, notify=[{"url": webhook.url}])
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
    storage = Storage(outbox, Evidence(outbox.path.parent, settings), settings)
    storage.commit(Commit([clip(f"sent{k}", windows=WINDOWS) for k in range(30)]))
    outbox.acknowledge(Ack(epoch=outbox.epoch, batch="b", generation="g", now_s=1, stored=[(1, 30)]))
    storage.commit(Commit([*(thumbnail(f"t{k}") for k in range(30)), alert("over", complete=True, cleared=NOON)]))
    given_up = []
    for k in range(900):
        assert storage.commit(Commit([clip(f"c{k}", 10 * k, windows=WINDOWS)]))
        if not outbox.db["outbox"].count_where("identity GLOB 'thumbnail/*'"):
            given_up.append("thumbnails")
        if not outbox.db["outbox"].count_where("identity GLOB 'clip/sent*'"):
            given_up.append("sent")
        given_up += [loss.what for loss in storage.losses]
    assert list(dict.fromkeys(given_up)) == ["thumbnails", "sent", "windows", "clips"]
    assert outbox.path.stat().st_size <= 1e6

    deliver(master, *(json.loads(body) for _, body in outbox.waiting(9999)))
    declared = 0
    for (ranges,) in query(master, "SELECT ranges FROM losses WHERE what = 'clips'"):
        declared += sum(last - first + 1 for first, last in json.loads(ranges))
    assert declared + len(query(master, "SELECT * FROM clips")) == 900
    assert query(master, "SELECT id FROM alerts") == [("over",)]


def test_thumbnails_keep_to_their_daily_budget_across_restarts(tmp_path, monkeypatch):
    settings = StorageSettings(thumbnails_mb_a_day=1)
    now_s = 0
    monkeypatch.setattr(Outbox, "running_s", property(lambda _: now_s))
    for hour in range(24):
        with closing(Outbox(tmp_path)) as outbox:
            storage = Storage(outbox, Evidence(tmp_path, settings), settings)
            for k in range(6):
                now_s += 600
                storage.commit(Commit([thumbnail(f"{hour}-{k}-{n}", 7000) for n in range(3)]))
            sent = [json.loads(body) for _, body in outbox.waiting(999)]
    assert 0.8e6 < sum(len(record["jpeg"]) * 3 / 4 for record in sent) <= 1e6
    assert sum(record["id"].endswith("-0") for record in sent) == 144
