"""The tree of classifiers of Boom et al. 2014, which works on the features of each part of the body."""

import json
import os
import sys
import zipfile
from collections import defaultdict

import numpy as np
import pytest

from harness.footage import film
from harness.support import shoalwatch, table
from shoalwatch_models.bundle import Network
from shoalwatch_training.species.machines import tree_as_onnx
from shoalwatch_training.species.tree import Examples, grow


def test_the_tree_is_balanced_keeps_lookalikes_together_and_drops_useless_features():
    random = np.random.default_rng(0)
    species = np.repeat(np.arange(8), 40)
    family = np.eye(2)[species % 2] * 4
    telling = np.hstack([family, np.eye(8)[species] * 2]) + random.normal(0, 0.4, (320, 10))
    features = np.hstack([telling, random.normal(size=(320, 30))]).astype(np.float32)
    examples = Examples(features, np.arange(40) // 10, species, np.arange(320) // 4)
    nodes = grow(examples, flat_only=False)
    assert sorted(nodes[1].branches) == [[0, 2, 4, 6], [1, 3, 5, 7]]
    assert all(node.columns.tolist() == [True] * 10 + [False] * 30 for node in nodes)
    unseen = examples.groups % 5 == 0
    network = Network.load(tree_as_onnx(nodes, examples.only(~unseen), np.zeros(40), np.ones(40)))
    chances = np.exp(network(features[unseen]))
    assert chances.sum(1) == pytest.approx(1, abs=1e-4)
    assert (chances.argmax(1) == species[unseen]).mean() > 0.9


def test_bgot_trains_from_few_labels_without_torch_and_runs_as_a_bundle(data, tmp_path):
    for part, step in (("train", 8), ("val", 3)):
        with zipfile.ZipFile(data / f"species/{part}.zip") as source:
            by_species = defaultdict(list)
            for name in sorted(name for name in source.namelist() if name.endswith(".jpg")):
                by_species[name.split("/")[0]].append(name)
            for species in ("Amphiprion_clarkii", "Chromis_chrysura", "Lutjanus_fulvus"):
                source.extractall(tmp_path / part, by_species[species][::step][:20])
    (tmp_path / "torch.py").write_text("raise ImportError")
    without_torch = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    bundle = tmp_path / "bgot"
    shoalwatch("train", "species", tmp_path / "train", "--method", "bgot", "--out", bundle, env=without_torch)
    report = shoalwatch("evaluate", "species", tmp_path / "val", "--model", bundle, "--vote", "--json").stdout
    assert json.loads(report)["ar"] > 0.8
    config = tmp_path / "a.toml"
    config.write_text('[[cameras]]\nspecies.model = "bgot"\n')
    shoalwatch("analyse", film(tmp_path / "a.mp4", 4), "--config", config, "--out", tmp_path / "out")
    named = {row["species"] for row in table((tmp_path / "out/a.detections.csv").read_text())}
    assert named
    assert named <= {"Amphiprion clarkii", "Chromis chrysura", "Lutjanus fulvus"}
