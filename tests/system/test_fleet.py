"""A fleet as `shoalwatch fleet` makes it, behind real mosquitto with its own configuration."""

import json
import shutil
import time
import urllib.request
import zipfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from io import BytesIO
from queue import Queue

import numpy as np
import pytest

from harness.rig import Collecting, Device, MjpegCamera, Wire, kill, rows
from harness.support import ROOT, clip, deliver, film, shoalwatch, wait_for
from shoalwatch.demo.broker import free_port
from shoalwatch_models.bundle import SHIPPED
from shoalwatch_sync.collector.config import CollectorConfig
from shoalwatch_sync.fleet.folder import Fleet
from shoalwatch_sync.master import orders
from shoalwatch_sync.master.database import utc_now, writing
from shoalwatch_sync.support.config import read_config
from shoalwatch_sync.wire.link import BrokerSettings, Link, Message
from shoalwatch_sync.wire.orders import Chunk, ChunkHead
from shoalwatch_sync.wire.protocol import Batch, down_topic, pack_batch, up_topic

QUICK = "[updates]\ntrial_s = 5"


@pytest.fixture
def fleet(site):
    """The site, with TLS, and with the devices `reef` and `other`."""
    site.keys, site.url = site.folder / "fleet", site.mosquitto.url.replace("mqtt", "mqtts")
    Fleet.create(site.keys, ["127.0.0.1"], site.mosquitto.port, ROOT / "firmware_config")
    with Fleet.opened(site.keys) as made:
        for name in ("reef", "other"):
            made.add_device(name, ROOT / "firmware_config", 999)
    site.config = site.keys / "devices/reef/agent.toml"
    site.fleet = lambda *arguments, **options: shoalwatch("fleet", *arguments, "--fleet", site.keys, **options)
    start(site)
    return site


def start(site):
    site.mosquitto.start_with((site.keys / "broker/mosquitto.conf").read_text())
    config = read_config(site.keys / "collector/collector.toml", CollectorConfig)
    site.collector = site.keep(Collecting(config.broker, site.master, revoked=config.revoked))


def credentials(site, folder):
    trusted = site.keys / "broker/ca.pem"
    return BrokerSettings(url=site.url, ca=trusted, certificate=folder / "device.pem", key=folder / "device.key")


def outcome(site, count=1):
    query = (
        "SELECT state, detail FROM reports LEFT JOIN orders USING (id) WHERE state != 'trying' ORDER BY reports.rowid"
    )
    return site.until(query, count)[count - 1]


def test_a_new_fleet_works_from_its_commands_alone(site):
    keys = "--fleet", site.folder / "fleet"
    shoalwatch("fleet", "init", "--host", "127.0.0.1", "--port", site.mosquitto.port, *keys)
    shoalwatch("fleet", "add-device", "reef", "--days", 30, *keys)
    assert "not empty" in shoalwatch("fleet", "init", *keys, code=1).stderr
    assert "taken" in shoalwatch("fleet", "add-device", "Collector", *keys, code=1).stderr
    site.keys = keys[1]
    assert {path.stat().st_mode & 0o77 for path in site.keys.rglob("[!.]*.*")} == {0}
    box = shutil.copytree(site.keys / "devices/reef", site.folder / "box")
    text = (box / "agent.toml").read_text().replace("/var/lib/shoalwatch", str(site.edge))
    (site_config := box / "agent.toml").write_text(text.replace("rtsp://camera.local/stream", str(film(box / "a.mp4"))))
    site.config = site_config
    start(site)

    said = shoalwatch("agent", "check", "--config", site.config, "--out", box, code=1).stdout
    assert "FAIL certificate: valid for 30 days\n     Fix: Run `shoalwatch fleet renew reef`" in said
    assert said.count("FAIL") == 1
    assert {"camera cam1", "disk", "collector", "clock"} <= {line[5:].partition(":")[0] for line in said.splitlines()}
    assert site.rows("SELECT * FROM devices") == []

    site.config.write_text(site.config.read_text() + QUICK)
    site.agent()
    assert site.until("SELECT type FROM alerts") == [("certificate-expiring",)]
    shoalwatch("fleet", "renew", "reef", "--db", site.db, *keys)
    assert outcome(site)[0] == "applied"
    site.until("SELECT 1 FROM alerts WHERE cleared IS NOT NULL")
    connections = site.mosquitto.log.read_text().count("New client")
    assert "valid for 1825 days" in shoalwatch("agent", "check", "--config", site.config, "--out", box).stdout
    assert site.mosquitto.log.read_text().count("New client") == connections  # The running agent was not thrown off.
    (device,) = json.loads(shoalwatch("fleet", "status", "--db", site.db, "--json").stdout)["devices"]
    assert (device["state"], device["certificate_days"], device["clock"]) == ("online", 1825, "confirmed")
    assert "applied" in shoalwatch("fleet", "status", "--db", site.db).stdout


def test_a_device_cannot_write_as_another_read_its_orders_or_knock_it_offline(fleet, outbox, monkeypatch):
    outbox.put([clip()])
    monkeypatch.setattr("shoalwatch_sync.wire.link.secrets.token_hex", lambda _: "same")
    reef = fleet.keep(Device(credentials(fleet, fleet.keys / "devices/reef"), outbox))
    monkeypatch.undo()
    reef.sync()
    monkeypatch.setattr("shoalwatch_sync.wire.link.secrets.token_hex", lambda _: "same")
    other = fleet.keep(Link(credentials(fleet, fleet.keys / "devices/other"), "reef", "#", heard := Queue()))
    monkeypatch.undo()
    wait_for(lambda: other.ready)
    for topic, name in (
        (up_topic("reef"), "forged"),
        (down_topic("reef", "ack"), "forged"),
        (up_topic("other"), "own"),
    ):
        other.publish(topic, pack_batch(Batch(epoch="e", batch="b"), [(1, clip(name).model_dump_json())])[0])
    fleet.until("SELECT 1 FROM clips WHERE id = 'own'")
    assert reef.events.empty()
    outbox.put([clip("later", 10)])
    reef.sync()
    assert fleet.rows("SELECT device, id FROM clips ORDER BY 1, 2") == [
        ("other", "own"),
        ("reef", "c"),
        ("reef", "later"),
    ]
    assert {event.topic for event in heard.queue if isinstance(event, Message)} == {down_topic("other", "ack")}
    assert fleet.mosquitto.log.read_text().count(" as reef ") == 1


def test_revoked_unknown_and_missing_certificates_are_refused(fleet):
    stolen = shutil.copytree(fleet.keys / "devices/reef", fleet.folder / "stolen")
    fleet.fleet("renew", "reef")
    renewed = shutil.copytree(fleet.keys / "devices/reef", fleet.folder / "renewed")
    fleet.fleet("revoke", "reef", "--db", fleet.db)
    with pytest.raises(Exception, match="revoked"):
        deliver(fleet.master, clip())
    fleet.fleet("add-device", "reef", "--db", fleet.db)
    stranger = Fleet.create(fleet.folder / "strangers", ["127.0.0.1"], 1, ROOT / "firmware_config")
    fleet.collector.close()
    kill(fleet.mosquitto.process)
    start(fleet)
    refused = [
        credentials(fleet, f) for f in (stolen, renewed, stranger.add_device("reef", ROOT / "firmware_config", 9))
    ]
    for settings in (*refused, BrokerSettings(url=fleet.url, ca=stolen / "ca.pem")):
        with closing(Link(settings, "reef", down_topic("reef"), events := Queue())) as link:
            wait_for(lambda link=link: link.complaint)
            assert events.empty()
    replacement = fleet.keep(Link(credentials(fleet, fleet.keys / "devices/reef"), "reef", down_topic("reef"), Queue()))
    wait_for(lambda: replacement.ready)
    assert deliver(fleet.master, clip()).stored


def test_a_configuration_reaches_a_device_that_was_away_and_a_harmful_one_is_rolled_back(fleet):
    camera = fleet.keep(MjpegCamera(5))

    fleet.configure(camera.url, url=fleet.url, more=QUICK)
    push(fleet, camera.url.replace("//", "//admin:hunter2@"), camera="clip_s = 20")
    assert not fleet.stores("hunter2")
    agent = fleet.agent()
    assert outcome(fleet) == ("applied", "config version 1: in use")
    assert json.loads(fleet.rows("SELECT settings FROM analyses ORDER BY revision")[-1][0])["clip_s"] == 20

    push(fleet, camera.url, url=f"mqtts://127.0.0.1:{free_port()}")
    state, detail = outcome(fleet, 2)
    assert (state, "the link was lost" in detail) == ("rolled-back", True)
    assert "link was lost" in fleet.until("SELECT message FROM alerts WHERE type = 'update-failed'")[0][0]

    wait_for(lambda: fleet.status().heartbeat.cameras[0].state == "analysing")
    push(fleet, f"rtsp://127.0.0.1:{free_port()}/")
    assert "camera cam1 gave no frames" in outcome(fleet, 3)[1]
    push(fleet, camera.url, camera='[cameras.species]\nmodel = "missing"')
    assert outcome(fleet, 4)[0] == "refused"

    agent.close()
    agent = fleet.agent()
    wait_for(lambda: fleet.status().running and fleet.status().heartbeat.in_use == {"config": 1})
    agent.close()
    fleet.config.write_text(fleet.config.read_text() + "# Changed on site.")
    fleet.agent()
    wait_for(lambda: fleet.status().running and fleet.status().heartbeat.in_use == {})


def push(fleet, *sources, url=None, **settings):
    own, fleet.config = fleet.config, fleet.folder / "new.toml"
    more = f'{QUICK}\n[site]\ntimezone = "UTC"'
    fleet.fleet(
        "push-config", "reef", fleet.configure(*sources, url=url or fleet.url, more=more, **settings), "--db", fleet.db
    )
    fleet.config = own


def updates(fleet):
    said = json.loads(shoalwatch("fleet", "status", "--db", fleet.db, "--json").stdout)
    return {update["slot"]: (update["state"], update["in_use"]) for update in said["updates"]}


def test_only_an_update_that_keeps_the_agent_from_starting_is_withdrawn_and_none_is_deleted(fleet):
    video = film(fleet.folder / "a.mp4")
    own_model, pushed_model = (shutil.copytree(SHIPPED / "species", fleet.folder / name) for name in ("own", "pushed"))
    fleet.configure(video, url=fleet.url, camera=f'species.model = "{own_model}"', more="[updates]\ntrial_s = 2")
    agent = fleet.agent()
    push(fleet, video, camera=f'species.model = "{pushed_model}"')
    outcome(fleet)
    fleet.fleet("renew", "reef", "--db", fleet.db)
    outcome(fleet, 2)
    agent.close()
    both = {"config": ("applied", 1), "certificate": ("applied", 2)}

    def after_a_start():
        shoalwatch("agent", "run", "--config", fleet.config, "--exit")
        return updates(fleet)

    pushed_model.rename(fleet.folder / "away")
    assert after_a_start() == both | {"config": ("withdrawn", None)}
    assert "not a model bundle" in shoalwatch("fleet", "status", "--db", fleet.db).stdout
    own_model.rename(fleet.folder / "own away")
    assert "not a model bundle" in shoalwatch("agent", "run", "--config", fleet.config, code=1).stderr
    (fleet.folder / "away").rename(pushed_model)
    text = fleet.config.read_text()
    fleet.config.write_text(text.replace("species.model", "species.modle"))
    shoalwatch("agent", "run", "--config", fleet.config, code=1)
    fleet.config.write_text(text + "# Changed on site, where its model is missing.")
    shoalwatch("agent", "run", "--config", fleet.config, code=1)
    fleet.config.write_text(text)
    assert after_a_start() == both


def test_each_camera_that_worked_is_tried_even_outside_its_hours_and_each_failure_is_told(fleet):
    live, dead = fleet.keep(MjpegCamera(5)).url, f"rtsp://127.0.0.1:{free_port()}/"
    fleet.configure(live, url=fleet.url, more="[updates]\ntrial_s = 6")
    fleet.agent()
    later = datetime.now(UTC) + timedelta(hours=6)
    off_hours = f'recording_hours = ["{later:%H:%M}", "{later + timedelta(hours=1):%H:%M}"]'
    for count, (sources, camera) in enumerate((([dead, live], ""), ([dead], off_hours)), 1):
        wait_for(lambda: fleet.status().update is None and fleet.status().heartbeat.cameras[0].state == "analysing")
        push(fleet, *sources, camera=camera)
        assert outcome(fleet, count)[1].startswith(f"config version {count}: camera cam1 gave no frames")
    fleet.until("SELECT 1 FROM alerts WHERE type = 'update-failed' AND cleared IS NULL", 2)
    push(fleet, f"{live}?another", camera=off_hours)
    assert outcome(fleet, 3)[0] == "applied"


def test_a_device_that_is_revoked_without_the_master_shows_as_revoked(fleet):
    deliver(fleet.master, clip())
    fleet.fleet("revoke", "reef")
    fleet.until("SELECT 1 FROM devices WHERE revoked IS NOT NULL")
    assert "revoked" in shoalwatch("fleet", "status", "--db", fleet.db).stdout
    fleet.fleet("add-device", "reef")
    fleet.until("SELECT 1 FROM devices WHERE revoked IS NULL")


def test_forged_replayed_and_misfit_updates_are_refused_and_reported(fleet):
    fleet.configure(film(fleet.folder / "a.mp4"), url=fleet.url, more="[updates]\ntrial_s = 2")
    fleet.agent()
    misfit = shutil.copytree(SHIPPED / "species", fleet.folder / "misfit")
    manifest = json.loads((misfit / "manifest.json").read_text())
    (misfit / "manifest.json").write_text(json.dumps(manifest | {"labels": manifest["labels"][1:]}))
    assert "26 outputs" in fleet.fleet("push-model", "reef", misfit, "--db", fleet.db, code=1).stderr
    with zipfile.ZipFile(bundle := BytesIO(), "w") as archive:
        for name in ("manifest.json", "model.onnx"):
            archive.write(misfit / name, name)
    stranger = Fleet.create(fleet.folder / "strangers", ["127.0.0.1"], 1, ROOT / "firmware_config")
    stranger.add_device("reef", ROOT / "firmware_config", 9)
    with Fleet.opened(fleet.keys) as keys:
        text = fleet.config.read_bytes()
        old, new, theirs = (
            keys.sign("reef", "config", text),
            keys.sign("reef", "config", text),
            keys.sign("other", "config", text),
        )
        updates = [stranger.sign("reef", "detector", text, 99), keys.sign("reef", "species", bundle.getvalue()), new]
        updates.append((*keys.sign("reef", "certificate", b"x")[:2], b"y" * 29))
    for count, (_, order, file) in enumerate(updates, 1):
        with writing(fleet.master) as connection:
            orders.queue_update(connection, order, file, utc_now())
        outcome(fleet, count)
    fleet.collector.close()
    broker = read_config(fleet.keys / "collector/collector.toml", CollectorConfig).broker
    with closing(Link(broker, "collector", "none", Queue())) as link:  # Whoever holds the collector's key.
        wait_for(lambda: link.ready)
        for _, order, _ in (old, theirs):
            link.publish(down_topic("reef", "order"), order.model_dump_json().encode())
        wait_for(lambda: len(rows(fleet.edge / "edge.db", "SELECT 1 FROM outbox WHERE identity GLOB 'report/*'")) == 6)
    fleet.keep(Collecting(broker, fleet.master))
    reasons = [
        "signature is not this fleet's",
        "gives 26 outputs, but manifest.json lists 25",
        "in use",
        "not the one that was signed",
        "a replay",
        "signed for other",
    ]
    for count, reason in enumerate(reasons, 1):
        state, detail = outcome(fleet, count)
        assert (state, reason in detail) == ("applied" if reason == "in use" else "refused", True), detail


def test_a_model_is_tried_beside_the_old_one_and_dropped_if_its_detections_collapse(fleet):
    fleet.configure(fleet.keep(MjpegCamera()).url, url=fleet.url, more=QUICK)
    fleet.agent()
    for count, (name, change) in enumerate((("blind", {"calibration": [1, -30]}), ("good", {})), 1):
        bundle = shutil.copytree(SHIPPED / "detector", fleet.folder / name)
        manifest = json.loads((bundle / "manifest.json").read_text())
        (bundle / "manifest.json").write_text(json.dumps(manifest | change | {"version": name}))
        fleet.fleet("push-model", "reef", bundle, "--db", fleet.db)
        state, detail = outcome(fleet, count)
        assert (state, "collapsed: 0 fish found" in detail) == (("rolled-back", True) if change else ("applied", False))
    assert [
        json.loads(models)["detector"]["version"]
        for (models,) in fleet.rows("SELECT models FROM analyses ORDER BY revision")
    ][1:] == ["good"]
    assert fleet.rows(
        "SELECT min(max_n) > 0 FROM clip_counts JOIN clips ON clip = id WHERE duration_s = 10 AND species = 'all fish'"
    ) == [(1,)]


def test_evidence_resumes_after_every_break_and_waits_for_records(site):
    site.centre()
    wire, video = site.keep(Wire(site.mosquitto.port, 150_000)), film(site.folder / "footage/a.mp4", 20)
    site.configure("footage", camera="clip_s = 60", url=wire.url, device="heartbeat_s = 1")
    agent = site.agent()
    ((name,),) = site.until("SELECT id FROM clips")
    (kept := site.edge / f"evidence/99999999_{name}.mp4").write_bytes(
        video.read_bytes() + np.random.default_rng(0).bytes(900_000)
    )
    fetch = "fleet", "fetch", "reef", name, "video", "--db", site.db, "--out", site.folder
    assert "request stands" in shoalwatch(*fetch, "--wait", 0, code=1).stderr
    site.until("SELECT 1 FROM orders WHERE moved > 200000")
    wire.cut()
    site.until("SELECT 1 FROM orders WHERE moved > 500000")
    agent.close()
    site.agent()
    shoalwatch(*fetch)
    assert (site.folder / f"{name}.mp4").read_bytes() == kept.read_bytes()
    assert wire.bytes < 1.3 * kept.stat().st_size


def test_a_damaged_upload_starts_again(master):
    from shoalwatch_sync.master import evidence

    deliver(master, clip())
    with writing(master) as connection:
        order = evidence.request(connection, "reef", "c", "boxes", utc_now())
        head = ChunkHead(order=order, offset=0, size=3, sha256="0" * 64)
        assert orders.exchange(connection, "other", Chunk(head, b"abc")) is None
        assert orders.exchange(connection, "reef", Chunk(head, b"abc")).head.offset == 0
        assert evidence.progress(connection, "reef", order).state == "waiting"


def test_each_end_notices_when_the_other_goes_silent(site, webhook):
    ports = free_port(), free_port()
    switch = {"url": webhook.url.replace("json", "http") + "ping", "every_s": 1}
    settings = {"dead_mans_switch": switch, "metrics": {"port": ports[0]}, "notify": [{"url": webhook.url + "centre"}]}
    site.centre(**settings, alerts={"broker_silent_s": 2})
    more = f'[metrics]\nport = {ports[1]}\n[[notify]]\nurl = "{webhook.url}barn"'
    site.configure(film(site.folder / "a.mp4"), device="heartbeat_s = 1\nuplink_silent_s = 4", more=more)
    agent = site.agent()

    def told(path, title):
        wait_for(lambda: any((message["path"], message["title"]) == (path, title) for message in webhook.received))

    for port in ports:
        line = b'shoalwatch_camera_frames_total{camera="cam1",device="reef"} 20.0'
        site.until("SELECT 1 FROM clips")
        wait_for(lambda port=port, line=line: line in urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read())
    wait_for(lambda: len(webhook.calls) > 1)

    kill(site.mosquitto.process)
    told("/barn", "CRITICAL: centre silent at reef")
    told("/centre", "CRITICAL: broker silent at collector")
    calls = len(webhook.calls)
    time.sleep(2.5)
    assert len(webhook.calls) == calls
    assert site.rows("SELECT type FROM alerts") == [("broker-silent",)]  # The device is not blamed.
    site.mosquitto.start()
    told("/barn", "Cleared: centre silent at reef")
    told("/centre", "Cleared: broker silent at collector")

    agent.close()
    site.until("SELECT 1 FROM alerts WHERE type = 'device-silent' AND cleared IS NULL")
    told("/centre", "CRITICAL: device silent at reef")
    assert "silent" in shoalwatch("fleet", "status", "--db", site.db).stdout
    site.agent()
    told("/centre", "Cleared: device silent at reef")
    assert len(webhook.calls) > calls
