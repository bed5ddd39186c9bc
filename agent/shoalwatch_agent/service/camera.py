"""One camera's worker: it analyses that camera's files, and hands the records to the agent's own thread."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.video.files import VideoError, VideoFile, find_videos
from shoalwatch_agent.welfare.lookout import Lookout
from shoalwatch_sync.records import Alert, Record, digest_of

log = logging.getLogger(__name__)


class Commit(NamedTuple):
    records: list[Record]
    finished_job: tuple[str, str] | None = None
    memory: dict[str, Any] | None = None


class CameraDone(NamedTuple):
    failures: int


@dataclass(frozen=True)
class CameraWork:
    pipeline: Pipeline
    sources: Sequence[Path]
    start: datetime | None = None

    @property
    def memory_key(self) -> str:
        """What the camera has learned is saved with each finished file, so that no window is learned from twice."""
        return f"camera {self.pipeline.camera.id}"

    def run(
        self,
        deliver: Callable[[Commit | CameraDone], None],
        finished: Collection[str],
        lookout: Lookout,
        stop: Event,
    ) -> None:
        pipeline, failures = self.pipeline, 0
        try:
            deliver(Commit([pipeline.deployment, pipeline.analysis]))
            for path in takewhile(lambda _: not stop.is_set(), find_videos(self.sources)):
                try:
                    self._analyse(path, deliver, finished, lookout, stop)
                except VideoError as error:
                    log.error("%s", error)
                    failures += 1
        except Exception:  # The other cameras, and the backlog, must carry on.
            log.exception("Camera %s stopped", pipeline.camera.id)
            failures += 1
        deliver(CameraDone(failures))

    def _analyse(
        self,
        path: Path,
        deliver: Callable[[Commit], None],
        finished: Collection[str],
        lookout: Lookout,
        stop: Event,
    ) -> None:
        video = VideoFile(path, self.pipeline.camera.fps)
        origin = self.pipeline.origin_of(video, self.start)
        job = digest_of([origin.record_fields(), origin.file, origin.start.utc.isoformat()])
        if job in finished:
            log.info("%s: already analysed", path)
            return
        frames = takewhile(lambda _: not stop.is_set(), video.frames(self.pipeline.camera.working_pixels))
        for result in self.pipeline.run(frames, origin, lookout):
            if stop.is_set():  # The clip was cut short. The next start analyses this file again.
                return
            deliver(Commit([result if isinstance(result, Alert) else result.clip]))
        if not stop.is_set():
            deliver(Commit([], (f"{origin.source}/{origin.file}", job), {self.memory_key: lookout.saved()}))
        if video.losses:
            log.warning("%s: %s", path, "; ".join(video.losses))
