import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gaussian_kde

from shoalwatch_agent.files.point_tables import read_points
from shoalwatch_agent.geometry.tank_shapes import Circle, Polygon
from shoalwatch_agent.tank.density import Density, Grid, kernel_density
from shoalwatch_agent.tank.home_range import home_range, mean_angle, union_of_arcs
from shoalwatch_agent.tank.metrics import schooling
from shoalwatch_sync.errors import InputError

TANK = Circle(0, 0, 100)
CORE_RADIUS = 5 * np.sqrt(2 * np.log(2))  # Of a Gaussian with a standard deviation of 5.


def spots(*places, tank=TANK, inlet=(100, 0)):
    return home_range(np.repeat(np.array(places, float), 10, 0), tank, bandwidth=5).metrics(np.array(inlet))


@pytest.mark.parametrize("seed", range(4))
def test_areas_match_scipy(seed):
    random = np.random.default_rng(seed)
    points = np.vstack(
        [random.normal(size=(150, 2)) @ random.normal(size=(2, 2)) + random.normal(0, 4, 2) for _ in range(seed + 1)]
    )
    grid = Grid(*(np.linspace(low - 4, high + 4, 260) for low, high in zip(points.min(0), points.max(0), strict=True)))
    values = np.sort(gaussian_kde(points.T)(np.reshape(np.meshgrid(*grid), (2, -1))))[::-1]
    expected = [(values.cumsum() / values.sum() < share).sum() * grid.step.prod() for share in (0.95, 0.5)]
    ours = home_range(points)
    assert [ours.home_area, ours.core_area] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("boar", "h"), [("Brock", 75.039919), ("Calou", 85.347531), ("Chou", 97.549068), ("Jean", 97.488110)]
)
def test_the_boar_table_of_adehabitat_on_its_own_coarse_grid(data, boar, h):
    with (
        (data / "reference/boar-fixes.csv").open() as fixes,
        (data / "reference/boar-kernel-areas.csv").open() as areas,
    ):
        points = np.array([(row["X"], row["Y"]) for row in csv.DictReader(fixes) if row["Name"] == boar], float)
        expected = {int(row["percent"]) / 100: float(row[boar]) for row in csv.DictReader(areas)}
    low, extent = points.min(0) - np.ptp(points, axis=0), 3 * np.ptp(points, axis=0)
    cell = extent.max() / 59
    fine = Grid(*(start + np.arange(60 * 16) * cell / 16 for start in low))
    coarse = Density(
        Grid(fine.x[::16], fine.y[::16]), kernel_density(points, np.eye(2) * h**2, fine).values[::16, ::16]
    )
    whole_cells = np.floor(coarse.isopleths(list(expected))[1] / cell**2)
    published = np.multiply(list(expected.values()), 1e4) / cell**2
    assert whole_cells[:-1] == pytest.approx(published[:-1], abs=1e-3)
    assert whole_cells[-1] == pytest.approx(published[-1], abs=1.001)  # Its kernel, cut at 4h, has thinner tails.


def test_every_metric_of_one_gaussian():
    expected = {
        "rel_core_area": CORE_RADIUS**2 / 100**2,
        "rel_home_range": 2 * 25 * np.log(20) / 100**2,
        "core_ratio": np.log(2) / np.log(20),
        **{"groups": 1, "centre_x": 30, "centre_y": -40, "cac": 0.5, "circularity": 1},
        "wip": np.arctan2(40, 30),
        "adca": 2 * np.arcsin(CORE_RADIUS / 50),
    }
    assert spots((30, -40)) == pytest.approx(expected, rel=0.005)


def test_two_groups_are_weighted_by_area_and_their_arcs_are_a_union():
    apart, in_line = spots((40, 0), (0, 60)), spots((-30, 0), (-70, 0))
    assert [apart[name] for name in ("groups", "centre_x", "centre_y", "cac", "circularity")] == pytest.approx(
        [2, 20, 30, 0.5, 0.5], rel=0.01
    )
    assert apart["adca"] == pytest.approx(2 * np.arcsin(CORE_RADIUS / 40) + 2 * np.arcsin(CORE_RADIUS / 60), rel=0.01)
    assert in_line["adca"] == pytest.approx(2 * np.arcsin(CORE_RADIUS / 30), rel=0.01)
    assert abs(in_line["wip"]) == pytest.approx(np.pi, abs=0.01)


def test_a_ring_of_fish_covers_every_angle():
    ring = spots(
        *(60 * np.array([np.cos(angle), np.sin(angle)]) for angle in np.linspace(0, 2 * np.pi, 200, endpoint=False))
    )
    width = 2 * 0.6745 * 5
    assert (ring["groups"], ring["adca"]) == (1, pytest.approx(2 * np.pi))
    assert ring["circularity"] == pytest.approx(4 * np.pi * 2 * np.pi * 60 * width / (4 * np.pi * 60) ** 2, rel=0.02)


def test_density_stays_inside_the_tank():
    box = Polygon.rectangle(0, -50, 100, 100)
    at_the_wall = spots((0, 0), (-20, 0), tank=box)  # The second is outside, and is left out.
    assert at_the_wall["rel_core_area"] == pytest.approx(np.pi * CORE_RADIUS**2 / 2 / 100**2, rel=0.03)
    assert at_the_wall["circularity"] == pytest.approx(2 * np.pi**2 / (np.pi + 2) ** 2, rel=0.04)
    assert at_the_wall["cac"] == pytest.approx(1 - 4 * CORE_RADIUS / 3 / np.pi / 50, rel=0.01)
    assert (
        0.85
        < home_range(np.random.default_rng(0).uniform(-100, 100, (9999, 2)), TANK).metrics()["rel_home_range"]
        <= 0.95
    )


def test_angles_average_across_the_half_turn():
    assert abs(mean_angle([np.pi - 0.1, 0.1 - np.pi])) == pytest.approx(np.pi)
    assert mean_angle([0, np.pi]) is mean_angle([]) is None


@given(st.lists(st.tuples(st.integers(-720, 720), st.integers(0, 360)), max_size=6))
def test_a_union_of_arcs_counts_each_degree_once(arcs):
    covered = {(start + k) % 360 for start, span in arcs for k in range(span)}
    assert np.degrees(union_of_arcs(np.radians(arcs))) == pytest.approx(len(covered), abs=1e-6)


@given(st.lists(st.tuples(st.integers(-70, 70), st.integers(-70, 70)), max_size=9))
def test_any_few_points_give_finite_metrics_or_none(points):
    used = home_range(np.array(points, float).reshape(-1, 2), TANK)
    assert (used is None) == (len(points) < 5)
    assert not used or all(np.isfinite(value) for value in used.metrics(np.array([100, 0])).values())


def test_a_polygon_that_crosses_itself_is_refused():
    with pytest.raises(ValueError, match="in order"):
        Polygon(np.array([(0, 0), (2, 1), (1, 0), (0, 1)]))


def test_polarisation_and_nearest_neighbours():
    centres = np.array([(0, 0), (3, 4), (3, 6), (0, 0), (0, 0), (1, 0)], float)
    headings = np.array([(1, 0), (1, 0), (1, 0), (1, 0), (0, 1), (0, -1)], float)
    assert schooling(np.array([0, 0, 0, 1, 2, 2]), centres, headings) == pytest.approx((0.5, (5 + 2 + 2 + 1 + 1) / 5))


FORMS = {
    "plain": "frame,X,Y,confidence\n0,1.5,2,0.9\n1,,,\n",
    "sleap": "track,frame_idx,instance.score,Snout.x,Snout.y,Snout.score\n,0,6,1.5,2,0.9\n,1,6,NaN,NaN,0\n",
    "single": "scorer,a,a,a\nbodyparts,snout,snout,snout\ncoords,x,y,likelihood\n0,1.5,2,0.9\n1,,,\n",
    "multi": "scorer,a,a,a\nindividuals,one,one,one\n"
    "bodyparts,snout,snout,snout\ncoords,y,x,likelihood\n0,2,1.5,0.9\n1,,,\n",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("save", [str, lambda text: "\ufeffTank 3\r\n" + text.replace(",", ";").replace(".5", ",5")])
def test_every_form_gives_the_same_points(tmp_path, form, save):
    (tmp_path / "points.csv").write_text(save(FORMS[form]))
    table = read_points(tmp_path / "points.csv")
    first, second = table.values(*table.parts)
    assert (first.tolist(), np.isnan(second[0]), table.times_s(10).tolist()) == ([1.5, 2, 0.9], True, [0, 0.1])


def test_a_table_without_points_is_refused(tmp_path):
    (tmp_path / "points.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="no header with x and y"):
        read_points(tmp_path / "points.csv")


def test_a_thousands_point_among_whole_numbers_is_not_taken_for_a_decimal_one(tmp_path):
    (tmp_path / "points.csv").write_text("x;y\n998;2,5\n1.002;3\n")
    table = read_points(tmp_path / "points.csv")
    with pytest.raises(InputError, match=r"line 3: .*'1\.002' is ambiguous"):
        table.values(table.parts[0])
