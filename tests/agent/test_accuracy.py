"""Accuracy on real footage may not fall below these figures. They leave room for other processors' rounding."""

import json

import pytest

import accuracy
import farms
import schools
import shoals
from harness.support import shoalwatch, table
from shoalwatch_agent.files.linking import link_boxes

FLOORS = {"reef": 0.82, "coast": 0.66, "seagrass": 0.81}


def evaluated(*arguments):
    return json.loads(shoalwatch("evaluate", *arguments, "--json").stdout)


@pytest.mark.parametrize("site", FLOORS)
def test_detection_and_naming(data, tmp_path, site):
    truth = data / site / "val"
    shoalwatch("analyse", truth, "--out", tmp_path)
    report = evaluated(
        "detection", truth, tmp_path, *["--partly-labelled"] * (site != "coast"), "--plot", tmp_path / "pr.png"
    )
    assert report["f1"] >= FLOORS[site]
    if site == "reef":
        species = evaluated("species", truth, tmp_path)
        assert (species["ac"] >= 0.81, species["right_among_sure"] >= 0.93, species["sure_share"] >= 0.42) == (
            True,
        ) * 3
    else:
        sure = accuracy.sure_tracks(tmp_path)
        assert sum(sure) <= 0.05 * len(sure)
    if site == "seagrass":
        assert (report["pdr"] > 0.6, report["pfar"] < 0.35) == (True, True)


def test_species_on_crops(data):
    report = evaluated("species", data / "species/val.zip", "--common-in", data / "species/train.zip")
    assert (report["ac"] >= 0.98, report["ar"] >= 0.965, report["species_averaged"]) == (True, True, 15)


@pytest.mark.parametrize(("fps", "floor"), [(10, 0.96), (5, 0.95)])
def test_identities_from_boxes_alone(data, tmp_path, fps, floor):
    assert evaluated("tracking", *accuracy.linked(data, tmp_path, fps))["idf1"] >= floor


@pytest.mark.parametrize(("sequence", "floor"), [("02", 0.94), ("03", 0.88)])
def test_identities_through_the_overlaps_of_a_simulated_shoal(data, sequence, floor):
    files = sorted(data.glob(f"tracks/zebrafish-{sequence}-*.txt"))
    assert shoals.mean_idf1(files, shoals.CASES["10 fish, 10 fps"], link_boxes) >= floor


def test_a_fish_pass_tells_its_clips_of_fish_from_those_of_weed(data):
    wrong = [name for name, most in farms.max_n_in_the_fish_pass(data).items() if (most > 0) != name.endswith("fish")]
    assert len(wrong) <= 1


@pytest.mark.parametrize("profile", schools.PROFILES)
def test_salmon_are_found_and_followed_from_within_a_pen(data, profile):
    recall, boxes, idf1 = schools.following(data / "farm/pen-tracked.mp4", profile)
    assert (recall > 0.6, boxes <= 40, idf1 > 0.6) == (True, True, True)


def test_still_pictures_of_fry_are_counted(data, tmp_path):
    shoalwatch("analyse", data / "stills/val/fry-200-1.jpg", "--profile", "tank", "--out", tmp_path)
    (row,) = table((tmp_path / "fry-200-1.pictures.csv").read_text())
    assert int(row["fish"]) == pytest.approx(200, rel=0.15)
