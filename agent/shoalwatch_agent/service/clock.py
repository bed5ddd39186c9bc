"""The device's time, which must be right even when its clock is not.

An offset is a Unix time less the uptime at that moment. It stays the same for as long as a clock does not jump.
"""

import logging
import secrets
import time
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from shoalwatch_agent.service.ntp import Ntp
from shoalwatch_sync.edge.clock_reading import Reading
from shoalwatch_sync.edge.memory import Key
from shoalwatch_sync.edge.uplink import Answer

log = logging.getLogger(__name__)

NOTABLE_ERROR_S = 60
"""People are told of a system clock that is further out than this."""
_TOLERANCE_S = 2.0
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class SavedClock(BaseModel):
    reading: Reading
    system_s: float
    """The system clock's offset."""
    now_s: float
    """The Unix time by `reading`, when this was saved."""


SAVED_CLOCK = Key("clock", TypeAdapter(SavedClock))


def _system_offset_s() -> float:
    return round(time.time() - time.monotonic(), 3)


def _this_boot() -> str:
    if _BOOT_ID.exists():
        return _BOOT_ID.read_text().replace("-", "")[:16]
    return secrets.token_hex(8)


class Clock:
    """`reading` may be read from any thread. Until it is checked, the time never goes back, even across a reboot."""

    def __init__(self, saved: SavedClock | None) -> None:
        boot = _this_boot()
        self._ntp = Ntp()
        if saved and saved.reading.boot == boot:
            self._system_s = saved.system_s
            self.reading = saved.reading
        else:
            self._system_s = _system_offset_s()
            least_offset_s = saved.now_s - time.monotonic() if saved else 0
            self.reading = Reading(boot, round(max(self._system_s, least_offset_s), 3), "unconfirmed")
        self.check()

    @property
    def error_s(self) -> float:
        """How far the system clock is ahead of the time in use."""
        return round(self._system_s - self.reading.offset_s, 1)

    def saved(self) -> SavedClock:
        return SavedClock(reading=self.reading, system_s=self._system_s, now_s=self.reading.offset_s + time.monotonic())

    def check(self) -> bool:
        """Whether the system clock has jumped."""
        system_s = _system_offset_s()
        reading = self.reading
        jump_s = system_s - self._system_s
        has_jumped = abs(jump_s) > _TOLERANCE_S
        if has_jumped:
            log.warning("The system clock jumped by %+.0f s", jump_s)
            offset_s = reading.offset_s
            if reading.provisional or jump_s > 0:
                offset_s = max(offset_s, system_s)
            self._system_s = system_s
            reading = Reading(reading.boot, offset_s, "unconfirmed")
        if reading.state == "unconfirmed" and self._ntp.has_set_the_clock():
            reading = Reading(reading.boot, system_s, "synchronised")
        self.reading = reading
        return has_jumped

    def hear(self, answer: Answer) -> None:
        """The collector's clock decides, to within the time that its answer took."""
        self.check()
        reading = self.reading
        offset_s = round(answer.now_s - (answer.sent_s + answer.heard_s) / 2, 3)
        tolerance_s = _TOLERANCE_S + (answer.heard_s - answer.sent_s) / 2
        if not reading.provisional and abs(reading.offset_s - offset_s) <= tolerance_s:
            return
        error_s = self._system_s - offset_s
        if abs(error_s) <= tolerance_s:
            self.reading = Reading(reading.boot, self._system_s, "confirmed")
        else:
            log.warning("The system clock is %+.0f s from the collector's, whose time is used", error_s)
            self.reading = Reading(reading.boot, offset_s, "corrected")
