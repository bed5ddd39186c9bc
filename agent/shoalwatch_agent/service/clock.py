"""The device's time, which must be right even when its clock is not."""

import logging
import secrets
import time
from pathlib import Path
from typing import Any

from shoalwatch_agent.service.ntp import Ntp
from shoalwatch_sync.edge.clock_reading import Reading
from shoalwatch_sync.edge.uplink import Answer

log = logging.getLogger(__name__)

_TOLERANCE_S = 2.0
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def _system_offset_s() -> float:
    return round(time.time() - time.monotonic(), 3)


class Clock:
    """`reading` may be read from any thread. Until it is checked, the time never goes back, even across a reboot."""

    def __init__(self, saved: dict[str, Any] | None) -> None:
        boot = _BOOT_ID.read_text().replace("-", "")[:16] if _BOOT_ID.exists() else secrets.token_hex(8)
        self._system_s = _system_offset_s()
        self._ntp = Ntp()
        if saved and saved["reading"][0] == boot:
            self.reading, self._system_s = Reading(*saved["reading"]), saved["system_s"]
        else:
            earliest_s = saved["now_s"] - time.monotonic() if saved else 0
            self.reading = Reading(boot, round(max(self._system_s, earliest_s), 3), "unconfirmed")
        self.check()

    @property
    def error_s(self) -> float:
        return round(self._system_s - self.reading.offset_s, 1)

    def saved(self) -> dict[str, Any]:
        return {"reading": self.reading, "system_s": self._system_s, "now_s": self.reading.offset_s + time.monotonic()}

    def check(self) -> bool:
        """Whether the system clock has jumped."""
        system_s, reading = _system_offset_s(), self.reading
        if jumped := abs(jump_s := system_s - self._system_s) > _TOLERANCE_S:
            log.warning("The system clock jumped by %+.0f s", jump_s)
            offset_s = max(reading.offset_s, system_s) if reading.provisional or jump_s > 0 else reading.offset_s
            self._system_s, reading = system_s, Reading(reading.boot, offset_s, "unconfirmed")
        if reading.state == "unconfirmed" and self._ntp.has_set_the_clock():
            reading = Reading(reading.boot, system_s, "synchronised")
        self.reading = reading
        return jumped

    def hear(self, answer: Answer) -> None:
        """The collector's clock decides, to within the time that its answer took."""
        self.check()
        offset_s = round(answer.now_s - (answer.sent_s + answer.heard_s) / 2, 3)
        tolerance_s, reading = _TOLERANCE_S + (answer.heard_s - answer.sent_s) / 2, self.reading
        if not reading.provisional and abs(reading.offset_s - offset_s) <= tolerance_s:
            return
        if abs(self._system_s - offset_s) <= tolerance_s:
            self.reading = Reading(reading.boot, self._system_s, "confirmed")
        else:
            log.warning(
                "The system clock is %+.0f s from the collector's, whose time is used", self._system_s - offset_s
            )
            self.reading = Reading(reading.boot, offset_s, "corrected")
