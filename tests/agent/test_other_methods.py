"""The methods of Boom et al. 2014 that are not the default, and one-pass evaluation."""

import json
import os
import shutil
import zipfile
from collections import defaultdict

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.support import analysed, film, frames_of, shoalwatch, table
from shoalwatch.demo.reef import Reef
from shoalwatch_agent.detection.foreground import BACKGROUND_MODELS
from shoalwatch_agent.evaluation.one_pass import curves
from shoalwatch_agent.evaluation.sequences import read_rectangles, read_sequences
from shoalwatch_agent.species.features import as_row, describe
from shoalwatch_agent.species.pose import posed
from shoalwatch_agent.tracking.camshift import CamshiftTracker
from shoalwatch_agent.video.frames import Picture
from shoalwatch_models.bundle import BODY_FEATURES, Network
from shoalwatch_sync.errors import InputError
from shoalwatch_training.species.machines import tree_as_onnx
from shoalwatch_training.species.tree import Examples, grow


def water(seed=0):
    return cv2.blur(np.random.default_rng(seed).integers(90, 150, (120, 160), np.uint8), (5, 5))


@pytest.mark.parametrize("name", BACKGROUND_MODELS)
def test_a_background_model_marks_a_passing_fish_and_not_the_noise(name):
    scene, random = water(), np.random.default_rng(1)
    model = BACKGROUND_MODELS[name](scene)
    for step in range(40):
        frame = (scene + random.normal(0, 1, scene.shape)).astype(np.uint8)
        frame[50:62, 3 * step : 3 * step + 20] = 40
        mask = model.apply(frame)
    assert mask[50:62, 117:137].mean() > 0.9 * 255
    assert not mask[:25].any()
    assert not mask[:, :70].any()


def test_the_intrinsic_model_sees_through_a_cloud():
    assert not BACKGROUND_MODELS["im"](water()).apply((water() * 0.6).astype(np.uint8)).any()


def test_each_method_counts_about_the_same_and_has_an_analysis_of_its_own():
    def run(**settings):
        reef = Reef()
        return analysed(frames_of(lambda time_s: reef.picture(reef.fish_at(time_s)), 8), **settings)[0][0]

    others = [run(detection={"background": name}) for name in ("apmm", "im", "adaboost")]
    others, usual = [*others, run(tracking={"method": "camshift"})], run()
    assert len({clip.analysis for clip in (usual, *others)}) == 5
    assert [clip.all_fish.mean_count for clip in others] == pytest.approx([usual.all_fish.mean_count] * 4, rel=0.25)


def test_camshift_tells_two_fish_apart_by_colour_as_they_pass():
    tracker, names = CamshiftTracker(), defaultdict(set)
    for step in range(15):
        image, boxes = cv2.cvtColor(water(), cv2.COLOR_GRAY2BGR), []
        for x, y, colour in ((10 + 8 * step, 40, (0, 0, 220)), (130 - 8 * step, 52, (220, 60, 0))):
            image[y : y + 10, x : x + 16] = colour
            boxes.append([x, y, 16, 10, 0.9])
        for track in tracker.update(step / 5, np.array(boxes, float), Picture.from_bgr(image)):
            names[track.boxes[-1][1]].add(track.number)
    assert names == {40: {1}, 52: {2}}


@pytest.mark.parametrize("degrees", [0, 40, 150, 180, 250])
def test_a_fish_is_laid_level_with_its_head_to_the_right(degrees):
    crop = np.full((64, 64, 3), (20, 120, 130), np.uint8)
    cv2.fillPoly(crop, [np.array([(10, 30), (10, 34), (42, 42), (53, 32), (42, 22)])], (230, 200, 40))
    crop = cv2.warpAffine(
        crop, cv2.getRotationMatrix2D((32, 32), degrees, 1), (64, 64), borderMode=cv2.BORDER_REPLICATE
    )
    depths = posed(crop, 1.4)[1].sum(0)
    assert depths.argmax() > 26
    assert np.count_nonzero(depths) > 1.7 * depths.max()


@given(st.integers(0, 255), st.sampled_from([0, 1, 5, 255]))
def test_any_crop_has_the_same_finite_features(level, spread):
    crop = (level + np.random.default_rng(level).integers(0, spread + 1, (64, 64, 3))).clip(0, 255).astype(np.uint8)
    assert np.isfinite(as_row(describe(crop, 1.4))).sum() == BODY_FEATURES


def test_the_tree_is_balanced_keeps_lookalikes_together_and_drops_useless_features():
    random, species = np.random.default_rng(0), np.repeat(np.arange(8), 40)
    family = np.eye(2)[species % 2] * 4
    telling = np.hstack([family, np.eye(8)[species] * 2]) + random.normal(0, 0.4, (320, 10))
    features = np.hstack([telling, random.normal(size=(320, 30))]).astype(np.float32)
    examples = Examples(features, np.arange(40) // 10, species, np.arange(320) // 4)
    nodes = grow(examples, flat_only=False)
    assert sorted(nodes[1].branches) == [[0, 2, 4, 6], [1, 3, 5, 7]]
    assert all(node.columns.tolist() == [True] * 10 + [False] * 30 for node in nodes)
    unseen = examples.groups % 5 == 0
    chances = np.exp(
        Network.load(tree_as_onnx(nodes, examples.only(~unseen), np.zeros(40), np.ones(40)))(features[unseen])
    )
    assert chances.sum(1) == pytest.approx(1, abs=1e-4)
    assert (chances.argmax(1) == species[unseen]).mean() > 0.9


def test_bgot_trains_from_few_labels_without_torch_and_runs_as_a_bundle(data, tmp_path):
    for part, step in (("train", 8), ("val", 3)):
        with zipfile.ZipFile(data / f"species/{part}.zip") as source:
            by_species = defaultdict(list)
            for name in sorted(name for name in source.namelist() if name.endswith(".jpg")):
                by_species[name.split("/")[0]].append(name)
            for species in ("Amphiprion_clarkii", "Chromis_chrysura", "Lutjanus_fulvus"):
                source.extractall(tmp_path / part, by_species[species][::step][:20])
    (tmp_path / "torch.py").write_text("raise ImportError")
    without_torch = os.environ | {"PYTHONPATH": str(tmp_path)}
    shoalwatch(
        "train", "species", tmp_path / "train", "--method", "bgot", "--out", tmp_path / "bgot", env=without_torch
    )
    report = shoalwatch(
        "evaluate", "species", tmp_path / "val", "--model", tmp_path / "bgot", "--vote", "--json"
    ).stdout
    assert json.loads(report)["ar"] > 0.8
    (config := tmp_path / "a.toml").write_text('[[cameras]]\nspecies.model = "bgot"\n')
    shoalwatch("analyse", film(tmp_path / "a.mp4", 4), "--config", config, "--out", tmp_path / "out")
    named = {row["species"] for row in table((tmp_path / "out/a.detections.csv").read_text())}
    assert named
    assert named <= {"Amphiprion clarkii", "Chromis chrysura", "Lutjanus fulvus"}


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
    assert (report["sequences"], report["trackers"]["covariance"]["success"] >= 0.45) == (38, True)
    again = one_pass(*folders, "--results", tmp_path)["trackers"]["covariance"]
    assert again["success"] == pytest.approx(report["trackers"]["covariance"]["success"], abs=0.002)


def test_every_tracker_runs_on_folders_of_pictures_and_of_video(tmp_path):
    (pictures := tmp_path / "Pair/img").mkdir(parents=True)
    for step in range(11):
        image = cv2.cvtColor(water(), cv2.COLOR_GRAY2BGR)
        cv2.imwrite(
            str(pictures / f"{step + 1}.png"),
            cv2.ellipse(image, (40 + 2 * step, 60), (15, 8), 0, 0, 360, (20, 40, 200), -1),
        )
    truth = "".join(f"{25 + 2 * step}\t52\t30\t16\r\n" for step in range(11))
    (pictures.parent / "groundtruth_rect.2.txt").write_text(truth)
    film(tmp_path / "Reef/Reef.mp4").with_name("groundtruth_rect.txt").write_text("-5,-5,9,400\n" * 5)
    assert [(sequence.name, len(sequence.truth)) for sequence in read_sequences(tmp_path)] == [
        ("Pair-2", 11),
        ("Reef", 5),
    ]
    assert one_pass(tmp_path / "Reef")["frames"] == 5
    scores = one_pass(tmp_path / "Pair")["trackers"]
    assert all(scores[name]["success"] > 0.5 for name in ("covariance", "CAMSHIFT", "MIL"))


def test_the_toolkits_conventions():
    truth = np.array([[10, 10, 20, 20]] * 3 + [[0, 10, 20, 20]], float)
    found = np.array([[90, 90, 5, 5], [np.nan] * 4, [50, 10, 20, 20], [200, 200, 0, 0]])
    success, precision = curves(truth, found)
    assert (success[0], success[19], success[20], precision[20], precision[40]) == (0.5, 0.5, 0, 0.75, 1)


@given(st.text("0123456789,.; \t\n-naN", max_size=60))
def test_any_list_of_rectangles_is_read_or_refused(tmp_path, text):
    (path := tmp_path / "boxes.txt").write_text(text)
    try:
        assert read_rectangles(path).shape[1] == 4
    except InputError as error:
        assert "boxes.txt, line" in str(error)
