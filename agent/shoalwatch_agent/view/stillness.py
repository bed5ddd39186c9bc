"""Telling a frozen picture from a live one of a still scene."""

import cv2

from shoalwatch_agent.arrays import Pixels

# Mean changes in grey levels from one sample to the next.
_STILL_LEVELS = 0.02
_QUIET_LEVELS = 0.15
_MOST_GRAIN_LEVELS = 4.0

_MOVEMENT_LEVELS = 30  # In any one pixel. Grain changes none by so much.
_KEY_FRAME_S = 12.0  # The longest that an encoder is expected to go between key frames.


class Stillness:
    """A frozen picture has not even sensor noise.

    An encoder may drop faint noise from all but its key frames. So fresh grain between still samples shows a live
    sensor for a while, though the first could be a frozen picture encoded anew.
    """

    def __init__(self, proving_grains: int) -> None:
        """`proving_grains` is how often fresh grain must come before it is believed."""
        self._proving_grains = proving_grains
        self._was_quiet = False
        self._grains = 0
        self._alive_until_s = 0.0

    def is_frozen(self, grey: Pixels, previous: Pixels, change: float, time_s: float) -> bool:
        """`change` is the mean difference between the two pictures."""
        has_moved = change >= _MOST_GRAIN_LEVELS or cv2.norm(grey, previous, cv2.NORM_INF) >= _MOVEMENT_LEVELS
        is_quiet = change < _QUIET_LEVELS and not has_moved
        is_fresh_grain = self._was_quiet and not is_quiet
        self._was_quiet = is_quiet
        if has_moved:
            self._grains = 0
            return False
        if is_fresh_grain:
            self._grains += 1
            if self._grains >= self._proving_grains:
                self._alive_until_s = time_s + _KEY_FRAME_S
        return (change < _STILL_LEVELS or is_fresh_grain) and time_s > self._alive_until_s
