"""Following the fish through one video, a frame at a time."""

from collections.abc import Callable, Sequence

from shoalwatch_agent.behaviour.watch import BehaviourWatch
from shoalwatch_agent.detection.detector import Detector
from shoalwatch_agent.detection.given import GivenBoxes
from shoalwatch_agent.settings import MOST_FISH, CameraSettings
from shoalwatch_agent.tracking.camshift import CamshiftTracker
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.tracking.tracker import Tracker
from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.view.mending import Take

AnyDetector = Detector | GivenBoxes

_TRACKERS = {"covariance": Tracker, "camshift": CamshiftTracker}
_LINKING_SHARE, _STARTING_SHARE = 0.25, 0.4  # Of the least certainty: a faint box may continue a track, not start one.


class Follower:
    """One tracker for the whole video, so that track numbers are unique, and a new detector for each take."""

    detector: AnyDetector

    def __init__(
        self,
        camera: CameraSettings,
        masks: Masks,
        new_detector: Callable[[Sequence[Frame]], AnyDetector],
        behaviour: BehaviourWatch | None,
    ) -> None:
        self.crowded = False
        """The latest look found more fish than are followed."""
        self._masks, self._new_detector, self._behaviour = masks, new_detector, behaviour
        self._least = camera.tracking.least_certainty
        self._tracker = _TRACKERS[camera.tracking.method](camera.tracking.missing_s, _STARTING_SHARE * self._least)
        self._given: GivenBoxes | None = None

    def begin(self, take: Take) -> None:
        """Tracks go on through a change to or from night mode, but not through handling."""
        if take.handled:
            self._tracker.forget()
        if self._given:  # It numbers its own tracks, so it must stay.
            self._given.restart(take.opening[0])
            return
        self.detector = self._new_detector(take.opening)
        if isinstance(self.detector, GivenBoxes):
            self._given = self.detector

    def restart(self, frame: Frame) -> None:
        """The scene turns out to have changed."""
        self.detector.restart(frame)
        self._tracker.forget()

    def follow(self, frame: Frame, next_s: float, sees: bool) -> list[Track]:
        """The tracks that gain a box in this frame. The next frame is at `next_s`."""
        detector, behaviour = self.detector, self._behaviour
        if sees:  # The scenery must not learn a covered lens.
            detector.watch(frame)
        if behaviour:
            behaviour.watch(frame)
        if isinstance(detector, GivenBoxes):
            seen = list(detector.seen(frame).values())
        elif sees and self._is_due(detector, next_s):
            seen = self._look(detector, frame)
        else:
            seen = []
        if seen and behaviour:
            behaviour.saw(seen, detector.scenery.picture)
        return seen

    def _is_due(self, detector: Detector, next_s: float) -> bool:
        if detector.is_due(next_s, self._tracker):
            return True
        return bool(self._behaviour and self._tracker.tracks and self._behaviour.is_due(next_s))

    def _look(self, detector: Detector, frame: Frame) -> list[Track]:
        boxes = self._masks.outside(detector.look(frame))
        boxes = boxes[boxes[:, 4] >= _LINKING_SHARE * self._least]
        self.crowded = detector.crowded or int((boxes[:, 4] >= self._least).sum()) > MOST_FISH
        if len(boxes) > MOST_FISH:
            boxes = boxes[(-boxes[:, 4]).argsort()[:MOST_FISH]]
        seen = self._tracker.update(frame.time_s, boxes, frame.picture)
        detector.followed(frame, seen, self._tracker)
        return seen
