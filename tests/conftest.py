import os
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import cv2
import pytest
from hypothesis import HealthCheck, settings

from shoalwatch_sync.broker import free_port
from shoalwatch_sync.master.database import open_master
from shoalwatch_sync.outbox import Outbox
from support import Webhook, lacking, program, wait_for

cv2.setNumThreads(1)
os.environ.setdefault("OMP_NUM_THREADS", "1")  # Training threads crawl when they share a core.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("SHOALWATCH_DATA", "missing"))
    if not (folder / "reef").is_dir():
        lacking("set SHOALWATCH_DATA to the folder of real footage")
    return folder


@pytest.fixture
def master(tmp_path):
    engine = open_master(str(tmp_path / "master.db"), write=True)
    yield engine
    engine.dispose()


@pytest.fixture
def outbox(tmp_path):
    with closing(Outbox(tmp_path / "edge")) as opened:
        yield opened


@pytest.fixture
def spawn():
    """Start processes that are ended with the test."""
    started = []

    def start(command, **options):
        started.append(subprocess.Popen(list(map(str, command)), **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


class Mosquitto:
    def __init__(self, folder, spawn):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.log = folder / "mosquitto.log"
        self._program, self._config, self._spawn = program("mosquitto"), folder / "mosquitto.conf", spawn

    def start(self, extra="allow_anonymous true"):
        self._config.write_text(f"listener {self.port} 127.0.0.1\nuser root\nset_tcp_nodelay true\n{extra}\n")
        with self.log.open("a") as log:
            self.process = self._spawn([self._program, "-c", self._config], stderr=log)
        wait_for(self._listening)

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def mosquitto(tmp_path, spawn):
    """A real broker on loopback, not yet started."""
    return Mosquitto(tmp_path, spawn)


@pytest.fixture
def webhook():
    with closing(Webhook()) as hook:
        yield hook
