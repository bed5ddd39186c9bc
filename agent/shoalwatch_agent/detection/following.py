"""Finding the fish in one video and following them, a frame at a time."""

from collections.abc import Callable, Sequence

from shoalwatch_agent.detection.search import Search
from shoalwatch_agent.geometry.boxes import CERTAINTY
from shoalwatch_agent.settings import MOST_FISH, TrackingSettings
from shoalwatch_agent.tracking.camshift import CamshiftTracker
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.tracking.tracker import Tracker
from shoalwatch_agent.video.frames import Frame, Picture
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.view.mending import Step, Take

_TRACKERS = {"covariance": Tracker, "camshift": CamshiftTracker}

# Shares of the least certainty. A faint box may continue a track, but not start one.
_LINKING_SHARE = 0.25
_STARTING_SHARE = 0.4


class Follower:
    """The usual `Detector`: one tracker for the whole video, and a new search for each take."""

    _search: Search

    def __init__(
        self, settings: TrackingSettings, masks: Masks, new_search: Callable[[Sequence[Frame]], Search]
    ) -> None:
        self.crowded = False
        self._masks = masks
        self._new_search = new_search
        self._least_certainty = settings.least_certainty
        self._tracker = _TRACKERS[settings.method](settings.missing_s, _STARTING_SHARE * settings.least_certainty)

    @property
    def scenery(self) -> Picture:
        return self._search.scenery.picture

    def begin(self, take: Take) -> None:
        """Tracks go on through a change to or from night mode, but not through handling."""
        if take.handled:
            self._tracker.forget()
        self._search = self._new_search(take.opening)

    def restart(self, frame: Frame) -> None:
        self._search.restart(frame)
        self._tracker.forget()

    def follow(self, step: Step, sees: bool, look_is_wanted: bool) -> list[Track]:
        if not sees:  # The scenery must not learn a covered lens.
            return []
        self._search.watch(step.frame)
        if self._search.is_due(step.next_s, self._tracker) or (look_is_wanted and self._tracker.tracks):
            return self._look(step.frame)
        return []

    def _look(self, frame: Frame) -> list[Track]:
        boxes = self._masks.outside(self._search.look(frame))
        boxes = boxes[boxes[:, CERTAINTY] >= _LINKING_SHARE * self._least_certainty]
        likely_fish = int((boxes[:, CERTAINTY] >= self._least_certainty).sum())
        self.crowded = self._search.crowded or likely_fish > MOST_FISH
        if len(boxes) > MOST_FISH:
            surest_first = (-boxes[:, CERTAINTY]).argsort()
            boxes = boxes[surest_first[:MOST_FISH]]
        seen = self._tracker.update(frame.time_s, boxes, frame.picture)
        self._search.judge(frame, seen, self._tracker.tracks)
        self._search.expect(self._tracker.tracks)
        return seen
