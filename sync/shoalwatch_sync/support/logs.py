"""A log that stays small through a fault that repeats for months, and holds no password."""

import logging
import time
from collections import Counter

from shoalwatch_sync.support.credentials import redacted

_REPEATS = 20
_PERIOD_S = 3600.0


class Redacting(logging.Formatter):
    """Our own messages name no secret. This is for the text of other libraries' exceptions."""

    def format(self, record: logging.LogRecord) -> str:
        return redacted(super().format(record))


class FewRepeats(logging.Filter):
    """Lets each message through a few times an hour, whatever numbers are in it."""

    def __init__(self) -> None:
        super().__init__()
        self._counts: Counter[str] = Counter()
        self._since_s = time.monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        if time.monotonic() - self._since_s > _PERIOD_S:
            self._counts = Counter()
            self._since_s = time.monotonic()
        key = f"{record.msg}{_subject_of(record)}"
        self._counts[key] += 1
        if self._counts[key] == _REPEATS:
            record.msg = f"{record.msg} (repeats are left out for up to an hour)"
        return self._counts[key] <= _REPEATS


def _subject_of(record: logging.LogRecord) -> str:
    """A message's first argument, if it is text, names the camera or file that the message is about."""
    if isinstance(record.args, tuple) and record.args and isinstance(record.args[0], str):
        return record.args[0]
    return ""
