import numpy as np
import pytest

from shoalwatch_agent.evaluation.results import Case
from shoalwatch_agent.evaluation.tracking import tracking_report, trajectory_measures


@pytest.fixture
def two_fish(boxes_from):
    """Two fish, from the id (1 or 2) that each frame gives the upper one."""

    def table(upper_ids):
        rows = []
        for frame, upper in enumerate(upper_ids, 1):
            lower = 3 - upper
            rows += [f"{frame},{upper},{frame},0,9,9", f"{frame},{lower},{frame},50,9,9"]
        return boxes_from("\n".join(rows))

    return table


def test_the_worked_example_of_boom_figure_12(two_fish):
    truth = two_fish([1] * 6)
    assert trajectory_measures(truth, truth) == {"ccr": 1, "atm": 1, "cdr": 1}
    assert trajectory_measures(truth, two_fish([1, 2] * 3)) == {"ccr": 0, "atm": 0.5, "cdr": 0}
    assert trajectory_measures(truth, two_fish([1, 1, 1, 2, 2, 2])) == {"ccr": 0, "atm": 0.5, "cdr": 0.8}


def test_hota_and_idf1_of_one_swap(two_fish):
    report = tracking_report([Case("swap", None, two_fish([1] * 6), two_fish([1, 1, 1, 2, 2, 2]))])
    assert report["idf1"] == 0.5
    assert report["hota"] == pytest.approx(np.sqrt(1 / 3), abs=1e-4)
