import json

import cv2
import numpy as np
import pytest

from harness.support import ROOT, film, needs_training, shoalwatch, table
from shoalwatch.demo.reef import Reef
from shoalwatch_agent.detection.large import LargeModel
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.geometry.boxes import iou
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.writer import VideoWriter
from shoalwatch_models.bundle import SHIPPED


@pytest.fixture(autouse=True)
def torch_is_there():
    needs_training()


def test_the_models_label_the_fish_in_footage_and_little_else(tmp_path):
    from shoalwatch_training.detector.teaching import label_footage
    from shoalwatch_training.scenes.examples import Footage, examples_from

    frames = VideoFile(film(tmp_path / "reef.mp4", 8, seed=1)).frames()
    footage = Footage("reef", False, [example for _, example in examples_from(frames, lambda _: np.zeros((0, 4)))])
    labelled = label_footage(footage, LargeModel(SHIPPED / "large"), FishNetwork(SHIPPED / "detector"), every=8)
    reef, found, right = Reef(1), [], []
    for example in labelled.examples:
        truth = reef.boxes(reef.fish_at(example.time_s))
        overlap = iou(truth, example.boxes)
        found += list(overlap[(truth[:, 0] > 0) & (truth[:, 0] + truth[:, 2] < 320)].max(1, initial=0) > 0.5)
        right += list(overlap.max(0, initial=0) > 0.1)
    assert (np.mean(found) > 0.85, np.mean(right) > 0.95) == (True, True)


def test_adapt_writes_a_sheet_and_a_bundle_that_counts_as_the_shipped_one_does(tmp_path):
    video, bundle = film(tmp_path / "site/reef.mp4", 8, seed=1), tmp_path / "mine"
    shoalwatch("adapt", video.parent, "--out", bundle, "--steps", 20)
    assert cv2.imread(str(bundle / "before-and-after.jpg")).shape == (6 * 480, 2 * 640, 3)
    assert "model-labelled" in (bundle / "MODEL_CARD.md").read_text()
    assert "profiles" not in json.loads((bundle / "manifest.json").read_text())  # The first release would refuse it.

    def mean_count(*options):
        shoalwatch("analyse", video, "--out", tmp_path / "out", *options)
        return float(table((tmp_path / "out/reef.windows.csv").read_text())[0]["fish"])

    (tmp_path / "mine.toml").write_text('[[cameras]]\ndetection.model = "mine"\n')
    assert mean_count("--config", tmp_path / "mine.toml") == pytest.approx(mean_count(), rel=0.15)


def test_footage_without_fish_is_refused_and_leaves_no_bundle(tmp_path):
    writer, reef = VideoWriter(tmp_path / "empty.mp4", 10), Reef()
    for frame in range(20):
        writer.write(reef.picture(np.array([[-99, 0, 1]])), frame / 10)
    writer.close()
    refusal = shoalwatch("adapt", tmp_path / "empty.mp4", "--out", tmp_path / "mine", "--steps", 10, code=1)
    assert "too few to learn from" in refusal.stderr
    assert not (tmp_path / "mine").exists()


def test_the_first_releases_weights_are_a_start_for_the_wider_network():
    import torch

    from shoalwatch_training.detector.train import starting_point

    first = ROOT / "tests/stored/0.1.0/detector"
    model, calibration = starting_point(first)
    assert calibration == FishNetwork(first).manifest.calibration
    assert torch.isfinite(model.eval()(torch.full((1, 16, 16, 64), 128.0))).all()
