import json
import re
from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import f_oneway, kstest

from harness.support import shoalwatch
from shoalwatch_explorer.study.asca import asca
from shoalwatch_explorer.study.table import Observations, read_observations
from shoalwatch_sync.errors import InputError

TABLE = "group,day,length,weight\na,1,1.5,2\na,1,2,3\na,2,2.5,1\na,2,1,4\nb,1,4,2\nb,1,5,2.5\nb,2,4.5,3\nb,2,7,1\n"


def design(*levels, replicates=1, variables=4, seed=0):
    cells = [*product(*map(range, levels))] * replicates
    factors = {name: [str(cell[index]) for cell in cells] for index, name in enumerate("abcd"[: len(levels)])}
    return Observations(
        factors, list("uvwxyz"[:variables]), np.random.default_rng(seed).normal(size=(len(cells), variables))
    )


def squares(table, factors):
    effects = json.loads(shoalwatch("study", "asca", table, "--factors", factors, "--json").stdout)["effects"]
    return {name: effect["sum_of_squares"] for name, effect in effects.items()}, effects


def printed(table):
    return re.findall(r"\d{4,}\.\d\d", shoalwatch("study", "asca", table, "--factors", "candy,assessor").stdout)


def test_the_published_results_of_hdanova(data, tmp_path):
    effects = squares(data / "reference/candies.csv", "candy,assessor")[1]
    assert printed(data / "reference/candies.csv") == ["33416.66", "1961.37", "3445.73", "6043.52"]
    loadings = np.array([values[0] for values in effects["candy"]["loadings"].values()])[:6]
    assert (loadings * -np.sign(loadings[0])).round(5).tolist() == [
        -0.39276,
        0.16493,
        0.2235,
        0.22776,
        0.4302,
        -0.36533,
    ]
    assert effects["candy"]["p"] < 0.002

    header, _, _, *rest = (data / "reference/candies.csv").read_text().splitlines()
    (tmp_path / "unbalanced.csv").write_text("\n".join([header, *rest]))
    assert printed(tmp_path / "unbalanced.csv") == ["32780.17", "1951.08", "3493.49", "5930.45"]
    found = squares(data / "reference/caldana.csv", "time,light")[0]
    assert [round(value, 2) for value in (found["time"], found["light"] + found["time:light"], found["residual"])] == [
        154.58,
        349.64,
        1091.14,
    ]


def test_the_degrees_of_freedom_of_the_papers_design():
    assert [row[:2] for row in asca(design(3, 3, 5)).rows()] == [
        ("a", 2),
        ("b", 2),
        ("c", 4),
        ("a:b", 4),
        ("a:c", 8),
        ("b:c", 8),
        ("residual", 16),
    ]


def test_without_an_effect_p_is_uniform_even_beside_a_strong_one_in_an_unbalanced_design():
    p = []
    for seed in range(300):
        whole = design(2, 3, replicates=4, seed=seed)
        data = Observations({name: cells[4:] for name, cells in whole.factors.items()}, whole.names, whole.values[4:])
        data.values[:] += 5 * (np.array(data.factors["a"]) == "0")[:, None]
        p.append([effect.p for effect in asca(data, permutations=199, seed=seed).effects])
    strong, *null = np.array(p).T
    assert strong.max() < 0.02
    for values in null:
        assert kstest(values, "uniform").pvalue > 0.01
        assert 0.02 < (values <= 0.05).mean() < 0.08


def test_one_factor_and_one_variable_is_plain_anova():
    data = design(3, replicates=10, variables=1, seed=3)
    assert asca(data, permutations=20_000).effects[0].p == pytest.approx(
        f_oneway(*data.values.reshape(10, 3).T).pvalue, abs=0.02
    )


def test_an_ellipse_holds_the_true_mean_95_times_in_100():
    inside = []
    for seed in range(300):
        data = design(3, replicates=8, variables=2, seed=seed)
        data.values[:] += np.tile([(-9, 0), (9, 0), (0, 0)], (8, 1))
        (effect,) = asca(data, permutations=0).effects
        truth, region = -data.values.mean(0) @ effect.loadings, effect.ellipses[2]
        inside.append(np.linalg.norm(np.linalg.solve(region.axes, truth - region.centre)) < 1)
    assert 0.91 < np.mean(inside) < 0.985


@given(st.integers(0, 99), st.floats(0.01, 100))
def test_neither_the_order_of_rows_nor_with_scaling_the_units_matter(seed, unit):
    data, order = design(2, 3, replicates=2, seed=seed), np.random.default_rng(seed).permutation(11)
    factors, values = {name: cells[1:] for name, cells in data.factors.items()}, data.values[1:]
    changed = Observations(
        {name: [cells[i] for i in order] for name, cells in factors.items()},
        data.names,
        values[order] * (unit, 1, 1, 1) + 7,
    )
    first, second = (
        [row[2] for row in asca(one, True, 0).rows()] for one in (Observations(factors, data.names, values), changed)
    )
    assert first == pytest.approx(second)


def test_a_table_as_a_spreadsheet_saves_it_reads_the_same(tmp_path):
    (clean := tmp_path / "clean.csv").write_text(TABLE)
    saved = "\ufeffMy trial;;;\r\n\r\n" + TABLE.title().replace(",", ";").replace(".", ",").replace(
        "B;2;7", "b ;2,0;7"
    ).replace("\n", "\r\n")
    (other := tmp_path / "saved.csv").write_text(saved)
    first, second = (asca(read_observations(path, ["group", "day"])).rows() for path in (clean, other))
    assert [row[1:] for row in first] == [row[1:] for row in second]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("4.5,3", ",3"), "line 8: length is missing"),
        (TABLE.replace("4.5,3", "4.5,NA"), "line 8: weight is missing"),
        (TABLE.replace("b,2,7", ",2,7"), "line 9: group is missing"),
        (TABLE.replace("4.5,3", "4.5,heavy"), "weight should be a number, not 'heavy'"),
        (TABLE.replace("4.5,3", "4,5,3"), "more cells than the header"),
        (TABLE.replace("\n", ",9\n").replace("weight,9", "weight,depth"), "depth is 9 in every row"),
        (TABLE.replace("\nb", "\na"), "the factor group has only one level, 'a'"),
        (TABLE.replace("a,2", "a,1").replace("b,1", "b,2"), "group cannot be told from the other factors"),
        (TABLE.replace("day", "days"), "no column is called 'day'; the nearest is 'days'"),
        ("\n".join(TABLE.splitlines()[::2]), "give --no-interactions"),
        ("", "expected a header"),
    ],
)
def test_a_table_that_cannot_be_analysed_is_told_why(tmp_path, text, message):
    (path := tmp_path / "table.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        asca(read_observations(path, ["group", "day"]))


def test_the_table_and_the_figure(tmp_path):
    (path := tmp_path / "table.csv").write_text(TABLE.replace("length", "$length_$"))
    said = shoalwatch(
        "study", "asca", path, "--factors", "group, day", "--scale", "--plot", tmp_path / "asca.png"
    ).stdout
    assert [line.split()[:2] for line in said.splitlines() if "group" in line] == [["group", "1"], ["group:day", "1"]]
    assert cv2.imread(str(tmp_path / "asca.png")).std() > 10


def test_phik_sees_a_curve_that_pearson_misses_and_clusters_it(tmp_path):
    x, noise = np.random.default_rng(0).uniform(-1, 1, (2, 400))
    np.savetxt(
        path := tmp_path / "table.csv",
        np.column_stack([x, noise, x**2]),
        delimiter=",",
        header="x,noise,square",
        comments="",
    )
    found = json.loads(shoalwatch("study", "correlations", path, "--json", "--plot", tmp_path / "pairs.png").stdout)
    assert abs(found["pearson"][0][2]) < 0.15 < 0.9 < found["phik"][0][2]
    assert found["phik"][0][1] < 0.4
    assert found["clustered_order"][1] != "noise"
