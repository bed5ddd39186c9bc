"""When footage was taken, as cameras and recorders really write it."""

import json
import os
import subprocess
from datetime import UTC, datetime

import pytest

from harness.support import film, program, shoalwatch
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.start_time import start_time
from shoalwatch_agent.video.stated_times import parsed

COPIED = "2001-09-09T01:46:40"


def timed(path, created=None, zone="UTC", order=None, modified=COPIED, given=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.utime(path, (0, datetime.fromisoformat(f"{modified}Z").timestamp()))
    start = start_time(path, parsed(created), given and datetime.fromisoformat(given), zone, order)
    return f"{start.utc:%Y-%m-%dT%H:%M:%S}", start.source, start.in_doubt


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("201106051450-63cc_7.flv", "2011-06-05T14:50:00"),
        ("201106051450-12cc_7.flv", "2011-06-05T14:50:00"),
        ("201103090650-0a35_0.flv", "2011-03-09T06:50:00"),
        ("cam_21_06_2024__09_30.mp4", "2024-06-21T09:30:00"),
        ("06-21-2024 9.30.15 PM.mp4", "2024-06-21T21:30:15"),
        ("21062024_093015.mp4", "2024-06-21T09:30:15"),
        ("05.05.2024 09.30.avi", "2024-05-05T09:30:00"),
        ("1 Jun 2024 09h30m15s.mp4", "2024-06-01T09:30:15"),
        ("June 1, 2024 09-30-15.mp4", "2024-06-01T09:30:15"),
        ("Video 2024-06-01 at 09.30.15 PM.mov", "2024-06-01T21:30:15"),
        ("Pen 3 6-21-2024, 09.30.15 GMT+2 - 6-21-2024, 09.40.15 GMT+2.mp4", "2024-06-21T07:30:15"),
        ("2024-06-01T09:30:15.250-04:00.mkv", "2024-06-01T13:30:15"),
        ("20240601T093015+0800.mp4", "2024-06-01T01:30:15"),
        ("NVR_ch1_main_20240601093015_20240601100000.dav", "2024-06-01T09:30:15"),
        ("RecM01_20240601_093015_093115_6732808_1A468F9.mp4", "2024-06-01T09:30:15"),
        ("DJI_20240601093015_0001_D.MP4", "2024-06-01T09:30:15"),
        ("20240601_cam2_093015.mp4", "2024-06-01T09:30:15"),
        ("2024-06-01/09-30-15.mp4", "2024-06-01T09:30:15"),
        ("2024/06/01/093015.mp4", "2024-06-01T09:30:15"),
        ("2024-06-01/0930.mp4", "2024-06-01T09:30:00"),
        ("2024-06-01/001/dav/09/09.30.15-09.40.00[R][0@0][0].dav", "2024-06-01T09:30:15"),
        ("20240601/09/30.mp4", "2024-06-01T09:30:00"),
        ("2024060109/30M15S_1717234215.mp4", "2024-06-01T09:30:15"),
        ("2024Y06M01D09H/30M15S60.mp4", "2024-06-01T09:30:15"),
        ("trip 2024-05-28/2024-06-01/tank 2/09.30.15.mp4", "2024-06-01T09:30:15"),
    ],
)
def test_a_time_in_a_name_or_its_folders(tmp_path, name, expected):
    assert timed(tmp_path / name, "2020-01-01T00:00:00Z") == (expected, "name", False)


@pytest.mark.parametrize(
    "name", ["20240601T093015Z.mp4", "PXL_20240601_093015123.mp4", "recordings/2024-06-01/09/pen/30.15.mp4"]
)
def test_a_name_that_is_in_utc_takes_no_other_zone(tmp_path, name):
    assert timed(tmp_path / name, zone="Asia/Taipei") == ("2024-06-01T09:30:15", "name", False)


@pytest.mark.parametrize(
    ("name", "known", "expected"),
    [
        ("201103090650.flv", {"zone": "Asia/Taipei"}, ("2011-03-08T22:50:00", "name", False)),
        ("201103090650.flv", {"zone": None}, ("2011-03-09T06:50:00", "name", True)),
        ("201103090650.flv", {"given": "2024-06-01T09:30+08:00"}, ("2024-06-01T01:30:00", "option", False)),
        ("20241027_023000.mp4", {"zone": "Europe/Berlin"}, ("2024-10-27T00:30:00", "name", True)),
        ("01_06_2024_09_30.mp4", {}, ("2024-06-01T09:30:00", "name", True)),
        ("01_06_2024_09_30.mp4", {"order": "dmy"}, ("2024-06-01T09:30:00", "name", False)),
        ("01_06_2024_09_30.mp4", {"order": "mdy"}, ("2024-01-06T09:30:00", "name", False)),
        ("01_06_2024_09_30.mp4", {"created": "2024-01-06T09:30Z"}, ("2024-01-06T09:30:00", "name", False)),
        ("240601_093015.mp4", {}, ("2024-06-01T09:30:15", "name", True)),
        ("240601_093015.mp4", {"order": "ymd"}, ("2024-06-01T09:30:15", "name", False)),
        ("1717234215.mp4", {}, ("2024-06-01T09:30:15", "name", True)),
        ("1717234215.mp4", {"modified": "2024-06-01T09:40"}, ("2024-06-01T09:30:15", "name", False)),
        ("DSC_20240601_0007.mp4", {"created": "2024-06-01T14:00Z"}, ("2024-06-01T14:00:00", "metadata", False)),
        ("2024-06-01/000012.jpg", {}, ("2024-06-01T00:00:12", "name", True)),
        ("2024-06-01/GH010137.MP4", {}, ("2024-06-01T12:00:00", "modified", True)),
        ("dive 3 2024-06-01.mp4", {"modified": "2024-06-01T15:00"}, ("2024-06-01T15:00:00", "modified", True)),
        ("209913990000.mp4", {"created": "2021-05-21T11:59:10Z"}, ("2021-05-21T11:59:10", "metadata", False)),
        ("a.mp4", {"created": "1970-01-01T00:00:00Z"}, (COPIED, "modified", True)),
        (
            "a.mp4",
            {"created": "2024-06-01T09:30Z", "zone": "Asia/Taipei", "modified": "2024-06-01T01:31"},
            ("2024-06-01T01:30:00", "metadata", False),
        ),
    ],
)
def test_a_guess_is_in_doubt_until_something_settles_it(tmp_path, name, known, expected):
    assert timed(tmp_path / name, **known) == expected


def remuxed(source, out, *options):
    subprocess.run([program("ffmpeg"), "-v", "error", "-i", source, "-c", "copy", *options, out], check=True)
    return out


def clips_in(results):
    return {path.stem: json.loads(path.read_text())[-1] for path in results.glob("*.json")}


def test_gopro_chapters_are_in_local_time_and_follow_each_other(tmp_path):
    (card := tmp_path / "card").mkdir()
    for seed, name in enumerate(("GH010137", "GH020137", "GH030138", "GOPR0009", "GP010009")):
        stamp = "-metadata", "creation_time=2024-06-01T09:30:00Z"
        remuxed(film(tmp_path / "a.mp4", 2, seed=seed), card / f"{name}.MP4", *stamp)
    said = shoalwatch("analyse", card, "--timezone", "Australia/Brisbane", "--out", tmp_path / "out").stdout
    assert {name: (clip["start"][11:], clip["time_in_doubt"]) for name, clip in clips_in(tmp_path / "out").items()} == {
        "GH010137": ("23:30:00Z", False),
        "GH020137": ("23:30:02Z", False),
        "GH030138": ("23:30:00Z", True),
        "GOPR0009": ("23:30:00Z", False),
        "GP010009": ("23:30:02Z", False),
    }
    assert "an earlier chapter is missing" in said


def test_phones_are_read_as_they_mean_it(tmp_path):
    source, tags = film(tmp_path / "a.mp4", 4), ["-movflags", "use_metadata_tags", "-metadata"]
    ended = "-metadata", "creation_time=2024-06-01T09:30:04Z"
    android = remuxed(source, tmp_path / "b.mp4", *tags, "com.android.version=14", *ended)
    apple = remuxed(source, tmp_path / "c.mov", *tags, "com.apple.quicktime.creationdate=2024-06-01T11:30:00+0200")
    assert {VideoFile(path).created.time for path in (android, apple)} == {datetime(2024, 6, 1, 9, 30, tzinfo=UTC)}


def test_a_recorders_files_are_analysed_or_counted_and_what_is_assumed_is_said(tmp_path):
    (card := tmp_path / "card").mkdir()
    source = film(tmp_path / "a.mp4")
    remuxed(source, card / "20240601093000.dav", "-f", "mpegts")
    remuxed(source, card / "20240601094000.h264")
    remuxed(source, card / "01_06_2024_10_00.mkv")
    (card / "index.idx").write_text("a recorder's own")
    command = "analyse", card, "--timezone", "UTC", "--out", tmp_path / "out"
    done = shoalwatch(*command)
    assert "frames a second are assumed" in done.stderr
    assert "1 .idx" in done.stderr
    for advice in ("passed over, as neither videos nor pictures: 1", "--fps", "--date-order"):
        assert advice in done.stdout
    assert [name for name, clip in clips_in(tmp_path / "out").items() if not clip["time_in_doubt"]] == [
        "20240601093000"
    ]
    assert "doubt" not in shoalwatch(*command, "--fps", 10, "--date-order", "DMY").stdout


def test_pixels_that_are_not_square_give_the_same_figures(data, tmp_path):
    means = []
    for name, scale in (("square", "scale=960:540,setsar=1"), ("wide", "scale=720:540,setsar=4/3")):
        encode = [program("ffmpeg"), "-v", "error", "-i", data / "tank/round-tank.mp4", "-t", "4", "-vf", scale]
        subprocess.run([*encode, "-crf", "14", "-preset", "ultrafast", tmp_path / f"{name}.mp4"], check=True)
        frames = list(VideoFile(tmp_path / f"{name}.mp4").frames(640 * 480))
        means.append(frames[-1].picture.y.astype(int))
    assert means[0].shape == means[1].shape
    assert abs(means[0] - means[1]).mean() < 3  # Of 255. Resampling alone makes about 2.
    assert frames[0].source_size == (720, 540)
