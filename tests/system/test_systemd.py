"""The units, and what the services tell systemd."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from harness.footage import film
from harness.support import ROOT, SHOALWATCH, program

ROLES = ("agent", "collector", "explorer")


@pytest.mark.parametrize("role", ROLES)
def test_a_unit_verifies_and_has_an_exposure_of_at_most_3(tmp_path, role):
    unit = shutil.copy(ROOT / f"systemd/shoalwatch-{role}.service", tmp_path)
    drop_ins = tmp_path / f"shoalwatch-{role}.service.d"
    drop_ins.mkdir()
    # To verify a unit, systemd needs its program to exist.
    (drop_ins / "program.conf").write_text(f"[Service]\nExecStart=\nExecStart={sys.executable}\n")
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
        name = f"shoalwatch-test-{site.mosquitto.port}"
        systemd.bind(f"\0{name}")
        systemd.settimeout(90)
        process = spawn([*SHOALWATCH, *arguments[role]], env=os.environ | {"NOTIFY_SOCKET": f"@{name}"})
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0
