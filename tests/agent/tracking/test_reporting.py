from typing import NamedTuple

import numpy as np

from shoalwatch_agent.tracking.reporting import reported


class Stay(NamedTuple):
    first_frame: int
    last_frame: int
    certainty: float
    filled_in: bool = False


def counts_reported(stays, steady, stock=None):
    """In each of 100 frames. Each stay is at a place of its own."""
    frames = []
    boxes = []
    missing = []
    for place, stay in enumerate(stays):
        for frame in range(stay.first_frame, stay.last_frame + 1):
            frames.append(frame)
            boxes.append([50 * place, 0, 40, 20, stay.certainty])
            missing.append(stay.filled_in)
    frames = np.array(frames)
    kept = reported(frames, np.array(boxes), np.array(missing), np.arange(100) / 10, steady, stock)
    return np.bincount(frames[kept]).tolist()


def test_in_a_tank_doubtful_boxes_only_make_up_the_usual_number():
    two_fish = [Stay(0, 99, 0.95), Stay(0, 39, 0.9), Stay(40, 44, 0.9, filled_in=True), Stay(45, 99, 0.9)]
    doubtful = [Stay(10, 19, 0.6), Stay(60, 69, 0.9, filled_in=True)]
    assert counts_reported(two_fish + doubtful, steady=True) == [2] * 100
    assert max(counts_reported(two_fish + doubtful, steady=False)) == 3


def test_plain_fish_that_pass_through_a_tanks_view_are_counted_up_to_its_stock():
    stays = [Stay(0, 99, 0.95)] + [Stay(50, 54, 0.9)] * 4
    assert max(counts_reported(stays, steady=True)) == 5
    assert max(counts_reported(stays, steady=True, stock=3)) == 3
