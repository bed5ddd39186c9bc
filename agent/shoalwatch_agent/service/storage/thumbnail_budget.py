"""Keeping each camera's thumbnails within its daily share of the link."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import TypeAdapter

from shoalwatch_agent.service.device import StorageSettings
from shoalwatch_sync.edge.memory import Key, Notes
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.records import Thumbnail

_DAY_S = 86400
_BURST_SHARE = 0.2  # This much of a day's bytes can be saved up. The rest comes evenly, so no 24 hours exceed a day's.
_BYTES_PER_CHARACTER = 0.76  # Compression undoes base64.
_RECORD_BYTES = 200  # The rest of the record, beside its picture.


class _Allowance(NamedTuple):
    left_bytes: float
    at_s: float
    """In the outbox's seconds of running."""


_ALLOWANCES = Key("thumbnails", TypeAdapter(dict[str, _Allowance]))


class ThumbnailBudget:
    """A token bucket for each camera."""

    def __init__(self, outbox: Outbox, settings: StorageSettings) -> None:
        self._outbox = outbox
        self._day_bytes = settings.thumbnails_mb_a_day * 1e6
        self._most_bytes = _BURST_SHARE * self._day_bytes
        self._allowances = outbox.recall(_ALLOWANCES) or {}

    def spend_on(self, thumbnails: Sequence[Thumbnail]) -> list[Thumbnail]:
        """Gives those of a clip's thumbnails that can be afforded.

        Its second and third go only while there is plenty, so that as many clips as possible have one.
        """
        now_s = self._outbox.running_s
        afforded = []
        for index, thumbnail in enumerate(thumbnails):
            cost_bytes = _BYTES_PER_CHARACTER * len(thumbnail.jpeg) + _RECORD_BYTES
            left_bytes = self._available_bytes(thumbnail.camera, now_s) - cost_bytes
            reserved_bytes = 0 if index == 0 else self._most_bytes / 2
            if left_bytes >= reserved_bytes:
                self._allowances[thumbnail.camera] = _Allowance(left_bytes, now_s)
                afforded.append(thumbnail)
        return afforded

    def notes(self) -> Notes:
        return _ALLOWANCES.note(self._allowances)

    def _available_bytes(self, camera: str, now_s: float) -> float:
        allowance = self._allowances.get(camera, _Allowance(self._day_bytes, now_s))
        days = max(now_s - allowance.at_s, 0) / _DAY_S
        earned_bytes = days * (1 - _BURST_SHARE) * self._day_bytes
        return min(allowance.left_bytes + earned_bytes, self._most_bytes)
