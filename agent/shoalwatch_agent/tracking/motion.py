"""How well a box continues a track, judged by motion and size alone.

Distances are in body lengths (the box's diagonal), so the same constants serve any camera. A track's state is a
row of centre x and y, width, height, velocity x and y, the time it was last seen, its number of boxes, and how many
looks have missed it since.
"""

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, kernel

STATE = 9
SEEN, HITS, MISSES = 6, 7, 8
UNRELATED = -20.0

_GLIDE_S = 0.8
_JITTER = 0.045
_TAIL = 4.0
_NEW_FISH = -8.0  # Log density of an unrelated box, per square body length and unit of log size.


@kernel("float64[:, ::1](float64[:, ::1], float64[:, ::1], float64, float64, float64)")
def link_evidence(states: Floats, boxes: Boxes, time_s: float, pace: float, newcomer_odds: float) -> Floats:
    """For each track and box, the log odds of being one fish rather than two.

    A fish glides on and slows down. The search area around that point grows with the time for which the fish has
    been missing, with its speed, and with `pace`, the usual speed on this camera in body lengths per second. Errors
    follow Student's t, because fish dart. `newcomer_odds` is the log of how much more often than usual new fish come.
    """
    evidence = np.full((len(states), len(boxes)), UNRELATED)
    for track in range(len(states)):
        x, y, width, height, vx, vy, seen_s, hits, misses = states[track]
        elapsed = time_s - seen_s
        glide = _GLIDE_S * (1 - np.exp(-elapsed / _GLIDE_S))
        length = np.hypot(width, height)
        wander = 0.3 * pace + 0.15 * np.hypot(vx, vy) / length if hits > 1 else 0.8 * pace
        spread = np.hypot(_JITTER, min(wander * elapsed, 0.3 * np.sqrt(wander * elapsed) + 0.2))
        growth = 0.1 + 0.6 * np.sqrt(min(pace * elapsed, 1.0))
        prior = -np.log(spread * growth) * 2 - 3.7 - _NEW_FISH - 1.2 * np.log1p(misses) - 0.7 * (hits == 1)
        prior -= newcomer_odds
        for box in range(len(boxes)):
            dx = boxes[box, 0] + boxes[box, 2] / 2 - x - vx * glide
            dy = boxes[box, 1] + boxes[box, 3] / 2 - y - vy * glide
            distance = (dx * dx + dy * dy) / (length * (length + np.hypot(boxes[box, 2], boxes[box, 3])) / 2)
            if distance < (0.6 + 6 * spread) ** 2:
                resize = (np.log(boxes[box, 2] / width) ** 2 + np.log(boxes[box, 3] / height) ** 2) / growth**2
                surprise = np.log1p(distance / spread**2 / _TAIL) + np.log1p(resize / _TAIL)
                evidence[track, box] = prior - (_TAIL / 2 + 1) * surprise
    return evidence


@kernel("float64(float64[:, ::1], float64[:, ::1], int64[::1], int64[::1], float64, float64)")
def follow(states: Floats, boxes: Boxes, tracks: Floats, found: Floats, time_s: float, pace: float) -> float:
    """Move each of `tracks` to its box among `found`, count a miss for the others, and return the new pace."""
    for track in range(len(states)):
        states[track, MISSES] += 1
    for k in range(len(tracks)):
        state, box = states[tracks[k]], boxes[found[k]]
        elapsed = time_s - state[SEEN]
        # Over a short step, most of what a box moves is its own jitter.
        gain = 1.0 if state[HITS] == 1 else 0.85 * (1 - np.exp(-pace * elapsed / 0.1))
        for axis in range(2):
            centre = box[axis] + box[2 + axis] / 2
            if state[HITS]:
                state[4 + axis] += gain * ((centre - state[axis]) / elapsed - state[4 + axis])
            state[axis], state[2 + axis] = centre, box[2 + axis]
        if state[HITS] > 2:
            speed = np.hypot(state[4], state[5]) / np.hypot(state[2], state[3])
            pace += 0.02 * (min(max(speed, 0.5), 3 * pace, 10.0) - pace)
        state[SEEN], state[HITS], state[MISSES] = time_s, state[HITS] + 1, 0
    return pace


@kernel("float64[::1](float64[:, ::1], int64[::1], int64[::1])")
def link_certainties(evidence: Floats, tracks: Floats, found: Floats) -> Floats:
    """Each link's share of the odds among its rivals: another box, another track, or no link at all."""
    certainties = np.empty(len(tracks))
    for k in range(len(tracks)):
        own = np.exp(evidence[tracks[k], found[k]])
        total = 1 - own
        for rival in evidence[tracks[k]]:
            total += np.exp(rival) if rival > UNRELATED else 0.0
        for rival in evidence[:, found[k]]:
            total += np.exp(rival) if rival > UNRELATED else 0.0
        certainties[k] = own / total
    return certainties
