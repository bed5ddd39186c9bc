import json
import re
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import f_oneway, kstest

from harness.support import shoalwatch
from shoalwatch_explorer.study.asca import asca
from shoalwatch_explorer.study.table import Observations


def noise(*level_counts, replicates=1, variables=4, seed=0):
    """A full design without any effect. Its factors are called a, b and c."""
    cells = list(product(*(range(count) for count in level_counts))) * replicates
    factors = {}
    for name, levels in zip("abc", zip(*cells, strict=True), strict=False):
        factors[name] = [str(level) for level in levels]
    values = np.random.default_rng(seed).normal(size=(len(cells), variables))
    return Observations(factors, list("uvwxyz"[:variables]), values)


def with_rows(data, rows):
    factors = {name: [levels[row] for row in rows] for name, levels in data.factors.items()}
    return Observations(factors, data.names, data.values[list(rows)])


def effects_in(path, factors):
    return json.loads(shoalwatch("study", "asca", path, "--factors", factors, "--json").stdout)["effects"]


def printed_sums_of_squares(candies):
    return re.findall(r"\d{4,}\.\d\d", shoalwatch("study", "asca", candies, "--factors", "candy,assessor").stdout)


def test_hdanovas_published_results_for_the_candies(data):
    candies = data / "reference/candies.csv"
    assert printed_sums_of_squares(candies) == ["33416.66", "1961.37", "3445.73", "6043.52"]
    candy = effects_in(candies, "candy,assessor")["candy"]
    assert candy["p"] < 0.002
    loadings = np.array([components[0] for components in candy["loadings"].values()])[:6]
    with_the_published_sign = loadings * -np.sign(loadings[0])
    assert with_the_published_sign.round(5).tolist() == [-0.39276, 0.16493, 0.2235, 0.22776, 0.4302, -0.36533]


def test_hdanovas_published_results_for_the_candies_without_two_rows(data, tmp_path):
    header, *rows = (data / "reference/candies.csv").read_text().splitlines()
    unbalanced = tmp_path / "unbalanced.csv"
    unbalanced.write_text("\n".join([header, *rows[2:]]))
    assert printed_sums_of_squares(unbalanced) == ["32780.17", "1951.08", "3493.49", "5930.45"]


def test_hdanovas_published_results_for_caldanas_table(data):
    effects = effects_in(data / "reference/caldana.csv", "time,light")
    squares = {name: effect["sum_of_squares"] for name, effect in effects.items()}
    assert round(squares["time"], 2) == 154.58
    assert round(squares["light"] + squares["time:light"], 2) == 349.64
    assert round(squares["residual"], 2) == 1091.14


def test_the_degrees_of_freedom_of_the_papers_design():
    found = [(row.name, row.df) for row in asca(noise(3, 3, 5)).rows()]
    assert found == [("a", 2), ("b", 2), ("c", 4), ("a:b", 4), ("a:c", 8), ("b:c", 8), ("residual", 16)]


def test_without_an_effect_p_is_uniform_even_beside_a_strong_one_in_an_unbalanced_design():
    p_by_seed = []
    for seed in range(300):
        data = with_rows(noise(2, 3, replicates=4, seed=seed), range(4, 24))
        data.values[np.array(data.factors["a"]) == "0"] += 5
        p_by_seed.append([effect.p for effect in asca(data, permutations=199, seed=seed).effects])
    of_the_strong_effect, *of_the_others = np.array(p_by_seed).T
    assert of_the_strong_effect.max() < 0.02
    for p in of_the_others:
        assert kstest(p, "uniform").pvalue > 0.01
        assert 0.02 < np.mean(p <= 0.05) < 0.08


def test_one_factor_and_one_variable_is_plain_anova():
    data = noise(3, replicates=10, variables=1, seed=3)
    by_level = data.values.reshape(10, 3).T
    (effect,) = asca(data, permutations=20_000).effects
    assert effect.p == pytest.approx(f_oneway(*by_level).pvalue, abs=0.02)


def test_an_ellipse_holds_the_true_mean_95_times_in_100():
    is_inside = []
    for seed in range(300):
        data = noise(3, replicates=8, variables=2, seed=seed)
        data.values[:] += np.tile([(-9, 0), (9, 0), (0, 0)], (8, 1))
        (effect,) = asca(data, permutations=0).effects
        ellipse = effect.ellipses[2]
        true_score = -data.values.mean(axis=0) @ effect.loadings  # That level's true mean is zero before centring.
        in_half_axes = np.linalg.solve(ellipse.axes, true_score - ellipse.centre)
        is_inside.append(np.linalg.norm(in_half_axes) < 1)
    assert 0.91 < np.mean(is_inside) < 0.985


@given(st.integers(0, 99), st.floats(0.01, 100))
def test_neither_the_order_of_rows_nor_with_scaling_the_units_matter(seed, unit):
    def sums_of_squares(data):
        return [row.sum_of_squares for row in asca(data, scale=True, permutations=0).rows()]

    unbalanced = with_rows(noise(2, 3, replicates=2, seed=seed), range(1, 12))
    changed = with_rows(unbalanced, np.random.default_rng(seed).permutation(11))
    changed.values[:] = changed.values * (unit, 1, 1, 1) + 7
    assert sums_of_squares(changed) == pytest.approx(sums_of_squares(unbalanced))
