import os
import secrets
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import cv2
import psycopg
import pytest
from hypothesis import HealthCheck, settings

from harness.rig import QUIET, Mosquitto, Processes, Site
from harness.support import Webhook, lacking, wait_for
from shoalwatch.demo.broker import free_port
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.master.database import open_master

cv2.setNumThreads(1)
os.environ.setdefault("OMP_NUM_THREADS", "1")  # Training threads crawl when they share a core.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The tests that mostly wait are spread among the first half of the others, so that the cores stay busy."""
    waiting = [item for item in items if item.path.parent.name == "system"]
    working = [item for item in items if item.path.parent.name != "system"]
    places = {item: k / len(waiting) / 2 for k, item in enumerate(waiting)}
    items.sort(key=(places | {item: k / len(working) for k, item in enumerate(working)}).get)


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("SHOALWATCH_DATA", "missing"))
    if not (folder / "reef").is_dir():
        lacking("set SHOALWATCH_DATA to the folder of real footage")
    return folder


@pytest.fixture
def sqlite(tmp_path):
    engine = open_master(str(tmp_path / "master.db"), write=True)
    yield engine
    engine.dispose()


@pytest.fixture
def outbox(tmp_path):
    with closing(Outbox(tmp_path / "outbox")) as opened:
        yield opened


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "edge").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "test", disk], capture_output=True).returncode:
        pytest.skip("a small disk cannot be mounted without root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.fixture
def spawn():
    """Start processes that are ended with the test."""
    with closing(Processes()) as processes:
        yield processes


@pytest.fixture
def mosquitto(tmp_path, spawn):
    """A real broker on loopback, not yet started."""
    return Mosquitto(tmp_path, spawn)


@pytest.fixture
def webhook():
    with closing(Webhook()) as hook:
        yield hook


@pytest.fixture
def site(tmp_path, mosquitto, sqlite):
    with Site(tmp_path, mosquitto, sqlite) as built:
        yield built


@pytest.fixture(scope="session")
def postgresql_server():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None) or lacking("install postgresql")
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        quietly = {"user": user, "cwd": folder, **QUIET}
        subprocess.run(
            [programs / "initdb", "-D", "data", "-U", "test", "-E", "UTF8", "--no-sync"], check=True, **quietly
        )
        command = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", folder]
        with subprocess.Popen(command, **quietly) as server:
            try:
                wait_for(
                    lambda: (
                        subprocess.run(
                            [programs / "pg_isready", "-h", "127.0.0.1", "-p", str(port)], **QUIET
                        ).returncode
                        == 0
                    )
                )
                yield f"postgresql://test@127.0.0.1:{port}"
            finally:
                server.send_signal(2)


@pytest.fixture
def postgresql(postgresql_server):
    """An empty master of its own."""
    with psycopg.connect(f"{postgresql_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {(name := f'test_{secrets.token_hex(6)}')}")
    yield (engine := open_master(f"{postgresql_server}/{name}", write=True))
    engine.dispose()


@pytest.fixture(params=["sqlite", "postgresql"])
def master(request):
    return request.getfixturevalue(request.param)
