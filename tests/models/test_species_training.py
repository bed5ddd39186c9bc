import json
import shutil

import cv2
import numpy as np
import pytest

from harness.support import needs_training, shoalwatch
from shoalwatch.demo.reef import Reef

OUT_OF_SIGHT = [-99, 0, 1]


@pytest.fixture(autouse=True)
def torch_is_there():
    needs_training()


def write_species_folders(folder, seed):
    reef = Reef(seed)
    random = np.random.default_rng(seed)
    for kind, name in enumerate(("Pomacentridae", "zebrasoma_flavescens")):
        (folder / name).mkdir(parents=True)
        for number in range(20):
            x, y = random.integers(40, 200, 2)
            earlier_fish = [OUT_OF_SIGHT] * kind  # A fish's place in the list decides how it looks.
            image = reef.picture(np.array([*earlier_fish, [x, y, 36]]))
            cv2.imwrite(str(folder / name / f"{number}.jpg"), image[y - 36 : y + 36, x - 36 : x + 36])


def test_a_species_model_is_trained_from_a_zip_and_tells_new_fish_apart(tmp_path):
    write_species_folders(tmp_path / "train", seed=0)
    write_species_folders(tmp_path / "test", seed=1)
    archive = shutil.make_archive(tmp_path / "fish", "zip", tmp_path, "train")
    bundle = tmp_path / "mine"
    shoalwatch("train", "species", archive, "--out", bundle, "--from-scratch", "--steps", 30)

    labels = json.loads((bundle / "manifest.json").read_text())["labels"]
    assert labels == [{"name": "Pomacentridae", "rank": "family"}, {"name": "Zebrasoma flavescens", "rank": "species"}]
    report = shoalwatch(
        "evaluate", "species", tmp_path / "test", "--model", bundle, "--json", "--plot", tmp_path / "m.png"
    )
    assert json.loads(report.stdout)["ac"] >= 0.9
    assert cv2.imread(str(tmp_path / "m.png")).std() > 10
    assert "already exists" in shoalwatch("train", "species", archive, "--out", bundle, code=1).stderr
