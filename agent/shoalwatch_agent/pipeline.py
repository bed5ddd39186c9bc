"""Frames in, records out. Nothing here touches a network, a database or the wall clock."""

from collections.abc import Iterator
from datetime import datetime
from itertools import chain, pairwise
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from shoalwatch_agent.activity import Activity
from shoalwatch_agent.behaviour.model import BehaviourModel
from shoalwatch_agent.behaviour.watch import BehaviourWatch
from shoalwatch_agent.clips import ClipBoxes
from shoalwatch_agent.detection.background import read_opening
from shoalwatch_agent.detection.masks import Masks
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.detectors import detector_for
from shoalwatch_agent.evaluation.labels import BoxTable
from shoalwatch_agent.gallery import Gallery
from shoalwatch_agent.identity import analysis_of, deployment_of
from shoalwatch_agent.ledger import Ledger
from shoalwatch_agent.origin import Origin
from shoalwatch_agent.settings import MOST_FISH, CameraSettings, Site
from shoalwatch_agent.species.classifier import Classifier
from shoalwatch_agent.species.voting import Voter, allowed_labels
from shoalwatch_agent.tank.keypoint_model import KeypointModel
from shoalwatch_agent.tank.outlines import MIDLINE
from shoalwatch_agent.tracking.camshift import CamshiftTracker
from shoalwatch_agent.tracking.given import GivenBoxes
from shoalwatch_agent.tracking.tracker import Tracker
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.video.start_time import StartTime, start_time
from shoalwatch_agent.view import UsualView, ViewMonitor
from shoalwatch_agent.welfare.lookout import Lookout
from shoalwatch_agent.windows import FrameNote
from shoalwatch_models.bundle import SHIPPED
from shoalwatch_sync.records import Alert, Clip

_TRACKERS = {"covariance": Tracker, "camshift": CamshiftTracker}
_LINKING_SHARE, _STARTING_SHARE = 0.25, 0.4  # Of the least certainty: a faint box may continue a track, not start one.


class Pipeline:
    """One camera's models and settings, ready for any number of videos."""

    def __init__(
        self, camera: CameraSettings, site: Site, simulated: bool = False, boxes: BoxTable | None = None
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
        self.models = [model for model in (self._network, self._classifier, self._keypoints, self._behaviour) if model]
        manifests = [model.manifest for model in self.models]
        self.analysis = analysis_of(camera, site, manifests, simulated, boxes)
        self.deployment = deployment_of(camera, site, simulated)

    def origin_of(self, video: VideoFile, start: datetime | None = None) -> Origin:
        name = video.path.name.encode(errors="replace").decode()
        if saved := video.saved:
            zone = ZoneInfo(self.site.timezone) if self.site.timezone else None
            began = StartTime(saved.start, saved.time_source, saved.time_in_doubt, zone)
            return Origin(saved.source, name, began, self.analysis, self.deployment, video.losses)
        began = start_time(video.path, video.created, start, self.site.timezone)
        return Origin(video.digest, name, began, self.analysis, self.deployment, video.losses)

    def clips(self, video: Path | str, start: datetime | None = None) -> Iterator[Clip]:
        """The summary of each clip of one file. Its alerts are left out."""
        file = VideoFile(Path(video), self.camera.fps)
        results = self.run(file.frames(self.camera.working_pixels), self.origin_of(file, start))
        return (result.clip for result in results if isinstance(result, ClipBoxes))

    def run(
        self,
        frames: Iterator[Frame],
        origin: Origin,
        lookout: Lookout | None = None,
        keep: Literal["counts", "boxes", "evidence"] = "counts",
    ) -> Iterator[Alert | ClipBoxes]:
        """Alerts as they happen, and each clip as it ends. Pass a `lookout` to carry alerts from video to video.

        Keeping `evidence` adds pictures to the boxes, and checkpoints of the clip in progress.
        """
        camera, lookout = self.camera, lookout or Lookout(self.camera, self.site)
        opening = read_opening(frames)
        if not opening:
            return
        height, width = shape = opening[0].picture.y.shape
        masks, least = Masks(camera.detection.masks, shape), camera.tracking.least_certainty
        detector = detector_for(camera, [*map(masks.paint, opening)], self._network, self._keypoints, self._boxes)
        tracker = _TRACKERS[camera.tracking.method](camera.tracking.missing_s, _STARTING_SHARE * least)
        # A file is judged by itself alone, so that it always gives the same records.
        usual_view = lookout.usual_view if origin.start.reading else UsualView()
        monitor = ViewMonitor(masks.free, camera.profile == "reef", usual_view)
        gallery = Gallery(crops=camera.names_species or camera.profile == "reef") if keep == "evidence" else None
        activity = Activity(masks.free & camera.tank.shape(shape).mask(shape))
        behaviour = BehaviourWatch(self._behaviour, camera.behaviour.sure_certainty) if self._behaviour else None
        ledger = Ledger(
            origin, camera, shape, self._voter(), lookout, keep != "counts", gallery, behaviour, bool(self._boxes)
        )
        stream = chain(iter(opening), map(masks.paint, frames), [None])
        del opening  # So that its frames are freed once they have been played.
        sample, crowded = None, False

        for frame, following in pairwise(stream):
            assert frame
            if latest := monitor.sample(frame, detector.scenery.picture.y):
                if latest.new_scene:
                    detector.restart(frame)
                    tracker.forget()
                elapsed_s = min(latest.time_s - sample.time_s, 2.0) if sample else 0.0
                yield from lookout.check_view(latest, elapsed_s, frame.picture, origin)
                sample = latest
            assert sample
            next_s = following.time_s if following else float("inf")
            if sample.sees:  # The scenery must not learn a covered lens.
                detector.watch(frame)
            if behaviour:
                behaviour.watch(frame)
            seen = None
            if isinstance(detector, GivenBoxes):
                seen = list(detector.seen(frame).values())
            elif sample.sees and (
                detector.is_due(next_s, tracker) or (behaviour and tracker.tracks and behaviour.is_due(next_s))
            ):
                boxes = masks.outside(detector.look(frame))
                boxes = boxes[boxes[:, 4] >= _LINKING_SHARE * least]
                crowded = int((boxes[:, 4] >= least).sum()) > MOST_FISH
                if len(boxes) > MOST_FISH:
                    boxes = boxes[(-boxes[:, 4]).argsort()[:MOST_FISH]]
                seen = tracker.update(frame.time_s, boxes, frame.picture)
                detector.followed(frame, seen, tracker)
            if seen:
                ledger.saw(seen, frame.picture)
                if behaviour:
                    behaviour.saw(seen, detector.scenery.picture)
            if gallery and (seen or latest):
                gallery.see(frame, seen or ())
            scale, step_s = (frame.source_size[0] / width, frame.source_size[1] / height), next_s - frame.time_s
            skipped = following.number - frame.number - 1 if following else 0
            note = FrameNote(
                frame.number, frame.time_s, step_s, scale, activity.of(frame), frame.damaged, crowded, skipped, sample
            )
            yield from ledger.note(note, frame.picture)
        yield from ledger.finish()

    def _voter(self) -> Voter | None:
        if self._classifier and self._allowed is not None:
            return Voter(self._classifier, self._allowed, self.camera.species.sure_certainty)
        return None
