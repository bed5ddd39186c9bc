import base64

import cv2
import numpy as np
import pytest

from harness.support import SHOALWATCH, shoalwatch, table
from shoalwatch.demo.tank import film_tank

CONFIG = """
[device]
id = "farm"
data_dir = "edge"

[site]
timezone = "Europe/Oslo"

[uplink]
url = "{url}"

[[cameras]]
id = "tank"
profile = "tank"
source = "footage"

[cameras.tank]
circle = [0.5, 0.5, 0.47]
inlet = [0.82, 0.5]
learning_h = 0.03
"""


@pytest.fixture
def farm(tmp_path):
    """Writes a device's configuration, given its broker and any further tables."""
    (tmp_path / "footage").mkdir()

    def configured(url, more=""):
        (tmp_path / "agent.toml").write_text(CONFIG.format(url=url) + more)
        return tmp_path / "agent.toml"

    return configured


def test_a_simulated_tank_from_video_to_a_phone_and_back(tmp_path, farm, mosquitto, spawn, webhook):
    mosquitto.start()
    (tmp_path / "collector.toml").write_text(f'[broker]\nurl = "{mosquitto.url}"\n[[notify]]\nurl = "{webhook.url}"\n')
    database = "--db", tmp_path / "master.db"
    spawn([*SHOALWATCH, "collector", "--config", tmp_path / "collector.toml", *database])

    def play(name, *script):
        film_tank(tmp_path / f"footage/{name}.mp4", script)
        shoalwatch("agent", "run", "--config", farm(mosquitto.url), "--exit")
        return [(row["type"], row["state"]) for row in table(shoalwatch("export", "alerts", *database).stdout)]

    assert play("202406010200", ("normal", 180)) == []
    assert play("202406010203", ("normal", 20), ("lethargy", 80), ("inlet", 150)) == [
        ("lethargy", "cleared"),
        ("inlet-crowding", "raised"),
    ]
    assert "CRITICAL: inlet crowding at farm, tank" in webhook.titles(3)
    snapshot = base64.b64decode(webhook.received[0]["attachments"][0]["base64"])
    assert cv2.imdecode(np.frombuffer(snapshot, np.uint8), cv2.IMREAD_COLOR).shape == (320, 320, 3)
    windows = table(shoalwatch("export", "windows", *database).stdout)
    assert [windows[index]["welfare"] for index in (0, 17, -1)] == ["learning", "watching", "alert"]
    assert windows[1]["start"] == "2024-06-01T00:00:10Z"

    reference = table(shoalwatch("export", "alerts", *database).stdout)[1]["reference"]
    shoalwatch("alerts", "ack", reference, *database, "--by", "night shift")
    assert "acknowledged by night shift" in shoalwatch("alerts", "list", *database).stdout
    shoalwatch("alerts", "shelve", reference, *database, "--for", "2h")
    assert "shelved until" in shoalwatch("alerts", "list", *database).stdout
    assert "nearest is farm/tank" in shoalwatch("alerts", "accept-normal", "farm/tnak", *database, code=1).stderr
    shoalwatch("alerts", "accept-normal", "farm/tank", *database)
    shoalwatch("agent", "run", "--config", farm(mosquitto.url), "--exit")
    assert play("202406010208", ("inlet", 20))[1] == ("inlet-crowding", "cleared")


def test_a_device_with_no_uplink_still_tells_its_local_target(tmp_path, farm, spawn, webhook, mosquitto):
    film_tank(tmp_path / "footage/202406010200.mp4", [("normal", 120), ("lethargy", 50)])
    config = farm(mosquitto.url, f'[[notify]]\nurl = "{webhook.url}"\n')  # That broker is never started.
    assert "sent" in shoalwatch("alerts", "test", "--config", config).stdout
    spawn([*SHOALWATCH, "agent", "run", "--config", config])
    assert webhook.titles(2) == ["Shoalwatch test", "CRITICAL: lethargy at farm, tank"]
    webhook.status = 500
    assert "not delivered" in shoalwatch("alerts", "test", "--config", config, code=1).stderr


def test_check_draws_the_view_and_proposes_an_outline(tmp_path, farm, mosquitto):
    film_tank(tmp_path / "footage/a.mp4", [("normal", 7)])
    said = shoalwatch("agent", "check", "--config", farm(mosquitto.url), "--out", tmp_path, code=1).stdout
    assert "FAIL broker" in said
    assert "up to 10 fish" in said
    assert "circle = [0." in said
    assert cv2.imread(str(tmp_path / "tank.png")).shape == (960, 960, 3)


def test_home_range_agrees_with_analyse_on_its_own_keypoints(tmp_path, farm, mosquitto):
    film_tank(tmp_path / "footage/a.mp4", [("normal", 20)])
    shoalwatch("analyse", tmp_path / "footage", "--config", farm(mosquitto.url), "--out", tmp_path, "--overlay")
    geometry = "--circle", "160,160,150.4", "--inlet", "262.4,160", "--plot", tmp_path / "range.png"
    again = table(shoalwatch("home-range", tmp_path / "a.keypoints.csv", *geometry).stdout)
    for ours, theirs in zip(again, table((tmp_path / "a.windows.csv").read_text()), strict=True):
        for name in ("rel_home_range", "rel_core_area", "groups", "wip", "adca", "circularity", "cac"):
            assert float(ours[name]) == pytest.approx(float(theirs[name]), rel=0.02, abs=0.005)
    assert cv2.imread(str(tmp_path / "range.png")).std() > 10


def test_home_range_reads_real_deeplabcut_and_sleap_files(data):
    rows = table(shoalwatch("home-range", *sorted((data / "keypoints").glob("*.csv"))).stdout)
    assert len(rows) == 6
    assert all(0 < float(row["core_area"]) < float(row["home_range"]) for row in rows)
    assert not any(row["rel_home_range"] for row in rows)
    (inside,) = table(shoalwatch("home-range", data / "keypoints/dlc-8-danios-1.csv", "--landmarks").stdout)
    assert inside["points"] == rows[0]["points"]
    assert float(inside["rel_home_range"]) == pytest.approx(0.25, abs=0.01)
