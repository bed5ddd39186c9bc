"""The agent and the collector, as processes."""

import json

from harness.footage import film
from harness.rig import kill, rows
from harness.support import SHOALWATCH, wait_for


def test_every_committed_record_survives_kills_of_agent_broker_and_collector(tmp_path, mosquitto, spawn):
    (tmp_path / "agent.toml").write_text(
        f'[device]\nid = "reef"\ndata_dir = "edge"\n[uplink]\nurl = "{mosquitto.url}"\n'
        '[[cameras]]\nsource = "footage"\nclip_s = 10\nfps = 0.5\n'
    )
    edge = tmp_path / "edge/edge.db"
    master = tmp_path / "master.db"
    agent_command = [*SHOALWATCH, "agent", "run", "--config", tmp_path / "agent.toml", "--exit"]
    collector_command = [*SHOALWATCH, "collector", "--broker", mosquitto.url, "--db", master]

    def arrived():
        return len(rows(master, "SELECT id FROM clips"))

    film(tmp_path / "footage/0.mp4", 60)  # Each file makes 120 clips.
    agent = spawn(agent_command)
    collector = spawn(collector_command)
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
