"""Noticing threads that die or hang, and telling systemd that the whole process is alive."""

import logging
import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread

log = logging.getLogger(__name__)

_LONGEST_PAUSE_S = 20.0


class Pulse:
    """A thread beats when it makes progress, and returns when it is stopped."""

    def __init__(self) -> None:
        self.stop, self.beat_s = Event(), time.monotonic()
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
        self.name, self.restarts, self.finished = name, 0, False
        self._prepare, self._patience_s = prepare, patience_s
        self._abandoned: list[Thread] = []
        self._pause_s, self._due_s = 0.0, float("inf")
        self._start()

    @property
    def stuck(self) -> int:
        """Python cannot end a thread. Past a few of these, only a new process gets their memory back."""
        self._abandoned = [thread for thread in self._abandoned if thread.is_alive()]
        return len(self._abandoned)

    def check(self) -> str | None:
        """What went wrong, at the moment when that is noticed."""
        now_s, alive = time.monotonic(), self._thread.is_alive()
        if now_s >= self._due_s:
            self._start()
            return None
        if self.finished or self._pulse.replaced or (alive and now_s - self._pulse.beat_s < self._patience_s):
            return None
        fault = f"{self.name} {'hung' if alive else 'failed'}"
        log.error("%s, and will be started again", fault)
        self._pulse.replaced = True
        self._pulse.stop.set()
        self._abandoned.append(self._thread)
        ran_well = now_s - self._started_s > 10 * _LONGEST_PAUSE_S
        self._pause_s = 0.5 if ran_well else min(2 * self._pause_s + 0.5, _LONGEST_PAUSE_S)
        self.restarts, self._due_s = self.restarts + 1, now_s + self._pause_s
        return fault

    def stop(self) -> None:
        self._pulse.stop.set()

    def close(self, patience_s: float = 10.0) -> None:
        self.stop()
        self._thread.join(0 if self._pulse.replaced else patience_s)
        self._pulse.replaced = True

    def _start(self) -> None:
        work, pulse = self._prepare(), Pulse()

        def run() -> None:
            try:
                work(pulse)
                self.finished |= not pulse.replaced
            except Exception:  # Whatever it was, the other threads must carry on.
                log.exception("%s stopped", self.name)

        self._pulse, self._started_s, self._due_s = pulse, time.monotonic(), float("inf")
        self._thread = Thread(target=run, name=self.name, daemon=True)
        self._thread.start()


def tell_systemd(state: str) -> None:
    """sd_notify, which does nothing outside a unit."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)


class Every:
    """True at most once in each period of the monotonic clock."""

    def __init__(self, period_s: float, at_once: bool = True) -> None:
        self._period_s, self._due_s = period_s, time.monotonic() + period_s * (not at_once)

    def __call__(self) -> bool:
        if due := (now_s := time.monotonic()) >= self._due_s:
            self._due_s = now_s + self._period_s
        return due
