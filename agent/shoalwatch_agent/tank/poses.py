"""From a fish's spine to seven keypoints, snout first, and whether it has stirred."""

from collections.abc import Collection, Sequence

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, kernel
from shoalwatch_agent.geometry.boxes import HEIGHT, LEFT, TOP, WIDTH
from shoalwatch_agent.summaries.windows import Poses
from shoalwatch_agent.tank.outlines import CLARITY, FIRST_POINT, MIDLINE, TAPER
from shoalwatch_agent.tank.spines import SPINE, X, Y
from shoalwatch_agent.tracking.track import Track

XY = slice(0, 2)
CONFIDENCE = 2
"""The columns of a keypoint."""

_ALONG = np.array(list(MIDLINE.values())) * (SPINE - 1)
"""How many points along the spine each keypoint lies."""

# The points of a spine that stand for the head and the tail, and the share of the fish between them.
_HEAD = 1
_TAIL = SPINE - 2
_HEAD_TO_TAIL = (_TAIL - _HEAD) / (SPINE - 1)

# What is remembered of a fish is NaN until it is known. The anchors are where its box, head and tail have rested.
_SEEN_S, _STIR, _STIRRED_S, _FACED_S, _LAST_X, _LAST_Y, _FACING_X, _FACING_Y, _BELIEF, _ANCHORS = range(10)
_MEMORY = _ANCHORS + 6

# The log odds that one end is the head.
_ODDS_OF_TAPER = 8
_ODDS_OF_LEAD = 2  # For each length a second.
_MOST_ODDS = 2.0  # From either of those.
_MOST_BELIEF = 6.0
_KEPT_BELIEF = 0.8  # From one look to the next.
_SHORTEST_PIXELS = 2.0
_SHORTEST_STEP_S = 0.05

# A fish stirs when it has lately been this far from its anchors, by both measures.
_STIR_LENGTHS = 0.03
_STIR_PIXELS = 1.5
_STIR_MEMORY_S = 2
_ANCHOR_MEMORY_S = 5
_BOX_SLACK = 0.5  # A box wanders about twice as much as an outline does.


@kernel("float64(float64[:, ::1], float64, float64, float64[::1], float64)")
def _face(spine: Floats, taper: float, clarity: float, memory: Floats, time_s: float) -> float:
    """Turn the spine head first, and give the log odds that this is the right way round.

    The head is the heavier end, the end that leads, and the end that was the head a moment ago.
    """
    x = spine[:, X].mean()
    y = spine[:, Y].mean()
    facing = spine[_HEAD] - spine[_TAIL]
    span = np.hypot(facing[X], facing[Y]) + 1e-9
    facing /= span
    odds = min(_ODDS_OF_TAPER * taper, _MOST_ODDS) * clarity**4
    if np.isfinite(memory[_BELIEF]):
        ahead = (x - memory[_LAST_X]) * facing[X] + (y - memory[_LAST_Y]) * facing[Y]
        length = max(span / _HEAD_TO_TAIL, _SHORTEST_PIXELS)
        lead_bl_s = ahead / length / max(time_s - memory[_FACED_S], _SHORTEST_STEP_S)
        odds += min(max(_ODDS_OF_LEAD * lead_bl_s, -_MOST_ODDS), _MOST_ODDS)
        odds += _KEPT_BELIEF * memory[_BELIEF] * (facing[X] * memory[_FACING_X] + facing[Y] * memory[_FACING_Y])
    if odds < 0:
        spine[:] = spine[::-1].copy()
        facing *= -1
    memory[_FACED_S] = time_s
    memory[_LAST_X] = x
    memory[_LAST_Y] = y
    memory[_FACING_X] = facing[X]
    memory[_FACING_Y] = facing[Y]
    memory[_BELIEF] = min(abs(odds), _MOST_BELIEF)
    return float(abs(odds))


@kernel("float64(float64[:, ::1], float64[::1], float64[::1], float64)")
def _motionless_s(spine: Floats, box: Floats, memory: Floats, time_s: float) -> float:
    """A fish that holds station beats its tail, so it is motionless only if its box, head and tail all rest."""
    if np.isnan(memory[_SEEN_S]):
        memory[_SEEN_S] = time_s
        memory[_STIR] = 0.0
        memory[_STIRRED_S] = time_s
    elapsed_s = time_s - memory[_SEEN_S]
    anchors = memory[_ANCHORS:]
    box_x = _BOX_SLACK * (box[LEFT] + box[WIDTH] / 2)
    box_y = _BOX_SLACK * (box[TOP] + box[HEIGHT] / 2)
    shift = 0.0
    for k, place in enumerate((box_x, box_y, spine[_HEAD, X], spine[_HEAD, Y], spine[_TAIL, X], spine[_TAIL, Y])):
        if np.isnan(anchors[k]):
            anchors[k] = place
        elif np.isfinite(place):
            shift = max(shift, abs(place - anchors[k]))
            anchors[k] += (place - anchors[k]) * min(elapsed_s / _ANCHOR_MEMORY_S, 1.0)
    least_stir = max(_STIR_LENGTHS * np.hypot(box[WIDTH], box[HEIGHT]), _STIR_PIXELS)
    memory[_STIR] += (min(shift, 2 * least_stir) - memory[_STIR]) * min(elapsed_s / _STIR_MEMORY_S, 1.0)
    if memory[_STIR] > least_stir:
        memory[_STIRRED_S] = time_s
    memory[_SEEN_S] = time_s
    return float(time_s - memory[_STIRRED_S])


@kernel("void(float64[:, ::1], float64, float64, float64[:, ::1])")
def _place_keypoints(spine: Floats, clarity: float, wrong_way: float, keypoints: Floats) -> None:
    """The chance that the spine lies the `wrong_way` round takes most from the confidence of its ends."""
    for k, along in enumerate(_ALONG):
        leg = min(int(along), SPINE - 2)
        for axis in (X, Y):
            keypoints[k, axis] = spine[leg, axis] + (along - leg) * (spine[leg + 1, axis] - spine[leg, axis])
        off_centre = abs(2 * along / (SPINE - 1) - 1)
        keypoints[k, CONFIDENCE] = clarity * (1 - wrong_way * off_centre)


@kernel("Tuple((float64[::1], float64[:, :, ::1]))(float64[:, ::1], float64[:, ::1], float64[:, ::1], float64)")
def _poses(boxes: Boxes, spines: Floats, memories: Floats, time_s: float) -> tuple[Floats, Floats]:
    """For each fish, the seconds for which it has been motionless, and its keypoints. It updates the `memories`."""
    motionless_s = np.empty(len(boxes))
    keypoints = np.full((len(boxes), len(_ALONG), CONFIDENCE + 1), np.nan)
    for fish in range(len(boxes)):
        spine = spines[fish, FIRST_POINT:].copy().reshape(SPINE, 2)
        clarity = spines[fish, CLARITY]
        if np.isfinite(clarity):
            odds = _face(spine, spines[fish, TAPER], clarity, memories[fish], time_s)
            _place_keypoints(spine, clarity, 1 / (1 + np.exp(odds)), keypoints[fish])
        motionless_s[fish] = _motionless_s(spine, boxes[fish], memories[fish], time_s)
    return motionless_s, keypoints


class PoseFinder:
    def __init__(self) -> None:
        self._memories: dict[int, Floats] = {}

    def find(self, tracks: Sequence[Track], boxes: Boxes, spines: Floats, time_s: float) -> Poses:
        """With a row for each track. `spines` are from `spines_in`, and keypoints are NaN where those are."""
        unknown = np.full(_MEMORY, np.nan)
        memories = np.array([self._memories.get(track.number, unknown) for track in tracks])
        motionless_s, keypoints = _poses(boxes, spines, memories, time_s)
        for track, memory in zip(tracks, memories, strict=True):
            self._memories[track.number] = memory
        return Poses(motionless_s, keypoints)

    def keep_only(self, numbers: Collection[int]) -> None:
        self._memories = {number: memory for number, memory in self._memories.items() if number in numbers}
