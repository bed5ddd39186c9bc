import tracemalloc

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from shoalwatch.demo.reef import Reef
from shoalwatch_agent.files.linking import link_boxes
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.tracking.covariance import covariances, foerstner
from shoalwatch_agent.tracking.roll_call import reported
from shoalwatch_agent.tracking.tracker import Tracker
from shoalwatch_agent.video.frames import Picture


def boxes(*corners, width=40, height=20):
    return np.array([[x, y, width, height, 0.9] for x, y in corners], float).reshape(-1, 5)


def numbers_by_box(tracks):
    return {tuple(track.boxes[-1][:2]): track.number for track in tracks}


def test_foerstner_distance_follows_its_definition():
    a, b = (np.cov(np.random.default_rng(seed).normal(size=(7, 30))) for seed in (1, 2))
    expected = np.sqrt((np.log(scipy.linalg.eigvalsh(a, b)) ** 2).sum())
    assert foerstner(np.array([a, b, a]), np.array([b, a, a])) == pytest.approx([expected, expected, 0], abs=1e-9)


def test_covariance_equals_the_plain_reference():
    picture = Picture.from_bgr(np.random.default_rng(0).integers(60, 200, (40, 40, 3), np.uint8))
    rows, columns = np.mgrid[11:31:2, 6:26:2].reshape(2, -1)
    red, green, blue = picture.to_bgr()[rows, columns, ::-1].T
    local = [
        picture.y[row - 2 : row + 3, column - 2 : column + 3].mean() for row, column in zip(rows, columns, strict=True)
    ]
    expected = np.cov([5 * columns, 5 * rows, red, green, blue, local], bias=True) + 4 * np.eye(6)
    matrix = covariances(*picture, boxes((5, 10), width=20, height=20))[0]
    assert np.delete(np.delete(matrix, 5, 0), 5, 1) == pytest.approx(expected, abs=6)


def test_fish_that_cross_with_no_overlap_between_frames_keep_their_tracks():
    tracker = Tracker()
    for step in range(12):
        right, left = (45 * step, 100), (500 - 45 * step, 112)
        found = numbers_by_box(tracker.update(step / 5, boxes(right, left)))
        assert (found[right], found[left]) == (1, 2)


def test_the_search_area_grows_while_a_fish_is_missing():
    def is_linked(missing_s):
        tracker = Tracker()
        for step in range(10):
            tracker.update(step / 25, boxes((100, 100)))
        return tracker.update(0.36 + missing_s, boxes((150, 100)))[0].number == 1

    assert [is_linked(seconds) for seconds in (0.04, 0.8, 1.5)] == [False, True, False]


def test_appearance_decides_where_motion_cannot():
    reef, tracker = Reef(), Tracker()

    def look(time_s, dark, yellow):
        fish = np.array([[*dark, 40], [*yellow, 40]])
        found = np.column_stack([reef.boxes(fish), [0.9, 0.9]])
        tracks = numbers_by_box(tracker.update(time_s, found, Picture.from_bgr(reef.picture(fish))))
        return [tracks[tuple(box[:2])] for box in found]

    for step in range(5):
        look(step / 5, (160, 40), (160, 70))
    # Each is now a little nearer to where the other was.
    assert look(1.6, (137, 56), (183, 54)) == [1, 2]


def test_a_close_call_has_less_certainty():
    def certainty(apart):
        tracker = Tracker()
        for step in range(5):
            tracks = tracker.update(step / 5, boxes((100, 100), (100, 100 + apart)))
        return tracks[0].link_certainty

    assert certainty(3) < 0.7 < 0.95 < certainty(100)


@given(st.lists(st.lists(st.tuples(*[st.floats() | st.floats(0, 100)] * 4), max_size=5), max_size=8), st.booleans())
def test_no_box_can_stop_it_and_each_usable_one_gets_one_track(looks, with_picture):
    tracker, picture = Tracker(), Picture.from_bgr(np.zeros((32, 32, 3), np.uint8))
    for step, look in enumerate(looks):
        given_boxes = np.array([[*box, 1] for box in look]).reshape(-1, 5)
        tracks = tracker.update(step / 10, given_boxes, picture if with_picture else None)
        usable = [box for box in look if all(abs(value) < 1e7 for value in box) and min(box[2:]) > 1e-6]
        assert sorted(tuple(track.boxes[-1][:4]) for track in tracks) == sorted(usable)
        assert len({track.number for track in tracks}) == len(tracks)


def test_memory_stays_flat_over_100_000_tracks():
    tracker, shoal = Tracker(), boxes(*((200 * x, 200 * y) for x in range(10) for y in range(10)))
    tracemalloc.start()
    for step in range(1000):
        tracker.update(2.0 * step, shoal)
        if step == 50:
            early = tracemalloc.get_traced_memory()[0]
    late = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert tracker.tracks[-1].number == 100_000
    assert late < early + 100_000


@pytest.mark.parametrize("seed", range(20))
def test_linking_with_hindsight_keeps_every_box_once_and_no_track_twice_in_a_frame(seed):
    random = np.random.default_rng(seed)
    places = random.uniform(0, 80, (1, 6, 2)) + random.normal(0, 6, (15, 6, 2)).cumsum(0)
    frames, fish = np.nonzero(random.random((15, 6)) > 0.2)
    sides = np.hstack([places[frames, fish], random.uniform(20, 30, (len(fish), 2))])
    blank = np.full(len(fish), "")
    table = BoxTable(frames + 1, fish, sides, np.ones(len(fish)), blank, blank != "", blank)
    linked = list(link_boxes(table, 10))
    assert sorted((frame, *box[:4]) for frame, _, box in linked) == sorted(zip(frames + 1, *sides.T, strict=True))
    assert len({(frame, track) for frame, track, _ in linked}) == len(linked)


def counts_reported(rows, steady, stock=None):
    """`rows` are a first and last frame, a certainty and whether the box is filled in, each at a place of its own."""
    table = np.array([(f, 50 * k, *rest) for k, (a, b, *rest) in enumerate(rows) for f in range(a, b + 1)])
    frames = table[:, 0].astype(int)
    sides = np.column_stack([table[:, 1], np.tile([0, 40, 20], (len(table), 1)), table[:, 2]])
    return np.bincount(frames[reported(frames, sides, table[:, 3] > 0, np.arange(100) / 10, steady, stock)]).tolist()


def test_in_a_tank_doubtful_boxes_only_make_up_the_usual_number():
    two_fish = [(0, 99, 0.95, False), (0, 39, 0.9, False), (40, 44, 0.9, True), (45, 99, 0.9, False)]
    doubtful = [(10, 19, 0.6, False), (60, 69, 0.9, True)]
    assert counts_reported(two_fish + doubtful, steady=True) == [2] * 100
    assert max(counts_reported(two_fish + doubtful, steady=False)) == 3


def test_plain_fish_that_pass_through_a_tanks_view_are_counted_up_to_its_stock():
    rows = [(0, 99, 0.95, False), *[(50, 54, 0.9, False)] * 4]
    assert (max(counts_reported(rows, steady=True)), max(counts_reported(rows, steady=True, stock=3))) == (5, 3)
