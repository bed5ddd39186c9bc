"""The agent's side of one camera: its worker, its outages and its figures."""

import os
import secrets
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from datetime import datetime, timedelta
from typing import Any

from pydantic import SecretStr

from shoalwatch_agent.alerts.camera_alerts import CameraAlerts
from shoalwatch_agent.alerts.saved import SavedCamera
from shoalwatch_agent.service.cameras.context import CameraStatus, CameraWork, Down, Up, WorkerContext
from shoalwatch_agent.service.cameras.file_memory import Claims
from shoalwatch_agent.service.cameras.folders import Folder
from shoalwatch_agent.service.cameras.live import follow_stream
from shoalwatch_agent.service.clock import Clock
from shoalwatch_agent.service.faults import CAMERA_SILENT, Faults
from shoalwatch_agent.service.storage.commits import Commit
from shoalwatch_agent.service.storage.evidence import Evidence
from shoalwatch_agent.video.isolation import Decoders
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.records import Clip, Outage, OutageCause
from shoalwatch_sync.support.supervision import Every, Pulse, Supervised
from shoalwatch_sync.wire.heartbeat import CameraBeat

HUNG_S = 45.0
"""Well above a stream's timeouts. A file's worker gets ten times as long, since it first reads the whole file."""
_STREAM_SILENT_S, _FOLDER_SILENT_S = 60.0, 26 * 3600.0


class CameraSupervisor:
    def __init__(
        self,
        work: CameraWork,
        outbox: Outbox,
        evidence: Evidence,
        clock: Clock,
        claims: Claims,
        once: bool,
        post: Callable[[Commit | Down | Up], None],
    ) -> None:
        """Everything that is to be committed goes through `post`, from the worker and from here alike."""
        self.work, self.status, self.id = work, CameraStatus(), work.settings.id
        self._outbox, self._evidence, self._clock, self._once, self._post = outbox, evidence, clock, once, post
        self._outage = next((e for e in outbox.open_episodes() if isinstance(e, Outage) and e.camera == self.id), None)
        self._counts = deque([(time.monotonic(), 0)], maxlen=15)
        self._expected_since_s, self._off_hours_due = time.monotonic(), Every(60)
        if isinstance(source := work.source, SecretStr):
            self._job: Callable[[WorkerContext], None] = lambda shift: follow_stream(shift, source.get_secret_value())
        else:
            self._job = Folder(work, source, outbox, evidence, claims).watch
            self.hear(Up(self.id, time.monotonic()))

    def start(self) -> None:
        """Once every camera has a post, and so has claimed the files that it knows."""
        self._interrupted("stopped")
        self.worker = Supervised(f"Camera {self.id}", self._prepare, HUNG_S * (1 if self.work.is_live else 10))

    @property
    def works(self) -> bool:
        """It gives frames or has just now, or none are expected of it."""
        had_frames_lately = self._counts[-1][1] > self._counts[0][1]
        return had_frames_lately or self.status.state not in ("starting", "down")

    def hear(self, event: Down | Up) -> None:
        reading = self._clock.reading
        if isinstance(event, Down) and not self._outage:
            self._outage = self._new_outage(event.cause, reading.at(event.uptime_s), reading.stamped("start"))
            self._post(Commit([self._outage]))
        elif isinstance(event, Up):
            ended, self._outage = (
                [reading.ended(self._outage, reading.at(event.uptime_s))] if self._outage else [],
                None,
            )
            self._post(Commit([*ended], self._watched_until(reading.at(event.uptime_s), reading.stamped("start"))))

    def progress(self, clip: Clip) -> dict[str, Any]:
        """To remember with a live clip, so that an outage can begin where it ends if the agent stops."""
        stamp = clip.model_dump(include={"time_source", "time_in_doubt", "clock"})
        return self._watched_until(clip.start + timedelta(seconds=clip.duration_s), stamp)

    def check(self, faults: Faults) -> None:
        """Call about once a second."""
        if fault := self.worker.check():
            self.status.state, self.status.doing = "down", "its worker is being started again"
            message = f"{fault}, and was started again. The device's log says why."
            faults.happened("thread-restarted", message, where=self.work.pipeline.deployment)
            self._interrupted("restarted")
        if self.status.crash:
            message = f"Camera {self.id}: {self.status.crash}, and was started again."
            faults.happened("thread-restarted", message, where=self.work.pipeline.deployment)
            self.status.crash = None
        now_s, status, reading = time.monotonic(), self.status, self._clock.reading
        is_active = status.frames > self._counts[-1][1] or status.state == "off-hours"
        self._counts.append((now_s, status.frames))
        if status.state == "off-hours" and self._off_hours_due():
            self._post(Commit([], self._watched_until(reading.at(now_s), reading.stamped("start"))))
        if is_active:
            self._expected_since_s = now_s
            faults.set(CAMERA_SILENT, None, where=self.work.pipeline.deployment)
        elif not self._once and now_s - self._expected_since_s > self._silent_after_s():
            why = status.doing if status.state == "down" else "no new footage has come"
            faults.set(CAMERA_SILENT, f"The camera gives no frames: {why}.", where=self.work.pipeline.deployment)

    def beat(self) -> CameraBeat:
        (first_s, first), (last_s, last), status = self._counts[0], self._counts[-1], self.status
        return CameraBeat(
            id=self.id,
            deployment=self.work.pipeline.deployment.id,
            analysis=self.work.pipeline.analysis.id,
            state=status.state,
            fps=round((last - first) / max(last_s - first_s, 1), 1),
            frames=status.frames,
            dropped=status.dropped,
            view=status.view,
        )

    def _silent_after_s(self) -> float:
        source, chosen = self.work.source, self.work.settings.silent_after_s
        if isinstance(source, SecretStr) or self.status.state == "down":
            return chosen or _STREAM_SILENT_S
        return chosen or (_FOLDER_SILENT_S if any(map(os.path.isdir, source)) else float("inf"))

    def _prepare(self) -> Callable[[Pulse], None]:
        outbox, work = self._outbox, self.work
        learned = SavedCamera.model_validate(outbox.recalled(f"camera {self.id}") or {})
        lookout = CameraAlerts(
            work.settings, work.pipeline.site, outbox.open_alerts(), learned, outbox.accepted_normals
        )
        outbox.release_checkpoints(self.id)

        def run(pulse: Pulse) -> None:
            with closing(Decoders(lambda: not pulse.stop.is_set())) as decoders:
                shift = WorkerContext(
                    work, self.status, lookout, self._evidence, self._clock, self._once, pulse, decoders, self._post
                )
                self._job(shift)

        return run

    def _interrupted(self, cause: OutageCause) -> None:
        if self.work.is_live and not self._outage and (saved := self._outbox.recalled(f"watched {self.id}")):
            self._outage = Outage.model_validate(saved | {"id": secrets.token_hex(8), "cause": cause})
            self._post(Commit([self._outage]))

    def _watched_until(self, end: datetime, stamp: dict[str, Any]) -> dict[str, Any]:
        outage = self._new_outage("stopped", end, stamp).model_dump(mode="json") if self.work.is_live else None
        return {f"watched {self.id}": outage}

    def _new_outage(self, cause: OutageCause, start: datetime, stamp: dict[str, Any]) -> Outage:
        place = {"deployment": self.work.pipeline.deployment.id, "camera": self.id}
        return Outage(id=secrets.token_hex(8), complete=False, cause=cause, start=start, end=None, **place, **stamp)
