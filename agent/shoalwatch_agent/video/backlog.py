"""The packets of a live camera that wait to be decoded."""

from collections import deque
from threading import Condition
from typing import NamedTuple

from shoalwatch_agent.video.recorder import Stamped

_LONGEST_WAIT_S = 3.0  # Further behind than this, decoding jumps ahead to the next key frame.
_MOST_BYTES = 64 * 1000**2


class Waiting(NamedTuple):
    arrived_s: float
    stamped: Stamped


class Backlog:
    """A queue between two threads, which throws its packets away when the decoder has fallen too far behind."""

    def __init__(self) -> None:
        self._waiting: deque[Waiting] = deque()
        self._bytes = 0
        self._discarded = 0
        self._has_ended = False
        self._changed = Condition()

    def put(self, now_s: float, stamped: Stamped) -> None:
        with self._changed:
            is_behind = self._waiting and now_s - self._waiting[0].arrived_s > _LONGEST_WAIT_S
            if (is_behind and stamped.is_key) or self._bytes > _MOST_BYTES:
                self._discarded += len(self._waiting)
                self._waiting.clear()
                self._bytes = 0
            self._waiting.append(Waiting(now_s, stamped))
            self._bytes += len(stamped.data)
            self._changed.notify()

    def end(self) -> None:
        """No more will come, so `take` need not wait."""
        with self._changed:
            self._has_ended = True
            self._changed.notify()

    def take(self, timeout_s: float) -> tuple[Waiting | None, int]:
        """The oldest packet, if one comes in time, and how many were thrown away before it."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._has_ended, timeout_s)
            discarded = self._discarded
            self._discarded = 0
            if not self._waiting:
                return None, discarded
            oldest = self._waiting.popleft()
            self._bytes -= len(oldest.stamped.data)
            return oldest, discarded
