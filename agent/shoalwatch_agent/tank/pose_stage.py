"""The stage that finds each fish's pose within its box, and adds the poses to each window."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.geometry.boxes import RECTANGLE
from shoalwatch_agent.summaries.stage import Moment, Stage
from shoalwatch_agent.summaries.windows import ClosedWindow, Poses
from shoalwatch_agent.tank.keypoint_model import KeypointModel
from shoalwatch_agent.tank.outlines import SHADES, spines_in
from shoalwatch_agent.tank.poses import PoseFinder
from shoalwatch_agent.tank_settings import TankSettings


@dataclass
class _History:
    """One fish's pose at each look."""

    times_s: list[float] = field(default_factory=list)
    motionless_s: list[float] = field(default_factory=list)
    keypoints: list[Floats] = field(default_factory=list)

    def at(self, times_s: Floats) -> Poses:
        """Between looks, each keypoint moves in a straight line."""
        known_s = np.array(self.times_s)
        columns = np.reshape(self.keypoints, (len(known_s), -1)).T
        keypoints = np.column_stack([np.interp(times_s, known_s, column) for column in columns])
        return Poses(np.interp(times_s, known_s, self.motionless_s), keypoints.reshape(len(times_s), -1, 3))

    def forget_before(self, time_s: float) -> None:
        """Except the last earlier look, from which the next window's first frames are filled in."""
        first = max(bisect_left(self.times_s, time_s) - 1, 0)
        del self.times_s[:first]
        del self.motionless_s[:first]
        del self.keypoints[:first]


class PoseStage(Stage):
    def __init__(self, settings: TankSettings, model: KeypointModel | None) -> None:
        """Without a `model`, keypoints lie along the midline of each fish's outline."""
        self._shade = SHADES[settings.fish_shade]
        self._model = model
        self._finder = PoseFinder()
        self._histories: defaultdict[int, _History] = defaultdict(_History)

    def see(self, moment: Moment) -> None:
        if moment.step.take:
            self._finder = PoseFinder()
        if not moment.tracks:
            return
        frame = moment.frame
        boxes = np.array([track.boxes[-1] for track in moment.tracks])
        spines = spines_in(frame.picture.y, moment.scenery.y, boxes, self._shade)
        poses = self._finder.find(moment.tracks, boxes, spines, frame.time_s)
        keypoints = list(poses.keypoints)
        if self._model:
            keypoints = [self._model.find(frame.picture, box[RECTANGLE]) for box in boxes]
        for track, motionless_s, points in zip(moment.tracks, poses.motionless_s.tolist(), keypoints, strict=True):
            history = self._histories[track.number]
            history.times_s.append(frame.time_s)
            history.motionless_s.append(motionless_s)
            history.keypoints.append(points)

    def add_to_window(self, window: ClosedWindow) -> ClosedWindow:
        presences = [
            presence._replace(poses=self._histories[presence.track.number].at(window.times_s[presence.frames]))
            for presence in window.presences
        ]
        for history in self._histories.values():
            history.forget_before(window.place.until_s)
        return replace(window, presences=presences)

    def keep_only(self, numbers: Collection[int]) -> None:
        self._finder.keep_only(numbers)
        for number in self._histories.keys() - set(numbers):
            del self._histories[number]
