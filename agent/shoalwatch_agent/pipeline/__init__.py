"""Frames in, records out. Nothing here touches a network, a database or the wall clock."""

from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from pathlib import Path

from shoalwatch_agent.alerts.camera_alerts import CameraAlerts
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.pipeline.assembly import Keep, assemble
from shoalwatch_agent.pipeline.camera_models import CameraModels
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.summaries.identity import analysis_of, deployment_of, origin_of_file
from shoalwatch_agent.summaries.stage import Moment
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.video.origin import Origin
from shoalwatch_sync.records import Alert, Clip


class Pipeline:
    """One camera's models and settings, ready for any number of videos."""

    def __init__(
        self, camera: CameraSettings, site: Site, simulated: bool = False, boxes: BoxTable | None = None
    ) -> None:
        """`boxes` are used in place of a detector's, so they suit only one video."""
        self.camera = camera
        self.site = site
        self._boxes = boxes
        self.models = CameraModels(camera, site, detects=not boxes)
        self.analysis = analysis_of(camera, site, self.models.manifests, simulated, boxes)
        self.deployment = deployment_of(camera, site, simulated)

    def origin_of(self, video: VideoFile, start: datetime | None = None) -> Origin:
        return origin_of_file(video, start, self.site, self.analysis, self.deployment)

    def clips(self, video: Path | str, start: datetime | None = None) -> Iterator[Clip]:
        """The summary of each clip of one file. Its alerts are left out."""
        return (result.clip for result in self.results(Path(video), start))

    def results(self, video: Path, start: datetime | None) -> Iterator[ClipBoxes]:
        file = VideoFile(video, self.camera.fps)
        results = self.run(file.frames(self.camera.working_pixels), self.origin_of(file, start))
        return (result for result in results if isinstance(result, ClipBoxes))

    def run(
        self, frames: Iterator[Frame], origin: Origin, alerts: CameraAlerts | None = None, keep: Keep = "counts"
    ) -> Iterator[Alert | ClipBoxes]:
        """Alerts as they happen, and each clip as it ends. Pass `alerts` to carry them from video to video."""
        first = next(frames, None)
        if not first:
            return
        viewer, detector, summariser = assemble(
            camera=self.camera,
            site=self.site,
            models=self.models,
            boxes=self._boxes,
            origin=origin,
            shape=first.picture.y.shape,
            alerts=alerts or CameraAlerts(self.camera, self.site),
            keep=keep,
        )
        for step in viewer.steps(chain([first], frames)):
            if step.take:
                detector.begin(step.take)
            view = viewer.judge(step.frame, detector.scenery)
            if view.is_a_new_scene:
                detector.restart(step.frame)
            tracks = detector.follow(step, view.sample.sees, summariser.wants_a_look(step.next_s))
            yield from summariser.add(Moment(step, view, tracks, detector.scenery, detector.crowded))
        yield from summariser.finish()
