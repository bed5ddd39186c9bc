"""When footage was taken, by the names that cameras and recorders really give it."""

import os
from datetime import datetime

import pytest

from shoalwatch_agent.video.start_time import start_time
from shoalwatch_agent.video.stated_times import parsed

COPIED = "2001-09-09T01:46:40"


def timed(path, created=None, zone="UTC", order=None, modified=COPIED, given=None):
    """The start in UTC of a file of that name, where that came from, and whether it is in doubt."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.utime(path, (0, datetime.fromisoformat(f"{modified}Z").timestamp()))
    option = datetime.fromisoformat(given) if given else None
    start = start_time(path, parsed(created), option, zone, order)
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
