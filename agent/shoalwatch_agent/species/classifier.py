"""A species bundle, ready to score crops."""

from pathlib import Path

import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.species.crops import crop_box
from shoalwatch_agent.video.frames import Picture
from shoalwatch_models.bundle import FeaturePreprocessing, SpeciesManifest, load_bundle
from shoalwatch_models.listening import Model, heard


class Classifier(Model):
    manifest: SpeciesManifest

    def __init__(self, bundle: Path) -> None:
        self.manifest, self._network = load_bundle(bundle, SpeciesManifest)
        self.size = self.manifest.preprocessing.size
        self.context = self.manifest.preprocessing.context

    @heard
    def find(self, picture: Picture, box: Floats) -> Floats:
        return self.probabilities(crop_box(picture, box, self.size, self.context))

    def probabilities(self, crop: Pixels) -> Floats:
        """One calibrated probability for each of the manifest's labels."""
        if isinstance(self.manifest.preprocessing, FeaturePreprocessing):
            from shoalwatch_agent.species.features import as_row, describe

            crop = as_row(describe(crop, self.context))
        logits = self._network(crop[None])[0] / self.manifest.temperature
        odds = np.exp(logits - logits.max())
        return np.asarray(odds / odds.sum())
