"""A log that stays small through a fault that repeats for months, and holds no password."""

import logging
import time
from collections import Counter

from shoalwatch_sync.support.credentials import redacted

_REPEATS, _PERIOD_S = 20, 3600.0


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
            self._counts, self._since_s = Counter(), time.monotonic()
        subject = record.args[0] if isinstance(record.args, tuple) and record.args else None
        self._counts[key := f"{record.msg}{subject if isinstance(subject, str) else ''}"] += 1
        if self._counts[key] == _REPEATS:
            record.msg = f"{record.msg} (repeats are left out for up to an hour)"
        return self._counts[key] <= _REPEATS
