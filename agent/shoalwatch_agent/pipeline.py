"""Frames in, records out. Nothing here touches a network, a database or the wall clock."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain, pairwise
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from shoalwatch_agent.alerts.camera_alerts import CameraAlerts
from shoalwatch_agent.behaviour.model import BehaviourModel
from shoalwatch_agent.behaviour.watch import BehaviourWatch
from shoalwatch_agent.detection.following import AnyDetector, Follower
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.detectors import detector_for
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.species.classifier import Classifier
from shoalwatch_agent.species.voting import Voter, allowed_labels
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.summaries.gallery import Gallery
from shoalwatch_agent.summaries.identity import analysis_of, deployment_of
from shoalwatch_agent.summaries.summariser import Summariser
from shoalwatch_agent.summaries.windows import FrameNote
from shoalwatch_agent.tank.keypoint_model import KeypointModel
from shoalwatch_agent.tank.outlines import MIDLINE
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.video.start_time import NO_RATE, StartTime, start_time
from shoalwatch_agent.view.activity import Activity
from shoalwatch_agent.view.monitor import Sample
from shoalwatch_agent.view.viewer import FileOrigin, Viewer
from shoalwatch_models.bundle import SHIPPED, AnyManifest, read_manifest
from shoalwatch_sync.records import Alert, Clip, digest_of


class Pipeline:
    """One camera's models and settings, ready for any number of videos."""

    def __init__(
        self,
        camera: CameraSettings,
        site: Site,
        simulated: bool = False,
        boxes: BoxTable | None = None,
    ) -> None:
        """`boxes` are used in place of a detector's, so they suit only one video."""
        self.camera, self.site, self._boxes = camera, site, boxes
        self._network = (
            FishNetwork(camera.detection.model or SHIPPED / "detector") if camera.uses_network and not boxes else None
        )
        self._classifier = Classifier(camera.species.model or SHIPPED / "species") if camera.names_species else None
        self._allowed = allowed_labels(self._classifier, site.species) if self._classifier else None
        self._keypoints = KeypointModel(camera.tank.keypoints_model) if camera.tank.keypoints_model else None
        self.keypoint_names = (
            self._keypoints.manifest.keypoints if self._keypoints else tuple(MIDLINE) * (camera.profile == "tank")
        )

        self._behaviour = BehaviourModel(camera.behaviour.model) if camera.behaviour.model else None
        self.models = [
            model
            for model in (
                self._network,
                self._classifier,
                self._keypoints,
                self._behaviour,
            )
            if model
        ]
        manifests: list[AnyManifest] = [model.manifest for model in self.models]
        if self._network:
            manifests.append(read_manifest(SHIPPED / "large"))
        self.analysis = analysis_of(camera, site, manifests, simulated, boxes)
        self.deployment = deployment_of(camera, site, simulated)

    def origin_of(self, video: VideoFile, start: datetime | None = None) -> Origin:
        name = video.path.name.encode(errors="replace").decode()
        if saved := video.saved:
            zone = ZoneInfo(self.site.timezone) if self.site.timezone else None
            began = StartTime(saved.start, saved.time_source, saved.time_in_doubt, zone)
            return FileOrigin(
                saved.source,
                name,
                began,
                self.analysis,
                self.deployment,
                video.losses,
                video=video,
            )
        began = start_time(video.path, video.created, start, self.site.timezone, self.site.date_order, video.stated_s)
        if video.rate_is_assumed:
            began = began.doubted(NO_RATE)
        source = video.digest
        if video.opening.is_blank:  # By its own time, which no option or zone changes.
            own_time = start_time(video.path, video.created, None, None).utc
            source = digest_of([source, self.camera.id, own_time.isoformat()])
        return FileOrigin(source, name, began, self.analysis, self.deployment, video.losses, video=video)

    def clips(self, video: Path | str, start: datetime | None = None) -> Iterator[Clip]:
        """The summary of each clip of one file. Its alerts are left out."""
        return (result.clip for result in self.results(Path(video), start))

    def results(self, video: Path, start: datetime | None) -> Iterator[ClipBoxes]:
        file = VideoFile(video, self.camera.fps)
        results = self.run(file.frames(self.camera.working_pixels), self.origin_of(file, start))
        return (result for result in results if isinstance(result, ClipBoxes))

    def run(
        self,
        frames: Iterator[Frame],
        origin: Origin,
        lookout: CameraAlerts | None = None,
        keep: Literal["counts", "boxes", "evidence"] = "counts",
    ) -> Iterator[Alert | ClipBoxes]:
        """Alerts as they happen, and each clip as it ends. Pass a `lookout` to carry alerts from video to video.

        Keeping `evidence` adds pictures to the boxes, and checkpoints of the clip in progress.
        """
        first = next(frames, None)
        if not first:
            return
        camera, lookout = self.camera, lookout or CameraAlerts(self.camera, self.site)
        shape = first.picture.y.shape
        masks = Masks(camera.detection.masks, shape)
        viewer = Viewer(camera, self.site, masks, origin, lookout, steadies=not self._boxes)
        behaviour = BehaviourWatch(self._behaviour, camera.behaviour.sure_certainty) if self._behaviour else None
        follower = Follower(camera, masks, self._detector, behaviour)
        gallery = Gallery(crops=camera.is_reviewable) if keep == "evidence" else None
        ledger = Summariser(
            origin,
            camera,
            shape,
            self._voter(),
            lookout,
            keep != "counts",
            gallery,
            behaviour,
            bool(self._boxes),
        )
        water = masks.free & camera.tank.shape(shape).mask(shape)

        for (frame, take), (following, _) in pairwise(chain(viewer.mended(chain([first], frames)), [(None, None)])):
            assert frame
            if take:
                viewer.begin(take)
                follower.begin(take)
                activity = Activity(water)
            yield from viewer.judge(frame, follower.detector.scenery.picture.y)
            sample = viewer.sample
            is_judged = sample.time_s == frame.time_s
            if is_judged and sample.new_scene:
                follower.restart(frame)
            seen = follower.follow(frame, following.time_s if following else math.inf, sample.sees)
            if seen:
                ledger.saw(seen, frame.picture)
            if gallery and (seen or is_judged):
                gallery.see(frame, seen)
            note = _note(frame, following, activity.of(frame), follower.crowded, sample)
            yield from map(viewer.as_filmed, ledger.note(note, frame.picture))
        yield from map(viewer.as_filmed, ledger.finish())

    def _detector(self, opening: Sequence[Frame]) -> AnyDetector:
        return detector_for(self.camera, opening, self._network, self._keypoints, self._boxes)

    def _voter(self) -> Voter | None:
        if self._classifier and self._allowed is not None:
            return Voter(self._classifier, self._allowed, self.camera.species.sure_certainty)
        return None


def _note(
    frame: Frame,
    following: Frame | None,
    activity: float,
    crowded: bool,
    sample: Sample,
) -> FrameNote:
    height, width = frame.picture.y.shape
    return FrameNote(
        number=frame.number,
        time_s=frame.time_s,
        step_s=following.time_s - frame.time_s if following else math.inf,
        scale=(frame.source_size[0] / width, frame.source_size[1] / height),
        activity=activity,
        damaged=frame.damaged,
        crowded=crowded,
        skipped=following.number - frame.number - 1 if following else 0,
        sample=sample,
    )
