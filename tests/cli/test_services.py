"""The agent, the collector and the demo, as processes."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from urllib.request import urlopen

from harness.rig import kill, rows
from harness.support import ROOT, SHOALWATCH, film, lacking, program, shoalwatch, table, wait_for


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return [line for line in connection.iterdump() if '"devices"' not in line]


def test_every_committed_record_survives_kills_of_agent_broker_and_collector(tmp_path, mosquitto, spawn):
    (tmp_path / "agent.toml").write_text(
        f'[device]\nid = "reef"\ndata_dir = "edge"\n[uplink]\nurl = "{mosquitto.url}"\n'
        '[[cameras]]\nsource = "footage"\nclip_s = 10\nfps = 0.5\n'
    )
    edge, master = tmp_path / "edge/edge.db", tmp_path / "master.db"
    agent_command = [*SHOALWATCH, "agent", "run", "--config", tmp_path / "agent.toml", "--exit"]
    collector_command = [*SHOALWATCH, "collector", "--broker", mosquitto.url, "--db", master]

    def arrived():
        return len(rows(master, "SELECT id FROM clips"))

    film(tmp_path / "footage/0.mp4", 60)  # Each file makes 120 clips.
    agent, collector = spawn(agent_command), spawn(collector_command)
    wait_for(lambda: len(rows(edge, "SELECT seq FROM outbox")) > 20)
    mosquitto.start()
    assert agent.wait(120) == 0

    for seed, victim in enumerate(("agent", "broker", "collector"), 1):
        film(tmp_path / f"footage/{seed}.mp4", 60, seed=seed)
        agent = spawn(agent_command)
        wait_for(lambda seed=seed: arrived() > 120 * seed)
        kill({"agent": agent, "broker": mosquitto.process, "collector": collector}[victim])
        assert arrived() < 120 * (seed + 1)
        if victim == "agent":
            agent = spawn(agent_command)
        elif victim == "broker":
            mosquitto.start()
        else:
            collector = spawn(collector_command)
        assert agent.wait(120) == 0

    committed = [json.loads(body) for (body,) in rows(edge, "SELECT body FROM outbox")]
    clips = sorted((record["id"],) for record in committed if record["kind"] == "clip")
    assert len(clips) == 480
    assert rows(master, "SELECT id FROM clips ORDER BY id") == clips
    assert rows(master, "SELECT count(*) FROM records") == [(len(committed),)]
    assert rows(master, "SELECT sum(clips) FROM hourly_effort") == [(480,)]
    collector.terminate()
    assert collector.wait(20) == 0


def test_the_26_reef_files_give_26_clips_however_often_they_run(data, tmp_path):
    command = "demo", data / "reef/val", "--db", (master := tmp_path / "master.db"), "--exit"
    shoalwatch(*command)
    first = dump(master)
    assert len(table(shoalwatch("export", "clips", "--db", master).stdout)) == 26
    counts = table(shoalwatch("export", "counts", "--db", master).stdout)
    assert any(row["species"] == "Dascyllus reticulatus" and int(row["max_n"]) > 1 for row in counts)
    shoalwatch(*command)
    assert dump(master) == first
    (tmp_path / "master.db.agent").rename(tmp_path / "lost")  # Now it analyses and sends everything again.
    shoalwatch(*command)
    assert dump(master) == first


def test_a_corrected_zone_or_rate_replaces_a_clip_and_a_bad_file_stops_nothing(tmp_path):
    video, master = film(tmp_path / "202406010930.mp4"), tmp_path / "master.db"
    (tmp_path / "0-bad.mp4").write_text("no video")
    assert "0-bad.mp4" in shoalwatch("demo", tmp_path, "--db", master, "--exit", code=1).stderr
    shoalwatch("demo", video, "--db", master, "--exit", "--timezone", "Asia/Taipei", "--fps", 5)
    (row,) = table(shoalwatch("export", "clips", "--db", master).stdout)
    assert (row["start"], row["time_in_doubt"], row["duration_s"]) == ("2024-06-01T01:30:00Z", "false", "4.0")


def test_an_install_outside_the_checkout_runs_the_demo(tmp_path, spawn):
    def run(*command):
        done = subprocess.run(list(map(str, command)), cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    program("git")
    if (
        subprocess.run(["git", "rev-parse", "HEAD"], cwd=ROOT, capture_output=True).returncode
        or not (ROOT / ".git").exists()
    ):
        lacking("this test needs a git clone")
    asking = [sys.executable, "-m", "pip", "download", "--no-deps", "--retries", "0", "--timeout", "10", "hatchling"]
    if subprocess.run(asking, cwd=tmp_path, capture_output=True).returncode:
        lacking("this test needs a package index")
    run(sys.executable, "-m", "venv", "env")
    run(sys.executable, "-m", "build", ROOT, "--outdir", "dist")  # By way of the source distribution.
    install = "env/bin/pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt"
    run(*install, next(tmp_path.glob("dist/*.whl")))

    # An install from git must have the same models, pages and units.
    run(*install, "--no-deps", "--target", "from-git", f"git+{ROOT.as_uri()}")
    from_wheel, from_git = (
        {
            path.relative_to(root)
            for path in root.glob("shoalwatch*/**/*.*")
            if path.suffix != ".py" and "dist-info" not in str(path)
        }
        for root in (next(tmp_path.glob("env/lib/*/site-packages")), tmp_path / "from-git")
    )
    assert from_git == from_wheel
    assert any(path.suffix == ".onnx" for path in from_git)

    assert "ALERT" in run("env/bin/shoalwatch", "demo", "--db", "master.db", "--exit")
    clips, alerts = (
        table(
            run(
                "env/bin/shoalwatch",
                "export",
                name,
                "--db",
                "master.db",
                "--camera",
                "demo/reef",
                "--camera",
                "demo/tank",
            )
        )
        for name in ("clips", "alerts")
    )
    assert [row["view"] for row in clips[:8]] == ["clear"] * 3 + ["dark"] * 3 + ["clear"] * 2
    assert int(clips[0]["max_n"]) >= 3
    assert [(row["type"], row["state"]) for row in alerts] == [("cannot-see", "cleared"), ("lethargy", "cleared")]
    assert {row["simulated"] for row in clips + alerts} == {"true"}
    assert next(tmp_path.glob("env/lib/*/site-packages/shoalwatch/firmware_config/agent.toml")).is_file()
    assert next(tmp_path.glob("env/lib/*/site-packages/shoalwatch/systemd/shoalwatch-agent.service")).is_file()
    explorer = spawn(
        [tmp_path / "env/bin/shoalwatch", "explorer", "--db", tmp_path / "master.db", "--port", 0],
        stdout=subprocess.PIPE,
    )
    address = explorer.stdout.readline().decode().split()[-1]
    assert address.startswith("http://127.0.0.1:")
    for path in ("/", "/plotly.js", "/static/pages/explore.js", "/api/v1/explore"):
        assert len(urlopen(address + path).read()) > 500
    refusal = subprocess.run(
        ["env/bin/shoalwatch", "train", "species", ".", "--out", "x"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "pip install '.[train]'" in refusal.stderr
