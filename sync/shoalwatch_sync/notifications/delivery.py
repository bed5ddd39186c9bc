"""Getting notices through to one target, in whatever form it will take."""

import time
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from shoalwatch_sync.notifications import wording
from shoalwatch_sync.notifications.queue import doubled
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.notifications.wording import Notice

_FIRST_PATIENCE_S = 60.0
_LONGEST_PATIENCE_S = 600.0
_MOST_PARTS = 5  # Of a digest of warnings. Critical alerts are all given, in however many parts.
_PLAINEST_CHARACTERS = 140
_COUNT_BYTES = 30  # Each part of a digest leaves room for a line that says how many more there are.


class _Form(NamedTuple):
    name: str
    title: str
    body: str
    snapshot: bytes | None = None


class Delivery:
    """One try. It blocks for as long as the target takes to answer."""

    def __init__(self, target: Target, failures: int = 0) -> None:
        """A target that answers late has often taken the message, so each failure earns it more patience."""
        self._target = target
        self._failures = failures
        self._patience_s = doubled(_FIRST_PATIENCE_S, times=failures, at_most_s=_LONGEST_PATIENCE_S)

    def form_taken(self, notice: Notice) -> str | None:
        """The fullest form that the target took: `whole`, `without its picture` or `as one line`."""
        for form in _forms_of(notice):
            began_s = time.monotonic()
            if self._target.send(form.title, form.body, notice.kind, form.snapshot, self._patience_s):
                return form.name
            if time.monotonic() - began_s >= self._patience_s:  # That was no refusal, and another form would not help.
                break
        return None

    def singly(self, notices: Sequence[Notice]) -> list[Notice]:
        """Send each as a message of its own, and give those that were taken."""
        taken = []
        for notice in notices:
            if self.form_taken(notice):
                taken.append(notice)
        return taken

    def as_digest(self, notices: Sequence[Notice]) -> list[Notice]:
        """Send them together, in parts that fit the target, and give those that were taken."""
        parts = self._parts(notices)
        unlisted: list[Notice] = []
        if not wording.any_critical(notices):
            unlisted = [notice for part in parts[_MOST_PARTS:] for notice in part]
            parts = parts[:_MOST_PARTS]
        taken = []
        for part in parts[:-1]:
            taken += self._send_part(part, unlisted=[])
        return taken + self._send_part(parts[-1], unlisted)

    def _parts(self, notices: Sequence[Notice]) -> list[list[Notice]]:
        parts: list[list[Notice]] = []
        left_bytes = 0
        for notice in notices:
            line_bytes = len(f"{wording.in_digest(notice, time.time())}\n".encode())
            if line_bytes > left_bytes:
                parts.append([])
                left_bytes = self._target.room_bytes - _COUNT_BYTES
            parts[-1].append(notice)
            left_bytes -= line_bytes
        return parts

    def _send_part(self, listed: list[Notice], unlisted: list[Notice]) -> list[Notice]:
        """The `unlisted` notices are only counted in it."""
        if len(listed) == 1 and not unlisted:
            return self.singly(listed)
        lines = [wording.in_digest(notice, time.time()) for notice in listed]
        if unlisted:
            lines.append(f"And {len(unlisted)} more.")
        kind = "critical" if wording.any_critical(listed) else "warning"
        title = wording.digest_title(listed + unlisted)
        if self._target.send(title, "\n".join(lines), kind, None, self._patience_s):
            return listed + unlisted
        return self._singly_after_refusal(listed)

    def _singly_after_refusal(self, notices: list[Notice]) -> list[Notice]:
        """Either the target is down, or it objects to one of these. A different alert is tried alone each time."""
        tried_reference = notices[self._failures % len(notices)].reference
        taken = self.singly([notice for notice in notices if notice.reference == tried_reference])
        if not taken:
            return []
        return taken + self.singly([notice for notice in notices if notice.reference != tried_reference])


def _forms_of(notice: Notice) -> list[_Form]:
    """The fullest comes first."""
    body = wording.with_age(notice, time.time())
    forms = [_Form("whole", notice.title, body, notice.snapshot)]
    if notice.snapshot:
        forms.append(_Form("without its picture", notice.title, body))
    line = _in_ascii(wording.one_line(notice._replace(link=None)))
    forms.append(_Form("as one line", "Shoalwatch", line[:_PLAINEST_CHARACTERS]))
    return forms


def _in_ascii(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
