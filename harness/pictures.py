"""Simulated still pictures, and a finder that is never wrong about them."""

import cv2
import numpy as np
from PIL import ExifTags, Image

from shoalwatch_agent.geometry.boxes import RECTANGLE
from shoalwatch_models.bundle import SHIPPED, DetectorManifest, load_bundle

SIZE = (240, 160)
_FAINT_BOX = [100, 140, 20, 10, 0.2]


def fish_boxes(count):
    """In rows of five, from the top left."""
    return [[10 + 45 * (index % 5), 20 + 30 * (index // 5), 24, 12] for index in range(count)]


def photograph(path, fish=3, taken=None, offset=None):
    """Red fish over a blue and green bottom."""
    patches = np.random.default_rng(0).integers(60, 200, (16, 24, 3), np.uint8)
    rgb = cv2.resize(patches, SIZE)
    rgb[..., 0] = 30
    for box in fish_boxes(fish):
        cv2.rectangle(rgb, box, (255, 40, 40), cv2.FILLED)
    exif = Image.Exif()
    tags = {ExifTags.Base.DateTimeOriginal: taken, ExifTags.Base.OffsetTimeOriginal: offset}
    exif[ExifTags.IFD.Exif] = {tag: value for tag, value in tags.items() if value}
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rgb).save(path, exif=exif.tobytes(), quality=95)
    return path


class RedFinder:
    """Also gives one faint box, as a real model does."""

    def __init__(self):
        self.manifest, _ = load_bundle(SHIPPED / "detector", DetectorManifest)
        self.looks = 0

    def find(self, bgr):
        self.looks += 1
        _, _, red = cv2.split(bgr)
        _, _, stats, _ = cv2.connectedComponentsWithStats((red > 170).astype(np.uint8))
        fish = [[*patch[RECTANGLE], 0.9] for patch in stats[1:]]  # The first patch is the background.
        return np.array([*fish, _FAINT_BOX], float)
