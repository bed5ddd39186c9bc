"""The collector tells of its own troubles, and of the records that it cannot count."""

import fcntl
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from harness.rig import Collecting, Device, Running, fill
from harness.support import alert, clip, deliver, query, wait_for
from shoalwatch_sync.collector.config import CollectorConfig
from shoalwatch_sync.collector.loop import collect
from shoalwatch_sync.master import database
from shoalwatch_sync.master.database import open_master, writing
from shoalwatch_sync.wire.heartbeat import Heartbeat
from shoalwatch_sync.wire.link import BrokerSettings


def beat():
    figures = dict.fromkeys(("running_s", "backlog", "disk_free_mb", "memory_mb"), 1)
    return Heartbeat(interval_s=0.5, software="0", clock="confirmed", cameras=[], **figures)


@contextmanager
def out_of_order(master, how):
    path = Path(master.url.database)
    if how == "postgresql":
        with writing(master):
            yield
    elif how == "full":
        master.dispose()
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            fill(path.with_name("runaway.log"))
            yield
        path.with_name("runaway.log").unlink()
    elif how == "locked":
        with closing(sqlite3.connect(path, timeout=60)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield
    else:
        with Path(f"{path}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


@pytest.mark.parametrize("how", ["full", "locked", "our own lock", "postgresql"])
def test_a_master_that_takes_nothing_is_told_of_and_alerts_still_get_through(
    how, request, mosquitto, webhook, outbox, monkeypatch, tmp_path
):
    monkeypatch.setattr(database, "_BUSY_S", 1)
    folder = request.getfixturevalue("small_disk") if how == "full" else tmp_path
    master = request.getfixturevalue(how) if how == "postgresql" else open_master(str(folder / "m.db"), write=True)
    mosquitto.start()
    settings = {"notify": [{"url": webhook.url}], "alerts": {"cannot_store_s": 2}}

    def has(title):
        return title in [message["title"] for message in webhook.received]

    with (
        closing(Collecting({"url": mosquitto.url}, master, **settings)),
        closing(Device(BrokerSettings(url=mosquitto.url), outbox, heartbeat=beat)) as device,
    ):
        device.sync()
        with out_of_order(master, how):
            outbox.put([alert(type="camera-silent")])
            device.run_until(lambda: has("WARNING: camera silent at reef, cam1"))
            device.run_until(lambda: has("CRITICAL: cannot store at collector"))
        device.run_until(lambda: has("Cleared: cannot store at collector") and device.uplink.synced)
    assert len(webhook.received) == 3
    assert query(master, "SELECT type FROM alerts ORDER BY 1") == [("camera-silent",), ("cannot-store",)]


def test_a_collector_that_cannot_open_its_master_says_so_and_waits(small_disk, mosquitto, webhook):
    fill(small_disk / "runaway.log")
    config = CollectorConfig(broker={"url": mosquitto.url}, notify=[{"url": webhook.url}], alerts={"cannot_store_s": 1})
    with closing(Running(lambda stop: collect(config, str(small_disk / "m.db"), stop))):
        assert webhook.titles(1) == ["CRITICAL: cannot store at collector"]
        (small_disk / "runaway.log").unlink()
        assert webhook.titles(2)[1] == "Cleared: cannot store at collector"


def test_refused_records_newer_records_and_a_dead_switch_are_alerts(site, webhook):
    deliver(site.master, clip().model_dump(mode="json") | {"observed_s": -1}, {"schema": 99, "kind": "tide"})
    webhook.status = 500
    site.centre(dead_mans_switch={"url": webhook.url.replace("json", "http"), "every_s": 0.1})
    assert site.until("SELECT type FROM alerts ORDER BY 1", 3) == [
        ("collector-outdated",),
        ("records-refused",),
        ("switch-unreachable",),
    ]


def test_the_dead_mans_switch_is_not_called_while_a_critical_alert_reaches_nobody(site, webhook):
    webhook.answer = lambda _: 500
    switch = {"url": webhook.url.replace("json", "http"), "every_s": 0.1}
    site.centre(dead_mans_switch=switch, notify=[{"url": webhook.url}], alerts={"undelivered_s": 1})
    wait_for(lambda: webhook.calls)
    deliver(site.master, alert(severity="critical"))
    site.until("SELECT 1 FROM notices WHERE reported AND failures >= 2")
    calls = len(webhook.calls)
    site.until("SELECT 1 FROM notices WHERE failures >= 3")
    assert len(webhook.calls) == calls
    webhook.answer = None
    wait_for(lambda: len(webhook.calls) > calls)


def test_the_answer_to_any_batch_fits_the_brokers_limit(master):
    long_cause = clip().model_dump(mode="json") | {"\N{FISH}" * 300: 1}
    ack = deliver(master, *[long_cause] * 20, *(7 if k % 2 else {"schema": 9, "kind": "a"} for k in range(5000)))
    assert len(ack.set_aside) > 300
    assert len(ack.model_dump_json().encode()) < 40_000
