"""Accuracy on real footage may not fall below these figures. They leave room for other processors' rounding."""

import json

import pytest

import accuracy
import shoals
from shoalwatch_agent.tracking.linking import link_boxes
from support import shoalwatch

FLOORS = {"reef": 0.81, "coast": 0.65, "seagrass": 0.74}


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
        assert (species["ac"] >= 0.81, species["right_among_sure"] >= 0.93, species["sure_share"] >= 0.45) == (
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
