"""Noticing threads that die or hang, and telling systemd that the whole process is alive."""

import logging
import math
import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread

log = logging.getLogger(__name__)

_SHORTEST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 20.0
_GOOD_RUN_S = 200.0  # After a run this long, the pause before a new start is the shortest again.


class Pulse:
    """A thread beats when it makes progress, and returns when it is stopped."""

    def __init__(self) -> None:
        self.stop = Event()
        self.beat_s = time.monotonic()
        self.replaced = False
        """Another thread has taken over, so nothing that this one still makes may be used."""

    def beat(self) -> bool:
        """Whether to go on."""
        self.beat_s = time.monotonic()
        return not self.stop.is_set()

    def rest(self, seconds: float) -> bool:
        """Wait on purpose, and say whether to go on."""
        self.beat_s = time.monotonic() + seconds
        self.stop.wait(seconds)
        return self.beat()


class Supervised:
    """Work in a thread that is started again if it fails or stops beating. Call `check` about once a second."""

    def __init__(self, name: str, prepare: Callable[[], Callable[[Pulse], None]], patience_s: float) -> None:
        """`prepare` runs in the caller's thread before each start, and gives the work."""
        self.name = name
        self.restarts = 0
        self.finished = False
        self._prepare = prepare
        self._patience_s = patience_s
        self._abandoned: list[Thread] = []
        self._pause_s = 0.0
        self._restart_due_s = math.inf
        self._start()

    @property
    def stuck(self) -> int:
        """Python cannot end a thread. Past a few of these, only a new process gets their memory back."""
        self._abandoned = [thread for thread in self._abandoned if thread.is_alive()]
        return len(self._abandoned)

    def check(self) -> str | None:
        """What went wrong, at the moment when that is noticed."""
        now_s = time.monotonic()
        is_alive = self._thread.is_alive()
        if now_s >= self._restart_due_s:
            self._start()
            return None
        is_beating = is_alive and now_s - self._pulse.beat_s < self._patience_s
        if is_beating or self.finished or self._pulse.replaced:
            return None
        fault = f"{self.name} hung" if is_alive else f"{self.name} failed"
        log.error("%s, and will be started again", fault)
        self._abandon(now_s)
        return fault

    def stop(self) -> None:
        self._pulse.stop.set()

    def close(self, patience_s: float = 10.0) -> None:
        self.stop()
        self._thread.join(0 if self._pulse.replaced else patience_s)
        self._pulse.replaced = True

    def _abandon(self, now_s: float) -> None:
        self._pulse.replaced = True
        self._pulse.stop.set()
        self._abandoned.append(self._thread)
        if now_s - self._started_s > _GOOD_RUN_S:
            self._pause_s = _SHORTEST_PAUSE_S
        else:
            self._pause_s = min(2 * self._pause_s + _SHORTEST_PAUSE_S, _LONGEST_PAUSE_S)
        self.restarts += 1
        self._restart_due_s = now_s + self._pause_s

    def _start(self) -> None:
        work = self._prepare()
        pulse = Pulse()

        def run() -> None:
            try:
                work(pulse)
                if not pulse.replaced:
                    self.finished = True
            except Exception:  # Whatever it was, the other threads must carry on.
                log.exception("%s stopped", self.name)

        self._pulse = pulse
        self._started_s = time.monotonic()
        self._restart_due_s = math.inf
        self._thread = Thread(target=run, name=self.name, daemon=True)
        self._thread.start()


def tell_systemd(state: str) -> None:
    """sd_notify, which does nothing outside a unit."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    if address.startswith("@"):  # This is how systemd writes an abstract socket's name.
        address = "\0" + address.removeprefix("@")
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.setblocking(False)
        channel.sendto(state.encode(), address)


class Every:
    """True at most once in each period of the monotonic clock."""

    def __init__(self, period_s: float, at_once: bool = True) -> None:
        self._period_s = period_s
        self._due_s = time.monotonic() + (0 if at_once else period_s)

    def __call__(self) -> bool:
        now_s = time.monotonic()
        if now_s < self._due_s:
            return False
        self._due_s = now_s + self._period_s
        return True
