import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gaussian_kde

from shoalwatch_agent.geometry.tank_shapes import Circle, Polygon
from shoalwatch_agent.tank.density import Grid
from shoalwatch_agent.tank.home_range import home_range, mean_angle, union_of_arcs

TANK = Circle(0, 0, 100)
CORE_RADIUS = 5 * np.sqrt(2 * np.log(2))  # Of a Gaussian with a standard deviation of 5.


def spots(*places, tank=TANK, inlet=(100, 0)):
    return home_range(np.repeat(np.array(places, float), 10, 0), tank, bandwidth=5).metrics(np.array(inlet))


@pytest.mark.parametrize("seed", range(4))
def test_areas_match_scipy(seed):
    random = np.random.default_rng(seed)
    groups = [
        random.normal(size=(150, 2)) @ random.normal(size=(2, 2)) + random.normal(0, 4, 2) for _ in range(seed + 1)
    ]
    points = np.vstack(groups)
    grid = Grid(*np.linspace(points.min(0) - 4, points.max(0) + 4, 260).T)
    nodes = np.reshape(np.meshgrid(*grid), (2, -1))
    densest_first = np.sort(gaussian_kde(points.T)(nodes))[::-1]
    held = densest_first.cumsum() / densest_first.sum()
    cell_area = grid.step.prod()
    ours = home_range(points)
    assert ours.home_area == pytest.approx(np.count_nonzero(held < 0.95) * cell_area, rel=0.01)
    assert ours.core_area == pytest.approx(np.count_nonzero(held < 0.5) * cell_area, rel=0.01)


def test_every_metric_of_one_gaussian():
    expected = {
        "rel_core_area": CORE_RADIUS**2 / 100**2,
        "rel_home_range": 2 * 25 * np.log(20) / 100**2,
        "core_ratio": np.log(2) / np.log(20),
        "groups": 1,
        "centre_x": 30,
        "centre_y": -40,
        "cac": 0.5,
        "circularity": 1,
        "wip": np.arctan2(40, 30),
        "adca": 2 * np.arcsin(CORE_RADIUS / 50),
    }
    assert spots((30, -40)) == pytest.approx(expected, rel=0.005)


def test_two_groups_are_weighted_by_area_and_their_arcs_are_a_union():
    apart = spots((40, 0), (0, 60))
    in_line = spots((-30, 0), (-70, 0))
    assert apart["groups"] == 2
    assert apart["centre_x"] == pytest.approx(20, rel=0.01)
    assert apart["centre_y"] == pytest.approx(30, rel=0.01)
    assert apart["cac"] == pytest.approx(0.5, rel=0.01)
    assert apart["circularity"] == pytest.approx(0.5, rel=0.01)
    assert apart["adca"] == pytest.approx(2 * np.arcsin(CORE_RADIUS / 40) + 2 * np.arcsin(CORE_RADIUS / 60), rel=0.01)
    assert in_line["adca"] == pytest.approx(2 * np.arcsin(CORE_RADIUS / 30), rel=0.01)
    assert abs(in_line["wip"]) == pytest.approx(np.pi, abs=0.01)


def test_a_ring_of_fish_covers_every_angle():
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    ring = spots(*(60 * np.column_stack([np.cos(angles), np.sin(angles)])))
    width = 2 * 0.6745 * 5
    assert ring["groups"] == 1
    assert ring["adca"] == pytest.approx(2 * np.pi)
    assert ring["circularity"] == pytest.approx(4 * np.pi * 2 * np.pi * 60 * width / (4 * np.pi * 60) ** 2, rel=0.02)


def test_density_stays_inside_the_tank():
    box = Polygon.rectangle(0, -50, 100, 100)
    at_the_wall = spots((0, 0), (-20, 0), tank=box)  # The second is outside, and is left out.
    assert at_the_wall["rel_core_area"] == pytest.approx(np.pi * CORE_RADIUS**2 / 2 / 100**2, rel=0.03)
    assert at_the_wall["circularity"] == pytest.approx(2 * np.pi**2 / (np.pi + 2) ** 2, rel=0.04)
    assert at_the_wall["cac"] == pytest.approx(1 - 4 * CORE_RADIUS / 3 / np.pi / 50, rel=0.01)
    everywhere = home_range(np.random.default_rng(0).uniform(-100, 100, (9999, 2)), TANK).metrics()
    assert 0.85 < everywhere["rel_home_range"] <= 0.95


def test_angles_average_across_the_half_turn():
    assert abs(mean_angle([np.pi - 0.1, 0.1 - np.pi])) == pytest.approx(np.pi)
    assert mean_angle([0, np.pi]) is None
    assert mean_angle([]) is None


@given(st.lists(st.tuples(st.integers(-720, 720), st.integers(0, 360)), max_size=6))
def test_a_union_of_arcs_counts_each_degree_once(arcs):
    covered = {(start + k) % 360 for start, span in arcs for k in range(span)}
    assert np.degrees(union_of_arcs(np.radians(arcs))) == pytest.approx(len(covered), abs=1e-6)


@given(st.lists(st.tuples(st.integers(-70, 70), st.integers(-70, 70)), max_size=9))
def test_any_few_points_give_finite_metrics_or_none(points):
    used = home_range(np.array(points, float).reshape(-1, 2), TANK)
    assert (used is None) == (len(points) < 5)
    if used:
        assert all(np.isfinite(value) for value in used.metrics(np.array([100, 0])).values())
