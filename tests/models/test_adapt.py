import json

import cv2
import numpy as np
import pytest

from harness.footage import film
from harness.support import needs_training, shoalwatch, table
from shoalwatch.demo.reef import Reef
from shoalwatch_agent.detection.large import shipped_large_model
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.geometry.boxes import LEFT, WIDTH, iou
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.writer import VideoWriter
from shoalwatch_models.bundle import SHIPPED


@pytest.fixture(autouse=True)
def torch_is_there():
    needs_training()


def test_the_models_label_the_fish_in_footage_and_little_else(tmp_path):
    from shoalwatch_training.detector.teaching import label_footage
    from shoalwatch_training.scenes.examples import Footage, examples_from
    from shoalwatch_training.scenes.scene import no_labels

    frames = VideoFile(film(tmp_path / "reef.mp4", 8, seed=1)).frames()
    examples = [example for _, example in examples_from(frames, lambda _: no_labels())]
    footage = Footage("reef", partly_labelled=False, examples=examples)
    labelled = label_footage(footage, shipped_large_model(), FishNetwork(SHIPPED / "detector"), every=8)
    reef = Reef(1)
    found = []
    right = []
    for example in labelled.examples:
        truth = reef.boxes(reef.fish_at(example.time_s))
        overlap = iou(truth, example.boxes)
        is_whole = (truth[:, LEFT] > 0) & (truth[:, LEFT] + truth[:, WIDTH] < 320)
        found += list(overlap[is_whole].max(1, initial=0) > 0.5)
        right += list(overlap.max(0, initial=0) > 0.1)
    assert np.mean(found) > 0.85
    assert np.mean(right) > 0.95


def test_adapt_writes_a_sheet_and_a_bundle_that_counts_as_the_shipped_one_does(tmp_path):
    video = film(tmp_path / "site/reef.mp4", 8, seed=1)
    bundle = tmp_path / "mine"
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
    writer = VideoWriter(tmp_path / "empty.mp4", 10)
    reef = Reef()
    out_of_sight = np.array([[-99, 0, 1]])
    for frame in range(20):
        writer.write(reef.picture(out_of_sight), frame / 10)
    writer.close()
    refusal = shoalwatch("adapt", tmp_path / "empty.mp4", "--out", tmp_path / "mine", "--steps", 10, code=1)
    assert "too few to learn from" in refusal.stderr
    assert not (tmp_path / "mine").exists()
