"""Keypoints from a trained bundle, in place of the midline's."""

from pathlib import Path

import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.geometry.boxes import CORNER, SIZE
from shoalwatch_agent.species.crops import crop_box
from shoalwatch_agent.video.frames import Picture
from shoalwatch_models.bundle import KeypointsManifest, load_bundle
from shoalwatch_models.listening import Model, heard

STRIDE = 4
"""Pixels of a crop to each cell of a heat map."""

_NEAR_CELLS = 2  # To each side of a peak.


class KeypointModel(Model):
    manifest: KeypointsManifest

    def __init__(self, bundle: Path) -> None:
        self.manifest, self._network = load_bundle(bundle, KeypointsManifest)
        self.size = self.manifest.preprocessing.size
        self.context = self.manifest.preprocessing.context

    def in_crop(self, crop: Pixels, box: Floats) -> Floats:
        """Rows of x, y, confidence, for a crop cut around `box`.

        A point is the mean of its heat map near the peak, and its confidence is the share of the map that lies there.
        """
        maps = self._network(crop[None])[0]
        heat = np.exp(maps - maps.max((1, 2), keepdims=True))
        cells = np.arange(maps.shape[1])
        peak_rows, peak_columns = np.divmod(heat.reshape(len(heat), -1).argmax(1), len(cells))
        is_near_row = abs(cells - peak_rows[:, None]) <= _NEAR_CELLS
        is_near_column = abs(cells - peak_columns[:, None]) <= _NEAR_CELLS
        near = np.where(is_near_row[:, :, None] & is_near_column[:, None, :], heat, 0)
        near_total = near.sum((1, 2))
        mean_cells = np.column_stack([near.sum(1) @ cells, near.sum(2) @ cells]) / near_total[:, None]
        shares_of_crop = (mean_cells + 0.5) / len(cells)
        centre = box[CORNER] + box[SIZE] / 2
        points = centre + (shares_of_crop - 0.5) * max(box[SIZE]) * self.context
        return np.column_stack([points, near_total / heat.sum((1, 2))])

    @heard
    def find(self, picture: Picture, box: Floats) -> Floats:
        return self.in_crop(crop_box(picture, box, self.size, self.context), box)
