"""Keypoints from a trained bundle, in place of the midline's."""

from pathlib import Path

import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.species.crops import crop_box
from shoalwatch_agent.video.frames import Picture
from shoalwatch_models.bundle import KeypointsManifest, load_bundle
from shoalwatch_models.listening import Model, heard

STRIDE = 4


class KeypointModel(Model):
    manifest: KeypointsManifest

    def __init__(self, bundle: Path) -> None:
        self.manifest, self._network = load_bundle(bundle, KeypointsManifest)
        self.size, self.context = self.manifest.preprocessing.size, self.manifest.preprocessing.context

    def in_crop(self, crop: Pixels, box: Floats) -> Floats:
        """Rows of x, y, confidence, for a crop cut around `box`.

        A point is the mean of its heat map near the peak, and its confidence is the share of the map that lies there.
        """
        maps = self._network(crop[None])[0]
        heat = np.exp(maps - maps.max((1, 2), keepdims=True))
        cells = np.arange(maps.shape[1])
        row, column = np.divmod(heat.reshape(len(heat), -1).argmax(1), len(cells))
        near = heat * (abs(cells - row[:, None]) <= 2)[:, :, None] * (abs(cells - column[:, None]) <= 2)[:, None]
        total = near.sum((1, 2))
        shares = (np.column_stack([near.sum(1) @ cells, near.sum(2) @ cells]) / total[:, None] + 0.5) / len(cells)
        points = box[:2] + box[2:4] / 2 + (shares - 0.5) * max(box[2:4]) * self.context
        return np.column_stack([points, total / heat.sum((1, 2))])

    @heard
    def find(self, picture: Picture, box: Floats) -> Floats:
        return self.in_crop(crop_box(picture, box, self.size, self.context), box)
