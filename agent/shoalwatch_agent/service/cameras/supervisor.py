"""The agent's side of one camera: its worker, its outages and its figures."""

import math
import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import NamedTuple

from pydantic import SecretStr

from shoalwatch_agent.alerts.camera_alerts import CameraAlerts
from shoalwatch_agent.alerts.saved import SavedCamera
from shoalwatch_agent.service.cameras.context import (
    LEARNED,
    CameraEvent,
    CameraStatus,
    CameraWork,
    Down,
    Up,
    WorkerContext,
)
from shoalwatch_agent.service.cameras.file_memory import Claims
from shoalwatch_agent.service.cameras.folders import Folder
from shoalwatch_agent.service.cameras.live import follow_stream
from shoalwatch_agent.service.cameras.outages import Outages
from shoalwatch_agent.service.clock import Clock
from shoalwatch_agent.service.faults import CAMERA_SILENT, Faults
from shoalwatch_agent.service.storage.evidence import Evidence
from shoalwatch_agent.video.isolation import Decoders
from shoalwatch_sync.edge.memory import Notes
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.records import Clip
from shoalwatch_sync.support.supervision import Every, Pulse, Supervised
from shoalwatch_sync.wire.heartbeat import CameraBeat

HUNG_S = 45.0
"""A live camera's worker has hung if it makes no progress for this long, which is well above a stream's timeouts."""
_FILE_HUNG_S = 450.0  # A file's worker first reads the whole file.
_STREAM_SILENT_S = 60.0
_FOLDER_SILENT_S = 26 * 3600.0
_OFF_HOURS_NOTE_S = 60
_RECENT_CHECKS = 15  # The frame rate is measured over these.


class _FrameCount(NamedTuple):
    uptime_s: float
    frames: int


class CameraSupervisor:
    def __init__(
        self,
        work: CameraWork,
        *,
        outbox: Outbox,
        evidence: Evidence,
        clock: Clock,
        claims: Claims,
        once: bool,
        send: Callable[[CameraEvent], None],
    ) -> None:
        """Everything that is to be committed goes through `send`, from the worker and from here alike."""
        self.work = work
        self.id = work.settings.id
        self.status = CameraStatus()
        self._outbox = outbox
        self._evidence = evidence
        self._clock = clock
        self._once = once
        self._send = send
        self._outages = Outages(work, outbox, clock, send)
        self._counts = deque([_FrameCount(time.monotonic(), 0)], maxlen=_RECENT_CHECKS)
        self._expected_since_s = time.monotonic()
        self._off_hours_due = Every(_OFF_HOURS_NOTE_S)
        self._job: Callable[[WorkerContext], None]
        if isinstance(work.source, SecretStr):
            self._job = partial(follow_stream, address=work.source.get_secret_value())
        else:
            self._job = Folder(work, work.source, outbox, evidence, claims).watch
            self._outages.end(time.monotonic())

    def start(self) -> None:
        """Call it once every camera has a supervisor, and so has claimed the files that it knows."""
        self._outages.begin_where_watching_ended("stopped")
        self.worker = Supervised(f"Camera {self.id}", self._prepare, HUNG_S if self.work.is_live else _FILE_HUNG_S)

    @property
    def works(self) -> bool:
        """It gives frames or has just now, or none are expected of it."""
        had_frames_lately = self._counts[-1].frames > self._counts[0].frames
        return had_frames_lately or not self.status.is_without_frames

    def hear(self, event: Down | Up) -> None:
        if isinstance(event, Down):
            self._outages.begin(event.cause, event.uptime_s)
        else:
            self._outages.end(event.uptime_s)

    def progress(self, clip: Clip) -> Notes:
        """To remember with a live clip, so that an outage can begin where it ends if the agent stops."""
        return self._outages.watched_until_end_of(clip)

    def check(self, faults: Faults) -> None:
        """Call about once a second."""
        self._check_worker(faults)
        now_s = time.monotonic()
        has_new_frames = self.status.frames > self._counts[-1].frames
        is_off_hours = self.status.state == "off-hours"
        self._counts.append(_FrameCount(now_s, self.status.frames))
        if is_off_hours and self._off_hours_due():
            self._outages.note_none_until(now_s)
        deployment = self.work.pipeline.deployment
        if has_new_frames or is_off_hours:
            self._expected_since_s = now_s
            faults.clear(CAMERA_SILENT, where=deployment)
        elif not self._once and now_s - self._expected_since_s > self._silent_after_s():
            why = self.status.doing if self.status.state == "down" else "no new footage has come"
            faults.set(CAMERA_SILENT, f"The camera gives no frames: {why}.", where=deployment)

    def beat(self) -> CameraBeat:
        first = self._counts[0]
        last = self._counts[-1]
        return CameraBeat(
            id=self.id,
            deployment=self.work.pipeline.deployment.id,
            analysis=self.work.pipeline.analysis.id,
            state=self.status.state,
            fps=round((last.frames - first.frames) / max(last.uptime_s - first.uptime_s, 1), 1),
            frames=self.status.frames,
            dropped=self.status.dropped,
            view=self.status.view,
        )

    def _check_worker(self, faults: Faults) -> None:
        deployment = self.work.pipeline.deployment
        fault = self.worker.check()
        if fault:
            self.status.state = "down"
            self.status.doing = "its worker is being started again"
            faults.thread_restarted(fault, where=deployment)
            self._outages.begin_where_watching_ended("restarted")
        if self.status.crash:
            message = f"Camera {self.id}: {self.status.crash}, and was started again."
            faults.happened("thread-restarted", message, where=deployment)
            self.status.crash = None

    def _silent_after_s(self) -> float:
        source = self.work.source
        if self.work.settings.silent_after_s:
            return self.work.settings.silent_after_s
        if isinstance(source, SecretStr) or self.status.state == "down":
            return _STREAM_SILENT_S
        if any(map(os.path.isdir, source)):
            return _FOLDER_SILENT_S
        return math.inf  # No more footage is expected of single files.

    def _prepare(self) -> Callable[[Pulse], None]:
        """This runs in the agent's thread, which alone may read the outbox. What it gives runs in the worker's."""
        learned = self._outbox.recall(LEARNED.member(self.id)) or SavedCamera()
        alerts = CameraAlerts(
            self.work.settings,
            self.work.pipeline.site,
            self._outbox.open_alerts(),
            learned,
            self._outbox.accepted_normals,
        )
        self._outbox.release_checkpoints(self.id)
        return partial(self._run, alerts)

    def _run(self, alerts: CameraAlerts, pulse: Pulse) -> None:
        with closing(Decoders(lambda: not pulse.stop.is_set())) as decoders:
            context = WorkerContext(
                work=self.work,
                status=self.status,
                alerts=alerts,
                evidence=self._evidence,
                clock=self._clock,
                once=self._once,
                pulse=pulse,
                decoders=decoders,
                send=self._send,
            )
            self._job(context)
