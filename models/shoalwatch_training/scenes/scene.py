"""A square of water at several moments, and the fish in it at the first."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels, kernel
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.sprites import SOLID, claim, lay

SNAPSHOTS = 5
LEAST_IN_VIEW = 0.33
"""A fish that shows less of itself than this is neither a fish to be found nor a mistake to find."""
_LEAST_UNHIDDEN = 0.45
_FAINTEST = 4.5  # Levels by which a laid fish must change the picture, on average, to be worth a label.
_HIDING = 190  # The opacity from which a thing hides the fish behind it.
_NOBODY = -1


def no_boxes() -> Boxes:
    return np.zeros((0, 4))


def moments(chance: Chance, moving: bool) -> Floats:
    """Now, the last look, and the scenery's snapshots, in seconds. A still picture has only the first."""
    if not moving:
        return np.zeros(1)
    return np.array([0, -chance.size(0.03, 0.25), *chance.uniform(-8, -0.5, SNAPSHOTS)])


@kernel("float64[:, ::1](int16[:, ::1], int64)")
def _extents(owners: Pixels, count: int) -> Floats:
    """Each owner's left, top, right, bottom and area."""
    extents = np.zeros((count, 5))
    extents[:, :2] = np.inf
    for row in range(owners.shape[0]):
        for column in range(owners.shape[1]):
            if owners[row, column] >= 0:
                own = extents[owners[row, column]]
                own[0], own[1] = min(own[0], column), min(own[1], row)
                own[2], own[3] = max(own[2], column + 1), max(own[3], row + 1)
                own[4] += 1
    return extents


@dataclass
class Scene:
    images: Pixels
    """A BGR picture for each of `times_s`."""
    times_s: Floats
    boxes: Boxes = field(default_factory=no_boxes)
    unlabelled: Boxes = field(default_factory=no_boxes)
    """What may be a fish, and so is no negative."""
    spread: Pixels | None = None
    """Where real footage sways, at half size. Its snapshots are all one picture, and cannot tell."""

    def __post_init__(self) -> None:
        self._owners = np.full((self.side, self.side), _NOBODY, np.int16)
        self._laid: list[tuple[int, int, bool]] = []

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
        return np.array(cv2.mean(self.images[0, top : max(bottom, top + 2), left : max(right, left + 2)])[:3])

    def is_clear_of_footage_fish(self, place: Floats, reach: float) -> bool:
        """Nothing records how much of a real fish is hidden, so its middle must stay in view."""
        distances = abs(self.boxes[:, :2] + self.boxes[:, 2:] / 2 - place)
        return not (distances < np.maximum(self.boxes[:, 2:] * 0.4, reach)).all(1).any()

    def add(self, sprite: Pixels, path: Floats, since: int = 0) -> None:
        """Lay something that is not a fish, centred on its place in `path` at each moment from the one `since`."""
        corners = self._corners(sprite, path)
        for image, corner in zip(self.images[since:], corners[since:], strict=True):
            lay(image, sprite, *corner)
        if not since:
            left, top = corners[0]
            claim(self._owners, sprite, left, top, _NOBODY, _HIDING)

    def add_fish(self, sprite: Pixels, path: Floats, labelled: bool = True) -> None:
        corners = self._corners(sprite, path)
        left, top = corners[0]
        height, width = sprite.shape[:2]
        where = slice(max(top, 0), max(top + height, 0)), slice(max(left, 0), max(left + width, 0))
        before = self.images[0][where].copy()
        for image, corner in zip(self.images, corners, strict=True):
            lay(image, sprite, *corner)
        solid = min(SOLID, int(sprite[..., 3].max()) // 4 + 1)
        claim(self._owners, sprite, left, top, len(self._laid), solid)
        in_view = int(np.count_nonzero(self._owners[where] == len(self._laid)))
        change = cv2.norm(before, self.images[0][where], cv2.NORM_L1) / 3 if in_view else 0.0
        plain = labelled and change > _FAINTEST * in_view
        self._laid.append((int(np.count_nonzero(sprite[..., 3] >= solid)), in_view, plain))

    def settle_labels(self) -> None:
        """Box what still shows of each laid fish. Call it once nothing more can cover them."""
        if not self._laid:
            return
        extents = _extents(self._owners, len(self._laid))
        whole, in_view, plain = np.array(self._laid).T
        shown = extents[:, 4]
        boxes = np.hstack([extents[:, :2], extents[:, 2:4] - extents[:, :2]])
        sure = (plain > 0) & (shown >= LEAST_IN_VIEW * whole) & (shown >= _LEAST_UNHIDDEN * in_view) & (shown >= 8)
        self.boxes = np.vstack([self.boxes, boxes[sure]])
        self.unlabelled = np.vstack([self.unlabelled, boxes[~sure & (shown > 0.1 * whole)]])
        self.__post_init__()

    def _corners(self, sprite: Pixels, path: Floats) -> list[list[int]]:
        corners: list[list[int]] = (path - np.divide(sprite.shape[1::-1], 2)).round().astype(int).tolist()
        return corners
