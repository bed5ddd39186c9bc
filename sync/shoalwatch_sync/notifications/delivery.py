"""Getting notices through to one target, in whatever form it will take."""

import time
import unicodedata
from collections.abc import Sequence

from shoalwatch_sync.notifications import wording
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.notifications.wording import Notice

PATIENCE_S = 60.0
_LONGEST_PATIENCE_S = 600.0
_MOST_PARTS = 5  # Of a digest of warnings. Critical alerts are all given, in however many parts.
_PLAINEST_CHARACTERS = 140
_COUNT_BYTES = 30


class Delivery:
    """One try. It blocks for as long as the target takes to answer."""

    def __init__(self, target: Target, failures: int = 0) -> None:
        """A target that answers late has often taken the message, so each failure earns it more patience."""
        self._target = target
        self._failures = failures
        self._patience_s = min(PATIENCE_S * 2 ** min(failures, 10), _LONGEST_PATIENCE_S)

    def form_taken(self, notice: Notice) -> str | None:
        """The fullest form that the target took: `whole`, `without its picture` or `as one line`."""
        body = wording.with_age(notice, time.time())
        forms = {"whole": (notice.title, body, notice.snapshot)}
        if notice.snapshot:
            forms["without its picture"] = (notice.title, body, None)
        line = _in_ascii(wording.one_line(notice._replace(link=None)))
        forms["as one line"] = ("Shoalwatch", line[:_PLAINEST_CHARACTERS], None)
        for name, (title, text, snapshot) in forms.items():
            began_s = time.monotonic()
            if self._target.send(title, text, notice.kind, snapshot, self._patience_s):
                return name
            if time.monotonic() - began_s >= self._patience_s:  # That was no refusal, and another form would not help.
                break
        return None

    def singly(self, notices: Sequence[Notice]) -> list[Notice]:
        """Gives those that were taken."""
        return [notice for notice in notices if self.form_taken(notice)]

    def as_digest(self, notices: Sequence[Notice]) -> list[Notice]:
        """In parts that fit the target. Gives those that were taken."""
        parts = self._parts(notices)
        unlisted: list[Notice] = []
        if not any(notice.kind == "critical" for notice in notices):
            unlisted = [notice for part in parts[_MOST_PARTS:] for notice in part]
            del parts[_MOST_PARTS:]
        taken = [notice for part in parts[:-1] for notice in self._part(part, [])]
        return taken + self._part(parts[-1], unlisted)

    def _parts(self, notices: Sequence[Notice]) -> list[list[Notice]]:
        parts: list[list[Notice]] = []
        left_bytes = 0
        for notice in notices:
            size = len(wording.in_digest(notice, time.time()).encode()) + 1
            if size > left_bytes:
                parts.append([])
                left_bytes = self._target.room_bytes - _COUNT_BYTES
            parts[-1].append(notice)
            left_bytes -= size
        return parts

    def _part(self, listed: list[Notice], unlisted: list[Notice]) -> list[Notice]:
        if len(listed) == 1 and not unlisted:
            return self.singly(listed)
        lines = [wording.in_digest(notice, time.time()) for notice in listed]
        if unlisted:
            lines.append(f"And {len(unlisted)} more.")
        kind = "critical" if any(notice.kind == "critical" for notice in listed) else "warning"
        title = wording.digest_title(listed + unlisted)
        if self._target.send(title, "\n".join(lines), kind, None, self._patience_s):
            return listed + unlisted
        # Either the target is down, or it objects to one of these. A different one is tried alone each time.
        lone = listed[self._failures % len(listed)]
        earlier_too = [notice for notice in listed if notice.reference == lone.reference]
        taken = self.singly(earlier_too)
        return taken and taken + self.singly([notice for notice in listed if notice not in earlier_too])


def _in_ascii(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
