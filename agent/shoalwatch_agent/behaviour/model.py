"""A behaviour bundle, ready to score a track."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.behaviour.encoding import Glimpse, encode
from shoalwatch_agent.behaviour.filtering import Flags, filtered
from shoalwatch_models.bundle import BehaviourManifest, load_bundle
from shoalwatch_models.listening import Model, heard

LIKELY = 0.5
"""From this likelihood up, a frame is taken to show the behaviour."""


class BehaviourModel(Model):
    manifest: BehaviourManifest

    def __init__(self, bundle: Path) -> None:
        self.manifest, self._network = load_bundle(bundle, BehaviourManifest)

    @heard
    def find(self, track: Sequence[Glimpse], which: range) -> Floats:
        """How likely the behaviour is in each of those glimpses."""
        batches = encode(track, which, self.manifest.inputs)
        logits = np.concatenate([self._network(images)[:, 0] for images in batches])
        return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), float)  # The logistic function, which so cannot overflow.

    def decide(self, times_s: Floats, likelihoods: Floats) -> Flags:
        return filtered(times_s, likelihoods >= LIKELY, self.manifest.longest_gap_s, self.manifest.shortest_s)
