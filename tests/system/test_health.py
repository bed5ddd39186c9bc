"""How a device and the centre tell people that something is wrong with either."""

import json
import time
import urllib.request
from urllib.parse import urlsplit

import pytest

from harness.cameras import MjpegCamera, RtspCamera
from harness.footage import film
from harness.ports import free_port
from harness.rig import kill
from harness.support import shoalwatch, wait_for
from shoalwatch_agent.video.stream import Stream, StreamError


def wait_for_metric(port, line):
    wait_for(lambda: line in urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode())


def test_each_end_notices_when_the_other_goes_silent(site, webhook):
    centre_port = free_port()
    device_port = free_port()
    site.centre(
        dead_mans_switch={"url": f"http://{urlsplit(webhook.url).netloc}/ping", "every_s": 1},
        metrics={"port": centre_port},
        notify=[{"url": webhook.url + "centre"}],
        alerts={"broker_silent_s": 2},
    )
    site.configure(
        film(site.folder / "a.mp4"),
        device={"heartbeat_s": 1, "uplink_silent_s": 4},
        metrics={"port": device_port},
        notify=[{"url": webhook.url + "barn"}],
    )
    agent = site.agent()

    def wait_until_told(path, title):
        wait_for(lambda: any(message["path"] == path and message["title"] == title for message in webhook.received))

    site.until("SELECT 1 FROM clips")
    for port in (centre_port, device_port):
        wait_for_metric(port, 'shoalwatch_camera_frames_total{camera="cam1",device="reef"} 20.0')
    wait_for(lambda: len(webhook.calls) > 1)

    kill(site.mosquitto.process)
    wait_until_told("/barn", "CRITICAL: centre silent at reef")
    wait_until_told("/centre", "CRITICAL: broker silent at collector")
    pings = len(webhook.calls)
    time.sleep(2.5)
    assert len(webhook.calls) == pings
    assert site.rows("SELECT type FROM alerts") == [("broker-silent",)]  # The device is not blamed.
    site.mosquitto.start()
    wait_until_told("/barn", "Cleared: centre silent at reef")
    wait_until_told("/centre", "Cleared: broker silent at collector")

    agent.close()
    site.until("SELECT 1 FROM alerts WHERE type = 'device-silent' AND cleared IS NULL")
    wait_until_told("/centre", "CRITICAL: device silent at reef")
    assert "silent" in shoalwatch("fleet", "status", "--db", site.db).stdout
    site.agent()
    wait_until_told("/centre", "Cleared: device silent at reef")
    assert len(webhook.calls) > pings


def test_a_devices_own_dead_target_is_told_to_the_centre(site, webhook):
    webhook.status = 500
    site.centre()
    site.configure(
        site.folder / "missing",
        camera={"silent_after_s": 1},
        device={"undelivered_s": 1},
        notify=[{"url": webhook.url}],
    )
    site.agent()
    assert "camera silent" in site.first_value("SELECT message FROM alerts WHERE type = 'notice-undelivered'")
    webhook.status = 200
    site.until("SELECT 1 FROM alerts WHERE type = 'notice-undelivered' AND cleared IS NOT NULL")


def test_a_wrong_password_is_named_and_not_repeated(site, spawn):
    camera = RtspCamera(site.folder, spawn)
    camera.start(film(site.folder / "a.mp4"))
    wrong = camera.url_with("hunter3")
    with pytest.raises(StreamError, match="refused the user name or password") as error:
        Stream(wrong)
    assert error.value.__context__ is None
    assert error.value.__cause__ is None
    done = shoalwatch("agent", "check", "--config", site.configure(wrong), code=1)
    assert "FAIL camera cam1: it refused" in done.stdout
    assert "FAIL broker: cannot connect" in done.stdout
    assert "hunter" not in done.stdout + done.stderr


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


def test_a_check_gives_a_remedy_that_an_agent_can_follow_for_a_file_without_a_time(site):
    site.centre()
    site.configure(film(site.folder / "reef.mp4"))
    said = shoalwatch("agent", "check", "--config", site.config, "--out", site.folder).stdout
    assert "put the time into the file's name" in said
    assert "--start" not in said


def test_a_check_names_a_mistyped_source_once_and_does_not_advise_the_installer(site):
    site.centre()
    site.configure(site.folder / "vidoes")
    said = shoalwatch("agent", "check", "--config", site.config, "--out", site.folder, code=1).stdout
    assert "there is nothing at" in said
    assert said.count("FAIL") == 1
    assert "install.sh" not in said


def test_a_new_device_does_not_show_its_first_backlog_until_its_next_heartbeat(site):
    site.centre()
    site.configure(film(site.folder / "a.mp4"), device={"heartbeat_s": 3600})
    site.agent()

    def has_settled():
        beats = [json.loads(text) for (text,) in site.rows("SELECT heartbeat FROM devices WHERE heartbeat IS NOT NULL")]
        return any(beat["backlog"] == 0 and beat["clock"] == "confirmed" for beat in beats)

    assert wait_for(has_settled)
