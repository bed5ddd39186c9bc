from dataclasses import replace
from datetime import UTC, timedelta

import cv2
import numpy as np
import pytest

from harness.support import NOON, analysed, frames_of
from shoalwatch.demo.reef import Reef
from shoalwatch.demo.tank import Tank
from shoalwatch_agent.alerts.camera_alerts import CameraAlerts
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.video.start_time import StartTime

STILL = Reef().picture(Reef().fish_at(10))
NOISE = np.random.default_rng(0)


def noisy(image):
    return (image + NOISE.integers(-3, 4, image.shape)).clip(0, 255).astype(np.uint8)


def dark(image):
    return noisy(image * 0.03)


def dark_with_a_clock(image):
    return cv2.putText(dark(image), "2024-06-01 12:00", (2, 14), 0, 0.5, (255, 255, 255), 2)


def fouled(image):
    image[:, :200] = noisy(np.full_like(image[:, :200], 90))
    return image


def scene(change, from_s=10, to_s=20, seconds=30):
    reef = Reef()

    def picture(time_s):
        image = reef.picture(reef.fish_at(time_s))
        return change(image) if from_s <= time_s < to_s else image

    return frames_of(picture, seconds, fps=5)


@pytest.mark.parametrize(
    ("change", "state", "observed"),
    [
        (lambda image: image, "clear", True),
        (lambda image: noisy(image * 0.5), "clear", True),
        (lambda image: noisy(image * 0.3 + 100), "murky", True),
        (lambda image: noisy(image * 0.07 + 120), "murky", False),
        (dark, "dark", False),
        (dark_with_a_clock, "dark", False),
        (lambda image: noisy(np.full_like(image, 140)), "fouled", False),
        (fouled, "fouled", False),
        (lambda _: STILL, "frozen", False),
    ],
)
def test_each_state_is_told_and_blind_time_is_not_observed(change, state, observed):
    (clip,), _, _ = analysed(scene(change))
    assert [window.view for window in clip.windows] == ["clear", state, "clear"]
    assert clip.observed_s == pytest.approx(30 if observed else 20, abs=1.5)
    assert clip.windows[1].observed_s == pytest.approx(10 * observed, abs=1.3)


def test_a_moved_camera_is_told_once_and_counting_goes_on():
    (clip,), _, _ = analysed(scene(lambda image: np.roll(image, 40, 1), 12, 30))
    assert [window.view for window in clip.windows] == ["clear", "moved", "clear"]
    assert clip.measures.shift == pytest.approx(40 / 320, abs=0.02)
    assert clip.all_fish.max_n <= 7  # Six fish, and the picture's seam can cut one in two.
    assert clip.windows[2].fish > 1


def test_open_water_is_not_obscured_when_its_fish_leave():
    reef = Reef()
    (clip,), alerts, _ = analysed(frames_of(lambda time_s: reef.picture(reef.fish_at(time_s / 20)), 600, fps=1))
    assert (clip.view_s, alerts) == ({"clear": 600}, [])


@pytest.mark.parametrize("light", [0.02, 0.08, 0.15, 0.3])
def test_a_tank_whose_light_fails_is_blind_or_still_counted_and_never_crowded(light):
    tank = Tank()

    def picture(time_s):
        tank.swim("normal")
        return noisy(tank.picture() * (light if time_s >= 10 else 1))

    (clip,), _, _ = analysed(frames_of(picture, 40, fps=10), profile="tank")
    for window in clip.windows[2:]:
        if light < 0.1:
            assert (window.view, window.tank.welfare, window.fish) == ("dark", "blind", None)
        else:
            assert window.view in ("clear", "murky")
            assert window.fish == pytest.approx(10, abs=1.5)


def test_a_video_that_begins_in_the_dark_is_counted_once_it_is_light():
    (clip,), _, _ = analysed(scene(dark, 0, 10, 40))
    assert [window.view for window in clip.windows] == ["dark", "clear", "clear", "clear"]
    assert 2 < clip.windows[-1].fish < 5
    assert clip.all_fish.max_n <= 7


@pytest.mark.parametrize("profile", ["reef", "tank"])
def test_noise_that_survives_only_in_key_frames_is_no_frozen_camera(profile):
    keys = [noisy(STILL) for _ in range(10)]
    (clip,), alerts, _ = analysed(frames_of(lambda time_s: keys[int(time_s // 6)], 60, fps=5), profile=profile)
    assert ([window.observed_s for window in clip.windows[2:]], alerts) == ([10] * 4, [])


def test_damaged_frames_are_not_observed():
    frames = (replace(frame, damaged=10 <= frame.time_s < 18) for frame in scene(lambda image: image))
    (clip,), _, _ = analysed(frames)
    assert [(window.view, window.observed_s) for window in clip.windows] == [
        ("clear", 10),
        ("corrupt", 2),
        ("clear", 10),
    ]


def test_past_500_fish_the_count_is_a_lower_bound():
    def picture(time_s):
        image = noisy(cv2.resize(STILL, (480, 270)))
        if time_s >= 10:
            for y, x in np.mgrid[0:6, 0:6].reshape(2, -1).T:
                image[y::14, (x + int(time_s * 15)) % 14 :: 14] = 255
        return image

    (clip,), _, _ = analysed(frames_of(picture, 20, fps=5), detection={"method": "blobs"})
    crowded = clip.windows[1]
    assert crowded.view == "crowded"
    assert crowded.lower_bound
    assert crowded.activity > 5


def test_a_clip_that_sees_nothing_has_no_counts():
    (clip,), _, _ = analysed(scene(dark, 0, 30))
    assert (clip.view, clip.observed_s, clip.all_fish, clip.species) == ("dark", 0, None, [])


def at(hour, zone=UTC):
    return StartTime(NOON + timedelta(hours=hour - 12), "option", False, zone)


def test_one_episode_is_one_alert_raised_and_then_cleared():
    _, (raised, cleared), _ = analysed(scene(dark, 10, 70, 80))
    assert (raised.id, raised.complete, cleared.complete) == (cleared.id, False, True)
    assert (raised.raised - NOON).total_seconds() == pytest.approx(30, abs=1)
    assert (cleared.cleared - NOON).total_seconds() == pytest.approx(75, abs=1)
    assert "dark" in raised.message


TAIWAN = Site(latitude=21.95, longitude=120.75)


@pytest.mark.parametrize(
    ("start", "site", "camera", "expected"),
    [
        (at(12), Site(), {}, 1),
        (at(23), Site(), {}, 0),
        (at(12, None), Site(), {}, 0),
        (at(12), TAIWAN, {}, 0),
        (at(23), TAIWAN, {}, 1),
        (at(12), Site(), {"profile": "tank", "lit_hours": ["18:00", "06:00"]}, 0),
        (StartTime(NOON, "clock", False, None), Site(), {"lit_hours": ["00:00", "00:00"]}, 1),
        (at(23), Site(), {"profile": "tank", "lit_hours": ["18:00", "06:00"]}, 1),
    ],
    ids=["noon", "night", "no clock", "after sunset", "after sunrise", "lights out", "always lit", "lights on"],
)
def test_darkness_is_a_fault_only_when_it_should_be_light(start, site, camera, expected):
    assert len(analysed(scene(dark, 0, 30), start, site, **camera)[1]) == expected


def test_an_alert_left_open_is_cleared_by_a_later_file_and_not_raised_again():
    (raised,) = analysed(scene(dark, 0, 30))[1]
    lookout = CameraAlerts(CameraSettings(), Site(), [raised])
    assert analysed(scene(dark, 0, 30), at(13), lookout=lookout)[1] == []
    (cleared,) = analysed(scene(dark, 0, 0, 10), at(14), lookout=lookout)[1]
    assert (cleared.id, cleared.complete) == (raised.id, True)
