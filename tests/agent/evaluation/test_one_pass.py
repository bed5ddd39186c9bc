import json
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.footage import film
from harness.support import shoalwatch
from shoalwatch_agent.evaluation.one_pass import curves
from shoalwatch_agent.evaluation.sequences import read_rectangles, read_sequences
from shoalwatch_sync.errors import InputError


def one_pass(*arguments):
    return json.loads(shoalwatch("evaluate", "single-object", *arguments, "--json").stdout)


def test_the_published_otb_figures(data, tmp_path):
    shutil.unpack_archive(data / "reference/otb100.zip", tmp_path)
    report = one_pass("--truth", tmp_path / "truth", "--results", tmp_path / "results", "--plot", tmp_path / "a.png")
    scores = {name: (row["success"], row["precision"]) for name, row in report["trackers"].items()}
    assert scores == {"KCF": (0.4771, 0.6957), "CCOT": (0.6712, 0.8979)}
    assert cv2.imread(str(tmp_path / "a.png")).std() > 10


def test_our_tracker_follows_real_fish_and_its_stored_boxes_score_the_same(data, tmp_path):
    folders = data / "coast/val", data / "seagrass/val"
    report = one_pass(*folders, "--trackers", "covariance", "--out", tmp_path)
    assert report["sequences"] == 38
    assert report["trackers"]["covariance"]["success"] >= 0.45
    again = one_pass(*folders, "--results", tmp_path)["trackers"]["covariance"]
    assert again["success"] == pytest.approx(report["trackers"]["covariance"]["success"], abs=0.002)


def test_every_tracker_runs_on_folders_of_pictures_and_of_video(tmp_path):
    pictures = tmp_path / "Pair/img"
    pictures.mkdir(parents=True)
    water = cv2.blur(np.random.default_rng(0).integers(90, 150, (120, 160), np.uint8), (5, 5))
    for step in range(11):
        image = cv2.cvtColor(water, cv2.COLOR_GRAY2BGR)
        cv2.ellipse(image, (40 + 2 * step, 60), (15, 8), 0, 0, 360, (20, 40, 200), cv2.FILLED)
        cv2.imwrite(str(pictures / f"{step + 1}.png"), image)
    truth = "".join(f"{25 + 2 * step}\t52\t30\t16\r\n" for step in range(11))
    (pictures.parent / "groundtruth_rect.2.txt").write_text(truth)
    film(tmp_path / "Reef/Reef.mp4").with_name("groundtruth_rect.txt").write_text("-5,-5,9,400\n" * 5)
    lengths = [(sequence.name, len(sequence.truth)) for sequence in read_sequences(tmp_path)]
    assert lengths == [("Pair-2", 11), ("Reef", 5)]
    assert one_pass(tmp_path / "Reef")["frames"] == 5
    scores = one_pass(tmp_path / "Pair")["trackers"]
    for name in ("covariance", "CAMSHIFT", "MIL"):
        assert scores[name]["success"] > 0.5, name


def test_the_toolkits_conventions():
    truth = np.array([[10, 10, 20, 20]] * 3 + [[0, 10, 20, 20]], float)
    found = np.array([[90, 90, 5, 5], [np.nan] * 4, [50, 10, 20, 20], [200, 200, 0, 0]])
    success, precision = curves(truth, found)
    assert success[0] == 0.5
    assert success[19] == 0.5
    assert success[20] == 0
    assert precision[20] == 0.75
    assert precision[40] == 1


@given(st.text("0123456789,.; \t\n-naN", max_size=60))
def test_any_list_of_rectangles_is_read_or_refused(tmp_path, text):
    path = tmp_path / "boxes.txt"
    path.write_text(text)
    try:
        assert read_rectangles(path).shape[1] == 4
    except InputError as error:
        assert "boxes.txt, line" in str(error)
