"""Where the edge detector looks."""

import numpy as np
import pytest

from shoalwatch_agent.detection.regions import regions_around

NOTHING_FOLLOWED = np.zeros((0, 4))


@pytest.mark.parametrize("seed", range(30))
def test_regions_hold_all_that_moves_or_is_followed_and_nothing_twice(seed):
    random = np.random.default_rng(seed)
    height, width = 2 * random.integers(40, 250, 2)
    mask = np.zeros((height, width), np.uint8)
    covered = np.zeros_like(mask)
    for x, y in random.integers((width - 16, height - 16), size=(random.integers(6), 2)):
        mask[y : y + 8, x : x + 8] = 255
    followed = np.array([[*random.uniform(0, (width - 30, height - 20)), 20, 10]])
    for left, top, right, bottom in regions_around(mask, followed):
        assert left % 32 == 0
        assert top % 32 == 0
        assert right % 2 == 0
        assert bottom % 2 == 0
        covered[top:bottom, left:right] += 1
    x, y = followed[0, :2].astype(int)
    assert covered.max() == 1
    assert covered[mask > 0].all()
    assert covered[y : y + 10, x : x + 20].all()


def test_a_still_scene_has_no_regions_and_a_busy_one_is_looked_at_whole():
    assert regions_around(np.zeros((270, 480), np.uint8), NOTHING_FOLLOWED) == []
    assert regions_around(np.full((270, 480), 255, np.uint8), NOTHING_FOLLOWED) == [(0, 0, 480, 270)]
