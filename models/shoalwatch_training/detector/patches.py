"""Scenes as the edge detector sees them: a picture, the scenery behind it, and what has changed."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.detection.background import GHOST_LEVELS
from shoalwatch_agent.detection.features import CELL, CHANNELS, FeatureEncoder
from shoalwatch_agent.detection.network import STRIDE
from shoalwatch_agent.detection.vibe import RADIUS
from shoalwatch_agent.geometry.boxes import LEFT, WIDTH, longer_sides
from shoalwatch_agent.video.frames import Picture
from shoalwatch_training.detector.loss import TARGETS, assign
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.composer import Composer
from shoalwatch_training.scenes.scene import SNAPSHOTS, Scene
from shoalwatch_training.scenes.sprites import as_bytes

SIDE = 160
BATCH = 16
_FRESH = 4  # Of a batch's patches, those that are newly composed.
_KEPT = 4000
_MOSAICS = (1, 1), (1, 2), (2, 2), (2, 2), (2, 2), (2, 4), (4, 4)
"""Patches down and across. In lone patches every cell is near an edge, which is not so in a whole picture."""
_STILL_SHARE = 0.17
_SHORTEST_STILL = 26  # In pixels. A shorter fish that shows no motion is left unlabelled.
_COLOURLESS = 128  # In the U and V planes.
_LEVELS = np.arange(256, dtype=np.float32)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Patch:
    picture: Picture
    scenery: Picture
    spread: Pixels
    earlier: Pixels
    boxes: Boxes
    unlabelled: Boxes

    @classmethod
    def of(cls, scene: Scene) -> "Patch":
        now, earlier, *snapshots = map(Picture.from_bgr, scene.images)
        y, u, v = (_ranked(list(planes)) for planes in zip(*snapshots, strict=True))
        middle_range = y[-2] - y[1]  # Without the lightest and the darkest.
        spread = cv2.resize(middle_range, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        if scene.spread is not None:
            spread = cv2.max(spread, scene.spread)
        scenery = Picture(*(planes[SNAPSHOTS // 2] for planes in (y, u, v)))
        return cls(
            picture=now,
            scenery=scenery,
            spread=spread,
            earlier=earlier.y,
            boxes=scene.boxes,
            unlabelled=scene.unlabelled,
        )

    def mirrored(self) -> "Patch":
        def mirror(plane: Pixels) -> Pixels:
            return cv2.flip(plane, 1)

        def mirror_boxes(boxes: Boxes) -> Boxes:
            mirrored = boxes.copy()
            mirrored[:, LEFT] = SIDE - boxes[:, LEFT] - boxes[:, WIDTH]
            return mirrored

        return Patch(
            picture=Picture(*map(mirror, self.picture)),
            scenery=Picture(*map(mirror, self.scenery)),
            spread=mirror(self.spread),
            earlier=mirror(self.earlier),
            boxes=mirror_boxes(self.boxes),
            unlabelled=mirror_boxes(self.unlabelled),
        )

    def stilled(self) -> "Patch":
        """As if all in it had always been there. Without these, the network would go by motion and never by looks."""
        is_long = longer_sides(self.boxes) >= _SHORTEST_STILL
        unlabelled = np.vstack([self.unlabelled, self.boxes[~is_long]])
        return replace(
            self,
            scenery=self.picture,
            spread=self.spread // 8,
            earlier=self.picture.y,
            boxes=self.boxes[is_long],
            unlabelled=unlabelled,
        )

    def relit(self, chance: Chance) -> "Patch":
        contrast = float(np.exp(chance.normal(-0.03, 0.25)))
        level = float(self.scenery.y[::16, ::16].mean())
        grey = as_bytes((_LEVELS - level) * contrast + level + chance.normal(0, 16)).clip(16, 240)
        saturation = chance.uniform(0.3, 1.3)
        is_in_colour = chance.happens(0.88)
        tables = [grey]
        for cast in chance.normal(0, 10, 2):
            if is_in_colour:
                tables.append(as_bytes((_LEVELS - _COLOURLESS) * saturation + (_COLOURLESS + 0.5) + cast))
            else:
                tables.append(np.full(len(_LEVELS), _COLOURLESS, np.uint8))
        picture = Picture(*map(cv2.LUT, self.picture, tables))
        if chance.happens(0.25):
            noise = chance.standard_normal((SIDE, SIDE), np.float32) * chance.size(0.5, 4)
            picture = picture._replace(y=cv2.add(picture.y, noise, dtype=cv2.CV_8U))
        earlier = picture.y if chance.happens(0.04) else cv2.LUT(self.earlier, grey)
        spread = cv2.convertScaleAbs(self.spread, alpha=contrast)
        scenery = Picture(*map(cv2.LUT, self.scenery, tables))
        return replace(self, picture=picture, scenery=scenery, spread=spread, earlier=earlier)

    def mask(self, chance: Chance) -> Pixels:
        """As some background model would give it. ViBe's samples include those of a pixel's neighbours."""
        grey = self.picture.y
        scenery = self.scenery.y
        difference = cv2.absdiff(grey, scenery)
        if chance.happens(0.6):
            lighter = cv2.subtract(grey, cv2.dilate(scenery, _NEIGHBOURS))
            darker = cv2.subtract(cv2.erode(scenery, _NEIGHBOURS), grey)
            difference = cv2.max(lighter, darker)
        usual = cv2.convertScaleAbs(cv2.resize(self.spread, (SIDE, SIDE)), alpha=chance.uniform(0, 1))
        least = RADIUS if chance.happens(0.6) else chance.size(GHOST_LEVELS, 5 * RADIUS)
        return cv2.threshold(cv2.subtract(difference, usual), least, 255, cv2.THRESH_BINARY)[1]


def _ranked(planes: list[Pixels]) -> list[Pixels]:
    """Each pixel's values, from the darkest, by an odd-even transposition sort of whole planes."""
    for step in range(len(planes)):
        for k in range(step % 2, len(planes) - 1, 2):
            darker = cv2.min(planes[k], planes[k + 1])
            lighter = cv2.max(planes[k], planes[k + 1])
            planes[k] = darker
            planes[k + 1] = lighter
    return planes


class Batches:
    """A scene costs as much to compose as to learn from, so each is kept a while and shown again in other lights."""

    def __init__(self) -> None:
        self._kept: list[Patch] = []
        self._encoder = FeatureEncoder((SIDE, SIDE))

    def draw(self, composer: Composer, chance: Chance) -> tuple[Pixels, Floats]:
        """The cells that the network takes, and their targets."""
        fresh = _FRESH if self._kept else BATCH
        self._kept = [*self._kept[-_KEPT:], *(Patch.of(composer.compose(chance)) for _ in range(fresh))]
        patches = [*self._kept[-_FRESH:], *(chance.pick(self._kept) for _ in range(BATCH - _FRESH))]
        cells = np.empty((BATCH, SIDE // CELL, SIDE // CELL, CHANNELS), np.uint8)
        targets = np.empty((BATCH, SIDE // STRIDE, SIDE // STRIDE, TARGETS), np.float32)
        for slot, kept in enumerate(patches):
            patch = kept.mirrored() if chance.happens(0.5) else kept
            if chance.happens(_STILL_SHARE):
                patch = patch.stilled()
            patch = patch.relit(chance)
            mask = patch.mask(chance)
            cells[slot] = self._encoder.encode(patch.picture, patch.scenery, patch.spread, patch.earlier, mask)
            assign(patch.boxes, patch.unlabelled, STRIDE, targets[slot])
        mosaic = chance.pick(_MOSAICS)
        return _tiled(cells, *mosaic), _tiled(targets, *mosaic)


def _tiled(patches: Floats, down: int, across: int) -> Floats:
    _, side, _, channels = patches.shape
    tiles = patches.reshape(-1, down, across, side, side, channels).swapaxes(2, 3)
    return tiles.reshape(-1, down * side, across * side, channels)
