"""CAMSHIFT (Bradski 1998): a window climbs to where the colours are most like the fish's, and fits itself to them."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels
from shoalwatch_agent.geometry.boxes import iou, region
from shoalwatch_agent.tracking.motion import UNRELATED
from shoalwatch_agent.tracking.tracker import Links, Tracker, assign
from shoalwatch_agent.video.frames import Picture

_BINS = 16  # For each of Y, U and V. Hue alone would not do, since under water nearly everything has the same.
_UNTIL = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 10, 1.0)
_LEAST_OVERLAP = 0.05


def _bins(picture: Picture, where: tuple[slice, slice]) -> Pixels:
    """Of a region of the half-size planes."""
    y, u, v = (plane[where].astype(np.int16) for plane in (picture.y[::2, ::2], picture.u, picture.v))
    u, v = ((plane // 8 - 8).clip(0, _BINS - 1) for plane in (u, v))
    return np.asarray((y // 16 * _BINS + u) * _BINS + v)


def colours(picture: Picture, box: Floats) -> Floats:
    """For each colour, the share of it hereabouts that lies in the box."""
    inside, around = (
        np.bincount(_bins(picture, region(box, 0.5, margin)).ravel(), minlength=_BINS**3)
        for margin in (0, max(box[2:4]))
    )
    return np.asarray(inside / (around + 1))


def shifted(picture: Picture, shares: Floats, box: Floats) -> Floats:
    """The box to which CAMSHIFT moves, or the same one if it finds none of the colours."""
    rows, columns = region(box, 0.5, margin=max(box[2:4]))
    likeness, corner = shares[_bins(picture, (rows, columns))].astype(np.float32), (columns.start, rows.start, 0, 0)
    if not likeness.any():
        return box[:4]
    likeness[likeness < 0.5 * likeness.max()] = 0  # Or the window would swell over faintly similar water.
    start = np.maximum(box[:4] / 2 - corner, (0, 0, 2, 2)).round().astype(int).tolist()
    fitted, window = cv2.CamShift(likeness, start, _UNTIL)
    return 2.0 * np.add(window, corner) if min(fitted[1]) > 0 else box[:4]


class CamshiftTracker(Tracker):
    """Each track takes the box that its window, once moved, overlaps most."""

    def _describe(self, boxes: Boxes, picture: Picture | None) -> Floats:
        return np.reshape([colours(picture, box) for box in boxes] if picture else [], (len(boxes), _BINS**3))

    def _link(self, time_s: float, boxes: Boxes, looks: Floats, picture: Picture | None) -> Links:
        assert picture
        windows = [
            shifted(picture, shares, np.array(track.boxes[-1]))
            for track, shares in zip(self.tracks, self._appearances, strict=True)
        ]
        odds = (iou(np.reshape(windows, (-1, 4)), boxes) / _LEAST_OVERLAP) ** 2
        return assign(np.ascontiguousarray(np.log(odds.clip(np.exp(UNRELATED)))))
