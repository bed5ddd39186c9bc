"""What every kind of species model says about its labels."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from shoalwatch_agent.arrays import Floats
from shoalwatch_models.bundle import Label
from shoalwatch_sync.records import UNIDENTIFIED
from shoalwatch_training.species.examples import Crop

FEWEST_TO_CALIBRATE = 50


def label_for(name: str) -> Label:
    """The rank that a name's form implies under the rules of zoological nomenclature."""
    if name == UNIDENTIFIED:
        return Label(name=name, rank="unknown")
    if " " in name:
        epithet = name.split()[1].rstrip(".")
        return Label(name=name, rank="genus" if epithet in ("sp", "spp") else "species")
    if name.endswith("idae"):
        return Label(name=name, rank="family")
    if name.endswith("iformes"):
        return Label(name=name, rank="order")
    return Label(name=name, rank="genus")


def label_table(crops: Sequence[Crop]) -> str:
    counts = sorted(Counter(crop.species for crop in crops).items())
    rows = (f"| {name} | {label_for(name).rank} | {count:,} |" for name, count in counts)
    return "\n".join(["| Label | Rank | Crops |", "|---|---|---|", *rows])


def best_temperature(logits: Floats, classes: Floats) -> float:
    """What to divide the logits by, so that their probabilities fit the true classes best."""

    def cross_entropy(temperature: float) -> float:
        return float(-log_softmax(logits / temperature, 1)[np.arange(len(classes)), classes].mean())

    return round(float(minimize_scalar(cross_entropy, bounds=(0.5, 4)).x), 3)
