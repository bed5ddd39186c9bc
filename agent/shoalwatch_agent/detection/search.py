"""Deciding when and where to look for fish, and looking."""

from collections.abc import Sequence

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Pixels
from shoalwatch_agent.detection.background import Background
from shoalwatch_agent.detection.blobs import find_blobs
from shoalwatch_agent.detection.examiner import Examiner
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.detection.regions import regions_around
from shoalwatch_agent.detection.resting import RestingFish
from shoalwatch_agent.detection.scenery import Scenery
from shoalwatch_agent.detection.sight import Sight
from shoalwatch_agent.geometry.boxes import BOX_COLUMNS, CERTAINTY, longer_sides, no_boxes
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.tracking.tracker import Tracker
from shoalwatch_agent.video.frames import Frame

# While fish are followed, a look is due when they have swum this far, within these limits.
_STEP_LENGTHS = 0.2
_SHORTEST_S = 1 / 30
_LONGEST_S = 0.2

# While none is, the time between looks depends on whether this many pixels move.
_MOVING_PIXELS = 6
_STIRRING_S = 0.1
_IDLE_S = 1.0

_SWEEP_S = 0.5
"""How often all of the picture is looked at, for the fish that ViBe does not mark."""
_GROWTH = 1.4  # A box may be this much too short, or its fish may be coming nearer.
_TEEMING_SHARE = 0.08  # Of the picture, on the move.

# In pixels. Where the nearer fish are this long and fill such a picture, a half-size copy shows them better.
_LARGE_FISH = 60
_LARGE_PICTURE = 180_000
_NEARER_QUANTILE = 0.75

# A fish is held out of the background once it has swum this far, while one of its latest boxes is this certain.
_HELD_RANGE_LENGTHS = 0.5
_HELD_CERTAINTY = 0.5
_HELD_LATEST_BOXES = 5


class Search:
    """The background sees every frame. The network looks only as often as the fish's pace needs."""

    mask: Pixels
    crowded = False
    """The latest look could not tell all the fish apart."""

    def __init__(
        self, opening: Sequence[Frame], background: str, network: FishNetwork | None, in_a_tank: bool = False
    ) -> None:
        self._background = Background(opening, background)
        self._network = network
        self._in_a_tank = in_a_tank
        self._resting = RestingFish(in_a_tank)
        self._examiner = Examiner()
        self._earlier = opening[min(1, len(opening) - 1)].picture.y
        self._looked_s = -np.inf
        self._swept_s = -np.inf
        self._held = no_boxes()
        self._followed = no_boxes()
        self._near_length = 0.0
        self._teems = False
        """Much of the picture was on the move at the latest look."""

    @property
    def scenery(self) -> Scenery:
        return self._background.scenery

    def restart(self, frame: Frame) -> None:
        """The camera has moved, so what the large model said of the old scene no longer holds."""
        self._background.restart(frame)
        self._held = no_boxes()
        self._followed = no_boxes()
        self._resting = RestingFish(self._in_a_tank)
        self._examiner = Examiner()

    def watch(self, frame: Frame) -> None:
        self.mask = self._background.apply(frame, self._held)

    def is_due(self, next_s: float, tracker: Tracker) -> bool:
        """Whether waiting for the frame at `next_s` would be waiting too long."""
        if tracker.tracks:
            interval_s = min(max(_STEP_LENGTHS / tracker.pace, _SHORTEST_S), _LONGEST_S)
        else:
            # A fish in murky water can be too faint for the mask, so a still scene gets a rare look too.
            interval_s = _STIRRING_S if cv2.countNonZero(self.mask) >= _MOVING_PIXELS else _IDLE_S
        return bool(next_s - self._looked_s > interval_s + 1e-3)

    def look(self, frame: Frame) -> Boxes:
        """Rows of left, top, width, height, certainty for the frame last watched."""
        earlier = self._earlier
        self._earlier = frame.picture.y
        self._looked_s = frame.time_s
        if not self._network:
            return find_blobs(self.mask)
        self._teems = cv2.countNonZero(self.mask) >= _TEEMING_SHARE * self.mask.size
        boxes = self._found(self._network, self._sight(frame, earlier), frame.time_s)
        if self.crowded or self._teems:
            return boxes
        return self._resting.added_to(boxes, frame, self.mask)

    def judge(self, frame: Frame, seen: Sequence[Track], tracks: Sequence[Track]) -> None:
        """Give each track `seen` in the latest look the large model's opinion, if it needs one. `tracks` are all."""
        if not self._network or self._teems:  # Among so many fish, one that goes nowhere is no rock.
            return
        for track, likeness in self._resting.likenesses(seen).items():
            track.likeness = likeness
        for track, likeness in self._examiner.likenesses(frame, seen).items():
            track.likeness = likeness
        self._examiner.keep_only(tracks)

    def expect(self, tracks: Sequence[Track]) -> None:
        """Look next around these fish, and keep those that swam to where they are out of the background."""
        self._followed = _latest_boxes(tracks)
        self._held = _latest_boxes([track for track in tracks if _is_held(track)])
        self._near_length = float(np.quantile(longer_sides(self._held), _NEARER_QUANTILE)) if len(self._held) else 0.0

    def _found(self, network: FishNetwork, sight: Sight, time_s: float) -> Boxes:
        if time_s - self._swept_s >= _SWEEP_S:
            self._swept_s = time_s
            return network.find(sight)
        if self._teems and self._near_length >= _LARGE_FISH and self.mask.size >= _LARGE_PICTURE:
            return network.find(sight, [])
        regions = regions_around(self.mask, self._followed)
        return network.find(sight, regions, _GROWTH * longer_sides(self._followed).max(initial=0))

    def _sight(self, frame: Frame, earlier: Pixels) -> Sight:
        return Sight(frame.picture, self.scenery.picture, self.scenery.spread, earlier, self.mask)


def _latest_boxes(tracks: Sequence[Track]) -> Boxes:
    return np.array([track.boxes[-1] for track in tracks]).reshape(-1, BOX_COLUMNS)


def _is_held(track: Track) -> bool:
    """Only while it still looks like a fish, or a track that had slipped onto a rock would hold it there for ever."""
    if track.range_lengths <= _HELD_RANGE_LENGTHS or not track.confirmed(_HELD_CERTAINTY):
        return False
    return max(box[CERTAINTY] for box in track.boxes[-_HELD_LATEST_BOXES:]) >= _HELD_CERTAINTY
