import json

import numpy as np

from harness.support import shoalwatch

X, NOISE, SQUARE = range(3)


def test_phik_sees_a_curve_that_pearson_misses_and_clusters_it(tmp_path):
    x, noise = np.random.default_rng(0).uniform(-1, 1, (2, 400))
    path = tmp_path / "table.csv"
    np.savetxt(path, np.column_stack([x, noise, x**2]), delimiter=",", header="x,noise,square", comments="")
    found = json.loads(shoalwatch("study", "correlations", path, "--json", "--plot", tmp_path / "pairs.png").stdout)
    assert abs(found["pearson"][X][SQUARE]) < 0.15
    assert found["phik"][X][SQUARE] > 0.9
    assert found["phik"][X][NOISE] < 0.4
    assert found["clustered_order"][1] != "noise"
