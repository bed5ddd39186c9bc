import threading
from datetime import datetime

import pytest

from harness.cameras import MjpegCamera
from harness.support import wait_for
from shoalwatch_agent.service.config import Camera
from shoalwatch_agent.settings import Site


def test_outside_its_hours_a_camera_is_left_alone_and_is_no_fault(site, monkeypatch):
    camera = site.keep(MjpegCamera())
    recording = threading.Event()
    monkeypatch.setattr(Camera, "is_recording", lambda *_: recording.is_set())
    site.centre()
    site.configure(camera.url)
    site.agent()
    wait_for(lambda: site.first_camera().state == "off-hours")
    assert camera.sent == 0
    recording.set()
    wait_for(lambda: site.first_camera().frames > 10)
    recording.clear()
    site.until("SELECT 1 FROM clips")
    wait_for(lambda: site.first_camera().state == "off-hours")
    assert site.rows("SELECT * FROM outages") == []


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
