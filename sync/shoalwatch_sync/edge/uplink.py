"""Sending the outbox to the collector, through a broker that may lose anything."""

import logging
import math
import secrets
import time
from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

from pydantic import ValidationError

from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.records import Alert
from shoalwatch_sync.wire.heartbeat import Heartbeat
from shoalwatch_sync.wire.link import Link, Message, Subscribed
from shoalwatch_sync.wire.protocol import (
    LONGEST_URGENT_WAIT_S,
    SHORTEST_WAIT_S,
    Ack,
    Batch,
    NumberedEntry,
    UpChannel,
    pack_batch,
    up_topic,
)

log = logging.getLogger(__name__)

_LONGEST_BACKLOG_WAIT_S = 300.0
_WAIT_IN_ROUND_TRIPS = 3
_WAIT_KEPT_SHARE = 0.8  # A quick answer shortens the wait only gradually.
_QUICK_S = 1.0  # Slower answers narrow the window, so that an alert never waits long behind it.
_PLACES_FOR_ALERTS = 2  # They lie beyond the window, so that alerts never wait for the backlog.
_BATCH_GROWTH_DIVISOR = 50  # A batch that fitted is followed by one about 2% larger.
_REMEMBERED_BATCHES = 64  # A late answer to any of these still counts.
_MOST_UNSTORED = 200
_FIRST_SPARE_NUMBER = 2**62  # The outbox's own sequence numbers never get this far.
_EMPTY_BATCH_INTERVAL_S = 600  # For an uplink that has no heartbeat to set the interval.


class _Flight(NamedTuple):
    """A batch that has been sent. Alerts and heartbeats are urgent."""

    sent_s: float
    numbers: list[int]
    urgent: bool


class _Patience:
    """How long an answer may take before its batch is sent again."""

    def __init__(self, shortest_s: float, longest_s: float) -> None:
        self._shortest_s = shortest_s
        self._longest_s = longest_s
        self.reset()

    def reset(self) -> None:
        self.wait_s = self._shortest_s
        self.answered_s = -math.inf

    def note_answer(self, now_s: float, took_s: float) -> None:
        wait_s = max(self._shortest_s, _WAIT_IN_ROUND_TRIPS * took_s, _WAIT_KEPT_SHARE * self.wait_s)
        self.wait_s = min(wait_s, self._longest_s)
        self.answered_s = now_s

    def double(self) -> None:
        self.wait_s = min(2 * self.wait_s, self._longest_s)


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
        """`window` is the most batches of the backlog that may be unanswered at once."""
        self.link = link
        self.resent = 0
        self.answered_s = -math.inf
        self._device = device
        self._outbox = outbox
        self._heartbeat = heartbeat
        self._most_records = batch_records
        self._batch_records = batch_records
        self._widest_window = window
        self._window = 1
        # A busy collector answers alerts and heartbeats at once, and the rest in turn.
        self._urgent_patience = _Patience(wait_s, LONGEST_URGENT_WAIT_S)
        self._backlog_patience = _Patience(wait_s, _LONGEST_BACKLOG_WAIT_S)
        self._awaited: dict[str, _Flight] = {}
        self._unanswered: dict[str, _Flight] = {}
        """Those that are awaited, and the latest of those that have been given up."""
        self._in_touch = False
        self._beat_due_s = 0.0
        self._unstored: dict[int, str] = {}
        self._spare_numbers = count(_FIRST_SPARE_NUMBER)

    @property
    def synced(self) -> bool:
        """The collector is answering, and has acknowledged everything."""
        return self._in_touch and not self._awaited and not self._outbox.waiting(1)

    def beat_now(self, unless_asking: bool = False) -> None:
        if not (unless_asking and self._awaited):
            self._beat_due_s = 0.0

    def send_unstored(self, alert: Alert) -> None:
        """Send it from memory, for when the disk will take nothing."""
        if len(self._unstored) < _MOST_UNSTORED:
            self._unstored[next(self._spare_numbers)] = alert.model_dump_json()

    def handle(self, event: Subscribed | Message) -> Answer | None:
        if isinstance(event, Subscribed):
            self._give_up(list(self._awaited))
            self._urgent_patience.reset()
            self._backlog_patience.reset()
            self._in_touch = False
            return None
        try:
            ack = Ack.model_validate_json(event.payload)
        except ValidationError:
            log.warning("Passed over a malformed acknowledgement")
            return None
        if ack.epoch != self._outbox.epoch or ack.batch not in self._unanswered:
            return None
        return self._take_acknowledgement(ack)

    def send(self, alerts_only: bool = False) -> None:
        now_s = time.monotonic()
        self._give_up_late_batches(now_s, urgent=True)
        self._give_up_late_batches(now_s, urgent=False)
        must_ask = not self._in_touch and not self._awaited
        if self.link.has_room and (now_s >= self._beat_due_s or must_ask):
            self._send_heartbeat(now_s)
        while self.link.has_room and len(self._awaited) < self._window + _PLACES_FOR_ALERTS:
            in_flight = {number for flight in self._awaited.values() for number in flight.numbers}
            if self._send_alerts(in_flight):
                continue
            if alerts_only or not self._send_backlog(in_flight):
                return

    def _patience(self, urgent: bool) -> _Patience:
        return self._urgent_patience if urgent else self._backlog_patience

    def _take_acknowledgement(self, ack: Ack) -> Answer:
        """Late answers count too, or a slow link would look like a dead one for ever."""
        now_s = time.monotonic()
        flight = self._unanswered.pop(ack.batch)
        took_s = now_s - flight.sent_s
        self._in_touch = True
        self.answered_s = now_s
        self._patience(flight.urgent).note_answer(now_s, took_s)
        if not flight.urgent:
            if took_s < _QUICK_S:
                self._window = min(self._window + 1, self._widest_window)
            else:
                self._window = max(self._window - 1, 1)
        for first, last in ack.stored:
            self._unstored = {number: body for number, body in self._unstored.items() if not first <= number <= last}
        for number, reason in ack.set_aside:
            log.warning("The collector set record %d aside: %s", number, reason)
        self._outbox.acknowledge(ack)
        self._awaited.pop(ack.batch, None)
        return Answer(flight.sent_s, now_s, ack.now_s)

    def _give_up_late_batches(self, now_s: float, urgent: bool) -> None:
        patience = self._patience(urgent)
        late = [
            name
            for name, flight in self._awaited.items()
            if flight.urgent == urgent and now_s - flight.sent_s > patience.wait_s
        ]
        if not late:
            return
        if now_s - patience.answered_s > patience.wait_s:  # The link is slow, or the collector busy or away.
            if now_s - self.answered_s > patience.wait_s:
                self._in_touch = False
            patience.double()
            self._window = 1
        self._give_up(late)

    def _give_up(self, names: list[str]) -> None:
        for name in names:
            self.resent += len(self._awaited.pop(name).numbers)

    def _send_heartbeat(self, now_s: float) -> None:
        beats = [self._heartbeat()] if self._heartbeat else []
        self._beat_due_s = now_s + (beats[0].interval_s if beats else _EMPTY_BATCH_INTERVAL_S)
        self._publish("beats", beats=beats)

    def _send_alerts(self, in_flight: set[int]) -> bool:
        """Send one batch, and say whether there was one to send."""
        entries = [(number, body) for number, body in self._unstored.items() if number not in in_flight]
        entries += self._outbox.waiting(self._most_records, in_flight, alerts_only=True)
        if entries:
            self._publish("alerts", entries)
        return bool(entries)

    def _send_backlog(self, in_flight: set[int]) -> bool:
        """Send one batch if the window has room, and say whether one went."""
        if not self._in_touch or len(self._awaited) >= self._window:
            return False
        entries = self._outbox.waiting(self._batch_records, in_flight)
        if not entries:
            return False
        packed = self._publish("records", entries)
        # Offering about as many as fit saves compressing twice.
        if packed < len(entries):
            self._batch_records = packed
        else:
            self._batch_records = min(self._batch_records + 1 + packed // _BATCH_GROWTH_DIVISOR, self._most_records)
        return True

    def _publish(
        self, channel: UpChannel, entries: Sequence[NumberedEntry] = (), beats: Sequence[Heartbeat] = ()
    ) -> int:
        """Gives how many of the entries fitted."""
        name = secrets.token_hex(4)
        now_s = time.monotonic()
        head = Batch(epoch=self._outbox.epoch, batch=name, mark=self._outbox.mark, heartbeats=list(beats))
        payload, packed = pack_batch(head, entries)
        flight = _Flight(now_s, [number for number, _ in entries[:packed]], urgent=channel != "records")
        self._awaited[name] = flight
        self._unanswered[name] = flight
        if len(self._unanswered) > _REMEMBERED_BATCHES + self._widest_window:
            oldest = next(iter(self._unanswered))
            del self._unanswered[oldest]
        self.link.publish(up_topic(self._device, channel), payload)
        return packed
