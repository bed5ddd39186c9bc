"""A background that suits fish: the scenery, which follows the light, and a background model checked against it.

The model alone leaves a ghost where a fish was, absorbs a fish that holds still, and floods when the light changes.
"""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Pixels, kernel
from shoalwatch_agent.detection.foreground import BACKGROUND_MODELS
from shoalwatch_agent.detection.lighting import lighting_change
from shoalwatch_agent.detection.scenery import Scenery
from shoalwatch_agent.detection.vibe import RADIUS
from shoalwatch_agent.geometry.boxes import region
from shoalwatch_agent.video.frames import Frame

GHOST_LEVELS = 8
"""A pixel that is no further than this from the scenery is not foreground, whatever the model says."""

_SNAPSHOT_S = 0.6

# A scene of which this share has differed from the scenery for this long is a new one.
_LOST_SHARE = 0.6
_LOST_S = 2.0
_RECENT_FRAMES = 4  # Spread over `_LOST_S`.

# The light is checked when this much more of the picture differs, and now and then while at least this much does.
_SUSPECT_SHARE = 0.05
_RECHECK_S = 2.0


@kernel("float64(uint8[::1], uint8[::1])")
def _different_share(grey: Pixels, scenery: Pixels) -> float:
    """The casts keep each sum narrow and free of branches, so that the loop becomes vector operations."""
    different = np.int32(0)
    for i in range(len(grey)):
        difference = np.uint8(max(grey[i], scenery[i]) - min(grey[i], scenery[i]))
        different = np.int32(different + np.int32(difference >= np.uint8(RADIUS)))
    return float(different / len(grey))


@kernel("void(uint8[::1], uint8[::1], uint8[::1])")
def _clear_ghosts(mask: Pixels, grey: Pixels, scenery: Pixels) -> None:
    for i in range(len(mask)):
        difference = np.uint8(max(grey[i], scenery[i]) - min(grey[i], scenery[i]))
        mask[i] = mask[i] if difference > np.uint8(GHOST_LEVELS) else np.uint8(0)


class LivingScenery:
    """Keeps `scenery` up to date as the light, or the whole scene, changes."""

    scenery: Scenery
    _snapshot_s: float

    def __init__(self, opening: Sequence[Frame]) -> None:
        self._recent = deque(opening[:1], maxlen=_RECENT_FRAMES)
        self._start(opening, opening[0].time_s)

    def restart(self, frame: Frame) -> None:
        """Learn a new scene from its last two seconds, so that the fish in it leave no ghosts."""
        recent = [earlier for earlier in self._recent if frame.time_s - earlier.time_s <= _LOST_S]
        self._start([*recent, frame], frame.time_s)

    def follow(self, frame: Frame, held: Boxes) -> None:
        """Learn from a frame, except under the `held` boxes."""
        share = _different_share(frame.picture.y.reshape(-1), self.scenery.picture.y.reshape(-1))
        if share < _LOST_SHARE:
            self._recognised_s = frame.time_s
        self._follow_light(frame, held, share)
        if frame.time_s - self._recognised_s > _LOST_S:
            self.restart(frame)
        if frame.time_s - self._recent[-1].time_s >= _LOST_S / _RECENT_FRAMES:
            self._recent.append(frame)
        if frame.time_s - self._snapshot_s >= _SNAPSHOT_S - 1e-6:
            self._snapshot_s = frame.time_s
            self.scenery.add(frame.picture, held)

    def _start(self, frames: Sequence[Frame], now_s: float) -> None:
        self.scenery = Scenery([frame.picture for frame in frames])
        self._snapshot_s = frames[-1].time_s
        self._recognised_s = now_s
        self._light_checked_s = now_s
        self._least_share_since_check = 0.0
        self._changed()

    def _follow_light(self, frame: Frame, held: Boxes, different_share: float) -> None:
        self._least_share_since_check = min(self._least_share_since_check, different_share)
        has_grown = different_share > self._least_share_since_check + _SUSPECT_SHARE
        has_lasted = different_share > _SUSPECT_SHARE and frame.time_s - self._light_checked_s > _RECHECK_S
        if not has_grown and not has_lasted:
            return
        self._light_checked_s = frame.time_s
        self._least_share_since_check = different_share
        gain = lighting_change(frame.picture.y, self.scenery.picture.y, held)
        if gain is not None:
            self.scenery.relight(gain, frame.picture)
            self._recognised_s = frame.time_s
            self._changed()

    def _changed(self) -> None:
        """The scenery has just been relit or replaced."""


class Background(LivingScenery):
    def __init__(self, opening: Sequence[Frame], model: str = "vibe") -> None:
        self._new_model = BACKGROUND_MODELS[model]
        super().__init__(opening)

    def apply(self, frame: Frame, held: Boxes) -> Pixels:
        """The frame's foreground mask. Fish in the `held` boxes stay foreground for as long as they are held."""
        self.follow(frame, held)
        grey = frame.picture.y
        scenery = self.scenery.picture.y
        mask = self._model.apply(grey)
        _clear_ghosts(mask.reshape(-1), grey.reshape(-1), scenery.reshape(-1))
        for box in held:
            where = region(box)
            if mask[where].size:
                difference = cv2.absdiff(grey[where], scenery[where])
                _, differs = cv2.threshold(difference, RADIUS, 255, cv2.THRESH_BINARY)
                mask[where] |= differs
        return mask

    def _changed(self) -> None:
        self._model = self._new_model(self.scenery.picture.y)
