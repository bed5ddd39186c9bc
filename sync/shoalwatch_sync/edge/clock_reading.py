"""Turning a device's uptime into UTC, and correcting records when that turns out to have been wrong."""

from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple, TypeVar

from shoalwatch_sync.records import Alert, ClockStamp, Outage, Timed, TimeSource
from shoalwatch_sync.wire.heartbeat import ClockState

Dated = TypeVar("Dated", bound=Timed)
Episode = TypeVar("Episode", Alert, Outage)
TimeField = Literal["start", "end", "raised", "cleared"]


class Reading(NamedTuple):
    """Uptime never jumps, so every time within one boot is the uptime plus an offset, however the clock behaves."""

    boot: str
    offset_s: float
    state: ClockState

    @property
    def source(self) -> TimeSource:
        return "collector" if self.state == "corrected" else "clock"

    @property
    def provisional(self) -> bool:
        """The collector has not checked this clock yet, so the times that it gives may still be corrected."""
        return self.state in ("unconfirmed", "synchronised")

    def at(self, uptime_s: float) -> datetime:
        return datetime.fromtimestamp(round(self.offset_s + uptime_s, 3), UTC)

    def stamped(self, *fields: TimeField) -> dict[str, Any]:
        """What a record says about its clock, if these of its fields were read from this one."""
        stamp = ClockStamp(boot=self.boot, offset_s=self.offset_s, fields=fields) if self.provisional else None
        return {"time_source": self.source, "time_in_doubt": self.state == "unconfirmed", "clock": stamp}

    def retimed(self, record: Dated) -> Dated:
        """A record from an earlier boot cannot be corrected, and stays in doubt."""
        if not record.clock or record.clock.boot != self.boot:
            return record
        correction = timedelta(seconds=round(self.offset_s - record.clock.offset_s, 3))
        times = {name: getattr(record, name) + correction for name in record.clock.fields}
        return record.model_copy(update=times | self.stamped(*record.clock.fields))

    def ended(self, episode: Episode, end: datetime) -> Episode:
        """The next revision of an alert or an outage, in which it is over. It never ends before it began."""
        episode = self.retimed(episode)
        end_field: TimeField
        if isinstance(episode, Alert):
            began = episode.raised
            end_field = "cleared"
        else:
            began = episode.start
            end_field = "end"
        changes = {end_field: max(end, began), "complete": True, "revision": episode.revision + 1}
        if self.provisional and (not episode.clock or episode.clock.boot == self.boot):
            earlier_fields = episode.clock.fields if episode.clock else ()
            changes |= self.stamped(*earlier_fields, end_field)
        return episode.model_copy(update=changes)
