"""Live cameras and their faults, against a real RTSP server, broker and collector."""

import gzip
import json
import logging
import signal
import subprocess
import threading
import time
import zipfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2
import numpy as np
import psutil
import pytest

from harness.rig import MjpegCamera, RtspCamera, kill, rows
from harness.support import SHOALWATCH, film, program, shoalwatch, table, wait_for
from shoalwatch_agent.detection.search import Search
from shoalwatch_agent.service.cameras import supervisor as post
from shoalwatch_agent.service.config import Camera
from shoalwatch_agent.settings import Site
from shoalwatch_agent.video.stream import Stream, StreamError

OUTAGES = "SELECT cause, start, end FROM outages ORDER BY start"


def camera_film(path, *options):
    """With a key frame every two seconds, and frames that are reordered."""
    source = film(path.with_suffix(".plain.mp4"), 12)
    command = [
        program("ffmpeg"),
        "-v",
        "error",
        "-i",
        source,
        "-c:v",
        "libx264",
        "-g",
        "20",
        "-bf",
        "2",
        "-preset",
        "veryfast",
        *options,
        path,
    ]
    subprocess.run(command, check=True)
    return path


def age_s(stored):
    return (datetime.now(UTC) - datetime.fromisoformat(f"{stored}Z")).total_seconds()


def test_a_camera_that_goes_silent_dies_or_is_resized_is_an_outage_and_comes_back(site, spawn, caplog):
    caplog.set_level(logging.DEBUG)
    camera, steady = RtspCamera(site.folder, spawn), site.keep(MjpegCamera(5))
    video, smaller = camera_film(site.folder / "a.mp4"), camera_film(site.folder / "b.mp4", "-vf", "scale=400:300")
    camera.start(video)
    site.centre()
    site.configure(camera.url, steady.url, camera="clip_s = 10\nsilent_after_s = 4")
    agent = site.agent()

    def doing():
        return site.status().doing["cam1"]

    def outage(fault, repair):
        wait_for(lambda: doing().startswith("analysing") and not site.rows("SELECT 1 FROM outages WHERE end IS NULL"))
        frames = site.status().heartbeat.cameras[0].frames
        wait_for(lambda: site.status().heartbeat.cameras[0].frames > frames + 15)
        broke = datetime.now(UTC)
        fault()
        ((name, cause, start),) = site.until("SELECT id, cause, start FROM outages WHERE end IS NULL")
        assert abs(datetime.fromisoformat(f"{start}Z") - broke) < timedelta(seconds=4)
        repair()
        site.until(f"SELECT 1 FROM outages WHERE id = '{name}' AND end IS NOT NULL", seconds=30)
        return cause

    assert (
        outage(lambda: camera.server.send_signal(signal.SIGSTOP), lambda: (camera.stop(), camera.start(video)))
        == "silent"
    )
    assert outage(camera.stop, lambda: camera.start(smaller)) == "ended"
    wait_for(lambda: doing() == "analysing 400 x 300")
    assert site.until("SELECT type, camera FROM alerts WHERE cleared IS NOT NULL")[0] == ("camera-silent", "cam1")
    assert set(site.rows("SELECT camera FROM outages")) == {("cam1",)}
    assert len(site.rows("SELECT DISTINCT source FROM clips WHERE camera = 'cam2'")) == 1

    steady.size = 400, 300
    assert site.until("SELECT cause FROM outages WHERE camera = 'cam2' AND end IS NOT NULL", seconds=30) == [
        ("resized",)
    ]
    agent.close()
    assert camera.PASSWORD not in caplog.text
    assert not site.stores(camera.PASSWORD)


def test_a_wrong_password_is_named_and_not_repeated(site, spawn):
    (camera := RtspCamera(site.folder, spawn)).start(film(site.folder / "a.mp4"))
    with pytest.raises(StreamError, match="refused the user name or password") as error:
        Stream(camera.url.replace(camera.PASSWORD, "hunter3"))
    assert (error.value.__context__, error.value.__cause__) == (None, None)
    done = shoalwatch("agent", "check", "--config", site.configure(camera.url.replace("hunter2", "hunter3")), code=1)
    assert "FAIL camera cam1: it refused" in done.stdout
    assert "FAIL broker: cannot connect" in done.stdout
    assert "hunter" not in done.stdout + done.stderr


def test_a_kill_loses_little_and_the_saved_video_is_the_same_clip_again(site, spawn):
    (camera := RtspCamera(site.folder, spawn)).start(camera_film(site.folder / "a.mp4"))
    site.centre()
    command = [*SHOALWATCH, "agent", "run", "--config", site.configure(camera.url, camera="clip_s = 30")]
    agent = spawn(command)
    ((name, start, frames),) = site.until("SELECT id, start, frames_analysed FROM clips")
    assert "analysing 320 x 240" in shoalwatch("agent", "status", "--config", site.config).stdout

    def fetched(clip, what):
        said = shoalwatch("fleet", "fetch", "reef", clip, what, "--db", site.db, "--out", site.folder / "got").stdout
        return site.folder / said.removeprefix("Wrote ").strip()

    boxes = table(gzip.decompress(fetched(name, "boxes").read_bytes()).decode())
    with zipfile.ZipFile(fetched(name, "crops")) as crops:
        assert set(crops.namelist()) == {f"{row['track']}.jpg" for row in boxes}
        assert cv2.imdecode(np.frombuffer(crops.read(crops.namelist()[0]), np.uint8), 1).shape == (112, 112, 3)
    assert 25 < max(float(row["time"]) for row in boxes) < 30
    assert site.rows(f"SELECT count(*) FROM thumbnails WHERE clip = '{name}'") == [(1,)]

    second = "SELECT body ->> 'duration_s' FROM checkpoints WHERE body ->> 'offset_s' = 30"
    ((saved_s,),) = wait_for(lambda: rows(site.edge / "edge.db", second))
    kill(agent)
    assert "not running" in wait_for(
        lambda: subprocess.run(
            [*SHOALWATCH, "agent", "status", "--config", site.config], capture_output=True, text=True
        ).stdout.partition("is ")[2]
    )
    spawn(command)
    ((cut, complete, duration_s),) = site.until(f"SELECT id, complete, duration_s FROM clips WHERE id != '{name}'")[:1]
    assert not complete
    assert duration_s == saved_s == 20  # All that was saved is kept, and it is saved every 20 s.
    ((_, began, _),) = site.until(OUTAGES.replace("ORDER", "WHERE cause = 'stopped' AND end IS NOT NULL ORDER"))
    assert age_s(start) - age_s(began) == pytest.approx(30 + duration_s, abs=1.5)

    with av.open(saved := fetched(cut, "video")) as container, av.open(site.folder / "a.mp4") as original:
        sent = {bytes(packet)[-40:] for packet in original.demux()}
        assert {bytes(packet)[-40:] for packet in list(container.demux())[:50]} <= sent  # Not encoded again.
    for video, clip in ((fetched(name, "video"), name), (saved, cut)):
        shoalwatch("analyse", video, "--out", site.folder / "again", "--config", site.config)
        again = json.loads((site.folder / "again" / f"{video.stem}.json").read_text())[2:]
        assert [record["id"] for record in again] == [clip]
    first = json.loads((site.folder / "again" / f"{name}.json").read_text())[2]
    assert first["frames_analysed"] == pytest.approx(frames, abs=15)
    assert age_s(first["start"][:-1]) == pytest.approx(age_s(start), abs=0.05)


def test_under_overload_frames_are_dropped_and_counted_and_nothing_lags(site, monkeypatch):
    watch = Search.watch
    monkeypatch.setattr(Search, "watch", lambda *given: (time.sleep(0.15), watch(*given)))
    camera = site.keep(MjpegCamera(20))
    site.centre()
    site.configure(camera.url)
    site.agent()
    analysed, dropped = site.until("SELECT frames_analysed, frames_dropped FROM clips ORDER BY start", 4)[3]
    beat = site.status().heartbeat.cameras[0]
    assert beat.frames + beat.dropped > 0.7 * camera.sent  # One that lagged would have reached a third of them.
    assert 0 < analysed < 80
    assert analysed + dropped == pytest.approx(200, rel=0.15)
    assert site.status().heartbeat.cameras[0].dropped > 300


@pytest.mark.parametrize("fault", ["failed", "hung"])
def test_a_worker_that_dies_or_hangs_is_noticed_and_started_again(site, monkeypatch, fault):
    watch, release, struck = Search.watch, threading.Event(), []

    def faulty(*given):
        if not struck:
            struck.append(1)
            release.wait(100) if fault == "hung" else 1 / 0
        watch(*given)

    monkeypatch.setattr(Search, "watch", faulty)
    monkeypatch.setattr(post, "HUNG_S", 6)
    site.callback(release.set)
    site.centre()
    site.configure(site.keep(MjpegCamera()).url)
    site.agent()
    assert site.until("SELECT message FROM alerts")[0][0].startswith(f"Camera cam1 {fault}")
    site.until("SELECT 1 FROM clips")
    release.set()
    assert [(cause, end is not None) for cause, _, end in site.rows(OUTAGES)] == [("restarted", True)]
    assert site.status().heartbeat.restarts == 1


def test_a_decoder_that_crashes_stops_no_other_camera(site, spawn):
    site.centre()
    cameras = [site.keep(MjpegCamera(5)) for _ in range(2)]
    agent = spawn([*SHOALWATCH, "agent", "run", "--config", site.configure(*(camera.url for camera in cameras))])
    wait_for(lambda: [beat.state for beat in site.status().heartbeat.cameras] == ["analysing"] * 2)
    port = int(cameras[0].url.split(":")[2].partition("/")[0])
    children = psutil.Process(agent.pid).children()
    (decoder,) = (child for child in children if any(link.raddr.port == port for link in child.net_connections()))
    decoder.send_signal(signal.SIGSEGV)
    assert site.until("SELECT camera, message FROM alerts") == [
        ("cam1", "Camera cam1: its decoder crashed (segmentation fault), and was started again.")
    ]
    assert site.until("SELECT camera, cause FROM outages WHERE end IS NOT NULL") == [("cam1", "restarted")]
    assert site.until("SELECT offset_s, duration_s FROM clips WHERE camera = 'cam2'")[0] == (0, 10)
    assert agent.poll() is None
    kill(agent)
    assert not psutil.wait_procs(children, 30)[1]


def test_a_camera_whose_every_frame_is_damaged_cannot_see(site, spawn):
    camera_film(whole := site.folder / "a.mp4", "-g", "60")
    with av.open(whole) as source, av.open(site.folder / "damaged.mp4", "w") as damaged:
        stream, random = damaged.add_stream_from_template(source.streams.video[0]), np.random.default_rng(0)
        for packet in source.demux(video=0):
            if packet.size:
                data = bytearray(bytes(packet))
                at = max(len(data) // 2, 8)
                data[at : at + 40] = random.bytes(len(data[at : at + 40]))
                packet.update(bytes(data))
                packet.stream = stream
                damaged.mux(packet)
    (camera := RtspCamera(site.folder, spawn)).start(site.folder / "damaged.mp4")
    site.centre()
    site.configure(camera.url)
    site.agent()
    assert "damaged or missing" in site.until("SELECT message FROM alerts WHERE type = 'cannot-see'")[0][0]


def test_a_check_passes_for_a_camera_that_serves_only_the_running_agent(site):
    camera = site.keep(MjpegCamera())
    site.centre()
    site.configure(camera.url)
    site.agent()
    site.until("SELECT 1 FROM clips")
    camera.busy = True
    said = shoalwatch("agent", "check", "--config", site.config, "--out", site.folder).stdout
    assert "ok   camera cam1: the running agent has it" in said
    assert (site.folder / "cam1.png").exists()


def test_a_devices_own_dead_target_is_told_to_the_centre(site, webhook):
    webhook.status = 500
    site.centre()
    more = f'[[notify]]\nurl = "{webhook.url}"'
    site.configure(site.folder / "missing", camera="silent_after_s = 1", device="undelivered_s = 1", more=more)
    site.agent()
    assert "camera silent" in site.until("SELECT message FROM alerts WHERE type = 'notice-undelivered'")[0][0]
    webhook.status = 200
    site.until("SELECT 1 FROM alerts WHERE type = 'notice-undelivered' AND cleared IS NOT NULL")


def test_a_watched_folder_takes_new_files_and_counts_a_growing_one_once(site):
    whole = camera_film(site.folder / "whole.ts").read_bytes()
    (footage := site.folder / "footage").mkdir()
    site.centre()
    site.configure(footage, camera="clip_s = 60")
    site.agent()
    (footage / "202406010930.ts").write_bytes(whole[: len(whole) // 2 // 188 * 188])
    assert site.until("SELECT duration_s FROM clips")[0][0] < 9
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


def test_outside_its_hours_a_camera_is_left_alone_and_is_no_fault(site, monkeypatch):
    camera, recording = site.keep(MjpegCamera()), threading.Event()
    monkeypatch.setattr(Camera, "is_recording", lambda *_: recording.is_set())
    site.centre()
    site.configure(camera.url)
    site.agent()
    wait_for(lambda: site.status().heartbeat.cameras[0].state == "off-hours")
    assert camera.sent == 0
    recording.set()
    wait_for(lambda: site.status().heartbeat.cameras[0].frames > 10)
    recording.clear()
    site.until("SELECT 1 FROM clips")
    wait_for(lambda: site.status().heartbeat.cameras[0].state == "off-hours")
    assert site.rows(OUTAGES) == []


@pytest.mark.parametrize(
    ("settings", "utc", "recording"),
    [
        ({"daylight_only": True}, "2024-06-21T02:00", True),
        ({"daylight_only": True}, "2024-12-21T06:00", False),
        ({"recording_hours": ["06:00", "18:00"]}, "2024-03-30T04:30", False),
        ({"recording_hours": ["06:00", "18:00"]}, "2024-03-31T04:30", True),  # Daylight saving has begun.
        ({"recording_hours": ["22:00", "02:30"]}, "2024-10-27T01:15", True),  # The second 02:15 of that night.
    ],
)
def test_recording_follows_the_sites_clock_and_sun(settings, utc, recording):
    oslo = Site(timezone="Europe/Oslo", latitude=59.9, longitude=10.7)
    assert Camera(**settings).is_recording(oslo, datetime.fromisoformat(f"{utc}Z")) == recording


def test_a_connection_that_ends_at_once_is_still_recorded(tmp_path):
    camera_film(tmp_path / "a.ts", "-t", "2")
    recorded, handler = [], partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/a.ts"
        with closing(Stream(address, lambda _, __, began_s: recorded.append(began_s))) as stream:
            assert list(stream.frames(320 * 240, lambda: True))
        server.shutdown()
    assert recorded == [stream.began_s] * 20
