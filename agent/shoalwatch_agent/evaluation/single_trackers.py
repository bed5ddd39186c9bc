"""Following one fish from a first box, without a look at any later frame."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.detection.sight import Sight
from shoalwatch_agent.detection.vibe import RADIUS
from shoalwatch_agent.geometry.boxes import iou, region
from shoalwatch_agent.species.crops import square
from shoalwatch_agent.tracking import camshift
from shoalwatch_agent.tracking.covariance import covariances, foerstner
from shoalwatch_agent.video.frames import Picture
from shoalwatch_models.bundle import SHIPPED

Step = Callable[[Pixels, float], Floats]
"""From a BGR frame and the seconds since the last, to a box. A lost fish's is NaN."""
Start = Callable[[Pixels, Floats], Step]
"""From the first frame and box."""

_OPENCV = "KCF", "CSRT", "MIL", "Boosting", "TLD", "MOSSE", "MedianFlow"
_WINDOW, _FISH = 96, (40, 62)  # Pixels, of what the network sees and of the fish within that, at two scales.
_GLIDE_S, _SCENERY_S = 0.5, 0.8
_USUAL_SWAY = 9
_PATCH, _REACH = 24, 10  # Pixels, of the picture that is matched and of how far it may move.
_STEPS = np.arange(-_REACH, _REACH + 1)
_FAR = (_STEPS**2 + _STEPS[:, None] ** 2) / _REACH**2


def _picture(image: Pixels) -> Picture:
    return Picture.from_bgr(image[: len(image) // 2 * 2, : image.shape[1] // 2 * 2])


class _Covariance:
    """The detector proposes boxes where the fish's last picture matches best, and Förstner's distance helps to choose.

    Where it proposes none, that match is followed alone.
    """

    def __init__(self, network: FishNetwork, image: Pixels, box: Floats) -> None:
        self._network, self._box, self._velocity = network, box.copy(), np.zeros(2)
        self._earlier = picture = _picture(image)
        self._look = covariances(*picture, box[None])
        self._scenery, self._unlearned_s = Picture(*(plane.copy() for plane in picture)), 0.0
        for plane, scale in zip(self._scenery, (1, 0.5, 0.5), strict=True):
            _paint_out(plane, box * scale)

    def __call__(self, image: Pixels, step_s: float) -> Floats:
        picture = _picture(image)
        box = self._matched(picture, step_s)
        proposed = np.vstack([self._proposals(picture, box, size) for size in _FISH])
        overlaps = iou(box[None], proposed)[0]
        proposed, overlaps = proposed[overlaps > 0.05], overlaps[overlaps > 0.05]
        if len(proposed):
            looks = covariances(*picture, proposed)
            distances = foerstner(self._look, looks)
            best = (3 * np.log(overlaps) + np.log(proposed[:, 4]) - distances).argmax()
            trust = min(2 * proposed[best, 4], 1) * min(4 * overlaps[best], 1)
            agreeing = proposed[iou(proposed[[best]], proposed)[0] > 0.4]
            found = np.average(agreeing[:, :4], 0, agreeing[:, 4])
            # The detector's boxes are a little loose, and their size is noisier than their place.
            sides = box[2:] + (0.97 * found[2:] - box[2:]) * trust * min(0.3 + 3 * step_s, 0.9)
            box = np.append(_centre(box) + (_centre(found) - _centre(box)) * trust * 0.85 - sides / 2, sides)
            self._look += 0.1 * trust * (looks[best] - self._look)
        box[:2] = box[:2].clip(-box[2:] / 2, np.subtract(image.shape[1::-1], box[2:] / 2))
        self._velocity += min(0.3 + 2 * step_s, 0.6) * ((_centre(box) - _centre(self._box)) / step_s - self._velocity)
        self._box, self._earlier = box, picture
        self._learn(picture, step_s)
        return box

    def _matched(self, picture: Picture, step_s: float) -> Floats:
        """The last box, moved on. Half of the scenery is taken out first, or the box would cling to that."""
        side, glide = max(self._box[2:]) * 1.1, self._velocity * min(step_s, _GLIDE_S)

        def cut(grey: Pixels, centre: Floats, size: int) -> Floats:
            now, behind = (
                square(p, centre[0], centre[1], side * size / _PATCH, size, None) for p in (grey, self._scenery.y)
            )
            return cv2.addWeighted(now, 1, behind, -0.5, 0, dtype=cv2.CV_32F)

        margin = int(_PATCH * (1 - min(self._box[2:]) / max(self._box[2:])) / 2.2)
        inner = np.s_[margin : -margin or None] if self._box[2] > self._box[3] else np.s_[:, margin : -margin or None]
        patch = cut(self._earlier.y, _centre(self._box), _PATCH)[inner]
        around = cut(picture.y, _centre(self._box) + glide, _PATCH + 2 * _REACH)[inner]
        likeness = cv2.matchTemplate(around, patch, cv2.TM_CCOEFF_NORMED) - _FAR * min(0.04 / step_s, 1) * 0.5
        weights = np.exp(30 * (likeness - likeness.max()))
        shift = np.array([weights.sum(0) @ _STEPS, weights.sum(1) @ _STEPS]) / weights.sum() * side / _PATCH
        return np.asarray(self._box + np.append(glide + shift, (0, 0)))

    def _proposals(self, picture: Picture, around: Floats, size: int) -> Boxes:
        (x, y), scale = _centre(around), max(max(around[2:]) / size, 30 / size)

        def cut(plane: Pixels, divisor: int = 1) -> Pixels:
            return square(plane, x / divisor, y / divisor, _WINDOW * scale / divisor, _WINDOW // divisor, None)

        now, behind = (Picture(cut(whole.y), cut(whole.u, 2), cut(whole.v, 2)) for whole in (picture, self._scenery))
        mask = cv2.threshold(cv2.absdiff(now.y, behind.y), RADIUS, 255, cv2.THRESH_BINARY)[1]
        boxes = self._network.find(Sight(now, behind, np.full_like(now.u, _USUAL_SWAY), cut(self._earlier.y), mask))
        boxes[:, :4] = (boxes[:, :4] - (_WINDOW / 2, _WINDOW / 2, 0, 0)) * scale + (x, y, 0, 0)
        return boxes

    def _learn(self, picture: Picture, step_s: float) -> None:
        """The scenery follows the frames, except under the fish."""
        self._unlearned_s += step_s
        if self._unlearned_s >= _SCENERY_S / 8:
            share, self._unlearned_s = min(self._unlearned_s / _SCENERY_S, 0.5), 0.0
            for known, plane, scale in zip(self._scenery, picture, (1, 0.5, 0.5), strict=True):
                hidden = known[where := region(self._box, scale, 0.1 * max(self._box[2:]))].copy()
                cv2.addWeighted(known, 1 - share, plane, share, 0, known)
                known[where] = hidden


def _centre(box: Floats) -> Floats:
    return np.asarray(box[:2] + box[2:] / 2)


def _paint_out(plane: Pixels, box: Floats) -> None:
    """Fill the box with the colours above and below it."""
    rows, columns = region(box, margin=0.05 * max(box[2:]))
    if (hole := plane[rows, columns]).size:
        edges = plane[[max(rows.start - 1, 0), min(rows.stop, len(plane) - 1)], columns]
        hole[:] = cv2.resize(cv2.blur(edges, (9, 1)), hole.shape[::-1])


def _camshift(image: Pixels, box: Floats) -> Step:
    shares, first = camshift.colours(_picture(image), box), box[2:]

    def step(image: Pixels, _: float) -> Floats:
        nonlocal box
        moved = camshift.shifted(_picture(image), shares, box)
        sides = moved[2:].clip(first / 2, first * 2)
        box = np.concatenate([moved[:2] + (moved[2:] - sides) / 2, sides])
        return box

    return step


def _opencv(create: Callable[[], Any], image: Pixels, box: Floats) -> Step:
    tracker, lost = create(), np.full(4, np.nan)
    corner = box[:2].clip(0, np.subtract(image.shape[1::-1], 6))
    sides = (np.minimum(box[:2] + box[2:], image.shape[1::-1]) - corner).clip(6)  # MIL never returns from less.
    try:
        tracker.init(image, (*corner.astype(int).tolist(), *sides.astype(int).tolist()))
    except cv2.error:
        return lambda *_: lost

    def step(image: Pixels, _: float) -> Floats:
        try:
            found, box = tracker.update(image)
        except cv2.error:
            return lost
        return np.array(box, float) if found else lost

    return step


def available_trackers() -> dict[str, Start]:
    """Ours, CAMSHIFT, and whichever the installed OpenCV has."""
    found: dict[str, Start] = {"covariance": partial(_Covariance, FishNetwork(SHIPPED / "detector"))}
    found["CAMSHIFT"] = _camshift
    for name, module in product(_OPENCV, (cv2, getattr(cv2, "legacy", None))):
        if create := getattr(module, f"Tracker{name}_create", None):
            found.setdefault(name, partial(_opencv, create))
    return found
