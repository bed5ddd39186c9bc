"""Dense schools: telling one, and what is measured in it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from shoalwatch_agent.files.box_tables import read_boxes
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.schools.meter import SchoolMeter
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.summaries.windows import ONLY_WINDOW, FrameNote, close_window
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.view.samples import Sample

WIDTH = 320
HEIGHT = 180
FPS = 15
TIMES_S = np.arange(75) / FPS
EVERYWHERE = np.full((HEIGHT, WIDTH), 255, np.uint8)
CLEAR = Sample(time_s=0, state="clear", sees=True, brightness=0.5, contrast=0.1, obscured=0, change=1)


class Pen:
    """Simulated fish at many distances, which all swim at one speed in their own lengths."""

    def __init__(self, speed_bl_s=0.8, leftward=0.0, depths=(0, 1), fish=260):
        random = np.random.default_rng(0)
        self.lengths = np.sort(20 + 60 * random.random(fish) ** 4)
        self._starts = random.random(fish) * (WIDTH + 160)
        self._ys = random.uniform(*depths, fish) * HEIGHT
        self._velocities = np.where(random.random(fish) < leftward, -1, 1) * speed_bl_s * self.lengths
        self._shades = random.uniform(70, 130, fish) + self.lengths

    def boxes(self, time_s):
        xs = (self._starts + self._velocities * time_s) % (WIDTH + 160) - 120
        return np.column_stack([xs, self._ys - self.lengths / 8, self.lengths, self.lengths / 4])

    def picture(self, time_s):
        grey = np.full((HEIGHT, WIDTH), 60, np.uint8)
        for (left, top, width, height), shade in zip(self.boxes(time_s) * 16, self._shades, strict=True):
            for along, size, tone in ((0.5, 0.5, 1), (0.3, 0.1, 0.7), (0.7, 0.1, 1.2)):
                centre = round(left + along * width), round(top + height / 2)
                axes = round(size * width), round(size * height)
                cv2.ellipse(grey, centre, axes, 0, 0, 360, shade * tone, -1, cv2.LINE_AA, 4)
        return grey

    def tracks(self, nearest):
        tracks = [Track(number, given=True) for number in range(nearest)]
        for time_s in TIMES_S:
            for track, box in zip(tracks, self.boxes(time_s)[::-1], strict=False):
                left, _, length, _ = box
                if -length < left < WIDTH:
                    track.add(time_s, [*box, 1.0], 1.0)
        return [track for track in tracks if track.hits]


def window_of(tracks, crowded=False, sample=CLEAR):
    notes = [
        FrameNote(
            number=number,
            time_s=time_s,
            step_s=1 / FPS,
            scale=(1, 1),
            activity=0,
            damaged=False,
            crowded=crowded,
            skipped=0,
            sample=sample,
        )
        for number, time_s in enumerate(TIMES_S, 1)
    ]
    return close_window(ONLY_WINDOW, notes, tracks, 1 / FPS)


def school_in(picture_at, tracks):
    meter = SchoolMeter(EVERYWHERE)
    for time_s in TIMES_S:
        meter.shots.add(time_s, picture_at(time_s), CLEAR)
    return meter.measure(window_of(tracks))


def measured(pen, nearest=20):
    return school_in(pen.picture, pen.tracks(nearest))


def track_of(box_at):
    track = Track(1, given=True)
    for time_s in TIMES_S:
        track.add(time_s, [*box_at(time_s), 1.0], 1.0)
    return track


@pytest.mark.parametrize("speed_bl_s", [0.6, 1.2, 2.4])
def test_a_schools_speed_is_in_body_lengths_at_any_distance(speed_bl_s):
    assert measured(Pen(speed_bl_s)).speed_bl_s == pytest.approx(speed_bl_s, rel=0.1)


def test_direction_and_alignment_come_from_the_flow():
    together = measured(Pen(leftward=1))
    assert abs(together.direction_deg) > 170
    assert together.alignment > 0.9
    opposed = measured(Pen(leftward=0.5))
    assert opposed.alignment < 0.4


def test_a_school_that_keeps_low_is_measured_there():
    everywhere = measured(Pen())
    low = measured(Pen(depths=(0.35, 1)))
    assert everywhere.school_height == pytest.approx(0.5, abs=0.05)
    assert low.school_height == pytest.approx(0.35, abs=0.05)
    assert low.school_cover < 0.8 * everywhere.school_cover


def test_a_school_in_which_no_fish_is_followed_has_a_flow_but_no_speed():
    school = measured(Pen(), nearest=0)
    assert school.flow_widths_s > 0
    assert school.speed_bl_s is None


def test_a_few_fish_in_open_water_are_no_school():
    assert measured(Pen(fish=6), nearest=6) is None


def test_a_moving_camera_is_no_school():
    pen = Pen()
    still = pen.picture(0)
    assert school_in(lambda time_s: np.roll(still, round(45 * time_s), 1), pen.tracks(20)) is None


def test_boxes_that_lie_in_a_heap_are_a_school_whatever_the_picture():
    heap = [track_of(lambda _, k=k: [100 + 2 * k, 80, 40, 12]) for k in range(20)]
    apart = [track_of(lambda _, k=k: [10 + 60 * (k % 5), 10 + 40 * (k // 5), 40, 12]) for k in range(20)]
    assert school_in(lambda _: EVERYWHERE // 2, heap) is not None
    assert school_in(lambda _: EVERYWHERE // 2, apart) is None


@pytest.mark.parametrize(("state", "view"), [("clear", "crowded"), ("night", "night"), ("murky", "murky")])
def test_a_crowded_window_is_observed_and_its_count_is_a_lower_bound(state, view):
    window = window_of(Pen().tracks(5), crowded=True, sample=replace(CLEAR, state=state)).as_record()
    assert window.view == view
    assert window.observed_s == 5
    assert window.max_n > 0
    assert window.lower_bound


def with_its_labels(video, profile="reef"):
    camera = CameraSettings(profile=profile, species={"enabled": False})
    (clip,) = Pipeline(camera, Site(), boxes=read_boxes(video.with_suffix(".txt"))).clips(video)
    return clip


@pytest.mark.parametrize("profile", ["reef", "tank"])
def test_a_real_pen_is_a_lower_bound_and_has_the_speed_of_its_labelled_fish(data, profile):
    clip = with_its_labels(data / "farm/pen-tracked.mp4", profile)
    assert clip.view == "crowded"
    assert clip.lower_bound
    assert clip.observed_s == clip.duration_s
    assert clip.windows[0].cells()["speed_bl_s"] == pytest.approx(0.62, rel=0.15)


@pytest.mark.parametrize("name", ["04C1_Luderick_2", "C2_Luderick_14b"])
def test_real_grass_that_sways_over_the_whole_view_is_no_school(data, name):
    assert not with_its_labels(data / f"seagrass/train/{name}.mp4").lower_bound
