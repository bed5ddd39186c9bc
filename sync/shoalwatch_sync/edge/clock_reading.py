"""Turning a device's uptime into UTC, and correcting records when that turns out to have been wrong."""

from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple, TypeVar

from shoalwatch_sync.records import Alert, ClockStamp, Outage, Timed, TimeSource
from shoalwatch_sync.wire.heartbeat import ClockState

Dated = TypeVar("Dated", bound=Timed)
Episode = TypeVar("Episode", Alert, Outage)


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
        return self.state in ("unconfirmed", "synchronised")

    def at(self, uptime_s: float) -> datetime:
        return datetime.fromtimestamp(round(self.offset_s + uptime_s, 3), UTC)

    def stamped(self, *fields: Literal["start", "end", "raised", "cleared"]) -> dict[str, Any]:
        """What a record says about its clock, if these of its fields were read from this one."""
        stamp = ClockStamp(boot=self.boot, offset_s=self.offset_s, fields=fields) if self.provisional else None
        return {"time_source": self.source, "time_in_doubt": self.state == "unconfirmed", "clock": stamp}

    def retimed(self, record: Dated) -> Dated:
        """One from an earlier boot cannot be corrected, and stays in doubt."""
        if not record.clock or record.clock.boot != self.boot:
            return record
        shift = timedelta(seconds=round(self.offset_s - record.clock.offset_s, 3))
        times = {name: getattr(record, name) + shift for name in record.clock.fields}
        return record.model_copy(update=times | self.stamped(*record.clock.fields))

    def ended(self, episode: Episode, time: datetime) -> Episode:
        episode = self.retimed(episode)
        began = episode.raised if isinstance(episode, Alert) else episode.start
        field: Literal["cleared", "end"] = "cleared" if isinstance(episode, Alert) else "end"
        changes = {field: max(time, began), "complete": True, "revision": episode.revision + 1}
        if self.provisional and (not episode.clock or episode.clock.boot == self.boot):
            changes |= self.stamped(*(episode.clock.fields if episode.clock else ()), field)
        return episode.model_copy(update=changes)
