import json

import pytest

from harness.footage import film
from harness.support import ROOT, needs_training, shoalwatch
from shoalwatch.demo.reef import Reef
from shoalwatch_agent.detection.network import FishNetwork


@pytest.fixture(autouse=True)
def torch_is_there():
    needs_training()


def film_with_tall_boxes(folder, seed):
    film(folder / "reef.mp4", 10, seed=seed)
    reef = Reef(seed)
    lines = []
    for frame in range(100):
        for left, top, width, height in reef.boxes(reef.fish_at(frame / 10)):
            if 0 < left < 320 - width:
                lines.append(f"{frame + 1},-1,{left},{top - 0.8 * height},{width},{2.6 * height}\n")
    (folder / "reef.txt").write_text("".join(lines))


def test_fine_tuning_teaches_the_detector_a_new_way_of_boxing(tmp_path):
    film_with_tall_boxes(tmp_path / "train", seed=1)
    film_with_tall_boxes(tmp_path / "test", seed=2)
    shoalwatch("train", "detector", tmp_path / "train", "--fine-tune", "--steps", 200, "--out", tmp_path / "mine")
    (tmp_path / "mine.toml").write_text('[[cameras]]\ndetection.model = "mine"\n')

    def recall(*options):
        shoalwatch("analyse", tmp_path / "test", "--out", tmp_path / "out", *options)
        report = shoalwatch("evaluate", "detection", tmp_path / "test", tmp_path / "out", "--json")
        return json.loads(report.stdout)["recall"]

    assert recall() < 0.5
    assert recall("--config", tmp_path / "mine.toml") > 0.8


def test_the_first_releases_weights_are_a_start_for_the_wider_network():
    import torch

    from shoalwatch_training.detector.train import starting_point

    first = ROOT / "tests/stored/0.1.0/detector"
    model, calibration = starting_point(first)
    assert calibration == FishNetwork(first).manifest.calibration
    assert torch.isfinite(model.eval()(torch.full((1, 16, 16, 64), 128.0))).all()
