"""Sending the outbox to the collector, through a broker that may lose anything."""

import logging
import secrets
import time
from typing import NamedTuple

from pydantic import ValidationError

from shoalwatch_sync.link import Link, Message, Subscribed
from shoalwatch_sync.outbox import Outbox
from shoalwatch_sync.protocol import Ack, pack_batch, up_topic

log = logging.getLogger(__name__)

_LONGEST_WAIT_S = 60.0
_GREETING_S = 600.0


class _Flight(NamedTuple):
    sent_s: float
    numbers: list[int]


class Uplink:
    """Give it each of the link's events, and call `send` after them and at least once a second."""

    def __init__(
        self, device: str, outbox: Outbox, link: Link, batch_records: int = 200, window: int = 4, wait_s: float = 2.0
    ) -> None:
        self.resent = 0
        self._device, self._outbox, self._link = device, outbox, link
        self._batch_records, self._widest, self._shortest_wait_s = batch_records, window, wait_s
        self._flights: dict[str, _Flight] = {}
        self._window, self._wait_s = window, wait_s
        self._heard_s = self._answered_s = -float("inf")

    @property
    def synced(self) -> bool:
        """The collector has answered lately, and has acknowledged everything."""
        return time.monotonic() - self._answered_s < _GREETING_S and not self._outbox.waiting(1)

    def handle(self, event: Subscribed | Message) -> None:
        now_s = time.monotonic()
        if isinstance(event, Subscribed):
            self._give_up(list(self._flights))
            self._wait_s, self._answered_s = self._shortest_wait_s, -float("inf")
            return
        try:
            ack = Ack.model_validate_json(event.payload)
        except ValidationError:
            log.warning("Passed over a malformed acknowledgement")
            return
        if ack.epoch != self._outbox.epoch:
            return
        self._outbox.acknowledge(ack, time.time())
        for number, reason in ack.set_aside:
            log.warning("The collector set record %d aside: %s", number, reason)
        self._heard_s = self._answered_s = now_s
        if flight := self._flights.pop(ack.batch, None):
            self._wait_s = min(max(self._shortest_wait_s, 3 * (now_s - flight.sent_s)), _LONGEST_WAIT_S)
            self._window = min(self._window + 1, self._widest)

    def send(self) -> None:
        now_s = time.monotonic()
        if late := [name for name, flight in self._flights.items() if now_s - flight.sent_s > self._wait_s]:
            if now_s - self._heard_s > self._wait_s:  # Nothing comes back: the link is slow or the collector away.
                self._wait_s, self._window = min(2 * self._wait_s, _LONGEST_WAIT_S), 1
            self._give_up(late)
        # Alerts have places of their own beyond the window, so that they never wait for the backlog.
        while self._link.ready and len(self._flights) < self._window + 2:
            in_flight = [number for flight in self._flights.values() for number in flight.numbers]
            entries = self._outbox.waiting(self._batch_records, in_flight, alerts_only=True)
            urgent = bool(entries)
            if not entries and len(self._flights) < self._window:
                entries = self._outbox.waiting(self._batch_records, in_flight)
            if not entries and (self._flights or now_s - self._answered_s < _GREETING_S):
                return
            name = secrets.token_hex(4)
            payload, count = pack_batch(self._outbox.epoch, name, entries)
            self._flights[name] = _Flight(now_s, [number for number, _ in entries[:count]])
            self._link.publish(up_topic(self._device, urgent), payload)

    def _give_up(self, names: list[str]) -> None:
        self.resent += sum(len(self._flights.pop(name).numbers) for name in names)
