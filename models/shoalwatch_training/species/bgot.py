"""`shoalwatch train species --method bgot`, and `--method svm` for its flat classifier alone."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.species.features import as_row, describe
from shoalwatch_models.bundle import FeaturePreprocessing, Network, SpeciesManifest
from shoalwatch_training.bundles import write_bundle
from shoalwatch_training.species.augment import plain
from shoalwatch_training.species.examples import Crop
from shoalwatch_training.species.labels import FEWEST_TO_CALIBRATE, best_temperature, label_for, label_table
from shoalwatch_training.species.machines import tree_as_onnx
from shoalwatch_training.species.tree import Examples, grow

log = logging.getLogger(__name__)

_CROP = FeaturePreprocessing(size=64, context=1.4)
_MOST_CROPS = 8000  # An SVM's memory grows with the square of this.
_HOLD_OUT_ONE_IN = 5
_VIEW_SCALES = 1, 0.87, 1.12, 1  # Of the context, for each further view of one crop. Every second view is mirrored.
_DEVIATION_FLOOR = 0.03  # A feature that hardly varies must not be blown up.


def _views(crops: Sequence[Crop], random: np.random.Generator) -> list[tuple[Crop, Pixels]]:
    """About as many of each species. A rare one's crops are also seen mirrored and rescaled."""
    counts = Counter(crop.species for crop in crops)
    views = []
    for crop in crops:
        repeats = min(_MOST_CROPS / len(counts) / counts[crop.species], len(_VIEW_SCALES))
        for repeat in range(int(repeats + random.random())):
            view = plain(crop.rgb, _CROP.size, _CROP.context * _VIEW_SCALES[repeat])
            if repeat % 2:
                view = np.ascontiguousarray(view[:, ::-1])
            views.append((crop, view))
    return views


def _features(views: Sequence[Pixels]) -> tuple[Floats, Floats]:
    """A row for each view, and for each column the number of its kind of feature."""
    log.info("Describing %d views", len(views))
    described = [describe(view, _CROP.context) for view in views]
    widths = [len(values) for values in described[0].values()]
    return np.array([as_row(description) for description in described]), np.repeat(np.arange(len(widths)), widths)


def train_bgot(crops: Sequence[Crop], out: Path, *, flat_only: bool, version: str, credits: str, seed: int) -> None:
    names = sorted({crop.species for crop in crops})
    views = _views(crops, np.random.default_rng(seed))
    raw, kinds = _features([view for _, view in views])
    mean = raw.mean(0)
    deviation = raw.std(0) + _DEVIATION_FLOOR
    species = np.array([names.index(crop.species) for crop, _ in views])
    _, groups = np.unique([f"{crop.species}/{crop.group}" for crop, _ in views], return_inverse=True)
    examples = Examples((raw - mean) / deviation, kinds, species, groups)
    log.info("Selecting features")
    nodes = grow(examples, flat_only)

    log.info("Fitting %d nodes", len(nodes))
    held_out = groups % _HOLD_OUT_ONE_IN == 0
    held_out &= np.isin(species, species[~held_out])
    temperature = 1.0
    if held_out.sum() >= FEWEST_TO_CALIBRATE:
        trial = Network.load(tree_as_onnx(nodes, examples.only(~held_out), mean, deviation))
        temperature = best_temperature(trial(raw[held_out]), species[held_out])

    shape = "one flat SVM"
    if len(nodes) > 1:
        shape = f"a balanced tree of {len(nodes) - 1} SVMs that rejects to a flat one"
    card = f"""
Names a fish by {shape}, from the colour, texture and shape of its parts (Boom et al. 2014, section 5.4).

## Training

On {len(views):,} views of {len(crops):,} crops. The temperature was fitted on {held_out.sum():,} of those, split by \
trajectory or video, before they joined the training.

{label_table(crops)}

{credits}"""
    model_file = tree_as_onnx(nodes, examples, mean, deviation)
    labels = [label_for(name) for name in names]
    write_bundle(
        out,
        model_file,
        SpeciesManifest,
        card,
        version=version,
        preprocessing=_CROP,
        labels=labels,
        temperature=temperature,
    )
