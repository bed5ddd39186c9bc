"""One look at one fish, as the small image that a behaviour model takes. Training uses the same code.

flow        Each part's velocity without the fish's travel and its swing over a beat, across and down; the outline.
appearance  Grey and two colours, each against the crop's own mean.
motion      Flat planes that say how the track moved, and how lively the body was, over a beat and over two seconds.
"""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.behaviour.flow import CROP_LENGTHS, CROP_SIZE, Flow, measure_flow
from shoalwatch_agent.geometry.boxes import RECTANGLE, SIZE, centres
from shoalwatch_agent.species.crops import square
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import PLANE_DIVISORS, ROUNDING_S, Frame, Picture
from shoalwatch_models.bundle import BEHAVIOUR_SIZE

LOOK_S = 0.08
"""Flow is measured over at least this long, so that it means the same at any frame rate."""
JITTER_S = 1e-3
"""Frames' times are often stored in whole milliseconds."""
CONTEXT_S = 1.0
"""A glimpse's image depends on the others this near to it, on either side."""

_BEAT_S = 0.3  # Either side. Together they span a beat of the tail, or a sweep of the head.
_SHORTEST_STEP_S = LOOK_S / 4
_LONGEST_STEP_S = 1.0
_MOST_FRAMES_KEPT = 16
_RECENT_BOXES = 8
_BATCH_SIZE = 256
_BRISK_BL_S = 0.4  # The speed that is encoded as half of the full scale.
_MID_LEVEL = 128
_APPEARANCE_CONTRAST = 48  # In grey levels, as is the next.
_CONTRAST_FLOOR = 8


@dataclass
class Glimpse:
    """Cheap to take. The flow is worked out only if the track turns out to count."""

    time_s: float
    box: list[float]
    step_s: float
    shift: tuple[float, float]
    """Of the box over `step_s`, in its lengths."""
    earlier: Pixels
    """Cut around where the box was then, which takes out most of the travel."""
    image: Pixels
    scenery: Pixels

    @cached_property
    def flow(self) -> Flow:
        return measure_flow(
            image=self.image,
            earlier=self.earlier,
            scenery=self.scenery,
            sides=self.box[SIZE],
            shift=self.shift,
            step_s=self.step_s,
        )

    def appearance(self) -> Pixels:
        image = cv2.resize(self.image, (BEHAVIOUR_SIZE, BEHAVIOUR_SIZE)).astype(np.float32)
        image -= image.mean((0, 1))
        gain = _APPEARANCE_CONTRAST / (image[..., 0].std() + _CONTRAST_FLOOR)
        return np.asarray((_MID_LEVEL + image * gain).clip(0, 255).astype(np.uint8))


class Glimpses:
    """Remembers the last few frames, and cuts each seen fish out of them."""

    def __init__(self) -> None:
        self._recent: deque[Frame] = deque(maxlen=_MOST_FRAMES_KEPT)

    def watch(self, frame: Frame) -> None:
        self._recent.append(frame)
        while len(self._recent) > 2 and frame.time_s - self._recent[1].time_s >= LOOK_S - JITTER_S:
            self._recent.popleft()

    def take(self, tracks: Iterable[Track], scenery: Picture) -> dict[int, Glimpse]:
        """By track, in the frame last watched. After a gap in the footage, nothing has moved."""
        earlier = self._recent[0]
        frame = self._recent[-1]
        if frame.time_s - earlier.time_s > _LONGEST_STEP_S:
            earlier = frame
        return {track.number: _glimpse(track, earlier, frame, scenery) for track in tracks}


def _glimpse(track: Track, earlier: Frame, frame: Frame, scenery: Picture) -> Glimpse:
    box = track.boxes[-1]
    length = max(box[SIZE])
    side = length * CROP_LENGTHS
    times_s = track.times_s[-_RECENT_BOXES:]
    path = centres(np.array(track.boxes[-_RECENT_BOXES:]))
    x, y = path[-1].tolist()
    earlier_x, earlier_y = (float(np.interp(earlier.time_s, times_s, along)) for along in path.T)
    return Glimpse(
        time_s=frame.time_s,
        box=box[RECTANGLE],
        step_s=max(frame.time_s - earlier.time_s, _SHORTEST_STEP_S),
        shift=((x - earlier_x) / length, (y - earlier_y) / length),
        earlier=_cut(earlier.picture, earlier_x, earlier_y, side),
        image=_cut(frame.picture, x, y, side),
        scenery=_cut(scenery, x, y, side),
    )


def _cut(picture: Picture, x: float, y: float, side: float) -> Pixels:
    """Sampling a large fish directly would alias, and the flicker would pass for flow."""
    is_large = side > 1.5 * CROP_SIZE
    size = 2 * CROP_SIZE if is_large else CROP_SIZE
    planes = [
        square(plane, x / divisor, y / divisor, side / divisor, size, fill=None)
        for plane, divisor in zip(picture, PLANE_DIVISORS, strict=True)
    ]
    crop = cv2.merge(planes)
    return cv2.resize(crop, (CROP_SIZE, CROP_SIZE), interpolation=cv2.INTER_AREA) if is_large else crop


def encode(track: Sequence[Glimpse], which: range, inputs: Collection[str]) -> Iterator[Pixels]:
    """Batches of images for some of one track's glimpses, which are in order of time. The others give context."""
    for start in range(0, len(which), _BATCH_SIZE):
        batch = _Batch(track, which[start : start + _BATCH_SIZE])
        planes = []
        if "flow" in inputs:
            planes += batch.flow_planes()
        if "appearance" in inputs:
            planes.append(batch.appearance_planes())
        if "motion" in inputs:
            planes.append(batch.motion_planes())
        yield np.concatenate(planes, axis=-1, dtype=np.uint8, casting="unsafe")


class _Batch:
    """Each array's first axis runs over the batch's own glimpses and the context on either side of them."""

    def __init__(self, track: Sequence[Glimpse], which: range) -> None:
        times_s = [glimpse.time_s for glimpse in track]
        first = bisect_left(times_s, times_s[which[0]] - CONTEXT_S)
        end = bisect_right(times_s, times_s[which[-1]] + CONTEXT_S)
        self._glimpses = track[first:end]
        self._own = slice(which.start - first, which.stop - first)
        self._over_a_beat = _averaging(times_s[first:end], _BEAT_S)
        self._over_the_context = _averaging(times_s[first:end], CONTEXT_S)

        flows = [glimpse.flow for glimpse in self._glimpses]
        bodies = np.array([flow.body for flow in flows])
        self._velocities = bodies - np.array([flow.around for flow in flows])
        self._outlines = np.array([flow.outline for flow in flows])
        # Travel is the body's mean velocity over a beat. That of one frame would take half of a sweep with it.
        travel = self._over_a_beat @ bodies
        fields = np.array([flow.field for flow in flows])
        self._fields = (fields - travel[:, None, None]) * self._outlines[..., None]
        self._speeds = np.hypot(self._fields[..., 0], self._fields[..., 1])

    def flow_planes(self) -> list[Floats]:
        own = self._own
        direction = _MID_LEVEL + (_MID_LEVEL - 1) * self._fields[own] / (self._speeds[own, ..., None] + _BRISK_BL_S)
        # The swing is what goes to and fro, which a turn does not.
        steady = np.tensordot(self._over_a_beat, self._fields, axes=1)
        swing = np.tensordot(self._over_a_beat[own], abs(self._fields - steady), axes=1)
        outline = np.where(self._outlines[own, ..., None], 255, 0)
        return [direction, _as_byte(2 * swing), outline]

    def appearance_planes(self) -> Pixels:
        return np.array([glimpse.appearance() for glimpse in self._glimpses[self._own]])

    def motion_planes(self) -> Floats:
        liveliness = self._speeds.sum((1, 2)) / self._outlines.sum((1, 2)).clip(1)
        columns = []
        for weights in (self._over_a_beat[self._own], self._over_the_context[self._own]):
            speed = weights @ np.hypot(*self._velocities.T)
            headway = np.hypot(*(weights @ self._velocities).T)
            columns += [speed, headway, weights @ liveliness]
        values = _as_byte(np.column_stack(columns))
        return np.broadcast_to(values[:, None, None], (len(values), BEHAVIOUR_SIZE, BEHAVIOUR_SIZE, len(columns)))


def _averaging(times_s: Sequence[float], reach_s: float) -> Floats:
    """A matrix whose rows each take the mean over the times that are within reach of one."""
    within = abs(np.subtract.outer(times_s, times_s)) <= reach_s + ROUNDING_S
    return np.asarray(within / within.sum(1, keepdims=True, dtype=np.float32))


def _as_byte(speeds: Floats) -> Floats:
    """Keeps both a fin's stir and a dash within range."""
    return np.asarray(255 * speeds / (speeds + _BRISK_BL_S))
