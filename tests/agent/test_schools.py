"""Dense schools: telling one, and what is measured in it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shoalwatch_agent.files.box_tables import read_boxes
from shoalwatch_agent.geometry.strides import walk
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.schools.meter import SchoolMeter
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.summaries.windows import ONLY_WINDOW, FrameNote, Poses, close_window
from shoalwatch_agent.tank.metrics import TankMeter
from shoalwatch_agent.tank_settings import TankSettings
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.view.samples import Sample
from shoalwatch_sync.records import SchoolMetrics

WIDTH = 320
HEIGHT = 180
TIMES_S = np.arange(75) / 15
EVERYWHERE = np.full((HEIGHT, WIDTH), 255, np.uint8)
CLEAR = Sample(0, "clear", True, 0.5, 0.1, 0, 1)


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
                if -box[2] < box[0] < WIDTH:
                    track.add(time_s, [*box, 1.0], 1.0)
        return [track for track in tracks if track.hits]


def window_of(tracks, crowded=False, sample=CLEAR):
    notes = [FrameNote(n, time_s, 1 / 15, (1, 1), 0, False, crowded, 0, sample) for n, time_s in enumerate(TIMES_S, 1)]
    return close_window(ONLY_WINDOW, notes, tracks, 1 / 15)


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
    window = window_of(Pen().tracks(5), crowded=True, sample=replace(CLEAR, state=state)).as_record(0, is_last=True)
    assert window.view == view
    assert window.observed_s == 5
    assert window.max_n > 0
    assert window.lower_bound


@given(st.floats(0.1, 50), st.floats(0.1, 30), st.lists(st.booleans(), min_size=2, max_size=40))
def test_a_straight_walk_has_its_speed_whatever_the_stride_and_the_gaps(speed, stride, usable):
    times_s = np.arange(len(usable)) / 10
    distance, seconds = walk(np.outer(speed * times_s, [0.6, 0.8]), times_s, np.array(usable), stride)
    assert distance == pytest.approx(speed * seconds)
    assert seconds == pytest.approx(sum(np.logical_and(usable[:-1], usable[1:])) / 10)


def outline(boxes):
    """Seven keypoints along the middle of each box."""
    along = np.linspace(1, 0, 7)
    keypoints = [[(left + k * width, top + height / 2, 1) for k in along] for left, top, width, height, _ in boxes]
    return Poses(np.zeros(len(boxes)), np.array(keypoints))


def no_outline(boxes):
    return Poses(np.zeros(len(boxes)), np.full((len(boxes), 7, 3), np.nan))


def tank_metrics(poses_of, top=60, school=None):
    window = window_of([track_of(lambda time_s, y=y: [20 + 40 * time_s, y, 40, 6]) for y in (top, top + 1)])
    presences = [presence._replace(poses=poses_of(presence.boxes)) for presence in window.presences]
    meter = TankMeter(TankSettings(width_cm=WIDTH), (HEIGHT, WIDTH))
    return meter.measure(replace(window, presences=presences), school)


@pytest.mark.parametrize("poses_of", [no_outline, lambda _: None], ids=["not measured", "given boxes"])
def test_fish_without_outlines_are_measured_by_their_boxes_but_have_no_length(poses_of):
    metrics, cells = tank_metrics(poses_of)
    assert metrics["speed_bl_s"] == pytest.approx(1, rel=0.03)
    assert metrics["polarisation"] == pytest.approx(1)
    assert cells[5].sum() == cells.sum() > 0
    assert "length_cm" not in metrics


def test_only_whole_fish_have_a_length():
    assert tank_metrics(outline)[0]["length_cm"] == pytest.approx(40, rel=0.01)
    cut, _ = tank_metrics(outline, top=0)
    assert not cut.keys() & {"length_cm", "speed_bl_s", "nearest_neighbour_bl"}


def test_a_dense_tank_has_the_schools_speed_and_no_spacing():
    metrics, _ = tank_metrics(outline, school=SchoolMetrics(speed_bl_s=0.5))
    assert metrics["speed_bl_s"] == 0.5
    assert not metrics.keys() & {"length_cm", "speed_cm_s", "nearest_neighbour_bl"}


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
