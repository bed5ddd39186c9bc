"""The states of the view, as a clip tells them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from harness.footage import analysed, frames_of
from shoalwatch.demo.reef import Reef
from shoalwatch.demo.tank import Tank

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
    assert clip.windows[1].observed_s == pytest.approx(10 if observed else 0, abs=1.3)


def test_a_moved_camera_is_told_once_and_counting_goes_on():
    (clip,), _, _ = analysed(scene(lambda image: np.roll(image, 40, 1), 12, 30))
    assert [window.view for window in clip.windows] == ["clear", "moved", "clear"]
    assert clip.measures.shift == pytest.approx(40 / 320, abs=0.02)
    assert clip.all_fish.max_n <= 7  # Six fish, and the picture's seam can cut one in two.
    assert clip.windows[2].fish > 1


def test_open_water_is_not_obscured_when_its_fish_leave():
    reef = Reef()
    (clip,), alerts, _ = analysed(frames_of(lambda time_s: reef.picture(reef.fish_at(time_s / 20)), 600, fps=1))
    assert clip.view_s == {"clear": 600}
    assert alerts == []


@pytest.mark.parametrize("light", [0.02, 0.08, 0.15, 0.3])
def test_a_tank_whose_light_fails_is_blind_or_still_counted_and_never_crowded(light):
    tank = Tank()

    def picture(time_s):
        tank.swim("normal")
        return noisy(tank.picture() * (light if time_s >= 10 else 1))

    (clip,), _, _ = analysed(frames_of(picture, 40, fps=10), profile="tank")
    for window in clip.windows[2:]:
        if light < 0.1:
            assert window.view == "dark"
            assert window.tank.welfare == "blind"
            assert window.fish is None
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
    assert [window.observed_s for window in clip.windows[2:]] == [10] * 4
    assert alerts == []


def test_damaged_frames_are_not_observed():
    frames = (replace(frame, damaged=10 <= frame.time_s < 18) for frame in scene(lambda image: image))
    (clip,), _, _ = analysed(frames)
    assert [window.view for window in clip.windows] == ["clear", "corrupt", "clear"]
    assert [window.observed_s for window in clip.windows] == [10, 2, 10]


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
    assert clip.view == "dark"
    assert clip.observed_s == 0
    assert clip.all_fish is None
    assert clip.species == []
