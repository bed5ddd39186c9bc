"""The study's observations, from a simulated farm."""

import math
from itertools import cycle

import numpy as np
import pytest

from harness.records import NOON, deliver
from shoalwatch.demo.history import farm
from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.study.tanks import gather

SIDES = (4.38, 4.38 - math.pi, 0.0)
SPREAD = 0.23


def with_fish_around(clip, side, random):
    windows = []
    for window in clip.windows:
        wip = math.remainder(side + random.normal(0, SPREAD), math.tau)
        tank = window.tank.model_copy(update={"wip": wip})
        windows.append(window.model_copy(update={"tank": tank}))
    return clip.model_copy(update={"windows": windows})


def is_around_a_meal(clip):
    return any(window.tank.feeding != "none" for window in clip.windows)


def test_fish_on_opposite_sides_of_two_tanks_keep_their_own_angles(sqlite):
    random = np.random.default_rng(0)
    records = list(farm.farm_records(NOON))
    clips = [record for record in records if record.kind == "clip" and is_around_a_meal(record)]
    cameras = dict.fromkeys(clip.camera for clip in clips)
    side_of = dict(zip(cameras, cycle(SIDES)))
    turned = [with_fish_around(clip, side_of[clip.camera], random) for clip in clips]
    deliver(sqlite, *(record for record in records if record.kind in ("deployment", "analysis")), *turned[-60:])

    with sqlite.connect() as connection:
        cells = gather(connection, Filters()).cells
    assert len(set(cells.factors["tank"])) > 1
    means = cells.values[:, cells.names.index("mean wip")]
    for tank, mean in zip(cells.factors["tank"], means, strict=True):
        _device, camera = tank.split("/")
        assert math.remainder(mean - side_of[camera], math.tau) == pytest.approx(0, abs=0.2)
    deviations = cells.values[:, cells.names.index("sd wip")]
    assert deviations.mean() == pytest.approx(SPREAD, abs=0.03)
