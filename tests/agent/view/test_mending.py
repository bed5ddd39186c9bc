"""A camera that sways, is handled, films under a flickering lamp, or goes into night mode."""

import cv2
import numpy as np
import pytest

from harness.footage import analysed, frames_of
from shoalwatch.demo.reef import HEIGHT, WIDTH, Reef
from shoalwatch_agent.geometry.boxes import centres
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.summaries.clips import BOX, TIME_S
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.view.mending import mended
from shoalwatch_agent.view.night import NightWatch
from shoalwatch_agent.view.sway import WayBack
from shoalwatch_agent.view.usual import UsualView

NO_FISH = np.zeros((0, 3))


def shifted(image, x, y):
    return cv2.warpAffine(image, np.float32([[1, 0, x], [0, 1, y]]), (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)


def sway(time_s):
    return 7 * np.sin(1.7 * time_s), 4 * np.sin(2.3 * time_s)


def banded(reef, fish, time_s):
    return reef.picture(fish, 0.8 + 0.18 * np.sin(np.arange(HEIGHT)[:, None, None] / 17 + 23 * time_s))


def grey(image):
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def unrest(frames):
    """How much the middle of the picture varies over time, in grey levels."""
    return np.std([frame.picture.y[20:-20, 20:-20] for frame in frames], 0).mean()


def as_mended(frames):
    night = NightWatch(CameraSettings(), Site(), UsualView(), None)
    return [frame for frame, _ in mended(frames, Masks((), (HEIGHT, WIDTH)), night, WayBack())]


@pytest.mark.parametrize(
    "filmed",
    [lambda reef, t: shifted(reef.picture(NO_FISH), *sway(t)), lambda reef, t: banded(reef, NO_FISH, t)],
    ids=["sway", "bands"],
)
def test_sway_and_bands_are_taken_out_from_the_first_frame(filmed):
    reef = Reef()
    frames = list(frames_of(lambda time_s: filmed(reef, time_s), 10))
    assert unrest(as_mended(frames)) < 0.4 * unrest(frames)
    (clip,), _, _ = analysed(iter(frames))
    assert clip.all_fish.max_n == 0
    assert clip.view == "clear"


def test_a_steady_picture_full_of_fish_is_left_as_it_is():
    reef = Reef(fish=20)
    frames = list(frames_of(lambda time_s: reef.picture(reef.fish_at(time_s)), 10))
    assert all(np.array_equal(a.picture.y, b.picture.y) for a, b in zip(frames, as_mended(frames), strict=True))


def test_boxes_fit_the_frames_as_they_were_filmed():
    reef = Reef()
    _, _, rows = analysed(frames_of(lambda t: shifted(reef.picture(reef.fish_at(t)), *sway(t)), 12))
    errors = []
    for time_s, centre in zip(rows[:, TIME_S], centres(rows[:, BOX]), strict=True):
        truth = reef.fish_at(time_s)[:, :2] + sway(time_s)
        errors.append(np.hypot(*(truth - centre).T).min())
    assert len(errors) > 200
    assert np.median(errors) < 2.5


def test_time_in_which_the_camera_is_handled_is_not_observed_and_leaves_no_ghosts():
    reef = Reef()
    elsewhere = np.vstack([np.hstack([Reef(4 * a + b).picture(NO_FISH)[-60:] for b in range(4)]) for a in range(8)])

    def picture(time_s):
        if time_s >= 8:
            return reef.picture(NO_FISH)
        left = int(100 * time_s)
        top = int(120 + 100 * np.sin(time_s))
        return elsewhere[top : top + HEIGHT, left : left + WIDTH].copy()

    (clip,), _, _ = analysed(frames_of(picture, 20))
    assert clip.view_s["handled"] == pytest.approx(8, abs=1)
    assert clip.observed_s == pytest.approx(12, abs=1)
    assert clip.all_fish.max_n == 0


def test_night_mode_is_told_and_its_fish_are_still_counted():
    reef = Reef()

    def windows(change):
        def picture(time_s):
            image = reef.picture(reef.fish_at(time_s))
            return change(image) if time_s >= 10 else image

        (clip,), _, _ = analysed(frames_of(picture, 20))
        return clip.windows

    _, by_day = windows(np.copy)
    dusk, by_night = windows(grey)
    assert dusk.view == "clear"
    assert by_night.view == "night"
    assert by_night.observed_s == 10
    assert by_night.fish == pytest.approx(by_day.fish, rel=0.15)


def test_a_camera_that_has_never_shown_colour_is_not_taken_to_be_in_night_mode():
    reef = Reef()
    (clip,), _, _ = analysed(frames_of(lambda time_s: grey(reef.picture(reef.fish_at(time_s))), 10))
    assert clip.view == "clear"
