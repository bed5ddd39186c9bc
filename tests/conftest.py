import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import cv2
import psycopg
import pytest
from hypothesis import HealthCheck, settings

from harness.ports import free_port
from harness.rig import QUIET, Mosquitto, Processes, Site
from harness.support import ROOT, lacking, wait_for
from harness.webhook import Webhook
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.master.database import open_master

cv2.setNumThreads(1)
os.environ.setdefault("OMP_NUM_THREADS", "1")  # Training threads crawl when they share a core.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


# `make quick` leaves out the tests that use any of these, since they wait for other processes or do heavy work.
# Any other test that takes several seconds should have the mark `slow` itself.
_SLOW_FIXTURES = {"data", "spawn", "postgresql_server", "browser", "torch_is_there"}


@pytest.hookimpl(tryfirst=True)  # Before -m picks tests by their marks.
def pytest_collection_modifyitems(items):
    for item in items:
        if _is_a_system_test(item) or not _SLOW_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    _spread_the_system_tests(items)


def _is_a_system_test(item):
    return item.path.is_relative_to(ROOT / "tests/system")


def _spread_the_system_tests(items):
    """They mostly wait, so they go among the first half of the others, and the cores stay busy."""
    waiting = [item for item in items if _is_a_system_test(item)]
    working = [item for item in items if not _is_a_system_test(item)]
    places = {item: index / len(waiting) / 2 for index, item in enumerate(waiting)}
    places |= {item: index / len(working) for index, item in enumerate(working)}
    items.sort(key=places.get)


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
    disk = tmp_path / "edge"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=40m", "test", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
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
    """The URL of a real server on loopback."""
    versions = list(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not versions:
        lacking("install postgresql")
    programs = max(versions).parent
    port = str(free_port())
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.

    def is_ready():
        return subprocess.run([programs / "pg_isready", "-h", "127.0.0.1", "-p", port], **QUIET).returncode == 0

    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        options = {"user": user, "cwd": folder, **QUIET}
        create = [programs / "initdb", "-D", "data", "-U", "test", "-E", "UTF8", "--no-sync"]
        serve = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", port, "-k", folder]
        subprocess.run(create, check=True, **options)
        with subprocess.Popen(serve, **options) as server:
            try:
                wait_for(is_ready)
                yield f"postgresql://test@127.0.0.1:{port}"
            finally:
                server.send_signal(signal.SIGINT)  # On SIGTERM it would wait for its clients to leave.


@pytest.fixture
def postgresql(postgresql_server):
    """An empty master of its own."""
    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(f"{postgresql_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    engine = open_master(f"{postgresql_server}/{name}", write=True)
    yield engine
    engine.dispose()


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def master(request):
    """An empty master of each kind in turn."""
    return request.getfixturevalue(request.param)
