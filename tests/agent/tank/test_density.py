import csv

import numpy as np
import pytest

from shoalwatch_agent.tank.density import Density, Grid, kernel_density


@pytest.mark.parametrize(
    ("boar", "bandwidth"), [("Brock", 75.039919), ("Calou", 85.347531), ("Chou", 97.549068), ("Jean", 97.488110)]
)
def test_the_boar_table_of_adehabitat_on_its_own_coarse_grid(data, boar, bandwidth):
    with (
        (data / "reference/boar-fixes.csv").open() as fixes,
        (data / "reference/boar-kernel-areas.csv").open() as areas,
    ):
        points = np.array([(row["X"], row["Y"]) for row in csv.DictReader(fixes) if row["Name"] == boar], float)
        expected = {int(row["percent"]) / 100: float(row[boar]) for row in csv.DictReader(areas)}
    low = points.min(0) - np.ptp(points, axis=0)
    extent = 3 * np.ptp(points, axis=0)
    cell = extent.max() / 59
    fine = Grid(*(start + np.arange(60 * 16) * cell / 16 for start in low))
    density = kernel_density(points, np.eye(2) * bandwidth**2, fine)
    coarse = Density(Grid(fine.x[::16], fine.y[::16]), density.values[::16, ::16])
    _, our_areas = coarse.isopleths(list(expected))
    whole_cells = np.floor(our_areas / cell**2)
    published = np.multiply(list(expected.values()), 1e4) / cell**2
    assert whole_cells[:-1] == pytest.approx(published[:-1], abs=1e-3)
    assert whole_cells[-1] == pytest.approx(published[-1], abs=1.001)  # Its kernel is cut off, with thinner tails.
