"""Verdicts on real footage, through an analysis with other settings."""

import json
import zipfile
import zlib

import numpy as np
import pytest
import requests

from harness.records import query
from harness.support import shoalwatch, table
from shoalwatch_agent.files.box_tables import read_boxes
from shoalwatch_agent.geometry.boxes import paired_iou
from shoalwatch_explorer.web.context import Explorer
from shoalwatch_explorer.web.server import serving
from shoalwatch_sync.master.database import open_master

VIDEO = "reef/val/201106051450-63cc_7.flv"


def only_clip(db):
    ((body,),) = query(open_master(str(db), write=False), "SELECT body FROM records WHERE kind = 'clip'")
    return json.loads(zlib.decompress(body))


def name_each_fish_after_its_track(db, clip):
    with serving(Explorer(str(db), public=False), "127.0.0.1", 0) as address, requests.Session() as browser:
        browser.trust_env = False
        for seen in clip["sightings"]:
            key = {"device": "demo", "clip": clip["id"], "analysis": clip["analysis"], "track": seen["track"]}
            verdict = {"tracks": [key], "verdict": "corrected", "species": f"Fish {seen['track']}"}
            assert browser.post(f"{address}/api/v1/verdicts", json=verdict).status_code == 204


def boxes_found(video, out, *options):
    shoalwatch("analyse", video, "--out", out, *options)
    return read_boxes(next(out.glob("*.txt")))


def median_iou(first, first_track, second, second_track):
    """Over the frames that both tracks have."""
    ours = first.tracks == first_track
    theirs = second.tracks == second_track
    _, at_ours, at_theirs = np.intersect1d(first.frames[ours], second.frames[theirs], return_indices=True)
    return np.median(paired_iou(first.boxes[ours][at_ours], second.boxes[theirs][at_theirs]))


@pytest.mark.parametrize("setting", ["clip_s = 10\ndetection.working_pixels = 60000", "fps = 4"])
def test_each_verdict_lands_on_the_same_fish(data, tmp_path, setting):
    video = data / VIDEO
    db = tmp_path / "master.db"
    other = tmp_path / "other.toml"
    other.write_text(f"[[cameras]]\n{setting}")
    shoalwatch("demo", video, "--db", db, "--exit")
    clip = only_clip(db)
    assert clip["start"] == "2011-06-05T14:50:00Z"
    assert clip["time_source"] == "name"
    name_each_fish_after_its_track(db, clip)
    shoalwatch("demo", video, "--db", db, "--exit", "--config", other)

    verdicts = table(shoalwatch("export", "verdicts", "--db", db).stdout)
    assert {row["species"] for row in verdicts} == {f"Fish {seen['track']}" for seen in clip["sightings"]}
    assert clip["analysis"] not in {row["analysis"] for row in verdicts}
    first = boxes_found(video, tmp_path / "first")
    second = boxes_found(video, tmp_path / "second", "--config", other)
    pairs = {(int(row["species"].removeprefix("Fish ")), int(row["track"])) for row in verdicts if row["track"]}
    assert len(pairs) >= max(0.7 * len(clip["sightings"]), 3)
    for old_track, new_track in pairs:
        assert median_iou(first, old_track, second, new_track) > 0.3

    shoalwatch("export", "dwca", "--db", db, "--position", 22, 121, "--out", tmp_path / "a.zip")
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        occurrences = table(archive.read("occurrence.csv").decode())
    assert {row["identifiedBy"] for row in occurrences if row["scientificName"].startswith("Fish")} == {"unnamed"}
