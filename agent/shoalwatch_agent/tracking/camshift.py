"""CAMSHIFT (Bradski 1998): a window climbs to where the colours are most like the fish's, and fits itself to them."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.geometry.boxes import RECTANGLE, SIZE, iou, region
from shoalwatch_agent.tracking.motion import UNRELATED
from shoalwatch_agent.tracking.tracker import Links, Tracker, assign
from shoalwatch_agent.video.frames import Picture

_BINS = 16  # For each of Y, U and V. Hue alone would not do, since under water nearly everything has the same.
_UNTIL = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 10, 1.0)
_LEAST_OVERLAP = 0.05  # IoU.
_FAINTEST_SHARE = 0.5  # Of the best likeness. With less, the window would swell over faintly similar water.
_SMALLEST_WINDOW = (0, 0, 2, 2)
_COLOUR_SCALE = 0.5  # Colour is kept at half size.


def _colour_bins(plane: Pixels) -> Pixels:
    """They span only the middle half of the range, from 64 to 192."""
    return np.asarray(((plane.astype(np.int16) - 64) // (128 // _BINS)).clip(0, _BINS - 1))


def _bins(picture: Picture, where: tuple[slice, slice]) -> Pixels:
    """Of a region of the half-size planes."""
    y = picture.y[::2, ::2][where].astype(np.int16) // (256 // _BINS)
    u = _colour_bins(picture.u[where])
    v = _colour_bins(picture.v[where])
    return np.asarray((y * _BINS + u) * _BINS + v)


def _histogram(picture: Picture, box: Floats, margin: float) -> Floats:
    return np.bincount(_bins(picture, region(box, _COLOUR_SCALE, margin)).ravel(), minlength=_BINS**3)


def colours(picture: Picture, box: Floats) -> Floats:
    """For each colour, the share of it hereabouts that lies in the box."""
    inside = _histogram(picture, box, margin=0)
    hereabouts = _histogram(picture, box, margin=max(box[SIZE]))
    return np.asarray(inside / (hereabouts + 1))


def shifted(picture: Picture, shares: Floats, box: Floats) -> Floats:
    """The box to which CAMSHIFT moves, or the same one if it finds none of the colours."""
    rows, columns = region(box, _COLOUR_SCALE, margin=max(box[SIZE]))
    likeness = shares[_bins(picture, (rows, columns))].astype(np.float32)
    if not likeness.any():
        return box[RECTANGLE]
    likeness[likeness < _FAINTEST_SHARE * likeness.max()] = 0
    offset = (columns.start, rows.start, 0, 0)
    start = np.maximum(box[RECTANGLE] * _COLOUR_SCALE - offset, _SMALLEST_WINDOW).round().astype(int).tolist()
    (_, fitted_size, _), window = cv2.CamShift(likeness, start, _UNTIL)
    if min(fitted_size) > 0:
        return np.asarray(np.add(window, offset) / _COLOUR_SCALE)
    return box[RECTANGLE]


class CamshiftTracker(Tracker):
    """Each track takes the box that its window, once moved, overlaps most."""

    def _describe(self, boxes: Boxes, picture: Picture | None) -> Floats:
        appearances = [colours(picture, box) for box in boxes] if picture else []
        return np.reshape(appearances, (len(boxes), _BINS**3))

    def _link(self, time_s: float, boxes: Boxes, appearances: Floats, picture: Picture | None) -> Links:
        assert picture
        windows = [
            shifted(picture, shares, np.array(track.boxes[-1]))
            for track, shares in zip(self.tracks, self._appearances, strict=True)
        ]
        odds = (iou(np.reshape(windows, (-1, RECTANGLE.stop)), boxes) / _LEAST_OVERLAP) ** 2
        return assign(np.ascontiguousarray(np.log(odds.clip(np.exp(UNRELATED)))))
