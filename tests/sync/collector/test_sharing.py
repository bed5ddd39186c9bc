"""Several collectors on one master."""

import subprocess
from contextlib import closing
from functools import partial

import pytest

from harness.records import alert, clip, deliver, place_of, query
from harness.rig import Device, kill
from harness.support import ROOT, SHOALWATCH, shoalwatch, wait_for
from shoalwatch_sync.fleet.folder import Fleet
from shoalwatch_sync.master.database import utc_now
from shoalwatch_sync.master.escalation import queue_due_notices
from shoalwatch_sync.master.notices import opened_queue
from shoalwatch_sync.notifications.dispatcher import Dispatcher
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.wire.link import BrokerSettings


@pytest.fixture
def fleet_folder(tmp_path, mosquitto, webhook):
    """It has one device, and two collectors that notify the webhook. Its broker is running."""
    folder = tmp_path / "fleet"
    Fleet.create(folder, ["127.0.0.1"], mosquitto.port, ROOT / "firmware_config")
    with (folder / "collector/collector.toml").open("a") as file:
        file.write(f'[[notify]]\nurl = "{webhook.url}"\n')
    shoalwatch("fleet", "add-device", "reef", "--fleet", folder)
    shoalwatch("fleet", "add-collector", "b", "--fleet", folder)
    mosquitto.start_with((folder / "broker/mosquitto.conf").read_text())
    return folder


def start_collector(spawn, folder, master, *options):
    command = [*SHOALWATCH, "collector", "--config", folder / "collector.toml", "--db", place_of(master), *options]
    return spawn(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_two_share_the_load_and_killing_one_loses_and_repeats_nothing(
    fleet_folder, mosquitto, spawn, outbox, master, webhook
):
    first = start_collector(spawn, fleet_folder / "collector", master, "--share-as", "a")
    second = start_collector(spawn, fleet_folder / "collector-b", master)
    assert "Connected" in first.stderr.readline()
    assert "Connected" in second.stderr.readline()

    keys = fleet_folder / "devices/reef"
    url = f"mqtts://127.0.0.1:{mosquitto.port}"
    broker = BrokerSettings(url=url, ca=keys / "ca.pem", certificate=keys / "device.pem", key=keys / "device.key")
    webhook.status = 500  # So that the one that dies has news that it has not yet told.
    with closing(Device(broker, outbox, batch_records=10)) as device:
        device.sync()
        for number in range(4):
            outbox.put([alert(f"a{number}", severity="critical")])
            device.sync()
        outbox.put(clip(f"c{number}", minute=10 * number) for number in range(600))
        device.run_until(lambda: outbox.backlog() < 400)
        kill(first)
        webhook.status = 200
        device.sync()
    wait_for(lambda: not query(master, "SELECT 1 FROM notices WHERE sent_s IS NULL"))
    kill(second)

    alerts_taken = [collector.stdout.read().count("ALERT") for collector in (first, second)]
    assert sum(alerts_taken) == 4
    assert min(alerts_taken) > 0
    assert query(master, "SELECT count(*) FROM clips") == [(600,)]
    assert query(master, "SELECT sum(clips) FROM hourly_effort") == [(600,)]
    assert len(webhook.received) == 4
    assert len({message["message"] for message in webhook.received}) == 4


def test_a_target_is_leased_to_one_collector_at_a_time(master, webhook):
    targets = [Target(url=webhook.url)]
    deliver(master, alert())
    queue_due_notices(master, targets, escalate_after_s=900, now=utc_now())
    first = Dispatcher(partial(opened_queue, master), targets, wake=lambda: None)
    second = Dispatcher(partial(opened_queue, master), targets, wake=lambda: None)
    first.turn()
    webhook.titles(1)
    for dispatcher in (second, first, second):
        dispatcher.turn()
        dispatcher.finish(patience_s=30)
    assert len(webhook.received) == 1
