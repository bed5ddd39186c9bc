"""What a live camera leaves on the device, even when its agent is killed."""

import gzip
import json
import subprocess
import zipfile
from datetime import datetime

import av
import cv2
import numpy as np
import pytest

from harness.cameras import RtspCamera, camera_film
from harness.rig import kill, rows
from harness.support import SHOALWATCH, shoalwatch, table, wait_for


def unix_time(stored):
    return datetime.fromisoformat(f"{stored}Z").timestamp()


def fetched(site, clip, what):
    said = shoalwatch("fleet", "fetch", "reef", clip, what, "--db", site.db, "--out", site.folder / "got").stdout
    return site.folder / said.removeprefix("Wrote ").strip()


def packet_endings(video):
    with av.open(video) as container:
        return [bytes(packet)[-40:] for packet in container.demux()]


def clips_on_analysing_again(site, video):
    shoalwatch("analyse", video, "--out", site.folder / "again", "--config", site.config)
    _deployment, _analysis, *clips = json.loads((site.folder / "again" / f"{video.stem}.json").read_text())
    return clips


def assert_boxes_crops_and_thumbnail_are_kept(site, clip):
    boxes = table(gzip.decompress(fetched(site, clip, "boxes").read_bytes()).decode())
    with zipfile.ZipFile(fetched(site, clip, "crops")) as crops:
        assert set(crops.namelist()) == {f"{row['track']}.jpg" for row in boxes}
        jpeg = crops.read(crops.namelist()[0])
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (112, 112, 3)
    assert 25 < max(float(row["time"]) for row in boxes) < 30
    assert site.rows(f"SELECT count(*) FROM thumbnails WHERE clip = '{clip}'") == [(1,)]


def test_a_kill_loses_little_and_the_saved_video_is_the_same_clip_again(site, spawn):
    original = camera_film(site.folder / "a.mp4")
    camera = RtspCamera(site.folder, spawn)
    camera.start(original)
    site.centre()
    site.configure(camera.url, camera={"clip_s": 30})
    agent = spawn(site.agent_command())
    ((whole_clip, start, frames),) = site.until("SELECT id, start, frames_analysed FROM clips")
    status = ["agent", "status", "--config", site.config]
    assert "analysing 320 x 240" in shoalwatch(*status).stdout
    assert_boxes_crops_and_thumbnail_are_kept(site, whole_clip)

    second_clip = "SELECT body ->> 'duration_s' FROM checkpoints WHERE body ->> 'offset_s' = 30"
    ((saved_s,),) = wait_for(lambda: rows(site.edge / "edge.db", second_clip))
    kill(agent)
    wait_for(lambda: "not running" in subprocess.run([*SHOALWATCH, *status], capture_output=True, text=True).stdout)
    spawn(site.agent_command())
    cut_clip, complete, duration_s = site.until(
        f"SELECT id, complete, duration_s FROM clips WHERE id != '{whole_clip}'"
    )[0]
    assert not complete
    assert duration_s == saved_s == 20  # All that was saved is kept, and it is saved every 20 s.
    ((outage_start,),) = site.until("SELECT start FROM outages WHERE cause = 'stopped' AND end IS NOT NULL")
    assert unix_time(outage_start) - unix_time(start) == pytest.approx(30 + duration_s, abs=1.5)

    cut_video = fetched(site, cut_clip, "video")
    assert set(packet_endings(cut_video)[:50]) <= set(packet_endings(original))  # It was not encoded again.
    assert [clip["id"] for clip in clips_on_analysing_again(site, cut_video)] == [cut_clip]
    (again,) = clips_on_analysing_again(site, fetched(site, whole_clip, "video"))
    assert again["id"] == whole_clip
    assert again["frames_analysed"] == pytest.approx(frames, abs=15)
    assert datetime.fromisoformat(again["start"]).timestamp() == pytest.approx(unix_time(start), abs=0.05)
