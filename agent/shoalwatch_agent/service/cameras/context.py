"""What a camera's worker is given, and how it hands its results to the agent's own thread."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from pydantic import SecretStr, TypeAdapter

from shoalwatch_agent.alerts.camera_alerts import CameraAlerts
from shoalwatch_agent.alerts.saved import SavedCamera
from shoalwatch_agent.files.series import Still
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.service.clock import Clock
from shoalwatch_agent.service.config import AgentConfig, Camera
from shoalwatch_agent.service.storage.commits import Commit
from shoalwatch_agent.service.storage.evidence import Evidence, VideoSource
from shoalwatch_agent.stills.pipeline import StillPipeline
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.video.isolation import Decoders
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.video.pictures import decode
from shoalwatch_sync.edge.memory import Key, Notes
from shoalwatch_sync.records import Alert, OutageCause, Record, View
from shoalwatch_sync.support.supervision import Pulse
from shoalwatch_sync.wire.heartbeat import CameraState

LEARNED = Key("camera", TypeAdapter(SavedCamera))
"""By camera, what it has learned: its usual view, and its tank's normal."""


@dataclass(frozen=True)
class CameraWork:
    """What a camera has to analyse, and with what. A live camera's source is its address."""

    settings: Camera
    pipeline: Pipeline
    source: Sequence[Path] | SecretStr
    start: datetime | None = None

    @property
    def is_live(self) -> bool:
        return isinstance(self.source, SecretStr)

    @cached_property
    def still_pipeline(self) -> StillPipeline:
        """Loaded at the first picture, since most cameras take none and its model is large."""
        return StillPipeline(self.settings, self.pipeline.site, simulated=self.pipeline.analysis.simulated)


def work_of(config: AgentConfig) -> list[CameraWork]:
    """Loads every model."""
    works = []
    for camera in config.cameras:
        source = [camera.source] if isinstance(camera.source, Path) else camera.source
        works.append(CameraWork(camera, Pipeline(camera, config.site), source))
    return works


@dataclass
class CameraStatus:
    """Written by the worker and read by the agent."""

    state: CameraState = "starting"
    doing: str = "starting"
    frames: int = 0
    dropped: int = 0
    failures: int = 0
    view: View | None = None
    crash: str | None = None
    """Of its decoder, until the agent has told of it."""
    probe_wanted: bool = False
    """Set by the agent, to have the camera tried outside its hours. The worker clears it once a frame has come."""
    probe_failure: str | None = None

    @property
    def is_without_frames(self) -> bool:
        """Frames are expected, and none are coming."""
        return self.state in ("starting", "down")


class Down(NamedTuple):
    camera: str
    cause: OutageCause
    uptime_s: float


class Up(NamedTuple):
    """Frames are coming, or none is expected."""

    camera: str
    uptime_s: float


CameraEvent = Commit | Down | Up


@dataclass(frozen=True)
class WorkerContext:
    """One worker's time with a camera. A worker that replaces it gets a new one."""

    work: CameraWork
    status: CameraStatus
    alerts: CameraAlerts
    evidence: Evidence
    clock: Clock
    once: bool
    """Do what there is, and neither watch nor reconnect."""
    pulse: Pulse
    decoders: Decoders
    send: Callable[[CameraEvent], None]

    @property
    def learned(self) -> Notes:
        """Saved with each finished file or live clip, so that no window is learned from twice."""
        return LEARNED.member(self.work.settings.id).note(self.alerts.saved())

    def deliver(self, event: CameraEvent) -> None:
        if not self.pulse.replaced:
            self.send(event)

    def report(self, state: CameraState, doing: str) -> None:
        if not self.pulse.replaced:
            self.status.state = state
            self.status.doing = doing

    def analyse(self, frames: Iterator[Frame], origin: Origin, file: Path | None = None) -> float:
        """Gives the seconds analysed.

        A live clip that is cut short is kept. A file's is not, because the next start analyses it again.
        """
        seconds = 0.0
        for result in self.work.pipeline.run(self._counted(frames), origin, self.alerts, keep="evidence"):
            is_stopping = not self.pulse.beat()
            if self.pulse.replaced or (is_stopping and file):
                break
            if isinstance(result, Alert):
                self.deliver(Commit([result]))
                if not file:
                    self._protect_video_around(result, origin)
                continue
            clip = result.clip
            seconds = clip.offset_s + clip.duration_s
            self._keep(result, origin, file)
            if clip.complete:
                notes = None if file else self.learned
                self.deliver(Commit([*result.records, *result.thumbnails], notes))
            elif not file:
                self.deliver(Commit([], checkpoint=clip))
        return seconds

    def analyse_still(self, still: Still) -> list[Record]:
        """Its records, to be delivered. It raises no alert, since those rest on how a view changes within seconds."""
        pipeline = self.work.still_pipeline
        result, origin, _ = pipeline.analyse(still, self.work.start, decoder=partial(self.decoders.result, decode))
        self.status.frames += 1
        self._keep(result, origin, still.path)
        return [pipeline.analysis, *result.records, *result.thumbnails]

    def _protect_video_around(self, alert: Alert, origin: Origin) -> None:
        """That is the clip in which it was raised or cleared, and the clip on either side."""
        clip_s = self.work.settings.clip_s
        moment = alert.cleared or alert.raised
        middle = int((moment - origin.start.utc).total_seconds() // clip_s)
        indices = range(max(middle - 1, 0), middle + 2)
        self.evidence.protect(origin.clip_id(index * clip_s) for index in indices)

    def _keep(self, result: ClipBoxes, origin: Origin, file: Path | None) -> None:
        clip = result.clip
        self.status.view = clip.windows[-1].view
        source = None
        if file:
            saved_clip = origin.saved_clip(clip.offset_s, clip.offset_s + clip.duration_s)
            source = VideoSource(path=str(file.resolve()), fps=self.work.settings.fps, clip=saved_clip)
        self.evidence.keep(result, source)

    def _counted(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        for frame in frames:
            if not self.pulse.beat():
                return
            self.status.frames += 1
            yield frame
