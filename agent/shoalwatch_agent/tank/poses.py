"""From a fish's spine to seven keypoints, snout first, and whether it has stirred."""

from collections.abc import Collection, Sequence

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, kernel
from shoalwatch_agent.summaries.windows import Poses
from shoalwatch_agent.tank.outlines import MIDLINE, SPINE
from shoalwatch_agent.tracking.track import Track

XY = slice(0, 2)
CONFIDENCE = 2
"""The columns of a keypoint."""

_ALONG = np.array(list(MIDLINE.values())) * (SPINE - 1)
_CLARITY, _TAPER, _SPINE = 5, 6, 7
"""The columns that `spines_in` adds to a box."""
_SEEN_S, _STIR, _STIRRED_S, _FACED_S, _X, _Y, _FACING_X, _FACING_Y, _BELIEF, _ANCHORS = range(10)
_MEMORY = _ANCHORS + 6
"""What is remembered of a fish is NaN until it is known. The anchors are where its box, head and tail have rested."""
_BOX_SLACK = 0.5  # A box wanders about twice as much as an outline does.


@kernel("float64(float64[:, ::1], float64[::1], float64[::1], float64)")
def _face(spine: Floats, row: Floats, memory: Floats, time_s: float) -> float:
    """Turn the spine head first, and give the log odds that this is the right way round.

    The head is the heavier end, the end that leads, and the end that was the head a moment ago.
    """
    x, y = spine[:, 0].mean(), spine[:, 1].mean()
    axis = spine[1] - spine[-2]
    span = np.hypot(axis[0], axis[1]) + 1e-9
    axis /= span
    odds = min(8 * row[_TAPER], 2.0) * row[_CLARITY] ** 4
    if np.isfinite(memory[_BELIEF]):
        ahead = (x - memory[_X]) * axis[0] + (y - memory[_Y]) * axis[1]
        lead = ahead / max(span / 0.75, 2.0) / max(time_s - memory[_FACED_S], 0.05)
        odds += min(max(2 * lead, -2.0), 2.0)
        odds += 0.8 * memory[_BELIEF] * (axis[0] * memory[_FACING_X] + axis[1] * memory[_FACING_Y])
    if odds < 0:
        spine[:] = spine[::-1].copy()
        axis *= -1
    memory[_FACED_S : _BELIEF + 1] = time_s, x, y, axis[0], axis[1], min(abs(odds), 6.0)
    return float(abs(odds))


@kernel("float64(float64[:, ::1], float64[::1], float64[::1], float64)")
def _motionless_s(spine: Floats, row: Floats, memory: Floats, time_s: float) -> float:
    """A fish that holds station beats its tail, so it is motionless only if its box, head and tail all rest."""
    if np.isnan(memory[_SEEN_S]):
        memory[_SEEN_S : _STIRRED_S + 1] = time_s, 0.0, time_s
    elapsed, anchors = time_s - memory[_SEEN_S], memory[_ANCHORS:]
    box_x, box_y = _BOX_SLACK * (row[0] + row[2] / 2), _BOX_SLACK * (row[1] + row[3] / 2)
    shift = 0.0
    for k, place in enumerate((box_x, box_y, spine[1, 0], spine[1, 1], spine[-2, 0], spine[-2, 1])):
        if np.isnan(anchors[k]):
            anchors[k] = place
        elif np.isfinite(place):
            shift = max(shift, abs(place - anchors[k]))
            anchors[k] += (place - anchors[k]) * min(elapsed / 5, 1.0)
    least = max(0.03 * np.hypot(row[2], row[3]), 1.5)
    memory[_STIR] += (min(shift, 2 * least) - memory[_STIR]) * min(elapsed / 2, 1.0)
    if memory[_STIR] > least:
        memory[_STIRRED_S] = time_s
    memory[_SEEN_S] = time_s
    return float(time_s - memory[_STIRRED_S])


@kernel("float64[:, ::1](float64[:, ::1], float64[:, ::1], float64)")
def _poses(rows: Boxes, memories: Floats, time_s: float) -> Floats:
    """For each fish: the seconds for which it has been motionless, then x, y and confidence for each keypoint."""
    result = np.full((len(rows), 1 + 3 * len(_ALONG)), np.nan)
    for fish in range(len(rows)):
        row, memory = rows[fish], memories[fish]
        spine = row[_SPINE:].copy().reshape(SPINE, 2)
        if np.isfinite(row[_CLARITY]):
            wrong_way = 1 / (1 + np.exp(_face(spine, row, memory, time_s)))
            for k, along in enumerate(_ALONG):
                leg = min(int(along), SPINE - 2)
                x, y = spine[leg] + (along - leg) * (spine[leg + 1] - spine[leg])
                confidence = row[_CLARITY] * (1 - wrong_way * abs(2 * along / (SPINE - 1) - 1))
                result[fish, 1 + 3 * k : 4 + 3 * k] = x, y, confidence
        result[fish, 0] = _motionless_s(spine, row, memory, time_s)
    return result


class PoseFinder:
    def __init__(self) -> None:
        self._memories: dict[int, Floats] = {}

    def find(self, tracks: Sequence[Track], boxes: Boxes, spines: Floats, time_s: float) -> Poses:
        """With a row for each track. `spines` are from `spines_in`, and keypoints are NaN where those are."""
        unknown = np.full(_MEMORY, np.nan)
        memories = np.array([self._memories.get(track.number, unknown) for track in tracks])
        rows = _poses(np.hstack([boxes, spines]), memories, time_s)
        self._memories.update(zip((track.number for track in tracks), memories, strict=True))
        return Poses(motionless_s=rows[:, 0], keypoints=rows[:, 1:].reshape(len(tracks), -1, 3))

    def keep_only(self, numbers: Collection[int]) -> None:
        self._memories = {number: memory for number, memory in self._memories.items() if number in numbers}
