"""Accuracy on real footage may not fall below these figures. They leave room for other processors' rounding."""

import json

import pytest

from harness import scores, shoals
from harness.support import shoalwatch, table
from shoalwatch_agent.files.linking import link_boxes
from shoalwatch_agent.profiles import PROFILES


def evaluated(*arguments):
    return json.loads(shoalwatch("evaluate", *arguments, "--json").stdout)


def detection_report(data, site, out):
    truth = data / site / "val"
    shoalwatch("analyse", truth, "--out", out)
    return evaluated("detection", truth, out, *scores.LABELLING[site], "--plot", out / "pr.png")


def share_sure_of_a_species(out):
    sure = scores.sure_tracks(out)
    return sum(sure) / len(sure)


def test_reef_fish_are_found_and_named(data, tmp_path):
    assert detection_report(data, "reef", tmp_path)["f1"] >= 0.82
    species = evaluated("species", data / "reef/val", tmp_path)
    assert species["ac"] >= 0.81
    assert species["right_among_sure"] >= 0.93
    assert species["sure_share"] >= 0.42


def test_coastal_fish_are_found_and_not_taken_for_reef_species(data, tmp_path):
    assert detection_report(data, "coast", tmp_path)["f1"] >= 0.66
    assert share_sure_of_a_species(tmp_path) <= 0.05


def test_fish_in_seagrass_are_found_outlined_and_not_taken_for_reef_species(data, tmp_path):
    report = detection_report(data, "seagrass", tmp_path)
    assert report["f1"] >= 0.81
    assert report["pdr"] > 0.6
    assert report["pfar"] < 0.35
    assert share_sure_of_a_species(tmp_path) <= 0.05


def test_species_on_crops(data):
    report = evaluated("species", data / "species/val.zip", "--common-in", data / "species/train.zip")
    assert report["ac"] >= 0.98
    assert report["ar"] >= 0.965
    assert report["species_averaged"] == 15


@pytest.mark.parametrize(("fps", "floor"), [(10, 0.96), (5, 0.95)])
def test_identities_from_boxes_alone(data, tmp_path, fps, floor):
    assert evaluated("tracking", *scores.linked_tracks(data, tmp_path, fps))["idf1"] >= floor


@pytest.mark.parametrize(("sequence", "floor"), [("02", 0.94), ("03", 0.88)])
def test_identities_through_the_overlaps_of_a_simulated_shoal(data, sequence, floor):
    files = shoals.sequence_files(data, sequence)
    assert shoals.mean_idf1(files, shoals.CASES["10 fish, 10 fps"], link_boxes) >= floor


def test_a_fish_pass_tells_its_clips_of_fish_from_those_of_weed(data):
    counts = scores.max_n_in_the_fish_pass(data)
    wrong = [name for name, max_n in counts.items() if (max_n > 0) != name.endswith("fish")]
    assert len(wrong) <= 1


@pytest.mark.parametrize("profile", PROFILES)
def test_salmon_are_found_and_followed_from_within_a_pen(data, profile):
    result = scores.following(data / "farm/pen-tracked.mp4", profile)
    assert result.recall > 0.6
    assert result.boxes_a_frame <= 40
    assert result.idf1 > 0.6


def test_still_pictures_of_fry_are_counted(data, tmp_path):
    shoalwatch("analyse", data / "stills/val/fry-200-1.jpg", "--profile", "tank", "--out", tmp_path)
    (row,) = table((tmp_path / "fry-200-1.pictures.csv").read_text())
    assert int(row["fish"]) == pytest.approx(200, rel=0.15)
