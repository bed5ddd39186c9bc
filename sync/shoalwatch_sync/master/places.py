"""Where and when a fish was in the footage, in terms that no analysis owns."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from math import hypot
from typing import NamedTuple, Self

from pydantic import BaseModel

from shoalwatch_sync.records import LIVE_TIME_SOURCES, Clip, Sighting, TrackPath

SAME_START = timedelta(seconds=1)
"""Two files of one camera that begin within this of each other hold the same footage."""

_NEAR_LENGTHS = 0.9  # Two centres within this many body lengths are at one spot.
_NEAR_WIDTHS = 0.012  # What rounding and interpolation may cost, however small the fish.
_MOST_UNLIKE_SIZES = 3.0  # A fish that is more than this many times as long as another is not the same one.
_OTHER_RATE = 0.03  # Frame rates that differ by a smaller share than this are taken to be the same.
_LEAST_SHARED_S = 1e-3
_PATH_STEPS_A_SECOND = 10
_PATH_STEPS_A_WIDTH = 1000

Stretch = tuple[float, float]
"""When a time in view begins and ends, in seconds."""


class Together(NamedTuple):
    seconds: float
    """For how long two fish were at one spot."""
    distance: float
    """Their mean distance then, from 0 for none to 1 for the most that is still one spot."""


class Place(BaseModel):
    """Times are seconds since the start of the file or the run. Lengths are shares of the picture's width."""

    present: list[Stretch]
    """Each stretch in view, to the end of its last frame."""
    points: list[tuple[float, float, float]] = []
    """Time, x and y of its centre. There are none if the device sent no path."""
    size: float = 0
    frame_rate: float | None = None
    """A file's frame rate, as its times were then read. A corrected rate stretches them."""
    guess: str | None = None
    """The machine's name for it, which tells apart fish that have no path and were in view together."""

    @classmethod
    def of(cls, clip: Clip, seen: Sighting, path: TrackPath | None) -> Self:
        step_s = frame_step_s(clip)
        points = []
        if path:
            for steps, x, y in path.points:
                time_s = clip.offset_s + steps / _PATH_STEPS_A_SECOND
                points.append((time_s, x / _PATH_STEPS_A_WIDTH, y / _PATH_STEPS_A_WIDTH))
        return cls(
            present=[(clip.offset_s + first, clip.offset_s + last + step_s) for first, last in seen.present],
            points=points,
            size=path.size / _PATH_STEPS_A_WIDTH if path else 0,
            frame_rate=frame_rate(clip),
            guess=seen.species,
        )

    @property
    def length_s(self) -> float:
        return total_s(self.present)

    def within(self, clip: Clip) -> Self:
        """The same place by this clip's reading of the time, and only as far as the clip reaches."""
        scale = self._time_scale(frame_rate(clip))
        present = [(first * scale, last * scale) for first, last in self.present]
        whole_clip = (clip.offset_s, clip.offset_s + clip.duration_s)
        points = [(time_s * scale, x, y) for time_s, x, y in self.points]
        return self.model_copy(update={"present": _shared(present, [whole_clip]), "points": points})

    def shared_s(self, other: "Place") -> float:
        """For how long both were in view."""
        return total_s(_shared(self.present, other.present))

    def together(self, other: "Place") -> Together:
        """Both places must have paths."""
        shared = _shared(self.present, other.present)
        larger = max(self.size, other.size)
        smaller = min(self.size, other.size)
        if not shared or larger > _MOST_UNLIKE_SIZES * smaller + _NEAR_WIDTHS:
            return Together(seconds=0, distance=0)

        # Paths have their points on nested grids of time, so both are exact at those of the longer one.
        longer = max(self, other, key=Place._path_span_s)
        times_s = longer._times_within(shared)
        distances = [self._distance_to(other, time_s) for time_s in times_s]
        reach = _NEAR_LENGTHS * larger + _NEAR_WIDTHS
        near = [distance / reach for distance in distances if distance <= reach]
        if not near:
            return Together(seconds=0, distance=0)
        return Together(seconds=total_s(shared) * len(near) / len(times_s), distance=sum(near) / len(near))

    def _time_scale(self, other_rate: float | None) -> float:
        if not self.frame_rate or not other_rate:
            return 1
        scale = self.frame_rate / other_rate
        return 1 if abs(scale - 1) < _OTHER_RATE else scale

    def _path_span_s(self) -> float:
        first_s, _, _ = self.points[0]
        last_s, _, _ = self.points[-1]
        return last_s - first_s

    def _times_within(self, stretches: Sequence[Stretch]) -> list[float]:
        """The times of its points within the stretches, or else the middle of each stretch."""
        rounding_s = 1 / _PATH_STEPS_A_SECOND
        times_s = []
        for time_s, _, _ in self.points:
            if any(first - rounding_s <= time_s <= last for first, last in stretches):
                times_s.append(time_s)
        return times_s or [(first + last) / 2 for first, last in stretches]

    def _distance_to(self, other: "Place", time_s: float) -> float:
        x, y = self._centre_at(time_s)
        other_x, other_y = other._centre_at(time_s)
        return hypot(x - other_x, y - other_y)

    def _centre_at(self, time_s: float) -> tuple[float, float]:
        """It moves in a straight line between two points, and stays put beyond the ends of its path."""
        after = bisect(self.points, (time_s,))
        time_0, x_0, y_0 = self.points[max(after - 1, 0)]
        time_1, x_1, y_1 = self.points[min(after, len(self.points) - 1)]
        share = (time_s - time_0) / (time_1 - time_0) if time_1 > time_0 else 0
        return x_0 + share * (x_1 - x_0), y_0 + share * (y_1 - y_0)


def frame_step_s(clip: Clip) -> float:
    """The mean time from one of a clip's frames to the next."""
    return clip.duration_s / max(clip.frames_analysed + clip.frames_dropped, 1)


def frame_rate(clip: Clip) -> float | None:
    """A file's mean rate, from its start to the end of this clip. A live run has none."""
    end_s = clip.offset_s + clip.duration_s
    if clip.time_source in LIVE_TIME_SOURCES or not end_s:
        return None
    return (clip.first_frame + clip.frames_analysed - 1) / end_s


def source_start(clip: Clip) -> datetime | None:
    """When a clip's file begins, as the master stores times. None for a live run, or if the time is a guess."""
    if clip.time_source == "modified" or clip.time_source in LIVE_TIME_SOURCES:
        return None
    return clip.start.replace(tzinfo=None) - timedelta(seconds=clip.offset_s)


def total_s(stretches: Iterable[Stretch]) -> float:
    return sum(last - first for first, last in stretches)


def _shared(ours: Sequence[Stretch], theirs: Sequence[Stretch]) -> list[Stretch]:
    shared = []
    for our_first, our_last in ours:
        for their_first, their_last in theirs:
            first = max(our_first, their_first)
            last = min(our_last, their_last)
            if last - first > _LEAST_SHARED_S:
                shared.append((first, last))
    return shared
