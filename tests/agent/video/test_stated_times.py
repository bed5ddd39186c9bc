"""When footage was taken, by what cameras and recorders really write into it."""

import json
import subprocess
from datetime import UTC, datetime

from harness.footage import film
from harness.support import program, shoalwatch
from shoalwatch_agent.video.files import VideoFile


def remuxed(source, out, *options):
    subprocess.run([program("ffmpeg"), "-v", "error", "-i", source, "-c", "copy", *options, out], check=True)
    return out


def clips_in(results):
    return {path.stem: json.loads(path.read_text())[-1] for path in results.glob("*.json")}


def test_gopro_chapters_are_in_local_time_and_follow_each_other(tmp_path):
    card = tmp_path / "card"
    card.mkdir()
    for seed, name in enumerate(("GH010137", "GH020137", "GH030138", "GOPR0009", "GP010009")):
        stamp = "-metadata", "creation_time=2024-06-01T09:30:00Z"
        remuxed(film(tmp_path / "a.mp4", 2, seed=seed), card / f"{name}.MP4", *stamp)
    said = shoalwatch("analyse", card, "--timezone", "Australia/Brisbane", "--out", tmp_path / "out").stdout
    clips = clips_in(tmp_path / "out")
    assert {name: clip["start"] for name, clip in clips.items()} == {
        "GH010137": "2024-05-31T23:30:00Z",
        "GH020137": "2024-05-31T23:30:02Z",
        "GH030138": "2024-05-31T23:30:00Z",
        "GOPR0009": "2024-05-31T23:30:00Z",
        "GP010009": "2024-05-31T23:30:02Z",
    }
    assert [name for name, clip in clips.items() if clip["time_in_doubt"]] == ["GH030138"]
    assert "an earlier chapter is missing" in said


def test_phones_are_read_as_they_mean_it(tmp_path):
    source = film(tmp_path / "a.mp4", 4)
    tags = ["-movflags", "use_metadata_tags", "-metadata"]
    ended = "-metadata", "creation_time=2024-06-01T09:30:04Z"
    android = remuxed(source, tmp_path / "b.mp4", *tags, "com.android.version=14", *ended)
    apple = remuxed(source, tmp_path / "c.mov", *tags, "com.apple.quicktime.creationdate=2024-06-01T11:30:00+0200")
    assert {VideoFile(path).created.time for path in (android, apple)} == {datetime(2024, 6, 1, 9, 30, tzinfo=UTC)}


def test_a_recorders_files_are_analysed_or_counted_and_what_is_assumed_is_said(tmp_path):
    card = tmp_path / "card"
    card.mkdir()
    source = film(tmp_path / "a.mp4")
    remuxed(source, card / "20240601093000.dav", "-f", "mpegts")
    remuxed(source, card / "20240601094000.h264")
    remuxed(source, card / "01_06_2024_10_00.mkv")
    (card / "index.idx").write_text("a recorder's own")
    command = "analyse", card, "--timezone", "UTC", "--out", tmp_path / "out"
    done = shoalwatch(*command)
    assert "frames a second are assumed" in done.stderr
    assert "1 .idx" in done.stderr
    for advice in ("--fps", "--date-order"):
        assert advice in done.stdout
    certain = [name for name, clip in clips_in(tmp_path / "out").items() if not clip["time_in_doubt"]]
    assert certain == ["20240601093000"]
    assert "doubt" not in shoalwatch(*command, "--fps", 10, "--date-order", "DMY").stdout
