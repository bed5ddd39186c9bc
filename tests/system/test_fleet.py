"""Making a fleet, and keeping each of its devices to its own topics."""

import json
import shutil
from contextlib import closing
from queue import Queue

import pytest

from harness.fleet_site import EXAMPLES, SHORT_TRIAL
from harness.footage import film
from harness.records import clip, deliver
from harness.rig import Device, editing_toml, kill
from harness.support import shoalwatch, wait_for
from shoalwatch_sync.wire.link import BrokerSettings, Link, Message
from shoalwatch_sync.wire.protocol import Batch, down_topic, pack_batch, up_topic


def subjects_of(findings):
    return {line.removeprefix("ok").removeprefix("FAIL").split(":")[0].strip() for line in findings.splitlines()}


def test_a_new_fleet_works_from_its_commands_alone(unmade_fleet):
    site = unmade_fleet
    site.command("init", "--host", "127.0.0.1", "--port", site.mosquitto.port)
    site.command("add-device", "reef", "--days", 30)
    assert "not empty" in site.command("init", code=1).stderr
    assert "taken" in site.command("add-device", "Collector", code=1).stderr
    assert {path.stat().st_mode & 0o77 for path in site.keys.rglob("[!.]*.*")} == {0}
    box = shutil.copytree(site.keys / "devices/reef", site.folder / "box")
    site.config = box / "agent.toml"
    with editing_toml(site.config) as settings:
        settings["device"]["data_dir"] = str(site.edge)
        settings["cameras"][0]["source"] = str(film(box / "a.mp4"))
        settings["updates"] = SHORT_TRIAL
    site.centre()

    check = ["agent", "check", "--config", site.config, "--out", box]
    said = shoalwatch(*check, code=1).stdout
    assert "FAIL certificate: valid for 30 days\n     Fix: Run `shoalwatch fleet renew reef`" in said
    assert said.count("FAIL") == 1
    assert {"camera cam1", "disk", "collector", "clock"} <= subjects_of(said)
    assert site.rows("SELECT * FROM devices") == []

    site.agent()
    assert site.until("SELECT type FROM alerts") == [("certificate-expiring",)]
    site.command("renew", "reef", "--db", site.db)
    state, _ = site.outcome()
    assert state == "applied"
    site.until("SELECT 1 FROM alerts WHERE cleared IS NOT NULL")
    connections = site.mosquitto.log.read_text().count("New client")
    assert "valid for 1825 days" in shoalwatch(*check).stdout
    assert site.mosquitto.log.read_text().count("New client") == connections  # The running agent was not thrown off.
    (device,) = json.loads(shoalwatch("fleet", "status", "--db", site.db, "--json").stdout)["devices"]
    assert device["state"] == "online"
    assert device["certificate_days"] == 1825
    assert device["clock"] == "confirmed"
    assert "applied" in shoalwatch("fleet", "status", "--db", site.db).stdout


def batch_with_clip(name):
    payload, _ = pack_batch(Batch(epoch="e", batch="b"), [(1, clip(name).model_dump_json())])
    return payload


def test_a_device_cannot_write_as_another_read_its_orders_or_knock_it_offline(fleet, outbox, monkeypatch):
    def with_one_client_id(connect):
        with monkeypatch.context() as patch:
            patch.setattr("shoalwatch_sync.wire.link.secrets.token_hex", lambda _: "same")
            return fleet.keep(connect())

    outbox.put([clip()])
    reef = with_one_client_id(lambda: Device(fleet.credentials(fleet.keys / "devices/reef"), outbox))
    reef.sync()
    heard = Queue()
    other = with_one_client_id(lambda: Link(fleet.credentials(fleet.keys / "devices/other"), "reef", "#", heard))
    wait_for(lambda: other.ready)
    other.publish(up_topic("reef"), batch_with_clip("forged"))
    other.publish(down_topic("reef", "ack"), batch_with_clip("forged"))
    other.publish(up_topic("other"), batch_with_clip("own"))
    fleet.until("SELECT 1 FROM clips WHERE id = 'own'")
    assert reef.events.empty()
    outbox.put([clip("later", 10)])
    reef.sync()
    stored = fleet.rows("SELECT device, id FROM clips ORDER BY 1, 2")
    assert stored == [("other", "own"), ("reef", "c"), ("reef", "later")]
    assert {event.topic for event in heard.queue if isinstance(event, Message)} == {down_topic("other", "ack")}
    assert fleet.mosquitto.log.read_text().count(" as reef ") == 1


def test_revoked_unknown_and_missing_certificates_are_refused(fleet):
    own = fleet.keys / "devices/reef"
    stolen = shutil.copytree(own, fleet.folder / "stolen")
    fleet.command("renew", "reef")
    renewed = shutil.copytree(own, fleet.folder / "renewed")
    fleet.command("revoke", "reef", "--db", fleet.db)
    with pytest.raises(Exception, match="revoked"):
        deliver(fleet.master, clip())
    fleet.command("add-device", "reef", "--db", fleet.db)
    unknown = fleet.strangers().add_device("reef", EXAMPLES, 9)
    fleet.collector.close()
    kill(fleet.mosquitto.process)
    fleet.centre()

    refused = [fleet.credentials(folder) for folder in (stolen, renewed, unknown)]
    refused.append(BrokerSettings(url=fleet.url, ca=stolen / "ca.pem"))
    for settings in refused:
        events = Queue()
        with closing(Link(settings, "reef", down_topic("reef"), events)) as link:
            wait_for(lambda link=link: link.complaint)
            assert events.empty()
    replacement = fleet.keep(Link(fleet.credentials(own), "reef", down_topic("reef"), Queue()))
    wait_for(lambda: replacement.ready)
    assert deliver(fleet.master, clip()).stored


def test_a_device_that_is_revoked_without_the_master_shows_as_revoked(fleet):
    deliver(fleet.master, clip())
    fleet.command("revoke", "reef")
    fleet.until("SELECT 1 FROM devices WHERE revoked IS NOT NULL")
    assert "revoked" in shoalwatch("fleet", "status", "--db", fleet.db).stdout
    fleet.command("add-device", "reef")
    fleet.until("SELECT 1 FROM devices WHERE revoked IS NULL")
