"""Noticing that most of a camera's video comes damaged, or does not come."""

from collections import deque

from shoalwatch_agent.settings import WINDOW_S
from shoalwatch_agent.summaries.windows import ClosedWindow
from shoalwatch_agent.video.origin import Origin

CAUSE = "The camera cannot see: most of its video is damaged or missing. Check its cable, its network and its settings."

_LOOK_BACK_WINDOWS = 3
_FEWEST_WINDOWS = 2

# Shares of the video that is intact.
_BAD_SHARE = 0.5
_MENDED_SHARE = 0.8


class DamageWatch:
    def __init__(self) -> None:
        self.is_damaged = False
        self._last_source: str | None = None
        self._last_index = 0
        self._intact: deque[float] = deque(maxlen=_LOOK_BACK_WINDOWS)
        """The share of each recent window."""

    def check(self, window: ClosedWindow, origin: Origin) -> None:
        """Gaps count only for a live camera, since a recorder may leave them on purpose."""
        index = window.place.index_in_video
        if origin.is_live and origin.source == self._last_source:
            missing_windows = index - self._last_index - 1
            self._intact.extend([0.0] * min(missing_windows, _LOOK_BACK_WINDOWS))
        self._last_source = origin.source
        self._last_index = index
        filmed_s = sum(window.view_s.values())
        expected_s = WINDOW_S if origin.is_live and not window.place.is_last else filmed_s
        self._intact.append(min((filmed_s - window.view_s["corrupt"]) / max(expected_s, 1e-9), 1))
        if len(self._intact) >= _FEWEST_WINDOWS:
            share = sum(self._intact) / len(self._intact)
            self.is_damaged = share < (_MENDED_SHARE if self.is_damaged else _BAD_SHARE)
