"""Sending the outbox to the collector, through a broker that may lose anything."""

import logging
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from pydantic import ValidationError

from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.records import Alert
from shoalwatch_sync.wire.heartbeat import Heartbeat
from shoalwatch_sync.wire.link import Link, Message, Subscribed
from shoalwatch_sync.wire.protocol import LONGEST_URGENT_WAIT_S, SHORTEST_WAIT_S, Ack, Batch, pack_batch, up_topic

log = logging.getLogger(__name__)

_LONGEST_WAIT_S = {True: LONGEST_URGENT_WAIT_S, False: 300.0}
_QUICK_S = 1.0  # Slower answers narrow the window, so that an alert never waits long behind it.
_REMEMBERED_BATCHES, _MOST_UNSTORED = 64, 200


class _Flight(NamedTuple):
    sent_s: float
    numbers: list[int]
    urgent: bool


@dataclass
class _Patience:
    """How long an answer may take. A busy collector answers alerts and heartbeats at once, and the rest in turn."""

    wait_s: float
    answered_s: float = -float("inf")


class Answer(NamedTuple):
    """The collector's clock read `now_s` at some moment between the two uptimes."""

    sent_s: float
    heard_s: float
    now_s: float


class Uplink:
    """Give it each subscription and acknowledgement, and call `send` after them and at least once a second.

    After connecting, and whenever the collector has stopped answering, only heartbeats and alerts go out.
    """

    def __init__(
        self,
        device: str,
        outbox: Outbox,
        link: Link,
        heartbeat: Callable[[], Heartbeat] | None = None,
        batch_records: int = 500,
        window: int = 4,
        wait_s: float = SHORTEST_WAIT_S,
    ) -> None:
        self.link, self.resent, self.answered_s = link, 0, -float("inf")
        self._device, self._outbox, self._heartbeat = device, outbox, heartbeat
        self._most_records, self._widest, self._shortest_wait_s = batch_records, window, wait_s
        self._flights: dict[str, _Flight] = {}
        self._sent: dict[str, _Flight] = {}
        self._window, self._batch_records = 1, batch_records
        self._patience = {urgent: _Patience(wait_s) for urgent in (True, False)}
        self._in_touch, self._beat_due_s = False, 0.0
        self._unstored: dict[int, str] = {}
        self._spare_numbers = count(2**62)

    @property
    def synced(self) -> bool:
        """The collector is answering, and has acknowledged everything."""
        return self._in_touch and not self._flights and not self._outbox.waiting(1)

    def beat_now(self, unless_asking: bool = False) -> None:
        if not (unless_asking and self._flights):
            self._beat_due_s = 0.0

    def send_unstored(self, alert: Alert) -> None:
        """From memory, for when the disk will take nothing."""
        if len(self._unstored) < _MOST_UNSTORED:
            self._unstored[next(self._spare_numbers)] = alert.model_dump_json()

    def handle(self, event: Subscribed | Message) -> Answer | None:
        now_s = time.monotonic()
        if isinstance(event, Subscribed):
            self._give_up(list(self._flights))
            self._patience = {urgent: _Patience(self._shortest_wait_s) for urgent in self._patience}
            self._in_touch = False
            return None
        try:
            ack = Ack.model_validate_json(event.payload)
        except ValidationError:
            log.warning("Passed over a malformed acknowledgement")
            return None
        if ack.epoch != self._outbox.epoch or not (flight := self._sent.pop(ack.batch, None)):
            return None
        self._in_touch, self.answered_s, took_s = True, now_s, now_s - flight.sent_s
        # Late answers count too, or a slow link would look like a dead one for ever.
        wait_s = max(self._shortest_wait_s, 3 * took_s, 0.8 * self._patience[flight.urgent].wait_s)
        self._patience[flight.urgent] = _Patience(min(wait_s, _LONGEST_WAIT_S[flight.urgent]), now_s)
        if not flight.urgent:
            self._window = min(self._window + 1, self._widest) if took_s < _QUICK_S else max(self._window - 1, 1)
        for first, last in ack.stored:
            self._unstored = {number: body for number, body in self._unstored.items() if not first <= number <= last}
        for number, reason in ack.set_aside:
            log.warning("The collector set record %d aside: %s", number, reason)
        self._outbox.acknowledge(ack)
        self._flights.pop(ack.batch, None)
        return Answer(flight.sent_s, now_s, ack.now_s)

    def send(self, alerts_only: bool = False) -> None:
        now_s = time.monotonic()
        for urgent, patience in self._patience.items():
            own = {name: flight for name, flight in self._flights.items() if flight.urgent == urgent}
            if late := [name for name, flight in own.items() if now_s - flight.sent_s > patience.wait_s]:
                if now_s - patience.answered_s > patience.wait_s:  # The link is slow, or the collector busy or away.
                    self._in_touch &= now_s - self.answered_s <= patience.wait_s
                    patience.wait_s, self._window = min(2 * patience.wait_s, _LONGEST_WAIT_S[urgent]), 1
                self._give_up(late)
        if self.link.has_room and (now_s >= self._beat_due_s or not (self._in_touch or self._flights)):
            beats = [self._heartbeat()] if self._heartbeat else []
            self._beat_due_s = now_s + (beats[0].interval_s if beats else 600)
            self._publish([], True, beats)
        # Alerts have places of their own beyond the window, so that they never wait for the backlog.
        while self.link.has_room and len(self._flights) < self._window + 2:
            in_flight = {number for flight in self._flights.values() for number in flight.numbers}
            entries = [entry for entry in self._unstored.items() if entry[0] not in in_flight]
            entries += self._outbox.waiting(self._most_records, in_flight, alerts_only=True)
            urgent = bool(entries)
            if not urgent and not alerts_only and self._in_touch and len(self._flights) < self._window:
                entries = self._outbox.waiting(self._batch_records, in_flight)
            if not entries:
                return
            packed = self._publish(entries, urgent, [])
            if not urgent:  # Offering about as many as fit saves compressing twice.
                self._batch_records = packed if packed < len(entries) else self._batch_records + 1 + packed // 50
                self._batch_records = min(self._batch_records, self._most_records)

    def _publish(self, entries: list[tuple[int, str]], urgent: bool, beats: list[Heartbeat]) -> int:
        name, now_s = secrets.token_hex(4), time.monotonic()
        head = Batch(epoch=self._outbox.epoch, batch=name, mark=self._outbox.mark, heartbeats=beats)
        payload, packed = pack_batch(head, entries)
        self._flights[name] = self._sent[name] = _Flight(now_s, [number for number, _ in entries[:packed]], urgent)
        if len(self._sent) > _REMEMBERED_BATCHES + self._widest:
            del self._sent[next(iter(self._sent))]
        self.link.publish(up_topic(self._device, ("alerts" if urgent else "records") if entries else "beats"), payload)
        return packed

    def _give_up(self, names: list[str]) -> None:
        self.resent += sum(len(self._flights.pop(name).numbers) for name in names)
