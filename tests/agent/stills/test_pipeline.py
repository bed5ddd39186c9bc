import os
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest

from harness.pictures import RedFinder, photograph
from harness.records import NOON
from shoalwatch_agent.evaluation.datasets import read_dataset
from shoalwatch_agent.files.box_tables import read_boxes
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.stills.pipeline import StillPipeline


def clips_of(path, start=None, timezone=None, **camera):
    return list(StillPipeline(CameraSettings(**camera), Site(timezone=timezone), RedFinder()).clips(path, start))


def test_each_picture_is_a_clip_of_one_second_and_each_fish_a_sighting(tmp_path):
    for name, fish in (("20230914-080036-IPC608_8B64_165.jpg", 3), ("20230914-083036-IPC608_8B64_165.jpg", 0)):
        photograph(tmp_path / "reef" / name, fish)
    busy, empty = clips_of(tmp_path / "reef", timezone="Europe/Madrid")
    assert busy.file == "reef/20230914-080036-IPC608_8B64_165.jpg"
    assert busy.start == datetime(2023, 9, 14, 6, 0, 36, tzinfo=UTC)
    assert busy.observed_s == 1
    assert busy.all_fish.max_n == 3
    assert busy.all_fish.mean_count == 3
    assert len(busy.sightings) == 3
    assert busy.windows[0].activity is None
    assert empty.all_fish.max_n == 0


def test_the_time_comes_from_the_name_then_exif_then_the_files_date(tmp_path):
    photograph(tmp_path / "a-20240601T120000Z.jpg", taken="2020:01:01 00:00:00")
    photograph(tmp_path / "b.jpg", taken="2024:06:01 21:00:00", offset="+09:00")
    photograph(tmp_path / "c.jpg", taken="2024:06:01 20:00:00", offset="   :  ")
    os.utime(photograph(tmp_path / "d.jpg", taken="0000:00:00 00:00:00"), (0, NOON.timestamp()))
    clips = clips_of(tmp_path, timezone="Asia/Taipei")
    assert [clip.start for clip in clips] == [NOON] * 4
    assert [clip.time_source for clip in clips] == ["name", "metadata", "metadata", "modified"]
    assert [clip.time_in_doubt for clip in clips] == [False, False, False, True]


@pytest.mark.parametrize(("fps", "seconds"), [(None, [0, 1800, 7200]), (0.1, [0, 10, 20])])
def test_a_start_moves_the_whole_series_and_a_rate_spaces_it(fps, seconds, tmp_path):
    for clock in ("0000", "0030", "0200"):
        photograph(tmp_path / f"20000101-{clock}.jpg")
    assert [(clip.start - NOON).total_seconds() for clip in clips_of(tmp_path, NOON, fps=fps)] == seconds


@pytest.mark.parametrize(("level", "view"), [(4, "dark"), (128, "fouled"), (255, "fouled")])
def test_a_dark_or_blank_picture_is_not_zero_fish(level, view, tmp_path):
    picture = np.full((160, 240, 3), level, np.uint8)
    cv2.putText(picture, "2023-09-14", (2, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 255))
    for name in ("20230914-0000.jpg", "20230914-0030.jpg"):
        cv2.imwrite(str(tmp_path / name), picture)
    first, second = clips_of(tmp_path)
    assert first.view == view
    assert first.all_fish is None
    assert first.observed_s == 0
    assert first.id != second.id


def test_masks_and_a_tanks_outline_apply_and_motion_is_left_empty(tmp_path):
    settings = {"detection": {"masks": [(0, 0, 0.2, 1)]}, "tank": {"rectangle": (0, 0, 0.75, 1)}}
    (clip,) = clips_of(photograph(tmp_path / "tray.png", 10), profile="tank", **settings)
    assert clip.all_fish.max_n == 6
    assert clip.windows[0].tank.speed_bl_s is None
    assert clip.windows[0].tank.motionless is None
    assert clip.windows[0].tank.polarisation is None
    assert clip.windows[0].tank.nearest_neighbour_bl == pytest.approx(30 / np.hypot(24, 12), rel=0.01)
    assert not any(seen.species_certainty for seen in clip.sightings)


def test_a_grey_picture_from_a_colour_camera_is_night_mode(tmp_path):
    grey = cv2.imread(str(photograph(tmp_path / "1.jpg")), cv2.IMREAD_GRAYSCALE)
    cv2.imwrite(str(tmp_path / "2.jpg"), grey)
    assert [clip.view for clip in clips_of(tmp_path)] == ["clear", "night"]
    assert [clip.view for clip in clips_of(tmp_path / "2.jpg")] == ["clear"]


def test_the_count_of_a_heap_of_fish_is_a_lower_bound(tmp_path):
    np.savetxt(tmp_path / "boxes.txt", [[1, -1, 5 * step, 4 * step, 120, 80] for step in range(20)], "%d", ",")
    pipeline = StillPipeline(CameraSettings(profile="tank"), Site(), read_boxes(tmp_path / "boxes.txt"))
    (clip,) = pipeline.clips(photograph(tmp_path / "pen.jpg"))
    assert clip.lower_bound
    assert clip.all_fish.max_n == 20
    assert clip.windows[0].tank.nearest_neighbour_bl is None


def test_a_series_shows_that_the_species_model_does_not_know_the_site(data, tmp_path):
    """None of its species lives in the Mediterranean."""
    rows = []
    for picture in read_dataset(data / "stills/train/observatory.zip")[:20]:
        cv2.imwrite(str(tmp_path / f"{picture.frame:02}.jpg"), picture.read())
        rows += [[picture.frame, -1, *box] for box in picture.boxes]
    np.savetxt(tmp_path / "boxes.txt", rows, "%d", ",")
    clips = StillPipeline(CameraSettings(), Site(), read_boxes(tmp_path / "boxes.txt")).clips(tmp_path)
    sure = [seen.sure for clip in clips for seen in clip.sightings]
    assert len(sure) == len(rows)
    assert np.mean(sure) < 0.02
