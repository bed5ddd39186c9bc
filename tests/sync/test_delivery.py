"""The outbox, the uplink and the collector, through real mosquitto."""

import random
import subprocess
from contextlib import closing, contextmanager, suppress
from queue import Empty, Queue
from threading import Event, Thread

import pytest

from shoalwatch_sync.collector import CollectorConfig, collect
from shoalwatch_sync.link import BrokerSettings, Link, Message
from shoalwatch_sync.master.database import open_master
from shoalwatch_sync.protocol import ack_topic, pack_batch, up_topic
from shoalwatch_sync.uplink import Uplink
from support import ROOT, alert, clip, program, query, wait_for


@contextmanager
def collecting(broker, master):
    """Gives the ids of the records merged, in order."""
    stop, ready, merged = Event(), Event(), []
    thread = Thread(
        target=collect,
        args=(
            CollectorConfig(broker=broker),
            master,
            stop,
            lambda _, records: merged.extend(r.id for r in records),
            ready,
        ),
    )
    thread.start()
    try:
        assert ready.wait(30)
        yield merged
    finally:
        stop.set()
        thread.join()


class Device:
    def __init__(self, broker, outbox, loss=0.0, **options):
        self.events, self.lost_acks = Queue(), 0
        self.link = Link(broker, "reef", ack_topic("reef"), self.events)
        self.uplink = Uplink("reef", outbox, self.link, **options)
        self._loss, self._chance = loss, random.Random(0)

    def run_until(self, condition):
        def step():
            with suppress(Empty):
                while event := self.events.get_nowait():
                    if isinstance(event, Message) and self._chance.random() < self._loss:
                        self.lost_acks += 1
                    else:
                        self.uplink.handle(event)
            self.uplink.send()
            return condition()

        wait_for(step)

    def sync(self):
        self.run_until(lambda: self.uplink.synced)

    def close(self):
        self.link.close()


def test_5000_records_arrive_once_through_a_broker_that_drops(mosquitto, outbox, master):
    mosquitto.start("allow_anonymous true\nmax_queued_messages 10\nmax_inflight_messages 1")
    broker = BrokerSettings(url=mosquitto.url)
    outbox.put(clip(f"c{k}", 10 * k) for k in range(5000))
    with closing(Device(broker, outbox, loss=0.1, batch_records=20, window=40, wait_s=0.3)) as device:
        device.run_until(lambda: device.uplink.resent > 0)
        dropped = device.uplink.resent
        assert outbox.backlog() == 5000  # The broker took them, and nobody was there.
        with collecting(broker, master) as merged:
            device.sync()
    assert device.lost_acks > 0
    assert device.uplink.resent > dropped > 0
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
        device.link.publish(ack_topic("reef"), b"junk")
        device.sync()
    assert query(master, "SELECT device, body FROM set_aside") == [("reef", b"junk")]
    replacement = open_master(str(tmp_path / "new.db"), write=True)
    with collecting(broker, replacement) as merged, closing(Device(broker, outbox)) as device:
        device.sync()
    assert merged == ["p", "q"]


@pytest.fixture
def certificates(tmp_path):
    def issue(name, *options):
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
        command = [program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        subprocess.run([*command, *files, *options], cwd=tmp_path, check=True, capture_output=True)

    issue("ca", "-addext", "keyUsage=keyCertSign")
    for name in ("broker", "collector", "reef"):
        issue(name, "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1")
    return tmp_path


def test_the_example_broker_carries_records_and_keeps_devices_apart(mosquitto, certificates, outbox, master):
    examples = ROOT / "firmware_config"
    (certificates / "mosquitto.acl").write_text((examples / "mosquitto.acl").read_text())
    example = (examples / "mosquitto.conf").read_text()
    mosquitto.start(example.replace("listener 8883", "").replace("/etc/mosquitto/shoalwatch", str(certificates)))

    def broker(name):
        files = {"ca": "ca.pem", "certificate": f"{name}.pem", "key": f"{name}.key"}
        return BrokerSettings(
            url=mosquitto.url.replace("mqtt", "mqtts"), **{k: certificates / v for k, v in files.items()}
        )

    outbox.put([clip()])
    with collecting(broker("collector"), master), closing(Device(broker("reef"), outbox)) as device:
        wait_for(lambda: device.link.ready)
        device.link.publish(up_topic("other"), pack_batch("e", "b", [(1, clip().model_dump_json())])[0])
        device.sync()
    assert query(master, "SELECT device FROM clips") == [("reef",)]
