"""What a running agent is doing, for `shoalwatch agent status`."""

import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from shoalwatch_sync.wire.heartbeat import Heartbeat

_FILE = "status.json"
_PADDED_BYTES = 16384
_STALE_S = 15.0
_READ_ATTEMPTS = 3  # The file may be half written.
_READ_PAUSE_S = 0.02


class Status(BaseModel):
    written_s: float
    """In uptime."""
    running: bool = True
    uplink: str
    answered_s_ago: float | None
    doing: dict[str, str]
    """By camera."""
    alerts: list[str]
    update: str | None
    heartbeat: Heartbeat

    @property
    def is_current(self) -> bool:
        return self.running and 0 <= time.monotonic() - self.written_s < _STALE_S


def write_status(data_dir: Path, status: Status) -> None:
    """In place and at one size, so that it needs no free space and hardly wears a memory card."""
    path = data_dir / _FILE
    with suppress(OSError), path.open("r+b" if path.exists() else "wb") as file:
        file.write(status.model_dump_json().encode().ljust(_PADDED_BYTES))
        file.truncate()


def read_status(data_dir: Path) -> Status | None:
    for _ in range(_READ_ATTEMPTS):
        try:
            return Status.model_validate_json((data_dir / _FILE).read_bytes())
        except FileNotFoundError:
            break
        except ValidationError:
            time.sleep(_READ_PAUSE_S)
    return None
