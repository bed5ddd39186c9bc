"""Taking out a lamp's flicker, and the bands that it draws on a sensor that is read row by row.

Either multiplies whole rows by a gain. Fish, bubbles and sunbeams change only parts of a row.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels, kernel
from shoalwatch_agent.video.frames import Frame, Picture

# Each row is sampled in this many runs of this many pixels.
_COLUMNS = 16
_RUN = 8
_FEWEST_COLUMNS = _COLUMNS // 4
_WATCHED_ROWS = 24  # About so many are enough to notice flicker.

_BLACK = 16
_NEUTRAL = 128

# Above black. Outside these, a pixel does not follow the light.
_DIM_LEVELS = 12
_BRIGHT_LEVELS = 214

_FAINTEST = 0.03  # The standard deviation of gain that is worth taking out. The background model puts up with less.
_GRAIN = 0.02  # A change of gain between two frames that may be noise, or the camera's own exposure.
_PLAIN_SHARE = 0.75  # Of changes, those that rows' gains must explain. In a school they explain few.
_STRONGEST = 0.6  # In log gain. More than this is a lamp going on or off.
_SCATTERED = 0.08  # Where a row's cells disagree by this much, the scene itself has changed.
_ONE_CHANGE = 0.5  # Of all the change in gain. One step that makes more of it is a lamp being switched.
_UNDONE = 0.6  # Of all the change in gain, what must be undone again. A passing cloud's goes one way.
_SMOOTH_TERMS = 4

# Flicker is sought in all the changes that are kept, and in the latest alone.
_KEPT_CHANGES = 36
_LATEST_CHANGES = 8
_LEAST_CHANGES = 4

_CALM_S = 4.0  # For so long after the last flicker, rows are still held.

# How long the usual brightness takes to learn, in the same scene and in a changed one.
_MEMORY_S = 10.0
_RELEARNING_S = 0.5

_GAIN, _RANGE = range(2)

# For each sum that a run of pixels can have.
_LEVELS = np.arange(255 * _RUN + 1, dtype=np.float32) / _RUN - _BLACK
_LOGS = np.log(np.where((_LEVELS > _DIM_LEVELS) & (_LEVELS < _BRIGHT_LEVELS), _LEVELS, np.nan))


@kernel("float32[:, ::1](uint8[:, ::1], int64)")
def _levels(grey: Pixels, row_step: int) -> Floats:
    """The log brightness of short runs of pixels along every row, or NaN where they are too dim or too bright."""
    levels = np.empty(((len(grey) - 1) // row_step + 1, _COLUMNS), np.float32)
    for row in range(len(levels)):
        pixels = grey[row * row_step]
        for column in range(_COLUMNS):
            start = column * (len(pixels) - _RUN) // (_COLUMNS - 1)
            total = 0
            for offset in range(_RUN):
                total += pixels[start + offset]
            levels[row, column] = _LOGS[total]
    return levels


@kernel("int64(float32[::1], float32[::1])")
def _sort_known(values: Floats, ordered: Floats) -> int:
    """Put those that are not NaN at the start of `ordered`, by insertion, and return their number."""
    count = 0
    for value in values:
        if not np.isnan(value):
            place = count
            while place and ordered[place - 1] > value:
                ordered[place] = ordered[place - 1]
                place -= 1
            ordered[place] = value
            count += 1
    return count


@kernel("float32[:, ::1](float32[:, ::1])")
def _row_gains(changes: Floats) -> Floats:
    """For each row, the mean and the range of the half of its changes that agree best; or NaN if it has too few."""
    gains = np.full((len(changes), 2), np.nan, np.float32)
    ordered = np.empty(changes.shape[1], np.float32)
    for row in range(len(changes)):
        count = _sort_known(changes[row], ordered)
        if count < _FEWEST_COLUMNS:
            continue
        half = count // 2
        first = 0
        for start in range(count - half):
            if ordered[start + half] - ordered[start] < ordered[first + half] - ordered[first]:
                first = start
        gains[row, _GAIN] = ordered[first : first + half + 1].mean()
        gains[row, _RANGE] = ordered[first + half] - ordered[first]
    return gains


@kernel("uint8[:, ::1](uint8[:, ::1], float32[::1], float32)")
def _relit(plane: Pixels, factors: Floats, zero: float) -> Pixels:
    """Each row's distance from the level `zero`, multiplied by its factor and rounded."""
    relit = np.empty(plane.shape, np.uint8)
    for row in range(len(plane)):
        source = plane[row]
        target = relit[row]
        factor = factors[row]
        offset = zero * (np.float32(1) - factor) + np.float32(0.5)
        for column in range(len(target)):
            target[column] = np.uint8(min(max(source[column] * factor + offset, np.float32(0)), np.float32(255)))
    return relit


class _Change(NamedTuple):
    """Between two frames."""

    gains: Floats
    """The log gain of each row."""
    strength: float
    plain: bool
    """Whether the gains are most of what changed."""


def _change(differences: Floats) -> _Change:
    """From the differences between two frames' log levels."""
    gains, ranges = _row_gains(differences).T
    unknown = np.isnan(gains)
    gains[unknown] = 0
    ranges[unknown] = 0
    known_rows = max(len(gains) - int(unknown.sum()), 1)
    strength = math.sqrt(gains @ gains / known_rows)
    scatter = float(ranges.sum()) / known_rows
    return _Change(gains, strength, plain=strength < _STRONGEST and scatter < max(strength, _GRAIN))


@cache
def _smooth_profiles(rows: int) -> Floats:
    """An orthonormal basis of the ways in which clouds and exposure light the picture from top to bottom."""
    return np.linalg.qr(np.vander(np.linspace(-1, 1, rows), _SMOOTH_TERMS))[0].astype(np.float32)


def _flickers(changes: Sequence[_Change]) -> bool:
    """Whether the light keeps going up and down, or bands are rolling through it, however slowly."""
    plain = [change for change in changes if change.plain]
    strengths = [change.strength for change in plain]
    if len(plain) < max(_LEAST_CHANGES, _PLAIN_SHARE * len(changes)):
        return False
    if max(strengths) > _ONE_CHANGE * sum(strengths):
        return False
    steps = np.array([change.gains for change in plain])
    course = steps.cumsum(0)
    course -= course.mean(0)
    variance = float(np.vdot(course, course)) / course.size
    if variance < _FAINTEST**2:
        return False
    smooth = course @ _smooth_profiles(course.shape[1])
    smooth_variance = float(np.vdot(smooth, smooth)) / course.size
    banded = variance - smooth_variance > _FAINTEST**2 / 2
    undone = np.abs(steps.sum(0)).sum() < (1 - _UNDONE) * np.abs(steps).sum()
    return bool(banded or (undone and np.median(strengths) > _GRAIN))


def _mean_levels(frames: Sequence[Frame]) -> Floats:
    """NaN where none of the frames has a level."""
    levels = np.array([_levels(frame.picture.y, 1) for frame in frames])
    counts = np.isfinite(levels).sum(0).astype(np.float32)
    return np.where(counts > 0, np.nansum(levels, 0) / counts.clip(1), np.nan)


def _with_rows_relit(picture: Picture, factors: Floats) -> Picture:
    colour_factors = (factors[::2] + factors[1::2]) / 2
    return Picture(
        y=_relit(picture.y, factors, _BLACK),
        u=_relit(picture.u, colour_factors, _NEUTRAL),
        v=_relit(picture.v, colour_factors, _NEUTRAL),
    )


class Deflicker:
    """Holds each row to its usual brightness, for as long as the light flickers."""

    def __init__(self, opening: Sequence[Sequence[Frame]]) -> None:
        """`opening` is the first few beats' frames, which are to be given to `evened` too."""
        self._row_step = max(len(opening[0][0].picture.y) // _WATCHED_ROWS, 1) | 1
        self._latest: Floats | None = None
        self._changes: deque[_Change] = deque(maxlen=_KEPT_CHANGES)
        self._recent: deque[Frame] = deque(maxlen=2 * _LATEST_CHANGES)
        self._flickered_s = -np.inf
        self._usual: Floats | None = None
        self._evened_s = 0.0
        self._watched_s = opening[-1][-1].time_s
        for frames in opening:
            self._watch(frames)

    def evened(self, frames: Sequence[Frame]) -> Sequence[Frame]:
        if frames[-1].time_s > self._watched_s:
            self._watch(frames)
        if frames[-1].time_s - self._flickered_s > _CALM_S:
            self._usual = None
            return frames
        if self._usual is None:
            self._usual = _mean_levels(self._recent)
            self._evened_s = frames[0].time_s
        return [self._even(frame) for frame in frames]

    def _watch(self, frames: Sequence[Frame]) -> None:
        """Compare a few frames at uneven steps, so that no rate of flicker can fall between them."""
        for index in sorted({0, len(frames) // 3, len(frames) - 1}):
            self._recent.append(frames[index])
            levels = _levels(frames[index].picture.y, self._row_step)
            if self._latest is not None:
                self._changes.append(_change(levels - self._latest))
            self._latest = levels
        changes = list(self._changes)
        if _flickers(changes[-_LATEST_CHANGES:]) or _flickers(changes):
            self._flickered_s = frames[-1].time_s

    def _even(self, frame: Frame) -> Frame:
        levels = _levels(frame.picture.y, 1)
        gains, ranges = _row_gains(levels - self._usual).T
        known = np.flatnonzero((ranges < 2 * _SCATTERED) & (np.abs(gains) < _STRONGEST))
        is_same_scene = np.sum(ranges[known] < _SCATTERED) > np.isfinite(ranges).sum() / 2
        self._learn(levels, frame.time_s, _MEMORY_S if is_same_scene else _RELEARNING_S)
        if not is_same_scene:
            return frame
        every_gain = np.interp(np.arange(len(gains)), known, gains[known])
        return replace(frame, picture=_with_rows_relit(frame.picture, np.exp(-every_gain).astype(np.float32)))

    def _learn(self, levels: Floats, time_s: float, memory_s: float) -> None:
        usual = self._usual
        assert usual is not None
        rate = np.float32(min((time_s - self._evened_s) / memory_s, 1.0))
        self._evened_s = time_s
        np.copyto(usual, levels, where=np.isnan(usual))
        np.add(usual, rate * (levels - usual), out=usual, where=np.isfinite(levels))
