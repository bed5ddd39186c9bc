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
_MOST_THREADS = 30  # For one target.


@dataclass
class _Errand:
    target: Target
    notices: list[Notice]
    is_digest: bool
    failures: int
    taken: list[Notice] = field(default_factory=list)
    over: Event = field(default_factory=Event)


class Dispatcher:
    """Call `turn` about once a second, and when `wake` has been called. Only that thread touches the queue."""

    def __init__(
        self,
        open_queue: Callable[[], AbstractContextManager[NoticeQueue]],
        targets: Sequence[Target],
        wake: Callable[[], None],
        undelivered_s: float = UNDELIVERED_S,
        flood_s: float = FLOOD_S,
    ) -> None:
        """`open_queue` begins a transaction."""
        self._open_queue = open_queue
        self._targets = {target.key: target for target in targets}
        self._wake = wake
        self._undelivered_s = undelivered_s
        self._flood_s = flood_s
        self._errands: list[_Errand] = []
        self.undelivered: list[Waiting] = []
        """What the present targets have not taken in good time."""
        self.is_cut_off = False
        """Some critical alert has reached no target in good time."""

    @property
    def is_sending(self) -> bool:
        return bool(self._errands)

    def turn(self, start: bool = True) -> None:
        """If the queue raises, nothing has changed, and the next turn does it all again."""
        now_s = time.time()
        running = [errand for errand in self._errands if not errand.over.is_set()]
        with self._open_queue() as queue:
            for errand in self._errands:
                if errand not in running:
                    self._settle(queue, errand, now_s)
            self._report_undelivered(queue, now_s)
            for errand in running:
                queue.lease(errand.target.key, errand.notices, now_s)
            new = self._new_errands(queue, running, now_s) if start else []
        self._errands = running + new
        for errand in new:
            Thread(target=self._run, args=(errand,), name=errand.target.shown, daemon=True).start()

    def finish(self, patience_s: float) -> None:
        """Wait a little for what is on its way. The rest stays in the queue."""
        deadline_s = time.monotonic() + patience_s
        while self._errands and time.monotonic() < deadline_s:
            self._errands[0].over.wait(0.1)
            self.turn(start=deadline_s - time.monotonic() > patience_s / 2)

    def _new_errands(self, queue: NoticeQueue, running: Sequence[_Errand], now_s: float) -> list[_Errand]:
        by_target: defaultdict[str, list[Waiting]] = defaultdict(list)
        for entry in queue.waiting():
            by_target[entry.target].append(entry)
        errands = []
        for key in by_target.keys() & self._targets.keys():
            busy = sum(errand.target.key == key for errand in running)
            recent = queue.messages_between(key, now_s - self._flood_s, now_s) + busy
            for entries, is_digest in due_bundles(by_target[key], recent, now_s)[: _MOST_THREADS - busy]:
                notices = [queue.with_snapshot(key, entry.notice) for entry in entries]
                queue.lease(key, notices, now_s)
                failures = max(entry.failures for entry in entries)
                errands.append(_Errand(self._targets[key], notices, is_digest, failures))
        return errands

    def _run(self, errand: _Errand) -> None:
        delivery = Delivery(errand.target, errand.failures)
        try:
            errand.taken = delivery.as_digest(errand.notices) if errand.is_digest else delivery.singly(errand.notices)
        finally:
            errand.over.set()
            self._wake()

    def _settle(self, queue: NoticeQueue, errand: _Errand, now_s: float) -> None:
        refused = [notice for notice in errand.notices if notice not in errand.taken]
        queue.note_failure(errand.target.key, refused, errand.failures + 1, now_s)
        queue.note_sent(errand.target.key, errand.taken, now_s)
        if refused and not errand.failures:
            log.warning("The %s did not take a notification; trying again until it does", errand.target.shown)

    def _report_undelivered(self, queue: NoticeQueue, now_s: float) -> None:
        late = [
            entry
            for entry in queue.waiting()
            if abs(now_s - entry.queued_s) >= self._undelivered_s
            and (entry.failures or entry.sending or entry.target not in self._targets)
        ]
        for entry in late:
            if not entry.reported:
                queue.note_reported(entry.target, entry.notice)
                if not wording.is_about_delivery(entry.notice):
                    for target in self._stand_ins(queue, entry):
                        queue.add(target, wording.undelivered(entry.notice, entry.target_name), now_s)
        self.undelivered = [entry for entry in late if entry.target in self._targets]
        critical = {entry.notice.reference for entry in self.undelivered if entry.notice.kind == "critical"}
        self.is_cut_off = not all(map(queue.has_reached_anyone, critical))

    def _stand_ins(self, queue: NoticeQueue, entry: Waiting) -> list[Target]:
        """The other targets. Those of other sites are left in peace, unless there are no others."""
        others = [t for t in self._targets.values() if t.key != entry.target and t.takes(entry.notice.kind)]
        told = queue.targets_told(entry.notice.reference)
        return [target for target in others if target.sites is None or target.key in told] or others
