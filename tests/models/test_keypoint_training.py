import json

import cv2
import numpy as np
import pytest

from harness.support import needs_training, shoalwatch, table
from shoalwatch.demo.tank import Tank, film_tank


@pytest.fixture(autouse=True)
def torch_is_there():
    needs_training()


def write_deeplabcut_recording(project, seed):
    """Eight pictures of four fish, each with its tail and its snout labelled."""
    tank = Tank(seed, fish=4)
    folder = project / f"labeled-data/tank{seed}"
    folder.mkdir(parents=True)
    columns = [("m", fish, part, axis) for fish in "abcd" for part in ("tail", "snout") for axis in "xy"]
    rows = []
    for level, heading in enumerate(("scorer", "individuals", "bodyparts", "coords")):
        rows.append([heading, "", "", *(column[level] for column in columns)])
    for frame in range(8):
        for _ in range(9):
            tank.swim("normal")
        cv2.imwrite(str(folder / f"img{frame}.png"), tank.picture())
        ahead = 14 * np.column_stack([np.cos(tank.headings), np.sin(tank.headings)])
        points = np.hstack([tank.positions - ahead, tank.positions + ahead])
        rows.append(["labeled-data", folder.name, f"img{frame}.png", *points.ravel()])
    (folder / "CollectedData_m.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


def test_keypoints_are_learned_from_deeplabcut_labels_and_used_in_a_tank(tmp_path):
    for seed in range(3):
        write_deeplabcut_recording(tmp_path, seed)
    shoalwatch("train", "keypoints", tmp_path, "--out", tmp_path / "mine", "--steps", 150)
    evaluation = shoalwatch("evaluate", "keypoints", tmp_path / "labeled-data", "--model", tmp_path / "mine", "--json")
    report = json.loads(evaluation.stdout)
    assert report["fish"] == 32
    assert report["left_out_as_trained_on"] == 64
    assert list(report["keypoints"]) == ["snout", "tail"]
    assert report["keypoints"]["snout"]["mean_error"] < 0.06

    (tmp_path / "mine.toml").write_text('[[cameras]]\nprofile = "tank"\ntank.keypoints_model = "mine"\n')
    film_tank(tmp_path / "a.mp4", [("normal", 10)])
    shoalwatch("analyse", tmp_path / "a.mp4", "--config", tmp_path / "mine.toml", "--out", tmp_path / "out")
    assert "snout.score,tail.x" in (tmp_path / "out/a.keypoints.csv").read_text()
    assert float(table((tmp_path / "out/a.windows.csv").read_text())[0]["speed_bl_s"]) == pytest.approx(1.2, rel=0.15)
