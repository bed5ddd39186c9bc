import logging
import os
import signal
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from harness.support import ROOT, SHOALWATCH, film, program
from shoalwatch_sync.support.logs import FewRepeats, Redacting

ROLES = "agent", "collector", "explorer"


@pytest.mark.parametrize("role", ROLES)
def test_a_unit_verifies_and_has_an_exposure_of_at_most_3(tmp_path, role):
    text = (ROOT / f"systemd/shoalwatch-{role}.service").read_text()
    (unit := tmp_path / f"shoalwatch-{role}.service").write_text(
        text.replace("/opt/shoalwatch/bin/shoalwatch", sys.executable)
    )
    for check in (["verify", "--recursive-errors=no"], ["security", "--offline=true", "--threshold=30"]):
        done = subprocess.run([program("systemd-analyze"), *check, unit], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("role", ["agent", "collector"])
def test_a_service_says_when_it_is_ready_and_feeds_the_watchdog_without_a_broker(site, spawn, role):
    arguments = {
        "agent": ["agent", "run", "--config", site.configure(film(site.folder / "a.mp4"))],
        "collector": ["collector", "--broker", site.mosquitto.url, "--db", site.db],
    }
    with closing(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)) as systemd:
        systemd.bind(f"\0shoalwatch-test-{site.mosquitto.port}")
        systemd.settimeout(90)
        process = spawn(
            [*SHOALWATCH, *arguments[role]],
            env=os.environ | {"NOTIFY_SOCKET": f"@shoalwatch-test-{site.mosquitto.port}"},
        )
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0


def test_the_log_is_bounded_and_hides_passwords_in_other_libraries_errors():
    def entry(message, *values):
        return logging.LogRecord("x", logging.ERROR, "", 0, message, values, None)

    few = FewRepeats()
    assert sum(few.filter(entry("Camera %s: down for %d s", "cam1", k)) for k in range(1000)) == 20
    assert few.filter(entry("Camera %s: down for %d s", "cam2", 1))
    for address in ("rtsp://admin:hun@ter2@cam/1", "http://cam/video?user=a&password=hunter2"):
        assert "ter2" not in Redacting().format(entry(f"Connection refused: '{address}'"))
