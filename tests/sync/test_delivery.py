"""The outbox, the uplink and the collector, through real mosquitto."""

import json
import random
import signal
import threading
import zlib
from contextlib import closing, contextmanager
from queue import Queue

import pytest

from harness.records import alert, clip, place_of, query
from harness.relay import Relay
from harness.rig import Collecting, Device, rows
from harness.support import shoalwatch, wait_for
from shoalwatch_sync.master.database import open_master
from shoalwatch_sync.wire.link import BrokerSettings, Link
from shoalwatch_sync.wire.protocol import down_topic, up_topic


@contextmanager
def collecting(broker, master):
    with closing(Collecting(broker, master)) as collector:
        yield collector.merged


def link_threads():
    return [thread for thread in threading.enumerate() if thread.name == "link"]


def test_5000_records_arrive_once_through_a_broker_that_drops(mosquitto, outbox, master):
    mosquitto.start("allow_anonymous true\nmax_queued_messages 10\nmax_inflight_messages 1")
    broker = BrokerSettings(url=mosquitto.url)
    outbox.put(clip(f"c{k}", 10 * k) for k in range(5000))
    with closing(Device(broker, outbox, loss=0.1, batch_records=20, window=40, wait_s=0.3)) as device:
        device.run_until(lambda: device.link.ready)
        assert outbox.backlog() == 5000
        with collecting(broker, master) as merged:
            device.sync()
    assert device.lost_acks > 0
    assert device.uplink.resent > 0
    assert sorted(merged) == sorted(f"c{k}" for k in range(5000))
    assert query(master, "SELECT count(*), (SELECT sum(clips) FROM hourly_effort) FROM clips") == [(5000, 5000)]


def test_an_alert_overtakes_the_backlog(mosquitto, outbox, master):
    mosquitto.start()
    broker = BrokerSettings(url=mosquitto.url)
    outbox.put(clip(f"c{k}", 10 * k) for k in range(1500))
    with collecting(broker, master) as merged, closing(Device(broker, outbox, batch_records=20)) as device:
        device.run_until(lambda: merged)
        outbox.put([alert("urgent")])
        before = len(merged)
        device.sync()
    assert merged.index("urgent") <= before + 4 * 20


def test_junk_is_set_aside_and_a_new_master_is_refilled(mosquitto, outbox, master, tmp_path):
    mosquitto.start()
    broker = BrokerSettings(url=mosquitto.url)
    outbox.put([clip("p"), clip("q")])
    with collecting(broker, master), closing(Device(broker, outbox)) as device:
        wait_for(lambda: device.link.ready)
        device.link.publish(up_topic("reef"), b"junk")
        device.link.publish(down_topic("reef", "ack"), b"junk")
        device.sync()
    assert query(master, "SELECT device, body FROM set_aside") == [("reef", b"junk")]
    replacement = open_master(str(tmp_path / "new.db"), write=True)
    with collecting(broker, replacement) as merged, closing(Device(broker, outbox)) as device:
        device.sync()
    assert merged == ["p", "q"]


def test_a_link_that_keeps_dropping_loses_and_doubles_nothing(mosquitto, outbox, master):
    mosquitto.start()
    with (
        collecting(BrokerSettings(url=mosquitto.url), master) as merged,
        closing(Relay(mosquitto.port)) as relay,
        closing(Device(BrokerSettings(url=relay.url), outbox, batch_records=5)) as device,
    ):
        threads = []
        for cut in range(8):
            outbox.put(clip(f"c{cut}-{k}", k) for k in range(60))
            before = len(merged)
            device.run_until(lambda before=before: len(merged) > before and device.link.ready)
            threads.append(len(link_threads()))
            relay.cut()
            wait_for(lambda cut=cut: relay.connections > cut + 1)
        device.sync()
    assert len(merged) == len(set(merged)) == 480
    assert max(threads) <= threads[0]


def test_a_slow_link_with_long_delays_carries_little_twice(mosquitto, outbox, sqlite):
    mosquitto.start()
    chance = random.Random(0)
    outbox.put(clip(f"c{k}", 10 * k, file=chance.randbytes(490).hex()) for k in range(150))
    with (
        collecting(BrokerSettings(url=mosquitto.url), sqlite) as merged,
        closing(Relay(mosquitto.port, bytes_s=10_000, delay_s=1.0)) as relay,
        closing(Device(BrokerSettings(url=relay.url), outbox)) as device,
    ):
        device.sync()
    assert len(merged) == len(set(merged)) == 150
    assert relay.connections == 1
    assert relay.bytes < 1.5 * 150 * 620


def test_a_restored_master_is_sent_only_what_it_missed(mosquitto, outbox, master, tmp_path):
    mosquitto.start()
    broker = BrokerSettings(url=mosquitto.url)
    db = place_of(master)
    with collecting(broker, master), closing(Device(broker, outbox)) as device:
        outbox.put([clip("before")])
        device.sync()
        shoalwatch("master", "backup", tmp_path / "backup.db", "--db", db)
        outbox.put([clip("after", 10)])
        device.sync()
    assert "before-restore-1" in shoalwatch("master", "restore", tmp_path / "backup.db", "--db", db).stdout
    assert query(master, "SELECT id FROM clips") == [("before",)]
    with collecting(broker, master), closing(Device(broker, outbox)) as device:
        outbox.put([clip("later", 20)])
        device.run_until(lambda: outbox.backlog() == 2)
        device.sync()
    assert query(master, "SELECT id FROM clips ORDER BY start") == [("before",), ("after",), ("later",)]
    assert len(rows(next(tmp_path.glob("*.before-restore-1")), "SELECT * FROM clips")) == 2


def test_bad_messages_are_set_aside_and_the_rest_flow_on(mosquitto, outbox, master):
    mosquitto.start()
    broker = BrokerSettings(url=mosquitto.url)
    newer = clip("newer").model_dump(mode="json") | {"schema": 99}
    odd_beat = {"epoch": "e", "batch": "b", "heartbeats": [{"interval_s": "soon"}], "records": [[1, newer]]}
    bad = [b"\xff", random.Random(0).randbytes(2_000_000), zlib.compress(b" " * 10**8), zlib.compress(b"{}")]
    outbox.put([clip()])
    with collecting(broker, master) as merged, closing(Device(broker, outbox)) as device:
        wait_for(lambda: device.link.ready)
        for payload in (*bad, zlib.compress(json.dumps(odd_beat).encode())):
            device.link.publish(up_topic("reef"), payload)
        device.link.publish(up_topic("reef", "chunk"), b"{")
        device.sync()
    assert merged == ["c"]
    assert query(master, "SELECT count(*), (SELECT count(*) FROM kept) FROM set_aside") == [(5, 1)]


def fail(_event):
    raise ZeroDivisionError


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_dead_network_thread_is_noticed_and_started_again(mosquitto, outbox, master, monkeypatch):
    mosquitto.start()
    broker = BrokerSettings(url=mosquitto.url)
    with collecting(broker, master) as merged, closing(Device(broker, outbox)) as device:
        device.sync()
        assert not device.link.revive()
        running = len(link_threads())
        with monkeypatch.context() as patch:
            patch.setattr(device.events, "put", fail)
            device.link.publish(down_topic("reef", "ack"), b"")
            wait_for(lambda: len(link_threads()) < running)
        wait_for(device.link.revive)
        outbox.put([clip()])
        device.sync()
    assert merged == ["c"]


def test_a_link_to_a_frozen_broker_closes_at_once_and_leaves_no_thread(mosquitto):
    mosquitto.start()
    before = set(link_threads())
    link = Link(BrokerSettings(url=mosquitto.url), "reef", down_topic("reef"), Queue())
    wait_for(lambda: link.ready)
    mosquitto.process.send_signal(signal.SIGSTOP)
    for _ in range(1000):
        link.publish(up_topic("reef"), bytes(30_000))
    assert not link.has_room
    link.close()
    assert set(link_threads()) <= before
