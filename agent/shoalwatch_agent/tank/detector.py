"""The tank profile's way of looking for fish."""

from collections.abc import Sequence

import numpy as np

from shoalwatch_agent.arrays import Boxes
from shoalwatch_agent.detection.scenery import Scenery
from shoalwatch_agent.tank.finder import FishFinder
from shoalwatch_agent.tank.keypoint_model import KeypointModel
from shoalwatch_agent.tank.poses import Poses
from shoalwatch_agent.tank.settings import TankSettings
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.tracking.tracker import Tracker
from shoalwatch_agent.video.frames import Frame

_LOOK_S, _MODEL_LOOK_S = 1 / 25, 1 / 8
_SNAPSHOT_S = 5.0


class TankDetector:
    """Each box gains the seconds for which its fish has been motionless, and x, y and confidence for each keypoint."""

    def __init__(self, opening: Sequence[Frame], settings: TankSettings, model: KeypointModel | None) -> None:
        shape = opening[0].picture.y.shape
        self._finder = FishFinder(opening, settings.shape(shape).mask(shape), settings.fish_shade, settings.fish)
        self._model, self._poses = model, Poses()
        self._looked_s, self._snapshot_s = -np.inf, opening[-1].time_s
        self.scenery = Scenery([frame.picture for frame in opening])

    @property
    def crowded(self) -> bool:
        return self._finder.crowded

    def restart(self, frame: Frame) -> None:
        self._finder.restart(frame)
        self.scenery = Scenery([frame.picture])

    def watch(self, frame: Frame) -> None:
        """Nothing here needs the frames between looks."""

    def is_due(self, next_s: float, tracker: Tracker) -> bool:
        return bool(next_s - self._looked_s > (_MODEL_LOOK_S if self._model else _LOOK_S) + 1e-3)

    def look(self, frame: Frame) -> Boxes:
        found, self._looked_s = self._finder.find(frame), frame.time_s
        if frame.time_s - self._snapshot_s > _SNAPSHOT_S:
            self._snapshot_s = frame.time_s
            self.scenery.add(frame.picture, found)
        return found

    def followed(self, frame: Frame, seen: Sequence[Track], tracker: Tracker) -> None:
        if seen:
            for track, pose in zip(seen, self._poses.of(seen, frame.time_s).tolist(), strict=True):
                box = track.boxes[-1]
                if self._model:
                    pose[1:] = self._model.find(frame.picture, np.array(box[:4])).ravel().tolist()
                box[5:] = pose
        self._poses.keep_only(tracker.tracks)
