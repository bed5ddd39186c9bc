"""Sending what waits in a queue of notices. Each message has a thread of its own, so that none waits on another.

A notice is leased while it is sent, so collectors that share a master never both send it. It is sent at least once:
one that was on its way when its process died is sent again.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from threading import Event, Thread

from shoalwatch_sync.notifications import wording
from shoalwatch_sync.notifications.delivery import Delivery
from shoalwatch_sync.notifications.pacing import FLOOD_S, due_bundles
from shoalwatch_sync.notifications.queue import NoticeQueue, Waiting
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.notifications.wording import Notice

log = logging.getLogger(__name__)

UNDELIVERED_S = 60.0
"""A notice that a target has not taken after this long is reported to the others."""
CLOSING_PATIENCE_S = 5.0
_CLOSING_TURN_S = 0.1
_MOST_THREADS_FOR_A_TARGET = 30


@dataclass(eq=False)
class _Attempt:
    """One thread's try at giving notices to a target."""

    target: Target
    notices: list[Notice]
    is_digest: bool
    earlier_failures: int
    taken: list[Notice] = field(default_factory=list)
    over: Event = field(default_factory=Event)


class Dispatcher:
    """Call `turn` about once a second, and when `wake` has been called. Only that thread touches the queue."""

    def __init__(
        self,
        open_queue: Callable[[], AbstractContextManager[NoticeQueue]],
        targets: Sequence[Target],
        wake: Callable[[], None],
        *,
        undelivered_s: float = UNDELIVERED_S,
        flood_s: float = FLOOD_S,
    ) -> None:
        """`open_queue` begins a transaction."""
        self._open_queue = open_queue
        self._targets = {target.key: target for target in targets}
        self._wake = wake
        self._undelivered_s = undelivered_s
        self._flood_s = flood_s
        self._attempts: list[_Attempt] = []
        self.undelivered: list[Waiting] = []
        """What the present targets have not taken in good time."""
        self.is_cut_off = False
        """Some critical alert has reached no target in good time."""

    @property
    def is_sending(self) -> bool:
        return bool(self._attempts)

    def turn(self, start: bool = True) -> None:
        """Record how attempts have ended, and `start` those that are due.

        If the queue raises, nothing has changed, and the next turn does it all again.
        """
        now_s = time.time()
        running = [attempt for attempt in self._attempts if not attempt.over.is_set()]
        ended = [attempt for attempt in self._attempts if attempt not in running]
        with self._open_queue() as queue:
            for attempt in ended:
                self._record_outcome(queue, attempt, now_s)
            self._check_deliveries(queue, now_s)
            for attempt in running:
                queue.lease(attempt.target.key, attempt.notices, now_s)
            new = self._new_attempts(queue, running, now_s) if start else []
        self._attempts = running + new
        for attempt in new:
            Thread(target=self._run, args=(attempt,), name=attempt.target.shown, daemon=True).start()

    def finish(self, patience_s: float) -> None:
        """Wait a little for what is on its way, starting more only in the first half. The rest stays in the queue."""
        deadline_s = time.monotonic() + patience_s
        halfway_s = deadline_s - patience_s / 2
        while self._attempts and time.monotonic() < deadline_s:
            self._attempts[0].over.wait(_CLOSING_TURN_S)
            self.turn(start=time.monotonic() < halfway_s)

    def _new_attempts(self, queue: NoticeQueue, running: Sequence[_Attempt], now_s: float) -> list[_Attempt]:
        by_target: defaultdict[str, list[Waiting]] = defaultdict(list)
        for entry in queue.waiting():
            by_target[entry.target].append(entry)
        attempts = []
        for key in by_target.keys() & self._targets.keys():
            busy_threads = sum(attempt.target.key == key for attempt in running)
            free_threads = _MOST_THREADS_FOR_A_TARGET - busy_threads
            recent_messages = queue.messages_between(key, now_s - self._flood_s, now_s) + busy_threads
            for bundle in due_bundles(by_target[key], recent_messages, now_s)[:free_threads]:
                notices = [queue.with_snapshot(key, entry.notice) for entry in bundle.entries]
                queue.lease(key, notices, now_s)
                failures = max(entry.failures for entry in bundle.entries)
                attempts.append(_Attempt(self._targets[key], notices, bundle.is_digest, earlier_failures=failures))
        return attempts

    def _run(self, attempt: _Attempt) -> None:
        delivery = Delivery(attempt.target, attempt.earlier_failures)
        try:
            if attempt.is_digest:
                attempt.taken = delivery.as_digest(attempt.notices)
            else:
                attempt.taken = delivery.singly(attempt.notices)
        finally:
            attempt.over.set()
            self._wake()

    def _record_outcome(self, queue: NoticeQueue, attempt: _Attempt, now_s: float) -> None:
        refused = [notice for notice in attempt.notices if notice not in attempt.taken]
        queue.note_failure(attempt.target.key, refused, attempt.earlier_failures + 1, now_s)
        queue.note_sent(attempt.target.key, attempt.taken, now_s)
        if refused and not attempt.earlier_failures:
            log.warning("The %s did not take a notification; trying again until it does", attempt.target.shown)

    def _check_deliveries(self, queue: NoticeQueue, now_s: float) -> None:
        late = [entry for entry in queue.waiting() if self._is_late(entry, now_s)]
        for entry in late:
            if not entry.reported:
                self._report(queue, entry, now_s)
        self.undelivered = [entry for entry in late if entry.target in self._targets]
        critical = {entry.notice.reference for entry in self.undelivered if entry.notice.kind == "critical"}
        self.is_cut_off = any(not queue.has_reached_anyone(reference) for reference in critical)

    def _is_late(self, entry: Waiting, now_s: float) -> bool:
        """A warning that is only being held for a digest is not late."""
        has_been_tried = entry.failures > 0 or entry.sending
        target_is_gone = entry.target not in self._targets
        waited_s = abs(now_s - entry.queued_s)  # The clock may have jumped back.
        return waited_s >= self._undelivered_s and (has_been_tried or target_is_gone)

    def _report(self, queue: NoticeQueue, entry: Waiting, now_s: float) -> None:
        queue.note_reported(entry.target, entry.notice)
        if wording.is_about_delivery(entry.notice):
            return
        for target in self._stand_ins(queue, entry):
            queue.add(target, wording.undelivered(entry.notice, entry.target_name), now_s)

    def _stand_ins(self, queue: NoticeQueue, entry: Waiting) -> list[Target]:
        """The other targets. Those of other sites are left in peace, unless there are no others."""
        others = [
            target
            for target in self._targets.values()
            if target.key != entry.target and target.takes(entry.notice.kind)
        ]
        told = queue.targets_told(entry.notice.reference)
        concerned = [target for target in others if target.sites is None or target.key in told]
        return concerned or others
