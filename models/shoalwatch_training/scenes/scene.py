"""A square of water at several moments, and the fish in it at the first."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels, kernel
from shoalwatch_agent.geometry.boxes import SIZE, centres
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.sprites import OPACITY, SOLID, claim, lay

NOW, LAST_LOOK, FIRST_SNAPSHOT = range(3)
"""A scene's moments: the present, the frame analysed before it, and then those that the scenery is made from."""
SNAPSHOTS = 5
IN_SCENERY = slice(FIRST_SNAPSHOT, None)

LEAST_IN_VIEW = 0.33
"""A fish that shows less of itself than this is neither a fish to be found nor a mistake to find."""
_LEAST_UNHIDDEN = 0.45  # The share of a fish's part in the picture that must still show, for a label.
_FEWEST_PIXELS = 8  # That must show, for a label.
_LEAST_NOTICED = 0.1  # A fish that shows no more of itself than this is taken for water.
_FAINTEST = 4.5  # Levels by which a laid fish must change the picture, on average, to be worth a label.
_HIDING = 190  # The opacity from which a thing hides the fish behind it.
_NOBODY = -1
_LEFT, _TOP, _RIGHT, _BOTTOM, _AREA = range(5)


def no_labels() -> Boxes:
    """A label has four columns. Unlike a detector's box, it has no certainty."""
    return np.zeros((0, 4))


def moments(chance: Chance, moving: bool) -> Floats:
    """Now, the last look, and the scenery's snapshots, in seconds. A still picture has only the first."""
    if not moving:
        return np.zeros(1)
    return np.array([0, -chance.size(0.03, 0.25), *chance.uniform(-8, -0.5, SNAPSHOTS)])


@kernel("float64[:, ::1](int16[:, ::1], int64)")
def _extents(owners: Pixels, count: int) -> Floats:
    """Each owner's left, top, right, bottom and area."""
    extents = np.zeros((count, _AREA + 1))
    extents[:, _LEFT] = np.inf
    extents[:, _TOP] = np.inf
    for row in range(owners.shape[0]):
        for column in range(owners.shape[1]):
            if owners[row, column] != _NOBODY:
                own = extents[owners[row, column]]
                own[_LEFT] = min(own[_LEFT], column)
                own[_TOP] = min(own[_TOP], row)
                own[_RIGHT] = max(own[_RIGHT], column + 1)
                own[_BOTTOM] = max(own[_BOTTOM], row + 1)
                own[_AREA] += 1
    return extents


class _LaidFish(NamedTuple):
    whole_pixels: int
    pixels_in_view: int
    """When it was laid, before anything covered it."""
    stands_out: bool


@dataclass
class Scene:
    images: Pixels
    """A BGR picture for each of `times_s`."""
    times_s: Floats
    boxes: Boxes = field(default_factory=no_labels)
    unlabelled: Boxes = field(default_factory=no_labels)
    """What may be a fish, and so is no negative."""
    spread: Pixels | None = None
    """Where real footage sways, at half size. Its snapshots are all one picture, and cannot tell."""
    _laid: list[_LaidFish] = field(default_factory=list, init=False)
    _owners: Pixels = field(init=False)
    """For each pixel, the index of the laid fish that shows there now."""

    def __post_init__(self) -> None:
        self._owners = np.full((self.side, self.side), _NOBODY, np.int16)

    @classmethod
    def of(cls, backdrop: Pixels, times_s: Floats) -> "Scene":
        return cls(np.repeat(backdrop[None], len(times_s), 0), times_s)

    @property
    def side(self) -> int:
        return int(self.images.shape[1])

    def water_at(self, place: Floats, reach: float) -> Floats:
        """The mean colour around a place."""
        left, top = (place - reach).clip(0, self.side - 2).astype(int).tolist()
        right, bottom = (place + reach).clip(2, self.side).astype(int).tolist()
        around = self.images[NOW, top : max(bottom, top + 2), left : max(right, left + 2)]
        return np.array(cv2.mean(around)[:3])

    def mean_colour(self) -> Floats:
        return self.water_at(np.full(2, self.side / 2), self.side)

    def is_clear_of_footage_fish(self, place: Floats, reach: float) -> bool:
        """Nothing records how much of a real fish is hidden, so its middle must stay in view."""
        distances = abs(centres(self.boxes) - place)
        too_near = (distances < np.maximum(self.boxes[:, SIZE] * 0.4, reach)).all(1)
        return not too_near.any()

    def add(self, sprite: Pixels, path: Floats, since: int = NOW) -> None:
        """Lay something that is not a fish, centred on its place in `path` at each moment from the one `since`."""
        corners = _corners(sprite, path)
        for image, corner in zip(self.images[since:], corners[since:], strict=True):
            lay(image, sprite, *corner)
        if since == NOW:
            left, top = corners[NOW]
            claim(self._owners, sprite, left, top, _NOBODY, _HIDING)

    def add_fish(self, sprite: Pixels, path: Floats, labelled: bool = True) -> None:
        corners = _corners(sprite, path)
        left, top = corners[NOW]
        height, width = sprite.shape[:2]
        where = slice(max(top, 0), max(top + height, 0)), slice(max(left, 0), max(left + width, 0))
        before = self.images[NOW][where].copy()
        for image, corner in zip(self.images, corners, strict=True):
            lay(image, sprite, *corner)

        owner = len(self._laid)
        solid = min(SOLID, int(sprite[..., OPACITY].max()) // 4 + 1)
        claim(self._owners, sprite, left, top, owner, solid)
        whole = int(np.count_nonzero(sprite[..., OPACITY] >= solid))
        in_view = int(np.count_nonzero(self._owners[where] == owner))
        change = cv2.norm(before, self.images[NOW][where], cv2.NORM_L1) / 3 if in_view else 0.0
        self._laid.append(_LaidFish(whole, in_view, stands_out=labelled and change > _FAINTEST * in_view))

    def settle_labels(self) -> None:
        """Box what still shows of each laid fish. Call it once nothing more can cover them."""
        if not self._laid:
            return
        extents = _extents(self._owners, len(self._laid))
        corners = extents[:, _LEFT : _TOP + 1]
        boxes = np.hstack([corners, extents[:, _RIGHT : _BOTTOM + 1] - corners])
        shown = extents[:, _AREA]
        whole, in_view, stands_out = map(np.array, zip(*self._laid, strict=True))
        shows_enough = (shown >= LEAST_IN_VIEW * whole) & (shown >= _LEAST_UNHIDDEN * in_view)
        sure = stands_out & shows_enough & (shown >= _FEWEST_PIXELS)
        self.boxes = np.vstack([self.boxes, boxes[sure]])
        self.unlabelled = np.vstack([self.unlabelled, boxes[~sure & (shown > _LEAST_NOTICED * whole)]])
        self._laid.clear()
        self._owners.fill(_NOBODY)


def _corners(sprite: Pixels, path: Floats) -> list[list[int]]:
    """The sprite's left and top when its centre is at each place in the path."""
    height, width = sprite.shape[:2]
    corners: list[list[int]] = (path - (width / 2, height / 2)).round().astype(int).tolist()
    return corners
