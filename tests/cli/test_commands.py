import json
import os
import re
import subprocess
import sys

import pytest

from harness.support import film, shoalwatch, table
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
    assert [[row[name] for name in columns] for row in table(text)] == [
        line.split(",")[:7] for line in result(".txt").read_text().splitlines()
    ]
    assert len(table(text)) > 200
    windows = table(result(".windows.csv").read_text())
    assert [list(row.values())[:3] for row in windows] == [["0.0", "10.0", "clear"], ["10.0", "12.0", "clear"]]
    records = [RECORD.validate_python(record) for record in json.loads(result(".json").read_text())]
    assert [record.kind for record in records] == ["deployment", "analysis", "clip"]
    assert (records[2].start.isoformat(), records[2].time_source) == ("2024-06-01T01:30:00+00:00", "name")
    assert len(list(VideoFile(result(".overlay.mp4")).frames())) == 120


def test_videos_with_one_name_keep_their_results_apart(tmp_path):
    for name in ("a/x.mp4", "b/x.mp4", "b/x.mov"):
        film(tmp_path / "in" / name, 1)
    shoalwatch("analyse", tmp_path / "in", "--out", tmp_path / "out")
    written = sorted(str(path.relative_to(tmp_path / "out")) for path in (tmp_path / "out").rglob("*.json"))
    assert written == ["a/x.json", "b/x.mov.json", "b/x.mp4.json"]


def test_a_later_run_replaces_only_the_same_videos_results(tmp_path):
    videos = [
        film(tmp_path / folder / "reef #1 é.MP4", 1 + seed, seed=seed) for seed, folder in enumerate(("june", "july"))
    ]
    for video in (*videos, *videos):
        shoalwatch("analyse", video, "--out", tmp_path / "out")
    frames = {
        path.parent.name: json.loads(path.read_text())[-1]["frames_analysed"] for path in tmp_path.rglob("*.json")
    }
    assert frames == {"out": 10, "july": 20}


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


def test_track_ignores_given_ids_and_says_what_it_passed_over(tmp_path):
    (tmp_path / "in.txt").write_text("1,7,0,0,20,10\n1,7,90,0,20,10\n2,3,95,0,20,10\n2,9,nan,0,20,10\n2,4,5,0,20,10\n")
    assert "1 boxes" in shoalwatch("track", tmp_path / "in.txt", "--fps", 5, "--out", tmp_path / "out.txt").stderr
    written = [line.split(",")[:3] for line in (tmp_path / "out.txt").read_text().splitlines()]
    assert written == [["1", "1", "0.00"], ["1", "2", "90.00"], ["2", "1", "5.00"], ["2", "2", "95.00"]]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("export counts --db none.db", "no such database"),
        ("export counts --db notes.txt", "not a database"),
        ("analyse . --out out", "holds no video files"),
        ("analyse x.mp4 --out out --timezone Mars", "not a time zone"),
        ("analyse x.mp4 --out out --start 1/2/24", "write it as 2024-06-01T09:30"),
        ("analyse x.mp4 --out out --fps 0", "fps"),
        ("agent run --config none.toml", "none.toml: No such file"),
        ("collector --broker localhost --db m.db", "should look like"),
        ("track notes.txt --fps 5 --out notes.txt", "would overwrite"),
        ("evaluate species notes.txt --model .", "not a model bundle"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, command, message):
    (tmp_path / "notes.txt").write_text("some notes\n" * 20)
    (tmp_path / "notes.pdf").touch()
    (line,) = shoalwatch(*command.split(), code=1, cwd=tmp_path).stderr.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("modules", "allowed"),
    [
        ("shoalwatch.main; shoalwatch.main.build_app()", ""),
        ("shoalwatch_agent.service.health.status, shoalwatch_agent.service.device", "pydantic"),
        ("shoalwatch_sync.master.database, shoalwatch_sync.master.overview", "sqlalchemy"),
    ],
)
def test_help_and_status_import_nothing_heavy(modules, allowed):
    code = f"import sys, {modules}; print(*{{'numpy', 'pydantic', 'sqlalchemy', 'av', 'alembic'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == allowed


def test_a_damaged_kernel_cache_does_not_stop_a_start(tmp_path):
    command = [sys.executable, "-c", "import shoalwatch_agent.detection.vibe"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(command, env=environment, check=True)
    indexes = list(tmp_path.rglob("*.nbi"))
    for index in indexes:
        index.write_bytes(b"")
    assert indexes
    assert subprocess.run(command, env=environment).returncode == 0
