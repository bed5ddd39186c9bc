"""Finding each fish in a tank, whether or not it moves.

A background model forgets a fish that holds station, so this compares each frame with the scenery alone, and keeps
every fish that it finds out of the scenery. It learns how large the fish are, and how much they stand out.
"""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.detection.background import LivingScenery
from shoalwatch_agent.settings import MOST_FISH
from shoalwatch_agent.tank.outlines import SPINE, find_shapes, measure_fish, moments, split_shape
from shoalwatch_agent.tank.shade import Shade, without_glints
from shoalwatch_agent.video.frames import Frame, Picture

_FAINTEST = 9.0
_EDGE_SHARE = 0.4
_SPREAD_WEIGHT = 0.15
_LEAST_SHARE = 0.2
_SPLIT_BIAS = 0.42
_HEAP = 12  # Fish in one shape. Past this, they are placed only roughly.
_CROWDED_SHARE = 0.5
_SPLIT_PIXELS = 500
_SCENERY_RANK = 11  # Of 15, from the darkest: a fish may cover a pixel for three quarters of the time.


class FishFinder:
    def __init__(self, opening: Sequence[Frame], water: Pixels, shade: str | None, stock: int | None) -> None:
        """`water` is 255 inside the tank. `shade` says whether the fish are darker or lighter than it."""
        self._water, self._given_shade, self._stock = water, shade, stock
        self._held = np.zeros((0, 4))
        self._water_area = max(cv2.countNonZero(water), 1)
        self.crowded = False
        self._start(opening)

    def restart(self, frame: Frame) -> None:
        """The camera has moved. The fish are as they were."""
        self.background.restart(self._shade.of(frame))
        self._held = np.zeros((0, 4))
        self._lift_resting_fish()

    def _start(self, frames: Sequence[Frame]) -> None:
        frames = frames[:: max(len(frames) // 15, 1)]
        self._shade = Shade(frames, self._water, self._given_shade)
        self._recent: deque[Floats] = deque(maxlen=100)
        self._looks = 0
        self._tangles: list[list[float]] = []
        self._unlearned: list[Frame] = []
        self._empty: tuple[Picture, Pixels] | None = None
        self.area = self._width = self._length = self._contrast = 0.0
        frames = [self._shade.of(frame) for frame in frames]
        self.background = LivingScenery(frames, _SCENERY_RANK)
        for _ in range(3):
            self._recent.clear()
            for frame in frames:
                self._shapes(frame.picture.y)
            self._learn_size()
        self._lift_resting_fish()

    def _strength(self, grey: Pixels, empty: Pixels) -> Pixels:
        """How much darker than `empty` each pixel is, and zero outside the fish."""
        if (side := int(self._width / 5) * 2 + 1) > 1:
            grey = cv2.blur(without_glints(grey, side), (side, side))
        if self._shade.tint is not None and self._width:  # Foam and cloud take the tint from patches wider than a fish.
            wide = np.ones((int(self._width / 4) * 2 + 3,) * 2, np.uint8)
            around = cv2.morphologyEx(cv2.resize(grey, None, fx=0.25, fy=0.25), cv2.MORPH_CLOSE, wide)
            empty = cv2.min(empty, cv2.resize(around, grey.shape[::-1]))
        least = max(_EDGE_SHARE * self._contrast, _FAINTEST)
        return cv2.threshold(cv2.subtract(empty, grey), least, 0, cv2.THRESH_TOZERO)[1]

    def _empty_tank(self) -> Pixels:
        """What a fish must be darker than. A white pipe that shifts reveals dark water, so it is left out."""
        scenery = self.background.scenery
        if self._empty is None or self._empty[0] is not scenery.picture:
            plain = without_glints(
                scenery.picture.y, max(scenery.picture.y.shape) // 40 * 2 + 1 if self._shade.tint is None else 3
            )
            # Foam and ripples have a wide spread, so it takes more to stand out among them.
            self._restless = cv2.blur(without_glints(scenery.spread, 9), (5, 5))
            self._churning = 4 * np.count_nonzero((self._restless > 2 * _FAINTEST) & (self._water[::2, ::2] > 0))
            restless = cv2.resize(self._restless, plain.shape[::-1])
            self._empty = scenery.picture, cv2.addWeighted(plain, 1, restless, -_SPREAD_WEIGHT, 0) & self._water
        return self._empty[1]

    def _measured(self, grey: Pixels, empty: Pixels) -> tuple[Floats, Floats, Floats, Floats]:
        """Pixels, the shape of each, each shape's area, length, width and peak strength, and its centre."""
        pixels, starts = find_shapes(self._strength(grey, empty), max(round(_LEAST_SHARE * self.area), 4))
        owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        area, x, y, xx, xy, yy, peak = moments(pixels, owners, len(starts) - 1).T
        length = 4 * np.sqrt((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy))
        return pixels, owners, np.column_stack([area, length, area / length * 4 / np.pi, peak]), np.column_stack([x, y])

    def _shapes(self, grey: Pixels) -> tuple[Floats, Floats, Floats, Floats]:
        pixels, owners, shapes, centres = self._measured(grey, self._empty_tank())
        self._recent.append(
            shapes[(shapes[:, 1] > 1.7 * shapes[:, 2]) & (shapes[:, 0] >= 10) & (shapes[:, 0] < grey.size / 20)]
        )
        return pixels, owners, shapes, centres

    def _learn_size(self, step: float = np.inf) -> None:
        """From the slender shapes, weighted towards the large, since specks outnumber fish.

        `step` limits the change, as a factor: fish grow slowly, and a passing tangle of them must not set the size.
        """
        shapes = np.concatenate(self._recent)
        if len(shapes) >= 5:
            shapes = shapes[np.argsort(shapes[:, 0])]
            weights = shapes[:, 0].cumsum()
            middle = shapes[weights.searchsorted(weights[-1] * 0.45), 0]
            usual = shapes[(shapes[:, 0] > middle / 1.8) & (shapes[:, 0] < 1.6 * middle)]
            learned, known = np.median(usual, 0), np.array([self.area, self._length, self._width, self._contrast])
            limited = learned.clip(known / step, known * step) if self.area else learned
            self.area, self._length, self._width, self._contrast = limited.tolist()

    def _lift_resting_fish(self) -> None:
        """Paint out of the scenery whatever has the size, shape and contrast of the fish that move."""
        if not self.area or self._shade.tint is not None:
            return
        scenery, side = self.background.scenery, int(1.3 * self._width) * 2 + 1
        empty = cv2.morphologyEx(scenery.picture.y, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
        pixels, owners, shapes, _ = self._measured(scenery.picture.y, empty & self._water)
        alike = abs(np.log(shapes / (self.area, self._length, self._width, self._contrast))) < (0.5, 0.3, 0.3, 0.3)
        x, y = pixels[:, :2].astype(int).T
        # The thin end of a wall or a pipe has something dark beside it.
        beside = cv2.erode(empty, np.ones((side, side), np.uint8), borderValue=(0,))
        attached = np.bincount(owners, empty[y, x] - beside[y, x] > self._contrast / 2, len(shapes)) > 0
        x, y = pixels[(alike.all(1) & ~attached)[owners], :2].astype(int).T
        where = np.zeros_like(empty)
        where[y, x] = 1
        scenery.paint(cv2.dilate(where, np.ones((side, side), np.uint8)) > 0, empty)

    def _counts(self, sizes: Floats, centres: Floats) -> Floats:
        """How many fish each shape is. One that has not changed keeps its number, or a resting pair would flicker."""
        counts = np.maximum(sizes + _SPLIT_BIAS, 1).astype(int)
        for x, y, size, count in self._tangles:
            counts[(abs(centres - (x, y)).max(1) < 1.5) & (abs(sizes / size - 1) < 0.15)] = count
        while self._stock and counts.sum() > self._stock and counts.max() > 1:
            counts[np.where(counts > 1, counts - sizes, -np.inf).argmax()] -= 1
        self._tangles = np.column_stack([centres, sizes, counts])[counts > 1].tolist()
        return counts

    def find(self, frame: Frame) -> Boxes:
        """Rows of left, top, width, height, certainty, taper, and the spine's x and y."""
        if not self.area:  # The opening was dark or empty. Try again until there are fish to learn from.
            self._unlearned += [frame] * (not self._unlearned or frame.time_s - self._unlearned[-1].time_s >= 0.4)
            if len(self._unlearned) == 15:
                self._start(self._unlearned)
        frame = self._shade.of(frame)
        self.background.follow(frame, self._held)
        pixels, owners, shapes, centres = self._shapes(frame.picture.y)
        self._looks += 1
        if self._looks % 50 == 0:
            self._learn_size(step=1.03)
        sizes = shapes[:, 0] / (self.area or np.inf)
        counts = self._counts(sizes, centres)
        covered = max(len(pixels), int(self._churning)) / self._water_area
        self.crowded = int(counts.sum()) > MOST_FISH or covered > _CROWDED_SHARE
        if self.crowded:
            self._held = np.zeros((0, 4))
            return np.zeros((0, 6 + 2 * SPINE))
        firsts = counts.cumsum() - counts
        fish = firsts[owners]
        for shape in np.flatnonzero(counts > 1).tolist():
            rows = slice(*owners.searchsorted((shape, shape + 1)))
            fish[rows] += split_shape(pixels[rows], counts[shape], max(_SPLIT_PIXELS // counts[shape] ** 2, 6))
        measures = measure_fish(pixels, fish, counts.sum())
        certainty = (
            np.select([counts > _HEAP, counts > 1], [0.68, 0.8], 0.95 * np.minimum(0.3 + sizes, 1))
            if self.area
            else np.full(len(counts), 0.6)
        )
        found = np.insert(measures, 4, np.repeat(certainty, counts), axis=1)
        found = found[np.isfinite(found).all(1)].reshape(-1, 6 + 2 * SPINE)
        # Where the water is restless, holding a box would preserve one moment's foam for ever.
        x, y = ((found[:, :2] + found[:, 2:4] / 2) / 2).astype(int).T
        # With a margin, or the scenery would eat a resting fish's faint tail, and then the rest of it.
        self._held = found[self._restless[y, x] < self._contrast / 6, :4] + np.array([-1, -1, 2, 2]) * self._length / 4
        return found
