import numpy as np
import pytest

from shoalwatch_agent.tank.shadows import Shadows

FLOOR = np.full((400, 400), 200, np.uint8)


def kept_of(shadows, corners, greys):
    picture = FLOOR.copy()
    for (x, y), grey in zip(corners.tolist(), greys, strict=True):
        body = np.s_[y + 3 : y + 7, x : x + 30]
        picture[body] = picture[body].clip(max=grey)  # Where two cross, the darker shows.
    boxes = np.column_stack([corners, np.tile([30, 10, 0.9], (len(corners), 1))])
    return shadows.without(boxes, picture, FLOOR)[:, :2]


@pytest.mark.parametrize("seed", range(10))
def test_shadows_go_whichever_way_the_light_casts_them(seed):
    random = np.random.default_rng(seed)
    shadows = Shadows()
    offset = random.integers(12, 40, 2) * random.choice([-1, 1], 2)
    for _ in range(10):
        fish = np.column_stack([random.integers(50, 320, 5), np.arange(50, 350, 60)])
        kept = kept_of(shadows, np.vstack([fish, fish + offset]), [40] * 5 + [140] * 5)
    assert kept.tolist() == fish.tolist()


@pytest.mark.parametrize("seed", range(10))
def test_a_shoal_of_dark_and_pale_fish_that_keep_their_places_loses_none(seed):
    random = np.random.default_rng(seed)
    shadows = Shadows()
    shoal = random.integers(50, 200, (20, 2))
    greys = random.integers(30, 150, 20)
    assert {len(kept_of(shadows, shoal + 4 * step, greys)) for step in range(30)} == {20}


def test_two_fish_side_by_side_are_two():
    shadows = Shadows()
    assert {len(kept_of(shadows, np.array([[x, 100], [x, 120]]), [40, 140])) for x in range(20, 300, 5)} == {2}
