"""The study's observations, from a simulated farm."""

import math

import numpy as np
import pytest

from harness.support import NOON, deliver
from shoalwatch.demo.history import farm
from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.study.tanks import gather


def test_fish_on_opposite_sides_of_two_tanks_keep_their_own_angles(sqlite):
    random, records, sides = np.random.default_rng(0), list(farm.farm_records(NOON)), {}
    clips = [one for one in records if one.kind == "clip" and any(w.tank.feeding != "none" for w in one.windows)]

    def on_its_side(window, camera):
        side = sides.setdefault(camera, [4.38, 4.38 - math.pi, 0.0][len(sides) % 3])
        wip = math.remainder(side + random.normal(0, 0.23), math.tau)
        return window.model_copy(update={"tank": window.tank.model_copy(update={"wip": wip})})

    turned = [one.model_copy(update={"windows": [on_its_side(w, one.camera) for w in one.windows]}) for one in clips]
    deliver(sqlite, *(one for one in records if one.kind in ("deployment", "analysis")), *turned[-60:])
    with sqlite.connect() as connection:
        cells = gather(connection, Filters()).cells
    assert len(set(cells.factors["tank"])) > 1
    means, deviations = (cells.values[:, cells.names.index(name)] for name in ("mean wip", "sd wip"))
    for tank, mean in zip(cells.factors["tank"], means, strict=True):
        assert math.remainder(mean - sides[tank.partition("/")[2]], math.tau) == pytest.approx(0, abs=0.2)
    assert deviations.mean() == pytest.approx(0.23, abs=0.03)
