"""Whether NTP has set the system's clock, by systemd's own client, chrony or any other."""

import subprocess
from contextlib import suppress
from pathlib import Path
from threading import Thread

from shoalwatch_sync.support.supervision import Every

SET_BY_TIMESYNCD = Path("/run/systemd/timesync/synchronized")
ASK_THE_KERNEL = ("timedatectl", "show", "--property=NTPSynchronized", "--value")
"""By way of systemd, since the unit's sandbox forbids every call that concerns the clock."""
_ASKING_S = 20
_ANSWER_S = 10


class Ntp:
    def __init__(self) -> None:
        self._asking_due = Every(_ASKING_S)
        self._was_told_yes = False

    def has_set_the_clock(self) -> bool:
        """It never waits. An answer counts once, since the clock may jump again."""
        if SET_BY_TIMESYNCD.exists():
            return True
        told_yes = self._was_told_yes
        self._was_told_yes = False
        if not told_yes and self._asking_due():
            Thread(target=self._ask, name="ntp", daemon=True).start()
        return told_yes

    def _ask(self) -> None:
        with suppress(OSError, subprocess.TimeoutExpired):
            # With no environment, or it would talk to systemd in the agent's name.
            answer = subprocess.run(ASK_THE_KERNEL, capture_output=True, timeout=_ANSWER_S, env={})
            self._was_told_yes = answer.stdout.strip() == b"yes"
