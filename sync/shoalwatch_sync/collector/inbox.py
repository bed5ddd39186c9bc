"""What waits for the collector. It never makes the link wait, since an alert may be the next thing to be read."""

import time
from collections import deque
from threading import Condition
from typing import NamedTuple

from shoalwatch_sync.wire.link import Message, Subscribed
from shoalwatch_sync.wire.protocol import SHORTEST_WAIT_S, channel_of

_MOST_BYTES = 64 * 1000**2
_OVERHEAD_BYTES = 200  # What a message is counted as taking, beyond its payload.
_MOST_OF_A_TOPIC = 64


class _Waiting(NamedTuple):
    since_s: float
    message: Message


class _FairQueue:
    """Topics take turns, so no device can starve another. What is dropped here, its device sends again."""

    def __init__(self) -> None:
        self._by_topic: dict[str, deque[_Waiting]] = {}
        """In the order of their turns. No topic is listed without a message."""
        self._bytes = 0

    def put(self, message: Message) -> None:
        now_s = time.monotonic()
        waiting = self._by_topic.setdefault(message.topic, deque())
        # The sender has given up on what has waited so long, and this message takes its place.
        while waiting and (waiting[0].since_s < now_s - SHORTEST_WAIT_S or len(waiting) >= _MOST_OF_A_TOPIC):
            self._take_oldest(waiting)
        if self._bytes < _MOST_BYTES:
            waiting.append(_Waiting(now_s, message))
            self._bytes += _size_of(message)
        if not waiting:
            del self._by_topic[message.topic]

    def get(self) -> Message | None:
        if not self._by_topic:
            return None
        topic = next(iter(self._by_topic))
        waiting = self._by_topic.pop(topic)
        message = self._take_oldest(waiting)
        if waiting:
            self._by_topic[topic] = waiting  # Its next turn comes after those of all the others.
        return message

    def _take_oldest(self, waiting: deque[_Waiting]) -> Message:
        message = waiting.popleft().message
        self._bytes -= _size_of(message)
        return message


def _size_of(message: Message) -> int:
    return len(message.payload) + _OVERHEAD_BYTES


class Inbox:
    """It is safe from any thread. Alerts come out first, then heartbeats, and then the rest."""

    def __init__(self) -> None:
        self.subscribed = False
        self._alerts = _FairQueue()
        self._beats = _FairQueue()
        self._rest = _FairQueue()
        self._changed = Condition()
        self._woken = False

    def put(self, event: Message | Subscribed) -> None:
        with self._changed:
            if isinstance(event, Subscribed):
                self.subscribed = True
            else:
                self._queue_for(event).put(event)
            self._changed.notify()

    def wake(self) -> None:
        """Have `get` return at once, even without a message."""
        with self._changed:
            self._woken = True
            self._changed.notify()

    def was_woken(self) -> bool:
        """Whether `wake` has been called since this was last asked."""
        with self._changed:
            woken = self._woken
            self._woken = False
        return woken

    def get(self, timeout_s: float) -> Message | None:
        with self._changed:
            message = self._next()
            if message or self._woken:
                return message
            self._changed.wait(timeout_s)
            return self._next()

    def _queue_for(self, message: Message) -> _FairQueue:
        channel = channel_of(message.topic)
        if channel == "alerts":
            return self._alerts
        return self._beats if channel == "beats" else self._rest

    def _next(self) -> Message | None:
        return self._alerts.get() or self._beats.get() or self._rest.get()
