"""Following one fish with the fish detector and the covariance descriptor. Its weights were tuned on real tracks."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.detection.sight import Sight
from shoalwatch_agent.detection.vibe import RADIUS
from shoalwatch_agent.geometry.boxes import CERTAINTY, CORNER, RECTANGLE, SIZE, centres, iou, region
from shoalwatch_agent.species.crops import square
from shoalwatch_agent.tracking.covariance import covariances, foerstner
from shoalwatch_agent.video.frames import PLANE_DIVISORS, Picture, even_below

# Matching the fish's last picture.
_PATCH_PX = 24
_PATCH_LENGTHS = 1.1
_REACH_PX = 10  # How far the patch may move.
_SHIFTS_PX = np.arange(-_REACH_PX, _REACH_PX + 1)
_REMOTENESS = (_SHIFTS_PX**2 + _SHIFTS_PX[:, None] ** 2) / _REACH_PX**2
_REMOTENESS_COST = 0.5  # In correlation. It is less where frames are further apart than the next.
_USUAL_STEP_S = 0.04
_SHARPNESS = 30  # With which the best matches outweigh the rest.
_SCENERY_TAKEN_OUT = 0.5
_LONGEST_GLIDE_S = 0.5

# The detector's proposals.
_WINDOW_PX = 96  # What the network sees.
_FISH_PX = (40, 62)  # The fish's length within that, at two scales.
_SHORTEST_FISH_PX = 30  # In the frame. A shorter one is enlarged no further.
_USUAL_SWAY = 9
_LEAST_OVERLAP = 0.05
_OVERLAP_WEIGHT = 3
_AGREEING_OVERLAP = 0.4
_FULLY_TRUSTED_CERTAINTY = 0.5
_FULLY_TRUSTED_OVERLAP = 0.25
_TIGHTENING = 0.97  # The detector's boxes are a little loose.

# A gain is the share of a difference that is made up at each frame.
_PLACE_GAIN = 0.85
_APPEARANCE_GAIN = 0.1
_MOST_SCENERY_GAIN = 0.5
_SCENERY_MEMORY_S = 0.8
_LEARN_SCENERY_EVERY_S = _SCENERY_MEMORY_S / 8
_SPARED_MARGIN_LENGTHS = 0.1
_PAINTED_MARGIN_LENGTHS = 0.05


def picture_of(bgr: Pixels) -> Picture:
    height, width = bgr.shape[:2]
    return Picture.from_bgr(bgr[: even_below(height), : even_below(width)])


class CovarianceFollower:
    """The detector proposes boxes where the fish's last picture matches best, and Förstner's distance helps to choose.

    Where it proposes none, that match is followed alone.
    """

    def __init__(self, network: FishNetwork, image: Pixels, box: Floats) -> None:
        picture = picture_of(image)
        self._network = network
        self._box = box.copy()
        self._velocity = np.zeros(2)
        self._earlier = picture
        self._appearance = covariances(*picture, box[None])
        self._scenery = Picture(*(plane.copy() for plane in picture))
        self._unlearned_s = 0.0
        for plane, divisor in zip(self._scenery, PLANE_DIVISORS, strict=True):
            _paint_out(plane, box / divisor)

    def __call__(self, image: Pixels, step_s: float) -> Floats:
        picture = picture_of(image)
        box = self._corrected(self._matched(picture, step_s), picture, step_s)
        height, width = image.shape[:2]
        half = box[SIZE] / 2
        box[CORNER] = box[CORNER].clip(-half, np.subtract((width, height), half))  # Its centre stays in the picture.
        velocity = (_centre(box) - _centre(self._box)) / step_s
        self._velocity += _velocity_gain(step_s) * (velocity - self._velocity)
        self._box = box
        self._earlier = picture
        self._learn_scenery(picture, step_s)
        return box

    def _matched(self, picture: Picture, step_s: float) -> Floats:
        """The last box, moved on to where its picture is now."""
        side = max(self._box[SIZE]) * _PATCH_LENGTHS
        centre = _centre(self._box)
        glide = self._velocity * min(step_s, _LONGEST_GLIDE_S)
        patch = self._against_scenery(self._earlier.y, centre, side, _PATCH_PX)
        around = self._against_scenery(picture.y, centre + glide, side, _PATCH_PX + 2 * _REACH_PX)
        likeness = cv2.matchTemplate(self._trimmed(around), self._trimmed(patch), cv2.TM_CCOEFF_NORMED)
        scores = likeness - _REMOTENESS * min(_USUAL_STEP_S / step_s, 1) * _REMOTENESS_COST
        weights = np.exp(_SHARPNESS * (scores - scores.max()))
        shift_px = np.array([weights.sum(0) @ _SHIFTS_PX, weights.sum(1) @ _SHIFTS_PX]) / weights.sum()
        moved = self._box.astype(float)
        moved[CORNER] += glide + shift_px * side / _PATCH_PX
        return moved

    def _against_scenery(self, grey: Pixels, centre: Floats, patch_side: float, size: int) -> Floats:
        """A square at the patch's scale. Some of the scenery is taken out of it, or the box would cling to that."""
        x, y = centre
        side = patch_side * size / _PATCH_PX
        now = square(grey, x, y, side, size, fill=None)
        behind = square(self._scenery.y, x, y, side, size, fill=None)
        return cv2.addWeighted(now, 1, behind, -_SCENERY_TAKEN_OUT, 0, dtype=cv2.CV_32F)

    def _trimmed(self, cut: Floats) -> Floats:
        """Without the margins that a square has along the longer sides of the box."""
        width, height = self._box[SIZE]
        margin = int(_PATCH_PX * (1 - min(width, height) / max(width, height)) / (2 * _PATCH_LENGTHS))
        inner = slice(margin, len(cut) - margin)
        return cut[inner] if width > height else cut[:, inner]

    def _corrected(self, box: Floats, picture: Picture, step_s: float) -> Floats:
        """Drawn towards the best of the detector's proposals, as far as that can be trusted."""
        proposed = np.vstack([self._proposals(picture, box, fish_px) for fish_px in _FISH_PX])
        overlaps = iou(box[None], proposed)[0]
        near = overlaps > _LEAST_OVERLAP
        if not near.any():
            return box
        proposed = proposed[near]
        overlaps = overlaps[near]
        certainties = proposed[:, CERTAINTY]
        appearances = covariances(*picture, proposed)
        scores = _OVERLAP_WEIGHT * np.log(overlaps) + np.log(certainties) - foerstner(self._appearance, appearances)
        best = scores.argmax()
        trust = min(certainties[best] / _FULLY_TRUSTED_CERTAINTY, 1) * min(overlaps[best] / _FULLY_TRUSTED_OVERLAP, 1)
        self._appearance += _APPEARANCE_GAIN * trust * (appearances[best] - self._appearance)

        agreeing = iou(proposed[[best]], proposed)[0] > _AGREEING_OVERLAP
        found = np.average(proposed[agreeing, RECTANGLE], axis=0, weights=certainties[agreeing])
        sides = box[SIZE] + (_TIGHTENING * found[SIZE] - box[SIZE]) * trust * _size_gain(step_s)
        centre = _centre(box) + (_centre(found) - _centre(box)) * trust * _PLACE_GAIN
        return np.append(centre - sides / 2, sides)

    def _proposals(self, picture: Picture, around: Floats, fish_px: int) -> Boxes:
        x, y = _centre(around)
        scale = max(*around[SIZE], _SHORTEST_FISH_PX) / fish_px

        def window(plane: Pixels, divisor: int = 1) -> Pixels:
            side = _WINDOW_PX * scale / divisor
            return square(plane, x / divisor, y / divisor, side, _WINDOW_PX // divisor, fill=None)

        now = Picture(*map(window, picture, PLANE_DIVISORS))
        behind = Picture(*map(window, self._scenery, PLANE_DIVISORS))
        sway = np.full_like(now.u, _USUAL_SWAY)
        _, mask = cv2.threshold(cv2.absdiff(now.y, behind.y), RADIUS, 255, cv2.THRESH_BINARY)
        boxes = self._network.find(Sight(now, behind, sway, window(self._earlier.y), mask))
        middle = (_WINDOW_PX / 2, _WINDOW_PX / 2, 0, 0)
        boxes[:, RECTANGLE] = (boxes[:, RECTANGLE] - middle) * scale + (x, y, 0, 0)
        return boxes

    def _learn_scenery(self, picture: Picture, step_s: float) -> None:
        """The scenery follows the frames, except under the fish."""
        self._unlearned_s += step_s
        if self._unlearned_s < _LEARN_SCENERY_EVERY_S:
            return
        gain = min(self._unlearned_s / _SCENERY_MEMORY_S, _MOST_SCENERY_GAIN)
        self._unlearned_s = 0.0
        margin = _SPARED_MARGIN_LENGTHS * max(self._box[SIZE])
        for known, plane, divisor in zip(self._scenery, picture, PLANE_DIVISORS, strict=True):
            under_the_fish = region(self._box, 1 / divisor, margin)
            hidden = known[under_the_fish].copy()
            cv2.addWeighted(known, 1 - gain, plane, gain, 0, dst=known)
            known[under_the_fish] = hidden


def _size_gain(step_s: float) -> float:
    """The size of the detector's boxes is noisier than their place, so it is followed slowly where time allows."""
    return min(0.3 + 3 * step_s, 0.9)


def _velocity_gain(step_s: float) -> float:
    return min(0.3 + 2 * step_s, 0.6)


def _centre(box: Floats) -> Floats:
    return np.asarray(centres(box[None])[0])


def _paint_out(plane: Pixels, box: Floats) -> None:
    """Fill the box with the colours above and below it."""
    rows, columns = region(box, margin=_PAINTED_MARGIN_LENGTHS * max(box[SIZE]))
    hole = plane[rows, columns]
    if hole.size:
        above = max(rows.start - 1, 0)
        below = min(rows.stop, len(plane) - 1)
        edges = cv2.blur(plane[[above, below], columns], (9, 1))
        hole[:] = cv2.resize(edges, hole.shape[::-1])
