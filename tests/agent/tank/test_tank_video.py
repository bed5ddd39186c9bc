from datetime import time

import cv2
import numpy as np
import pytest

from harness import tanks
from harness.footage import AT_NOON, analysed, frames_of
from shoalwatch.demo.tank import SETTINGS, SIDE, Tank
from shoalwatch_agent.detection.scenery import Scenery
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.summaries.clips import FRAME
from shoalwatch_agent.tank.proposal import propose_outline
from shoalwatch_agent.tank_settings import TankSettings
from shoalwatch_agent.video.frames import Picture
from shoalwatch_agent.video.origin import Origin

FISH_LENGTH_PX = 28


def swimming(seconds, mood="normal", change=lambda image: image, tank=None):
    tank = tank or Tank()

    def picture_at(_):
        tank.swim(mood)
        return change(tank.picture())

    return frames_of(picture_at, seconds)


def last_window(frames, **settings):
    clips, _, _ = analysed(frames, profile="tank", tank=SETTINGS.model_dump() | settings)
    return clips[0].windows[-1].cells()


@pytest.mark.parametrize(("name", "fish"), tanks.ZEBRAFISH.items())
class TestZebrafish:
    def test_the_count_is_right_without_being_told(self, data, name, fish):
        assert tanks.Analysed(data / "tank" / name).count_error(fish, tanks.SETTLING_S) < 0.25

    def test_still_fish_stay_counted_and_are_reported(self, data, name, fish):
        # A fish counts as still about 15 s after it stops, and must then stay so for 120 s and a whole window.
        result = tanks.ending_still(data / "tank" / name, 180)
        assert result.windows[-2][1].fish == pytest.approx(fish, abs=1.1)  # Two of the eight end up overlapping.
        assert [alert.type for alert in result.alerts] == ["motionless-fish"]

    def test_the_count_falls_when_fish_are_taken_out(self, data, name, fish):
        assert tanks.painted_out(data / "tank" / name, fish).count_error < 0.4

    def test_speed_follows_the_clock(self, data, name, fish):
        half, usual, double = (tanks.Analysed(data / "tank" / name, speed).speed_bl_s() for speed in (0.5, 1, 2))
        assert half / usual == pytest.approx(0.5, rel=0.1)
        assert double / usual == pytest.approx(2, rel=0.1)


def test_activity_tells_feeding_from_normal(data):
    assert tanks.feeding_auc(data / "feeding/aquarium-2.mp4") > 0.9


@pytest.mark.parametrize(("name", "most_error"), [("catfish-1.mp4", 0.8), ("catfish-2.mp4", 0.3)])
def test_catfish_are_counted_whether_they_swim_or_rest(data, name, most_error):
    assert tanks.Analysed(data / "farm" / name).count_error(tanks.CATFISH[name], from_s=0) < most_error


def test_the_round_tank_has_a_believable_lower_bound(data):
    result = tanks.Analysed(data / "tank/round-tank.mp4")
    assert 3 < np.median(result.counts) < 12
    assert np.mean([window.lower_bound for _, window in result.windows]) > 0.5


@pytest.mark.parametrize(("change", "shade"), [(np.copy, None), (cv2.bitwise_not, "light")], ids=["dark", "light"])
def test_metrics_of_a_simulated_tank(change, shade):
    window = last_window(swimming(20, change=change), fish_shade=shade)
    assert window["fish"] == pytest.approx(10, abs=0.1)
    assert window["motionless"] == 0
    assert window["speed_bl_s"] == pytest.approx(1.2, rel=0.1)
    tank_width_px = 0.94 * SIDE
    assert window["length_cm"] == pytest.approx(FISH_LENGTH_PX / tank_width_px * SETTINGS.width_cm, rel=0.1)
    assert window["height"] is None


def test_the_snout_leads():
    tank = Tank()
    pipeline = Pipeline(CameraSettings(profile="tank"), Site())
    origin = Origin("s", "f", AT_NOON, pipeline.analysis, pipeline.deployment)
    (result,) = pipeline.run(swimming(8, tank=tank), origin, keep="boxes")
    in_last_frame = result.rows[:, FRAME] == 80
    places, confidences = np.dsplit(result.keypoints[in_last_frame].reshape(10, 7, 3), [2])
    found_snouts = places[:, 0]
    forwards = np.column_stack([np.cos(tank.headings), np.sin(tank.headings)])
    true_snouts = tank.positions + FISH_LENGTH_PX / 2 * forwards
    misses = np.linalg.norm(found_snouts[:, None] - true_snouts, axis=2).min(axis=0)
    assert np.median(misses) < 0.1 * FISH_LENGTH_PX
    assert (confidences > 0.6).mean() > 0.9


def test_a_fish_that_rests_from_the_first_frame_is_counted():
    resting = Tank(fish=1)
    resting.positions[:] = 70, 160
    patch = resting.picture()[135:185, 45:95]

    def with_it(image):
        image[135:185, 45:95] = np.minimum(image[135:185, 45:95], patch)
        return image

    assert last_window(swimming(20, "inlet", with_it, Tank(fish=3)))["fish"] == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize("dark_s", [(0, 10), (10, 20)], ids=["from the start", "later"])
def test_fish_are_counted_again_when_the_lights_come_on(dark_s):
    tank = Tank()
    lights_off_s, lights_on_s = dark_s

    def picture_at(time_s):
        tank.swim("normal")
        return tank.picture() // 30 if lights_off_s <= time_s < lights_on_s else tank.picture()

    assert last_window(frames_of(picture_at, 40))["fish"] == pytest.approx(10, abs=0.2)


def test_a_side_view_has_height():
    tank = Tank(fish=4)

    def near_the_top(_):
        tank.positions[:] = [(100 + 40 * index + 20 * np.sin(tank.headings[0]), 50) for index in range(4)]
        tank.headings[:] += 0.2
        return tank.picture()

    window = last_window(frames_of(near_the_top, 10), view="side", circle=None)
    assert window["height"] == pytest.approx(1 - 50 / SIDE, abs=0.01)
    assert window["surface_share"] == 1
    assert window["wall_share"] is None


def test_the_stated_number_of_fish_is_never_exceeded():
    assert last_window(swimming(10), fish=6)["max_n"] == 6


def test_a_tank_too_crowded_to_track_still_has_activity():
    tank = Tank(fish=500)
    random = np.random.default_rng(0)

    def picture(_):
        tank.positions[:] = random.uniform(10, 310, (500, 2))
        return tank.picture()

    window = last_window(frames_of(picture, 10))
    assert window["view"] == "crowded"
    assert window["lower_bound"]
    assert window["activity"] > 10


@pytest.mark.slow
def test_a_heap_of_fish_at_the_inlet_is_still_seen_there():
    tank = Tank(fish=80)

    def picture_at(time_s):
        tank.swim("normal" if time_s < 10 else "inlet")
        return tank.picture()

    window = last_window(frames_of(picture_at, 60))
    assert window["fish"] > 20
    assert window["inlet_share"] > 0.8


def test_a_clip_carries_a_density_map_for_each_feeding_phase():
    settings = SETTINGS.model_dump() | {"feeding": [["12:00:10", "12:00:20"]], "around_feeding_s": 10}
    (clip,), _, _ = analysed(swimming(40), profile="tank", tank=settings)
    assert [window.tank.feeding for window in clip.windows] == ["before", "during", "after", "none"]
    cells = np.array(clip.tank.density["during"])
    assert cells.shape == (16, 16)
    assert cells[0, 0] == 0
    assert cells.sum() == pytest.approx(1000, abs=30)


def test_feeding_may_span_midnight():
    settings = TankSettings(feeding=[["23:55", "00:05"]])
    assert settings.feeding_phase(time(23, 50)) == "before"
    assert settings.feeding_phase(time(0, 0)) == "during"
    assert settings.feeding_phase(time(0, 10)) == "after"
    assert settings.feeding_phase(time(0, 20)) == "none"


def test_a_round_outline_is_proposed():
    pictures = [frame.picture for frame in swimming(6)][::4]
    assert propose_outline(pictures, Scenery(pictures).picture)["circle"] == pytest.approx(SETTINGS.circle, abs=0.02)


def test_a_rectangular_outline_is_proposed():
    picture = Picture.from_bgr(
        cv2.rectangle(np.full((200, 400, 3), 20, np.uint8), (40, 20), (380, 190), (180,) * 3, -1)
    )
    assert propose_outline([picture], picture)["rectangle"] == pytest.approx([0.1, 0.1, 0.85, 0.85], abs=0.02)
