"""From a fish's spine to seven keypoints, snout first, and whether it has stirred."""

from collections.abc import Sequence

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, kernel
from shoalwatch_agent.tank.outlines import MIDLINE, SPINE
from shoalwatch_agent.tracking.track import Track

_ALONG = np.array(list(MIDLINE.values())) * (SPINE - 1)
_MEMORY = 12


@kernel("float64[:, ::1](float64[:, ::1], float64[:, ::1], float64)")
def _pose(rows: Boxes, memories: Floats, time_s: float) -> Floats:
    """For each fish: the seconds for which it has been motionless, then x, y and confidence for each keypoint.

    The head is the heavier end, the end that leads, and the end that was the head a moment ago; these add as log
    odds. A fish that holds station beats its tail, so only one whose head and tail both rest is motionless.
    """
    result = np.empty((len(rows), 1 + 3 * len(_ALONG)))
    for fish in range(len(rows)):
        spine, certainty, taper = rows[fish, 6:].copy().reshape(SPINE, 2), rows[fish, 4], rows[fish, 5]
        seen_s, was_x, was_y, facing_x, facing_y, belief, stir, stirred_s = memories[fish, :8]
        x, y = spine[:, 0].mean(), spine[:, 1].mean()
        axis_x, axis_y = spine[1, 0] - spine[-2, 0], spine[1, 1] - spine[-2, 1]
        span = np.hypot(axis_x, axis_y) + 1e-9
        axis_x, axis_y, length = axis_x / span, axis_y / span, max(span / 0.75, 2.0)
        odds, elapsed = min(8 * taper, 2.0) * certainty**4, time_s - seen_s
        if belief:
            lead = ((x - was_x) * axis_x + (y - was_y) * axis_y) / length / max(elapsed, 0.05)
            odds += min(max(2 * lead, -2.0), 2.0) + 0.8 * belief * (axis_x * facing_x + axis_y * facing_y)
        if odds < 0:
            spine, axis_x, axis_y = spine[::-1].copy(), -axis_x, -axis_y
        anchors, shift = memories[fish, 8:], 0.0
        for k in range(4):
            value = spine[1 if k < 2 else SPINE - 2, k % 2]
            shift = max(shift, abs(value - anchors[k]) if belief else 0.0)
            anchors[k] += (value - anchors[k]) * (min(elapsed / 5, 1.0) if belief else 1.0)
        least = max(0.03 * length, 1.5)
        stir += (min(shift, 2 * least) - stir) * min(elapsed / 2, 1.0)
        if stir > least or not belief:
            stirred_s = time_s
        for k, value in enumerate((time_s, x, y, axis_x, axis_y, min(abs(odds), 6.0) + 1e-3, stir, stirred_s)):
            memories[fish, k] = value
        result[fish, 0] = time_s - stirred_s
        wrong_way = 1 / (1 + np.exp(abs(odds)))
        for k, along in enumerate(_ALONG):
            leg = min(int(along), SPINE - 2)
            for axis in range(2):
                result[fish, 1 + 3 * k + axis] = spine[leg, axis] + (along - leg) * (
                    spine[leg + 1, axis] - spine[leg, axis]
                )
            result[fish, 3 + 3 * k] = certainty * (1 - wrong_way * abs(2 * along / (SPINE - 1) - 1))
    return result


class Poses:
    def __init__(self) -> None:
        self._memories: dict[int, Floats] = {}

    def of(self, tracks: Sequence[Track], time_s: float) -> Floats:
        """The tracks' last boxes must be as `FishFinder` gave them."""
        unknown = np.zeros(_MEMORY)
        memories = np.array([self._memories.get(track.number, unknown) for track in tracks])
        result = _pose(np.array([track.boxes[-1] for track in tracks]), memories, time_s)
        self._memories.update(zip((track.number for track in tracks), memories, strict=True))
        return result

    def keep_only(self, tracks: Sequence[Track]) -> None:
        if len(self._memories) > 2 * len(tracks):
            self._memories = {track.number: self._memories[track.number] for track in tracks}
