"""Several collectors on one master, and many devices on one collector."""

import subprocess
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from harness.rig import Device, kill
from harness.support import ROOT, SHOALWATCH, alert, clip, deliver, place_of, query, shoalwatch, wait_for
from shoalwatch_sync.collector.inbox import Inbox
from shoalwatch_sync.fleet.folder import Fleet
from shoalwatch_sync.master.database import utc_now
from shoalwatch_sync.master.escalation import review
from shoalwatch_sync.master.notices import opened_queue
from shoalwatch_sync.notifications.dispatcher import Dispatcher
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.wire.link import BrokerSettings, Message
from shoalwatch_sync.wire.protocol import up_topic


def test_two_share_the_load_and_killing_one_loses_and_repeats_nothing(
    mosquitto, spawn, outbox, master, webhook, tmp_path
):
    fleet = Fleet.create(keys := tmp_path / "fleet", ["127.0.0.1"], mosquitto.port, ROOT / "firmware_config")
    with (keys / "collector/collector.toml").open("a") as file:
        file.write(f'[[notify]]\nurl = "{webhook.url}"\n')
    box = fleet.folder / "devices/reef"
    for command in (("add-device", "reef"), ("add-collector", "b")):
        shoalwatch("fleet", *command, "--fleet", keys)
    mosquitto.start_with((keys / "broker/mosquitto.conf").read_text())
    collectors = []
    for folder, more in (("collector", ["--share-as", "a"]), ("collector-b", [])):
        command = [*SHOALWATCH, "collector", "--config", keys / folder / "collector.toml", "--db", place_of(master)]
        collectors.append(spawn([*command, *more], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
    assert all("Connected" in collector.stderr.readline() for collector in collectors)

    files = {"ca": box / "ca.pem", "certificate": box / "device.pem", "key": box / "device.key"}
    webhook.status = 500  # So that the one that dies has news that it has not yet told.
    with closing(
        Device(BrokerSettings(url=f"mqtts://127.0.0.1:{mosquitto.port}", **files), outbox, batch_records=10)
    ) as device:
        device.sync()
        for k in range(4):
            outbox.put([alert(f"a{k}", severity="critical")])
            device.sync()
        outbox.put(clip(f"c{k}", 10 * k) for k in range(600))
        device.run_until(lambda: outbox.backlog() < 400)
        kill(collectors[0])
        webhook.status = 200
        device.sync()
    wait_for(lambda: not query(master, "SELECT 1 FROM notices WHERE sent_s IS NULL"))
    kill(collectors[1])
    shares = [collector.stdout.read().count("ALERT") for collector in collectors]
    assert sum(shares) == 4
    assert min(shares) > 0
    assert query(master, "SELECT count(*), (SELECT sum(clips) FROM hourly_effort) FROM clips") == [(600, 600)]
    assert len(webhook.received) == len({message["message"] for message in webhook.received}) == 4


def test_a_target_is_leased_to_one_collector_at_a_time(master, webhook):
    targets = [Target(url=webhook.url)]
    deliver(master, alert())
    review(master, targets, 900, utc_now())
    first, second = (Dispatcher(lambda: opened_queue(master), targets, lambda: None) for _ in range(2))
    first.turn()
    webhook.titles(1)
    for dispatcher in (second, first, second):
        dispatcher.turn()
        dispatcher.finish(30)
    assert len(webhook.received) == 1


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["records", "alerts"])), max_size=40))
def test_alerts_come_first_and_devices_take_turns(sent):
    inbox = Inbox()
    messages = [Message(up_topic(*where), bytes([number])) for number, where in enumerate(sent)]
    for message in messages:
        inbox.put(message)
    taken = list(iter(lambda: inbox.get(0), None))
    assert sorted(taken, key=lambda message: message.topic) == sorted(messages)
    turns = [("records" in m.topic, [e.topic for e in taken[:k]].count(m.topic)) for k, m in enumerate(taken)]
    assert turns == sorted(turns)


def test_a_flood_is_dropped_and_never_keeps_an_alert_out():
    inbox = Inbox()
    for device in range(5000):
        inbox.put(Message(up_topic(str(device)), bytes(32_000)))
    inbox.put(urgent := Message(up_topic("last", "alerts"), b""))
    first, *rest = iter(lambda: inbox.get(0), None)
    assert first == urgent
    assert 1900 < len(rest) < 2100
