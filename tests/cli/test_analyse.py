import json
import re

import pytest

from harness.footage import film
from harness.support import shoalwatch, table
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_sync.records import RECORD


def test_analyse_writes_its_files_and_gets_past_a_bad_video(tmp_path):
    film(tmp_path / "in/202406010930 [reef].v2.mp4", 12)
    (tmp_path / "in/0-bad.mp4").write_text("no video")
    done = shoalwatch("analyse", tmp_path / "in", "--out", tmp_path, "--overlay", "--timezone", "Asia/Taipei", code=1)
    assert re.fullmatch(r"Error: .*0-bad.mp4: cannot be read as video .*\n", done.stderr)
    assert "202406010930 [reef].v2.mp4" in done.stdout

    def result(suffix):
        return tmp_path / f"202406010930 [reef].v2{suffix}"

    text = result(".detections.csv").read_text()
    assert text.startswith("frame,time,track,left,top,width,height,certainty,species,species_certainty,sure\n")
    columns = "frame", "track", "left", "top", "width", "height", "certainty"
    mot_rows = [line.split(",")[: len(columns)] for line in result(".txt").read_text().splitlines()]
    assert [[row[name] for name in columns] for row in table(text)] == mot_rows
    assert len(table(text)) > 200
    windows = table(result(".windows.csv").read_text())
    assert [list(row.values())[:3] for row in windows] == [["0.0", "10.0", "clear"], ["10.0", "12.0", "clear"]]
    records = [RECORD.validate_python(record) for record in json.loads(result(".json").read_text())]
    assert [record.kind for record in records] == ["deployment", "analysis", "clip"]
    clip = records[-1]
    assert clip.start.isoformat() == "2024-06-01T01:30:00+00:00"
    assert clip.time_source == "name"
    assert len(list(VideoFile(result(".overlay.mp4")).frames())) == 120


@pytest.mark.slow
def test_videos_with_one_name_keep_their_results_apart(tmp_path):
    for name in ("a/x.mp4", "b/x.mp4", "b/x.mov"):
        film(tmp_path / "in" / name, 1)
    shoalwatch("analyse", tmp_path / "in", "--out", tmp_path / "out")
    written = sorted(str(path.relative_to(tmp_path / "out")) for path in (tmp_path / "out").rglob("*.json"))
    assert written == ["a/x.json", "b/x.mov.json", "b/x.mp4.json"]


@pytest.mark.slow
def test_a_later_run_replaces_only_the_same_videos_results(tmp_path):
    june = film(tmp_path / "june/reef #1 é.MP4", seconds=1, seed=0)
    july = film(tmp_path / "july/reef #1 é.MP4", seconds=2, seed=1)
    for video in (june, july, june, july):
        shoalwatch("analyse", video, "--out", tmp_path / "out")
    frames = {
        path.parent.name: json.loads(path.read_text())[-1]["frames_analysed"] for path in tmp_path.rglob("*.json")
    }
    assert frames == {"out": 10, "july": 20}


@pytest.mark.slow
def test_files_that_may_be_footage_are_reported_once_and_labels_and_results_are_not(tmp_path):
    film(tmp_path / "a.mp4", 1)
    (tmp_path / "a.txt").write_text("1,1,2,3,4,5\n")
    (tmp_path / "b.braw").write_bytes(b"a kind of video that is not known by its name")
    for _ in range(2):
        done = shoalwatch("analyse", tmp_path, "--out", tmp_path / "out")
    (note,) = done.stderr.splitlines()
    assert note.endswith(": 1 .braw")
    assert "passed over" not in done.stdout


def test_analyse_never_overwrites_labels(tmp_path):
    (tmp_path / "x.txt").write_text("1,1,2,3,4,5\n")
    assert "may hold labels" in shoalwatch("analyse", film(tmp_path / "x.mp4", 1), "--out", tmp_path, code=1).stderr
    assert (tmp_path / "x.txt").read_text() == "1,1,2,3,4,5\n"
