"""Verdicts on real footage, through an analysis with other settings."""

import io
import json
import zipfile
import zlib

import numpy as np
import pytest
import requests

from harness.support import query, shoalwatch, table
from shoalwatch_agent.files.box_tables import read_boxes
from shoalwatch_agent.geometry.boxes import iou
from shoalwatch_explorer.web.context import Explorer
from shoalwatch_explorer.web.server import serving
from shoalwatch_sync.master.database import open_master

VIDEO = "reef/val/201106051450-63cc_7.flv"


@pytest.mark.parametrize("setting", ["clip_s = 10\ndetection.working_pixels = 60000", "fps = 4"])
def test_each_verdict_lands_on_the_same_fish(data, tmp_path, setting):
    db = "--db", tmp_path / "master.db"
    (tmp_path / "other.toml").write_text(f"[[cameras]]\n{setting}")
    ways = {"first": [], "second": ["--config", tmp_path / "other.toml"]}
    shoalwatch("demo", data / VIDEO, *db, "--exit")
    master = open_master(str(db[1]), write=False)
    ((body,),) = query(master, "SELECT body FROM records WHERE kind = 'clip'")
    clip = json.loads(zlib.decompress(body))
    assert (clip["start"], clip["time_source"]) == ("2011-06-05T14:50:00Z", "name")
    tracks = [seen["track"] for seen in clip["sightings"]]
    with serving(Explorer(str(db[1]), False), "127.0.0.1", 0) as address, requests.Session() as browser:
        browser.trust_env = False
        for track in tracks:
            key = {"device": "demo", "clip": clip["id"], "analysis": clip["analysis"], "track": track}
            said = {"tracks": [key], "verdict": "corrected", "species": f"Fish {track}"}
            assert browser.post(f"{address}/api/v1/verdicts", json=said).status_code == 204
    shoalwatch("demo", data / VIDEO, *db, "--exit", *ways["second"])

    rows = table(shoalwatch("export", "verdicts", *db).stdout)
    assert {row["species"] for row in rows} == {f"Fish {track}" for track in tracks}
    assert clip["analysis"] not in {row["analysis"] for row in rows}
    for name, options in ways.items():
        shoalwatch("analyse", data / VIDEO, "--out", tmp_path / name, *options)
    first, second = (read_boxes(next((tmp_path / name).glob("*.txt"))) for name in ways)
    pairs = {(int(row["species"].split()[1]), int(row["track"])) for row in rows if row["track"]}
    assert len(pairs) >= max(0.7 * len(tracks), 3)
    for old, new in pairs:
        ours, theirs = first.tracks == old, second.tracks == new
        _, at_ours, at_theirs = np.intersect1d(first.frames[ours], second.frames[theirs], return_indices=True)
        assert np.median(iou(first.boxes[ours][at_ours], second.boxes[theirs][at_theirs]).diagonal()) > 0.3

    shoalwatch("export", "dwca", *db, "--position", 22, 121, "--out", tmp_path / "a.zip")
    with zipfile.ZipFile(io.BytesIO((tmp_path / "a.zip").read_bytes())) as archive:
        occurrences = table(archive.read("occurrence.csv").decode())
    assert {row["identifiedBy"] for row in occurrences if row["scientificName"].startswith("Fish")} == {"unnamed"}
