"""The stretches of time in which a live camera should have been watched, and was not."""

import secrets
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta

from pydantic import TypeAdapter

from shoalwatch_agent.service.cameras.context import CameraWork
from shoalwatch_agent.service.clock import Clock
from shoalwatch_agent.service.storage.commits import Commit
from shoalwatch_sync.edge.memory import Key, Notes
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.records import Clip, Outage, OutageCause, Record

_WATCHED = Key("watched", TypeAdapter(Outage))
"""By camera, the outage that will have begun if its worker gets no further. Its start is where watching ended."""


class Outages:
    """One camera's. At most one is open, and it stays open across a restart."""

    def __init__(self, work: CameraWork, outbox: Outbox, clock: Clock, send: Callable[[Commit], None]) -> None:
        self._work = work
        self._outbox = outbox
        self._clock = clock
        self._send = send
        self._key = _WATCHED.member(work.settings.id)
        outages = (episode for episode in outbox.open_episodes() if isinstance(episode, Outage))
        self._open = next((outage for outage in outages if outage.camera == work.settings.id), None)

    def begin(self, cause: OutageCause, uptime_s: float) -> None:
        if not self._open:
            reading = self._clock.reading
            self._open = self._new_outage(cause, reading.at(uptime_s), reading.stamped("start"))
            self._send(Commit([self._open]))

    def begin_where_watching_ended(self, cause: OutageCause) -> None:
        if self._open or not self._work.is_live:
            return
        prepared = self._outbox.recall(self._key)
        if prepared:
            self._open = prepared.model_copy(update={"id": secrets.token_hex(8), "cause": cause})
            self._send(Commit([self._open]))

    def end(self, uptime_s: float) -> None:
        reading = self._clock.reading
        records: list[Record] = []
        if self._open:
            records.append(reading.ended(self._open, reading.at(uptime_s)))
            self._open = None
        self._send(Commit(records, self._watched_until(reading.at(uptime_s), reading.stamped("start"))))

    def note_none_until(self, uptime_s: float) -> None:
        """For a camera that is outside its hours, which is no outage."""
        reading = self._clock.reading
        self._send(Commit([], self._watched_until(reading.at(uptime_s), reading.stamped("start"))))

    def watched_until_end_of(self, clip: Clip) -> Notes:
        clock_fields = clip.model_dump(include={"time_source", "time_in_doubt", "clock"})
        return self._watched_until(clip.start + timedelta(seconds=clip.duration_s), clock_fields)

    def _watched_until(self, end: datetime, clock_fields: Mapping[str, object]) -> Notes:
        if not self._work.is_live:
            return self._key.forgotten()
        return self._key.note(self._new_outage("stopped", end, clock_fields))

    def _new_outage(self, cause: OutageCause, start: datetime, clock_fields: Mapping[str, object]) -> Outage:
        return Outage(
            id=secrets.token_hex(8),
            complete=False,
            deployment=self._work.pipeline.deployment.id,
            camera=self._work.settings.id,
            cause=cause,
            start=start,
            end=None,
            **clock_fields,
        )
