"""What waits for the collector. It never makes the link wait, since an alert may be the next thing to be read."""

import time
from collections import deque
from threading import Condition

from shoalwatch_sync.wire.link import Message, Subscribed
from shoalwatch_sync.wire.protocol import SHORTEST_WAIT_S, channel_of

_MOST_BYTES, _OVERHEAD_BYTES, _MOST_IN_A_LANE = 64 * 1000**2, 200, 64


class _Lanes:
    """Topics take turns, so no device can starve another. What is dropped is sent again."""

    def __init__(self) -> None:
        self._lanes: dict[str, deque[tuple[float, Message]]] = {}
        self._bytes = 0

    def put(self, message: Message) -> None:
        now_s, lane = time.monotonic(), self._lanes.get(message.topic, deque())
        # The sender has given up on what has waited so long, and this one takes its place.
        while lane and (lane[0][0] < now_s - SHORTEST_WAIT_S or len(lane) >= _MOST_IN_A_LANE):
            self._take(lane)
        if not lane and self._bytes >= _MOST_BYTES:
            self._lanes.pop(message.topic, None)
        elif self._bytes < _MOST_BYTES:
            lane.append((now_s, message))
            self._lanes[message.topic] = lane
            self._bytes += len(message.payload) + _OVERHEAD_BYTES

    def get(self) -> Message | None:
        if (topic := next(iter(self._lanes), None)) is None:
            return None
        message = self._take(lane := self._lanes.pop(topic))
        if lane:
            self._lanes[topic] = lane
        return message

    def _take(self, lane: deque[tuple[float, Message]]) -> Message:
        message = lane.popleft()[1]
        self._bytes -= len(message.payload) + _OVERHEAD_BYTES
        return message


class Inbox:
    def __init__(self) -> None:
        self.subscribed = False
        self._alerts, self._beats, self._rest = _Lanes(), _Lanes(), _Lanes()
        self._changed, self._woken = Condition(), False

    def put(self, event: Message | Subscribed) -> None:
        with self._changed:
            if isinstance(event, Subscribed):
                self.subscribed = True
            else:
                {"alerts": self._alerts, "beats": self._beats}.get(channel_of(event.topic), self._rest).put(event)
            self._changed.notify()

    def wake(self) -> None:
        with self._changed:
            self._woken = True
            self._changed.notify()

    def was_woken(self) -> bool:
        with self._changed:
            woken, self._woken = self._woken, False
        return woken

    def get(self, timeout_s: float) -> Message | None:
        """Alerts, then heartbeats, then the rest."""
        with self._changed:
            if not (message := self._next()) and not self._woken:
                self._changed.wait(timeout_s)
            return message or self._next()

    def _next(self) -> Message | None:
        return self._alerts.get() or self._beats.get() or self._rest.get()
