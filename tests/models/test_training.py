import json
import shutil

import cv2
import numpy as np
import pytest

from harness.support import film, needs_training, shoalwatch, table
from shoalwatch.demo.reef import Reef
from shoalwatch.demo.tank import Tank, film_tank


@pytest.fixture(autouse=True)
def torch_is_there():
    needs_training()


def test_a_species_model_is_trained_from_a_zip_and_tells_new_fish_apart(tmp_path):
    for part, seed in (("train", 0), ("test", 1)):
        reef, random = Reef(seed), np.random.default_rng(seed)
        for kind, name in enumerate(("Pomacentridae", "zebrasoma_flavescens")):
            (tmp_path / part / name).mkdir(parents=True)
            for k in range(20):
                x, y = random.integers(40, 200, 2)
                image = reef.picture(np.array([[-99, 0, 1]] * kind + [[x, y, 36]]))
                cv2.imwrite(str(tmp_path / part / name / f"{k}.jpg"), image[y - 36 : y + 36, x - 36 : x + 36])
    archive, bundle = shutil.make_archive(tmp_path / "fish", "zip", tmp_path, "train"), tmp_path / "mine"
    shoalwatch("train", "species", archive, "--out", bundle, "--from-scratch", "--steps", 30)

    labels = json.loads((bundle / "manifest.json").read_text())["labels"]
    assert labels == [{"name": "Pomacentridae", "rank": "family"}, {"name": "Zebrasoma flavescens", "rank": "species"}]
    report = shoalwatch(
        "evaluate", "species", tmp_path / "test", "--model", bundle, "--json", "--plot", tmp_path / "m.png"
    )
    assert json.loads(report.stdout)["ac"] >= 0.9
    assert cv2.imread(str(tmp_path / "m.png")).std() > 10
    assert "already exists" in shoalwatch("train", "species", archive, "--out", bundle, code=1).stderr


def test_fine_tuning_teaches_the_detector_a_new_way_of_boxing(tmp_path):
    for part, seed in (("train", 1), ("test", 2)):
        film(tmp_path / part / "reef.mp4", 10, seed=seed)
        reef, lines = Reef(seed), []
        for frame in range(100):
            for left, top, width, height in reef.boxes(reef.fish_at(frame / 10)):
                if 0 < left < 320 - width:
                    lines.append(f"{frame + 1},-1,{left},{top - 0.8 * height},{width},{2.6 * height}\n")
        (tmp_path / part / "reef.txt").write_text("".join(lines))
    shoalwatch("train", "detector", tmp_path / "train", "--fine-tune", "--steps", 200, "--out", tmp_path / "mine")
    (tmp_path / "mine.toml").write_text('[[cameras]]\ndetection.model = "mine"\n')

    def recall(*options):
        shoalwatch("analyse", tmp_path / "test", "--out", tmp_path / "out", *options)
        return json.loads(shoalwatch("evaluate", "detection", tmp_path / "test", tmp_path / "out", "--json").stdout)[
            "recall"
        ]

    assert recall() < 0.5 < 0.8 < recall("--config", tmp_path / "mine.toml")


def test_an_interrupted_run_carries_on_to_the_same_weights(tmp_path):
    import torch

    from shoalwatch_training.fitting import Schedule, fit

    def trained(name, stop_after=None):
        torch.manual_seed(0)
        model, calls = torch.nn.Linear(3, 1), []

        def loss(random, _):
            calls.append(1)
            if len(calls) == stop_after:
                raise KeyboardInterrupt
            return (model(torch.from_numpy(random.normal(size=(4, 3))).float()) - 1).square().mean()

        fit(model, Schedule(700, 0.01, 0, tmp_path / name), loss, lambda _: [1.0])
        return model.weight.tolist(), len(calls)

    with pytest.raises(KeyboardInterrupt):
        trained("a", stop_after=600)
    assert trained("a") == (trained("b")[0], 200)


def test_keypoints_are_learned_from_deeplabcut_labels_and_used_in_a_tank(tmp_path):
    for seed in range(3):
        tank, folder = Tank(seed, fish=4), tmp_path / f"labeled-data/tank{seed}"
        folder.mkdir(parents=True)
        rows = [[f"{word},,", *cells] for word, cells in (("scorer", "m" * 16), ("individuals", sorted("abcd" * 4)))]
        rows += [["bodyparts,,", *["tail", "tail", "snout", "snout"] * 4], ["coords,,", *"xy" * 8]]
        for frame in range(8):
            for _ in range(9):
                tank.swim("normal")
            cv2.imwrite(str(folder / f"img{frame}.png"), tank.picture())
            ahead = 14 * np.column_stack([np.cos(tank.headings), np.sin(tank.headings)])
            rows.append(
                [
                    f"labeled-data,tank{seed},img{frame}.png",
                    *np.hstack([tank.positions - ahead, tank.positions + ahead]).ravel(),
                ]
            )
        (folder / "CollectedData_m.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    shoalwatch("train", "keypoints", tmp_path, "--out", tmp_path / "mine", "--steps", 150)
    report = json.loads(
        shoalwatch("evaluate", "keypoints", tmp_path / "labeled-data", "--model", tmp_path / "mine", "--json").stdout
    )
    assert (report["fish"], report["left_out_as_trained_on"], list(report["keypoints"])) == (32, 64, ["snout", "tail"])
    assert report["keypoints"]["snout"]["mean_error"] < 0.06

    (tmp_path / "mine.toml").write_text('[[cameras]]\nprofile = "tank"\ntank.keypoints_model = "mine"\n')
    film_tank(tmp_path / "a.mp4", [("normal", 10)])
    shoalwatch("analyse", tmp_path / "a.mp4", "--config", tmp_path / "mine.toml", "--out", tmp_path / "out")
    assert "snout.score,tail.x" in (tmp_path / "out/a.keypoints.csv").read_text()
    assert float(table((tmp_path / "out/a.windows.csv").read_text())[0]["speed_bl_s"]) == pytest.approx(1.2, rel=0.15)
