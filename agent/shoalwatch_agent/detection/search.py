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
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.tracking.tracker import Tracker
from shoalwatch_agent.video.frames import Frame

_SHORTEST_S, _LONGEST_S = 1 / 30, 0.2
_STEP_LENGTHS = 0.2
_IDLE_S = 1.0
_SWEEP_S = 0.5
"""How often all of the picture is looked at, for the fish that ViBe does not mark."""
_LARGE_FISH, _LARGE_PICTURE = 60, 180_000
"""In pixels. Where the nearer fish are this long and fill such a picture, a half-size copy shows them better."""
_GROWTH = 1.4  # A box may be this much too short, or its fish may be coming nearer.
_MOVING_PIXELS = 6
_TEEMING_SHARE = 0.08  # Of the picture, on the move.
_HELD_CERTAINTY = 0.5
_NO_BOXES = np.zeros((0, 5))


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
        self._resting = RestingFish(in_a_tank)
        self._examiner = Examiner()
        self._earlier = opening[min(1, len(opening) - 1)].picture.y
        self._looked_s = self._swept_s = -np.inf
        self._held = self._followed = _NO_BOXES
        self._near_length = 0.0

    @property
    def scenery(self) -> Scenery:
        return self._background.scenery

    def restart(self, frame: Frame) -> None:
        """The camera has moved."""
        self._background.restart(frame)
        self._held = self._followed = _NO_BOXES
        self._examiner = Examiner()

    def watch(self, frame: Frame) -> None:
        self.mask = self._background.apply(frame, self._held)

    def is_due(self, next_s: float, tracker: Tracker) -> bool:
        """Whether waiting for the frame at `next_s` would be waiting too long."""
        if tracker.tracks:
            interval_s = min(max(_STEP_LENGTHS / tracker.pace, _SHORTEST_S), _LONGEST_S)
        else:
            # A fish in murky water can be too faint for the mask, so a still scene gets a rare look too.
            interval_s = _LONGEST_S / 2 if cv2.countNonZero(self.mask) >= _MOVING_PIXELS else _IDLE_S
        return bool(next_s - self._looked_s > interval_s + 1e-3)

    def look(self, frame: Frame) -> Boxes:
        """Rows of left, top, width, height, certainty for the frame last watched."""
        earlier, self._earlier, self._looked_s = self._earlier, frame.picture.y, frame.time_s
        if not self._network:
            return find_blobs(self.mask)
        boxes = self._found(self._network, self._sight(frame, earlier), frame.time_s)
        return boxes if self.crowded or self._teems else self._resting.added_to(boxes, frame, self.mask)

    def _found(self, network: FishNetwork, sight: Sight, time_s: float) -> Boxes:
        if time_s - self._swept_s >= _SWEEP_S:
            self._swept_s = time_s
            return network.find(sight)
        if self._teems and self._near_length >= _LARGE_FISH and self.mask.size >= _LARGE_PICTURE:
            return network.find(sight, [])
        regions = regions_around(self.mask, self._followed)
        return network.find(sight, regions, _GROWTH * self._followed[:, 2:].max(initial=0))

    def _sight(self, frame: Frame, earlier: Pixels) -> Sight:
        return Sight(frame.picture, self.scenery.picture, self.scenery.spread, earlier, self.mask)

    @property
    def _teems(self) -> bool:
        return bool(cv2.countNonZero(self.mask) >= _TEEMING_SHARE * self.mask.size)

    def followed(self, frame: Frame, seen: Sequence[Track], tracker: Tracker) -> None:
        """Keep the fish that swam to where they are out of the background, however long they stay.

        Only while they still look like fish, or a track that had slipped onto a rock would hold it there for ever.
        """
        if self._network and not self._teems:  # Among so many fish, one that goes nowhere is no rock.
            self._resting.vouch_for(seen)
            self._examiner.examine(frame, seen)
            self._examiner.keep_only(tracker.tracks)
        self._followed = np.array([track.boxes[-1][:4] for track in tracker.tracks]).reshape(-1, 4)
        boxes = [
            track.boxes[-1][:5]
            for track in tracker.tracks
            if track.range_lengths > 0.5
            and track.confirmed(_HELD_CERTAINTY)
            and max(box[4] for box in track.boxes[-5:]) >= _HELD_CERTAINTY
        ]
        self._held = np.array(boxes) if boxes else _NO_BOXES
        self._near_length = float(np.quantile(self._held[:, 2:4].max(1), 0.75)) if boxes else 0.0
