"""The collector says so when its master takes nothing, and still passes alerts on."""

import fcntl
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from harness.records import alert, query
from harness.rig import Collecting, Device, Running, fill
from shoalwatch_sync.collector.config import CollectorConfig
from shoalwatch_sync.collector.loop import collect
from shoalwatch_sync.master import database
from shoalwatch_sync.master.database import open_master, writing
from shoalwatch_sync.wire.heartbeat import Heartbeat
from shoalwatch_sync.wire.link import BrokerSettings


def heartbeat():
    return Heartbeat(
        interval_s=0.5, software="0", running_s=1, backlog=1, disk_free_mb=1, memory_mb=1, clock="confirmed", cameras=[]
    )


@contextmanager
def disk_full(master):
    path = Path(master.url.database)
    filler = path.with_name("runaway.log")
    master.dispose()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        fill(filler)
        yield
    filler.unlink()


@contextmanager
def locked_by_another_program(master):
    with closing(sqlite3.connect(master.url.database, timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def lock_file_held(master):
    with Path(f"{master.url.database}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@pytest.fixture
def master_on_a_small_disk(small_disk):
    return open_master(str(small_disk / "m.db"), write=True)


@pytest.mark.parametrize(
    ("master_fixture", "out_of_order"),
    [
        ("master_on_a_small_disk", disk_full),
        ("sqlite", locked_by_another_program),
        ("sqlite", lock_file_held),
        ("postgresql", writing),
    ],
)
def test_a_master_that_takes_nothing_is_told_of_and_alerts_still_get_through(
    master_fixture, out_of_order, request, mosquitto, webhook, outbox, monkeypatch
):
    monkeypatch.setattr(database, "_BUSY_S", 1)
    master = request.getfixturevalue(master_fixture)  # Only now, so that it opens with that patience.
    mosquitto.start()
    settings = {"notify": [{"url": webhook.url}], "alerts": {"cannot_store_s": 2}}

    def was_told(title):
        return any(message["title"] == title for message in webhook.received)

    with (
        closing(Collecting({"url": mosquitto.url}, master, **settings)),
        closing(Device(BrokerSettings(url=mosquitto.url), outbox, heartbeat=heartbeat)) as device,
    ):
        device.sync()
        with out_of_order(master):
            outbox.put([alert(type="camera-silent")])
            device.run_until(lambda: was_told("WARNING: camera silent at reef, cam1"))
            device.run_until(lambda: was_told("CRITICAL: cannot store at collector"))
        device.run_until(lambda: was_told("Cleared: cannot store at collector") and device.uplink.synced)
    assert len(webhook.received) == 3
    assert query(master, "SELECT type FROM alerts ORDER BY 1") == [("camera-silent",), ("cannot-store",)]


def test_a_collector_that_cannot_open_its_master_says_so_and_waits(small_disk, mosquitto, webhook):
    filler = small_disk / "runaway.log"
    fill(filler)
    config = CollectorConfig(broker={"url": mosquitto.url}, notify=[{"url": webhook.url}], alerts={"cannot_store_s": 1})
    with closing(Running(lambda stop: collect(config, str(small_disk / "m.db"), stop))):
        assert webhook.titles(1) == ["CRITICAL: cannot store at collector"]
        filler.unlink()
        assert webhook.titles(2)[1] == "Cleared: cannot store at collector"
