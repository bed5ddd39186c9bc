"""Live cameras and their faults, against a real RTSP server, broker and collector."""

import logging
import signal
import threading
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np
import psutil
import pytest

from harness.cameras import MjpegCamera, RtspCamera, camera_film
from harness.rig import kill
from harness.support import wait_for
from shoalwatch_agent.detection.search import Search
from shoalwatch_agent.service.cameras import supervisor
from shoalwatch_agent.video.stream import Stream


def cause_of_outage(site, fault, repair):
    """Break the first camera once it works, and see its outage begin at that moment and end after the repair."""
    open_outages = "SELECT id, cause, start FROM outages WHERE end IS NULL"
    wait_for(lambda: site.status().doing["cam1"].startswith("analysing") and not site.rows(open_outages))
    frames = site.first_camera().frames
    wait_for(lambda: site.first_camera().frames > frames + 15)
    broke = datetime.now(UTC)
    fault()
    ((name, cause, start),) = site.until(open_outages)
    assert abs(datetime.fromisoformat(f"{start}Z") - broke) < timedelta(seconds=4)
    repair()
    site.until(f"SELECT 1 FROM outages WHERE id = '{name}' AND end IS NOT NULL", seconds=30)
    return cause


def test_a_camera_that_goes_silent_dies_or_is_resized_is_an_outage_and_comes_back(site, spawn, caplog):
    caplog.set_level(logging.DEBUG)
    camera = RtspCamera(site.folder, spawn)
    steady = site.keep(MjpegCamera(5))
    video = camera_film(site.folder / "a.mp4")
    resized = camera_film(site.folder / "b.mp4", "-vf", "scale=400:300")
    camera.start(video)
    site.centre()
    site.configure(camera.url, steady.url, camera={"clip_s": 10, "silent_after_s": 4})
    agent = site.agent()

    def freeze():
        camera.server.send_signal(signal.SIGSTOP)

    def restart():
        camera.stop()
        camera.start(video)

    assert cause_of_outage(site, freeze, restart) == "silent"
    assert cause_of_outage(site, camera.stop, lambda: camera.start(resized)) == "ended"
    wait_for(lambda: site.status().doing["cam1"] == "analysing 400 x 300")
    assert site.until("SELECT type, camera FROM alerts WHERE cleared IS NOT NULL")[0] == ("camera-silent", "cam1")
    assert set(site.rows("SELECT camera FROM outages")) == {("cam1",)}
    assert len(site.rows("SELECT DISTINCT source FROM clips WHERE camera = 'cam2'")) == 1

    steady.size = (400, 300)
    causes = site.until("SELECT cause FROM outages WHERE camera = 'cam2' AND end IS NOT NULL", seconds=30)
    assert causes == [("resized",)]
    agent.close()
    assert camera.PASSWORD not in caplog.text
    assert not site.stores(camera.PASSWORD)


def test_under_overload_frames_are_dropped_and_counted_and_nothing_lags(site, monkeypatch):
    watch = Search.watch

    def watch_slowly(*arguments):
        time.sleep(0.15)
        return watch(*arguments)

    monkeypatch.setattr(Search, "watch", watch_slowly)
    camera = site.keep(MjpegCamera(20))
    site.centre()
    site.configure(camera.url)
    site.agent()
    analysed, dropped = site.until("SELECT frames_analysed, frames_dropped FROM clips ORDER BY start", 4)[3]
    beat = site.first_camera()
    assert beat.frames + beat.dropped > 0.7 * camera.sent  # One that lagged would have reached a third of them.
    assert 0 < analysed < 80
    assert analysed + dropped == pytest.approx(200, rel=0.15)
    assert site.first_camera().dropped > 300


@pytest.mark.parametrize("fault", ["failed", "hung"])
def test_a_worker_that_dies_or_hangs_is_noticed_and_started_again(site, monkeypatch, fault):
    watch = Search.watch
    struck = threading.Event()
    release = threading.Event()

    def watch_with_one_fault(*arguments):
        if not struck.is_set():
            struck.set()
            if fault == "failed":
                raise ZeroDivisionError
            release.wait(100)
        return watch(*arguments)

    monkeypatch.setattr(Search, "watch", watch_with_one_fault)
    monkeypatch.setattr(supervisor, "HUNG_S", 6)
    site.callback(release.set)
    site.centre()
    site.configure(site.keep(MjpegCamera()).url)
    site.agent()
    assert site.first_value("SELECT message FROM alerts").startswith(f"Camera cam1 {fault}")
    site.until("SELECT 1 FROM clips")
    release.set()
    ((cause, end),) = site.rows("SELECT cause, end FROM outages")
    assert cause == "restarted"
    assert end is not None
    assert site.status().heartbeat.restarts == 1


def is_connected_to(process, port):
    return any(connection.raddr.port == port for connection in process.net_connections())


def test_a_decoder_that_crashes_stops_no_other_camera(site, spawn):
    site.centre()
    first = site.keep(MjpegCamera(5))
    second = site.keep(MjpegCamera(5))
    site.configure(first.url, second.url)
    agent = spawn(site.agent_command())
    wait_for(lambda: [beat.state for beat in site.status().heartbeat.cameras] == ["analysing", "analysing"])
    children = psutil.Process(agent.pid).children()
    (decoder,) = (child for child in children if is_connected_to(child, first.port))
    decoder.send_signal(signal.SIGSEGV)
    assert site.until("SELECT camera, message FROM alerts") == [
        ("cam1", "Camera cam1: its decoder crashed (segmentation fault), and was started again.")
    ]
    assert site.until("SELECT camera, cause FROM outages WHERE end IS NOT NULL") == [("cam1", "restarted")]
    assert site.until("SELECT offset_s, duration_s FROM clips WHERE camera = 'cam2'")[0] == (0, 10)
    assert agent.poll() is None
    kill(agent)
    _, still_alive = psutil.wait_procs(children, 30)
    assert not still_alive


def damage_every_frame(whole, path):
    """Overwrite 40 bytes in the middle of each, and never its header."""
    random = np.random.default_rng(0)
    with av.open(whole) as source, av.open(path, "w") as damaged:
        stream = damaged.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                data = bytearray(bytes(packet))
                start = max(len(data) // 2, 8)
                middle = slice(start, start + 40)
                data[middle] = random.bytes(len(data[middle]))
                packet.update(bytes(data))
                packet.stream = stream
                damaged.mux(packet)
    return path


def test_a_camera_whose_every_frame_is_damaged_cannot_see(site, spawn):
    whole = camera_film(site.folder / "a.mp4", "-g", "60")
    camera = RtspCamera(site.folder, spawn)
    camera.start(damage_every_frame(whole, site.folder / "damaged.mp4"))
    site.centre()
    site.configure(camera.url)
    site.agent()
    assert "damaged or missing" in site.first_value("SELECT message FROM alerts WHERE type = 'cannot-see'")


def test_a_connection_that_ends_at_once_is_still_recorded(tmp_path):
    camera_film(tmp_path / "a.ts", "-t", "2")
    recorded = []
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/a.ts"
        with closing(Stream(address, lambda _, __, began_s: recorded.append(began_s))) as stream:
            assert list(stream.frames(320 * 240, lambda: True))
        server.shutdown()
    assert recorded == [stream.began_s] * 20
