"""How well a box continues a track, judged by motion and size alone.

Distances are in body lengths (the box's diagonal), so the same constants serve any camera. A track's state is a
row of centre x and y, width, height, velocity x and y, the time it was last seen, its number of boxes, and how many
looks have missed it since.
"""

import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, kernel
from shoalwatch_agent.geometry.boxes import HEIGHT, LEFT, TOP, WIDTH

_X, _Y, _WIDTH, _HEIGHT, _VX, _VY, _SEEN_S, HITS, MISSES = range(9)
STATE_COLUMNS = MISSES + 1

UNRELATED = -20.0
"""The log odds of a link that is out of the question."""

_GLIDE_S = 0.8  # The time constant with which a fish slows down.
_TAIL = 4.0  # The degrees of freedom of the errors.

# How fast a fish strays from where it is expected, as shares of the usual pace and of its own speed.
_WANDER_OF_PACE = 0.3
_WANDER_OF_SPEED = 0.15
_WANDER_WHEN_NEW = 0.8  # Of the pace, while its velocity is unknown.

# The spread of its place. Once it has strayed far, that grows only as a random walk's does.
_JITTER = 0.045
_WALK_SPREAD = 0.3
_WALK_START = 0.2

# The spread of the log of each side, at once and after it has swum a length.
_SIZE_JITTER = 0.1
_SIZE_CHANGE = 0.6

# Boxes further off than this many lengths, plus this many spreads, are not weighed.
_GATE_LENGTHS = 0.6
_GATE_SPREADS = 6

# Terms of the log odds of a link.
_NORMALISER = 3.7  # About twice the log of 2 pi, for two densities of two dimensions each.
_NEW_FISH = -8.0  # Log density of an unrelated box, per square body length and unit of log size.
_MISSES_COST = 1.2
_ONE_BOX_COST = 0.7

# Over a short step, most of what a box moves is its own jitter, so its velocity learns less from it.
_VELOCITY_GAIN = 0.85
_SHORT_STEP_LENGTHS = 0.1

# How the pace is learned, from speeds that are kept within these limits.
_PACE_RATE = 0.02
_SLOWEST_BL_S = 0.5
_FASTEST_BL_S = 10.0
_FASTEST_PACES = 3


@kernel("float64(float64[::1], float64, float64)")
def _place_spread(state: Floats, elapsed_s: float, pace: float) -> float:
    if state[HITS] > 1:
        length = np.hypot(state[_WIDTH], state[_HEIGHT])
        wander = _WANDER_OF_PACE * pace + _WANDER_OF_SPEED * np.hypot(state[_VX], state[_VY]) / length
    else:
        wander = _WANDER_WHEN_NEW * pace
    strayed = wander * elapsed_s
    return float(np.hypot(_JITTER, min(strayed, _WALK_SPREAD * np.sqrt(strayed) + _WALK_START)))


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
        elapsed_s = time_s - seen_s
        glide_s = _GLIDE_S * (1 - np.exp(-elapsed_s / _GLIDE_S))
        length = np.hypot(width, height)
        spread = _place_spread(states[track], elapsed_s, pace)
        size_spread = _SIZE_JITTER + _SIZE_CHANGE * np.sqrt(min(pace * elapsed_s, 1.0))

        best_odds = -np.log(spread * size_spread) * 2 - _NORMALISER - _NEW_FISH - _MISSES_COST * np.log1p(misses)
        if hits == 1:
            best_odds -= _ONE_BOX_COST
        best_odds -= newcomer_odds

        for box in range(len(boxes)):
            box_width = boxes[box, WIDTH]
            box_height = boxes[box, HEIGHT]
            dx = boxes[box, LEFT] + box_width / 2 - x - vx * glide_s
            dy = boxes[box, TOP] + box_height / 2 - y - vy * glide_s
            squared_lengths = (dx * dx + dy * dy) / (length * (length + np.hypot(box_width, box_height)) / 2)
            if squared_lengths < (_GATE_LENGTHS + _GATE_SPREADS * spread) ** 2:
                place_error = squared_lengths / spread**2
                size_error = (np.log(box_width / width) ** 2 + np.log(box_height / height) ** 2) / size_spread**2
                surprise = np.log1p(place_error / _TAIL) + np.log1p(size_error / _TAIL)
                evidence[track, box] = best_odds - (_TAIL / 2 + 1) * surprise
    return evidence


@kernel("void(float64[::1], float64[::1], float64, float64)")
def _move(state: Floats, box: Floats, time_s: float, pace: float) -> None:
    x = box[LEFT] + box[WIDTH] / 2
    y = box[TOP] + box[HEIGHT] / 2
    if state[HITS]:
        elapsed_s = time_s - state[_SEEN_S]
        gain = 1.0 if state[HITS] == 1 else _VELOCITY_GAIN * (1 - np.exp(-pace * elapsed_s / _SHORT_STEP_LENGTHS))
        state[_VX] += gain * ((x - state[_X]) / elapsed_s - state[_VX])
        state[_VY] += gain * ((y - state[_Y]) / elapsed_s - state[_VY])
    state[_X] = x
    state[_Y] = y
    state[_WIDTH] = box[WIDTH]
    state[_HEIGHT] = box[HEIGHT]
    state[_SEEN_S] = time_s
    state[HITS] += 1
    state[MISSES] = 0


@kernel("float64(float64[:, ::1], float64[:, ::1], int64[::1], int64[::1], float64, float64)")
def follow(states: Floats, boxes: Boxes, tracks: Floats, found: Floats, time_s: float, pace: float) -> float:
    """Move each of `tracks` to its box among `found`, count a miss for the others, and return the new pace."""
    for track in range(len(states)):
        states[track, MISSES] += 1
    for k in range(len(tracks)):
        state = states[tracks[k]]
        has_a_settled_speed = state[HITS] > 2
        _move(state, boxes[found[k]], time_s, pace)
        if has_a_settled_speed:
            speed = np.hypot(state[_VX], state[_VY]) / np.hypot(state[_WIDTH], state[_HEIGHT])
            pace += _PACE_RATE * (min(max(speed, _SLOWEST_BL_S), _FASTEST_PACES * pace, _FASTEST_BL_S) - pace)
    return pace


@kernel("float64[::1](float64[:, ::1], int64[::1], int64[::1])")
def link_certainties(evidence: Floats, tracks: Floats, found: Floats) -> Floats:
    """Each link's share of the odds among its rivals: another box, another track, or no link at all."""
    certainties = np.empty(len(tracks))
    for k in range(len(tracks)):
        own = np.exp(evidence[tracks[k], found[k]])
        total = 1 - own  # No link has odds of one, and both loops count the link itself.
        for rival in evidence[tracks[k]]:
            if rival > UNRELATED:
                total += np.exp(rival)
        for rival in evidence[:, found[k]]:
            if rival > UNRELATED:
                total += np.exp(rival)
        certainties[k] = own / total
    return certainties
