import tracemalloc

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shoalwatch.demo.reef import Reef
from shoalwatch_agent.tracking.tracker import Tracker
from shoalwatch_agent.video.frames import Picture


def boxes(*corners):
    return np.array([[x, y, 40, 20, 0.9] for x, y in corners], float).reshape(-1, 5)


def numbers_by_box(tracks):
    return {tuple(track.boxes[-1][:2]): track.number for track in tracks}


def test_fish_that_cross_with_no_overlap_between_frames_keep_their_tracks():
    tracker = Tracker()
    for step in range(12):
        right = (45 * step, 100)
        left = (500 - 45 * step, 112)
        found = numbers_by_box(tracker.update(step / 5, boxes(right, left)))
        assert found[right] == 1
        assert found[left] == 2


def test_the_search_area_grows_while_a_fish_is_missing():
    def is_linked(missing_s):
        tracker = Tracker()
        for step in range(10):
            tracker.update(step / 25, boxes((100, 100)))
        return tracker.update(0.36 + missing_s, boxes((150, 100)))[0].number == 1

    assert not is_linked(0.04)
    assert is_linked(0.8)
    assert not is_linked(1.5)  # By then it is lost.


def test_appearance_decides_where_motion_cannot():
    reef = Reef()
    tracker = Tracker()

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

    assert certainty(3) < 0.7
    assert certainty(100) > 0.95


ANY_NUMBER = st.floats() | st.floats(0, 100)
ANY_BOX = st.tuples(ANY_NUMBER, ANY_NUMBER, ANY_NUMBER, ANY_NUMBER)


@given(st.lists(st.lists(ANY_BOX, max_size=5), max_size=8), st.booleans())
def test_no_box_can_stop_it_and_each_usable_one_gets_one_track(looks, with_picture):
    tracker = Tracker()
    picture = Picture.from_bgr(np.zeros((32, 32, 3), np.uint8))
    for step, look in enumerate(looks):
        given_boxes = np.array([[*box, 1] for box in look]).reshape(-1, 5)
        tracks = tracker.update(step / 10, given_boxes, picture if with_picture else None)
        usable = [box for box in look if all(abs(value) < 1e7 for value in box) and min(box[2:]) > 1e-6]
        assert sorted(tuple(track.boxes[-1][:4]) for track in tracks) == sorted(usable)
        assert len({track.number for track in tracks}) == len(tracks)


def test_memory_stays_flat_over_100_000_tracks():
    tracker = Tracker()
    shoal = boxes(*((200 * x, 200 * y) for x in range(10) for y in range(10)))
    tracemalloc.start()
    for step in range(1000):
        tracker.update(2.0 * step, shoal)
        if step == 50:
            early = tracemalloc.get_traced_memory()[0]
    late = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert tracker.tracks[-1].number == 100_000
    assert late < early + 100_000
