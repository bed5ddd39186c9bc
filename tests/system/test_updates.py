"""Configurations, certificates and models from the centre: their trial, and the way back."""

import json
import shutil
import zipfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from io import BytesIO
from queue import Queue

from harness.cameras import MjpegCamera, dead_address
from harness.fleet_site import EXAMPLES, SHORT_TRIAL
from harness.footage import film
from harness.ports import free_port
from harness.rig import Collecting, editing_toml, rows
from harness.support import shoalwatch, wait_for
from shoalwatch_models.bundle import SHIPPED
from shoalwatch_sync.fleet.folder import Fleet
from shoalwatch_sync.master import orders
from shoalwatch_sync.master.database import utc_now, writing
from shoalwatch_sync.wire.link import Link
from shoalwatch_sync.wire.protocol import down_topic


def assert_outcome(fleet, number, expected_state, reason=""):
    state, detail = fleet.outcome(number)
    assert state == expected_state, detail
    assert reason in detail


def manifest_of(bundle):
    return json.loads((bundle / "manifest.json").read_text())


def changed_bundle(task, folder, **changes):
    bundle = shutil.copytree(SHIPPED / task, folder)
    (bundle / "manifest.json").write_text(json.dumps(manifest_of(bundle) | changes))
    return bundle


def zipped(bundle):
    content = BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in ("manifest.json", "model.onnx"):
            archive.write(bundle / name, name)
    return content.getvalue()


def test_a_configuration_reaches_a_device_that_was_away_and_a_harmful_one_is_rolled_back(fleet):
    camera = fleet.keep(MjpegCamera(5))
    fleet.configure(camera.url, updates=SHORT_TRIAL)
    fleet.push_config(f"http://admin:hunter2@127.0.0.1:{camera.port}/video", camera={"clip_s": 20})
    assert not fleet.stores("hunter2")
    agent = fleet.agent()
    assert fleet.outcome() == ("applied", "config version 1: in use")
    assert json.loads(fleet.first_value("SELECT settings FROM analyses ORDER BY revision DESC"))["clip_s"] == 20

    fleet.push_config(camera.url, url=f"mqtts://127.0.0.1:{free_port()}")
    assert_outcome(fleet, 2, "rolled-back", "the link was lost")
    assert "link was lost" in fleet.first_value("SELECT message FROM alerts WHERE type = 'update-failed'")

    wait_for(lambda: fleet.first_camera().state == "analysing")
    fleet.push_config(dead_address())
    assert_outcome(fleet, 3, "rolled-back", "camera cam1 gave no frames")
    fleet.push_config(camera.url, camera={"species": {"model": "missing"}})
    assert_outcome(fleet, 4, "refused")

    agent.close()
    agent = fleet.agent()
    wait_for(lambda: fleet.status().running and fleet.status().heartbeat.in_use == {"config": 1})
    agent.close()
    fleet.config.write_text(fleet.config.read_text() + "# Changed on site.")
    fleet.agent()
    wait_for(lambda: fleet.status().running and fleet.status().heartbeat.in_use == {})


def test_only_an_update_that_keeps_the_agent_from_starting_is_withdrawn_and_none_is_deleted(fleet):
    video = film(fleet.folder / "a.mp4")
    own_model = shutil.copytree(SHIPPED / "species", fleet.folder / "own")
    pushed_model = shutil.copytree(SHIPPED / "species", fleet.folder / "pushed")
    fleet.configure(video, camera={"species": {"model": str(own_model)}}, updates={"trial_s": 2})
    agent = fleet.agent()
    fleet.push_config(video, camera={"species": {"model": str(pushed_model)}})
    fleet.outcome()
    fleet.command("renew", "reef", "--db", fleet.db)
    fleet.outcome(2)
    agent.close()
    both_in_use = {"config": ("applied", 1), "certificate": ("applied", 2)}
    run = ["agent", "run", "--config", fleet.config]

    def updates_after_a_start():
        shoalwatch(*run, "--exit")
        said = json.loads(shoalwatch("fleet", "status", "--db", fleet.db, "--json").stdout)
        return {update["slot"]: (update["state"], update["in_use"]) for update in said["updates"]}

    pushed_model.rename(fleet.folder / "away")
    assert updates_after_a_start() == both_in_use | {"config": ("withdrawn", None)}
    assert "not a model bundle" in shoalwatch("fleet", "status", "--db", fleet.db).stdout
    own_model.rename(fleet.folder / "own away")
    assert "not a model bundle" in shoalwatch(*run, code=1).stderr
    (fleet.folder / "away").rename(pushed_model)
    original = fleet.config.read_text()
    with editing_toml(fleet.config) as settings:
        settings["cameras"][0]["species"] = {"modle": str(own_model)}
    shoalwatch(*run, code=1)
    fleet.config.write_text(original + "# Changed on site, where its model is missing.")
    shoalwatch(*run, code=1)
    fleet.config.write_text(original)
    assert updates_after_a_start() == both_in_use


def test_each_camera_that_worked_is_tried_even_outside_its_hours_and_each_failure_is_told(fleet):
    live = fleet.keep(MjpegCamera(5)).url
    dead = dead_address()
    fleet.configure(live, updates={"trial_s": 6})
    fleet.agent()
    later = datetime.now(UTC) + timedelta(hours=6)
    off_hours = {"recording_hours": [f"{later:%H:%M}", f"{later + timedelta(hours=1):%H:%M}"]}

    def push_and_see_it_fail(version, *sources, camera):
        wait_for(lambda: fleet.status().update is None and fleet.first_camera().state == "analysing")
        fleet.push_config(*sources, camera=camera)
        _, detail = fleet.outcome(version)
        assert detail.startswith(f"config version {version}: camera cam1 gave no frames")

    push_and_see_it_fail(1, dead, live, camera={})
    push_and_see_it_fail(2, dead, camera=off_hours)
    fleet.until("SELECT 1 FROM alerts WHERE type = 'update-failed' AND cleared IS NULL", 2)
    fleet.push_config(f"{live}?another", camera=off_hours)
    assert_outcome(fleet, 3, "applied")


def test_forged_replayed_and_misfit_updates_are_refused_and_reported(fleet):
    config = fleet.configure(film(fleet.folder / "a.mp4"), updates={"trial_s": 2}).read_bytes()
    fleet.agent()
    misfit = changed_bundle("species", fleet.folder / "misfit", labels=manifest_of(SHIPPED / "species")["labels"][1:])
    assert "26 outputs" in fleet.command("push-model", "reef", misfit, "--db", fleet.db, code=1).stderr
    strangers = fleet.strangers()
    strangers.add_device("reef", EXAMPLES, 9)
    _, forged_order, forged_file = strangers.sign("reef", "detector", config, 99)
    with Fleet.opened(fleet.keys) as keys:
        _, old_order, _ = keys.sign("reef", "config", config)
        _, new_order, new_file = keys.sign("reef", "config", config)
        _, others_order, _ = keys.sign("other", "config", config)
        _, misfit_order, misfit_file = keys.sign("reef", "species", zipped(misfit))
        _, swapped_order, signed_file = keys.sign("reef", "certificate", b"x")

    def queue(order, file):
        with writing(fleet.master) as connection:
            orders.queue_update(connection, order, file, utc_now())

    queue(forged_order, forged_file)
    assert_outcome(fleet, 1, "refused", "signature is not this fleet's")
    queue(misfit_order, misfit_file)
    assert_outcome(fleet, 2, "refused", "gives 26 outputs, but manifest.json lists 25")
    queue(new_order, new_file)
    assert_outcome(fleet, 3, "applied", "in use")
    queue(swapped_order, b"y" * len(signed_file))
    assert_outcome(fleet, 4, "refused", "not the one that was signed")

    fleet.collector.close()
    broker = fleet.collector_config().broker
    with closing(Link(broker, "collector", "none", Queue())) as link:  # This is whoever holds the collector's key.
        wait_for(lambda: link.ready)
        for order in (old_order, others_order):
            link.publish(down_topic("reef", "order"), order.model_dump_json().encode())
        wait_for(lambda: len(rows(fleet.edge / "edge.db", "SELECT 1 FROM outbox WHERE identity GLOB 'report/*'")) == 6)
    fleet.keep(Collecting(broker, fleet.master))
    assert_outcome(fleet, 5, "refused", "a replay")
    assert_outcome(fleet, 6, "refused", "signed for other")


def test_a_model_is_tried_beside_the_old_one_and_dropped_if_its_detections_collapse(fleet):
    fleet.configure(fleet.keep(MjpegCamera()).url, updates=SHORT_TRIAL)
    fleet.agent()
    blind = changed_bundle("detector", fleet.folder / "blind", version="blind", calibration=[1, -30])
    fleet.command("push-model", "reef", blind, "--db", fleet.db)
    assert_outcome(fleet, 1, "rolled-back", "collapsed: 0 fish found")
    good = changed_bundle("detector", fleet.folder / "good", version="good")
    fleet.command("push-model", "reef", good, "--db", fleet.db)
    assert_outcome(fleet, 2, "applied", "in use")

    _, *later_analyses = fleet.rows("SELECT models FROM analyses ORDER BY revision")
    assert [json.loads(models)["detector"]["version"] for (models,) in later_analyses] == ["good"]
    fewest = "SELECT min(max_n) FROM clip_counts JOIN clips ON clip = id WHERE duration_s = 10 AND species = 'all fish'"
    assert fleet.first_value(fewest) > 0
