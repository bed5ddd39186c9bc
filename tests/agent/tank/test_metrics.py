from dataclasses import replace

import numpy as np
import pytest

from shoalwatch_agent.summaries.windows import ONLY_WINDOW, FrameNote, Poses, close_window
from shoalwatch_agent.tank.metrics import TankMeter, schooling
from shoalwatch_agent.tank_settings import TankSettings
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.view.samples import Sample
from shoalwatch_sync.records import SchoolMetrics

WIDTH = 320
HEIGHT = 180
FPS = 15
TIMES_S = np.arange(75) / FPS
CLEAR = Sample(time_s=0, state="clear", sees=True, brightness=0.5, contrast=0.1, obscured=0, change=1)


def window_of(tracks):
    note = FrameNote(
        number=0,
        time_s=0,
        step_s=1 / FPS,
        scale=(1, 1),
        activity=0,
        damaged=False,
        crowded=False,
        skipped=0,
        sample=CLEAR,
    )
    notes = [note._replace(number=number, time_s=time_s) for number, time_s in enumerate(TIMES_S, 1)]
    return close_window(ONLY_WINDOW, notes, tracks, 1 / FPS)


def fish_swimming_at(top):
    """It is 40 pixels long, and swims one length a second."""
    track = Track(1, given=True)
    for time_s in TIMES_S:
        track.add(time_s, [20 + 40 * time_s, top, 40, 6, 1.0], 1.0)
    return track


def outline(boxes):
    """Seven keypoints along the middle of each box."""
    along = np.linspace(1, 0, 7)
    keypoints = [[(left + k * width, top + height / 2, 1) for k in along] for left, top, width, height, _ in boxes]
    return Poses(np.zeros(len(boxes)), np.array(keypoints))


def no_outline(boxes):
    return Poses(np.zeros(len(boxes)), np.full((len(boxes), 7, 3), np.nan))


def tank_metrics(poses_of, top=60, school=None):
    window = window_of([fish_swimming_at(top), fish_swimming_at(top + 1)])
    presences = [presence._replace(poses=poses_of(presence.boxes)) for presence in window.presences]
    meter = TankMeter(TankSettings(width_cm=WIDTH), (HEIGHT, WIDTH))
    return meter.measure(replace(window, presences=presences), school)


@pytest.mark.parametrize("poses_of", [no_outline, lambda _: None], ids=["not measured", "given boxes"])
def test_fish_without_outlines_are_measured_by_their_boxes_but_have_no_length(poses_of):
    metrics, cells = tank_metrics(poses_of)
    assert metrics["speed_bl_s"] == pytest.approx(1, rel=0.03)
    assert metrics["polarisation"] == pytest.approx(1)
    assert cells.sum() > 0
    assert cells[5].sum() == cells.sum()
    assert "length_cm" not in metrics


def test_only_whole_fish_have_a_length():
    whole, _ = tank_metrics(outline)
    assert whole["length_cm"] == pytest.approx(40, rel=0.01)
    cut, _ = tank_metrics(outline, top=0)
    assert not cut.keys() & {"length_cm", "speed_bl_s", "nearest_neighbour_bl"}


def test_a_dense_tank_has_the_schools_speed_and_no_spacing():
    metrics, _ = tank_metrics(outline, school=SchoolMetrics(speed_bl_s=0.5))
    assert metrics["speed_bl_s"] == 0.5
    assert not metrics.keys() & {"length_cm", "speed_cm_s", "nearest_neighbour_bl"}


def test_polarisation_and_nearest_neighbours():
    centres = np.array([(0, 0), (3, 4), (3, 6), (0, 0), (0, 0), (1, 0)], float)
    headings = np.array([(1, 0), (1, 0), (1, 0), (1, 0), (0, 1), (0, -1)], float)
    polarisation, nearest = schooling(np.array([0, 0, 0, 1, 2, 2]), centres, headings)
    assert polarisation == pytest.approx(0.5)
    assert nearest == pytest.approx((5 + 2 + 2 + 1 + 1) / 5)
