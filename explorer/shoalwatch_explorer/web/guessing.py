"""Stopping people from guessing passwords."""

import time
from collections import deque
from threading import Lock
from typing import NamedTuple

_TRIES_PER_NAME = 10
_TRIES_PER_ADDRESS = 50
_REMEMBERED_S = 300.0
_MOST_REMEMBERED = 10_000


class _Failure(NamedTuple):
    time_s: float
    name: str
    address: str | None


class GuessLimiter:
    def __init__(self) -> None:
        self.lock = Lock()
        """Held while a password is checked. Checking one at a time also bounds the memory that Argon2 takes."""
        self._failures: deque[_Failure] = deque(maxlen=_MOST_REMEMBERED)

    def note_failure(self, name: str, address: str | None) -> None:
        self._failures.append(_Failure(time.monotonic(), name, address))

    def has_tried_enough(self, name: str, address: str | None) -> bool:
        """An address that is not known is never blocked."""
        now_s = time.monotonic()
        recent = [failure for failure in self._failures if now_s - failure.time_s < _REMEMBERED_S]
        with_that_name = [failure for failure in recent if failure.name == name]
        from_there = [failure for failure in recent if address and failure.address == address]
        return len(with_that_name) >= _TRIES_PER_NAME or len(from_there) >= _TRIES_PER_ADDRESS
