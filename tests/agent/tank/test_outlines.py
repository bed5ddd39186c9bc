"""Outlines and midlines, measured within boxes."""

import cv2
import numpy as np
import pytest

from shoalwatch_agent.tank.outlines import FIRST_POINT, SHADES, spines_in
from shoalwatch_agent.tank.spines import SPINE

WATER = np.full((200, 200), 150, np.uint8)


def with_fish(picture, head, degrees, grey=40, length=60):
    """The picture, and the fish's box, snout and tail."""
    ahead = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    aside = ahead[::-1] * (1, -1)
    shoulder = head - 0.2 * length * ahead
    tail = head - length * ahead
    outline = np.array([head, shoulder + 6 * aside, tail + aside, tail - aside, shoulder - 6 * aside]).round()
    box = [*cv2.boundingRect(outline.astype(np.int32)), 0.9]
    return cv2.fillPoly(picture.copy(), [outline.astype(np.int32)], grey), box, np.array([head, tail])


def ends(row):
    return row[FIRST_POINT:].reshape(SPINE, 2)[[0, -1]]


@pytest.mark.parametrize("seed", range(24))
def test_a_spine_runs_from_snout_to_tail_whether_the_fish_is_dark_or_light_and_moves_or_rests(seed):
    random = np.random.default_rng(seed)
    is_light = seed % 2 == 1
    rests = seed % 4 < 2
    picture, box, truth = with_fish(WATER, random.uniform(70, 130, 2), random.uniform(0, 360), 240 if is_light else 40)
    scenery = picture if rests else WATER
    (row,) = spines_in(picture, scenery, np.array([box]), SHADES[None])
    assert ends(row) == pytest.approx(truth, abs=3)


def test_fish_that_touch_each_keep_their_own_spine():
    picture, first, first_ends = with_fish(WATER, np.array([120, 120]), 45)
    picture, second, second_ends = with_fish(picture, np.array([130, 100]), 45)
    rows = spines_in(picture, WATER, np.array([first, second]), SHADES[None])
    assert np.array([ends(row) for row in rows]) == pytest.approx(np.array([first_ends, second_ends]), abs=5)


def test_a_fragment_or_plain_water_has_no_spine():
    picture, _, _ = with_fish(WATER, np.array([100, 100]), 0, length=20)
    boxes = np.array([[50, 90, 70, 20, 0.9], [0, 0, 40, 20, 0.9], [180, 190, 20, 10, 0.9]])
    assert np.isnan(spines_in(picture, WATER, boxes, SHADES[None])).all()


def test_a_stated_shade_keeps_the_outline_off_the_other():
    picture, box, _ = with_fish(WATER, np.array([130, 100]), 0, grey=240)
    assert np.isfinite(spines_in(picture, WATER, np.array([box]), SHADES["light"])).all()
    assert np.isnan(spines_in(picture, WATER, np.array([box]), SHADES["dark"])).all()
