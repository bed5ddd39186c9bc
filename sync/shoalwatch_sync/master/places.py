"""Where and when a fish was in the footage, in terms that no analysis owns."""

from bisect import bisect
from collections.abc import Sequence
from math import hypot
from typing import Self

from pydantic import BaseModel

from shoalwatch_sync.records import LIVE_TIME_SOURCES, Clip, Sighting, TrackPath

_NEAR_LENGTHS = 0.9
_NEAR_WIDTHS = 0.012  # What rounding and interpolation may cost, however small the fish.
_MOST_UNLIKE_SIZES = 3.0
_OTHER_RATE = 0.03


class Place(BaseModel):
    """Times are seconds since the start of the file or the run. Lengths are shares of the picture's width."""

    present: list[tuple[float, float]]
    """Each stretch in view, to the end of its last frame."""
    points: list[tuple[float, float, float]] = []
    """Time, x and y of its centre. There are none if the device sent no path."""
    size: float = 0
    frame_rate: float | None = None
    """Of a file, as its times were then read. A corrected rate stretches them."""
    guess: str | None = None
    """The machine's name for it, which tells apart fish that have no path and were in view together."""

    @classmethod
    def of(cls, clip: Clip, seen: Sighting, path: TrackPath | None) -> Self:
        offset_s, step_s = clip.offset_s, frame_step_s(clip)
        return cls(
            present=[(offset_s + first, offset_s + last + step_s) for first, last in seen.present],
            points=[(offset_s + tenths / 10, x / 1000, y / 1000) for tenths, x, y in (path.points if path else ())],
            size=path.size / 1000 if path else 0,
            frame_rate=frame_rate(clip),
            guess=seen.species,
        )

    @property
    def length_s(self) -> float:
        return sum(last - first for first, last in self.present)

    def within(self, clip: Clip) -> Self:
        """By this clip's reading of the time, and only as far as the clip reaches."""
        rate = frame_rate(clip)
        stretch = self.frame_rate / rate if self.frame_rate and rate else 1
        if abs(stretch - 1) < _OTHER_RATE:
            stretch = 1
        present = [(first * stretch, last * stretch) for first, last in self.present]
        changes = {
            "present": _shared(present, [(clip.offset_s, clip.offset_s + clip.duration_s)]),
            "points": [(time_s * stretch, x, y) for time_s, x, y in self.points],
        }
        return self.model_copy(update=changes)

    def shared_s(self, other: "Place") -> float:
        """For how long both were in view."""
        return sum(last - first for first, last in _shared(self.present, other.present))

    def together_s(self, other: "Place") -> tuple[float, float]:
        """For how long both were at one spot, and their mean distance then, in lengths. Both need paths."""
        shared = _shared(self.present, other.present)
        shared_s = sum(last - first for first, last in shared)
        larger, smaller = max(self.size, other.size), min(self.size, other.size)
        if not shared or larger > _MOST_UNLIKE_SIZES * smaller + _NEAR_WIDTHS:
            return 0, 0
        reach = _NEAR_LENGTHS * larger + _NEAR_WIDTHS
        # Paths have their points on nested grids of time, so both are exact at those of the longer one.
        longer = max(self, other, key=lambda place: place.points[-1][0] - place.points[0][0])
        times_s = [t for t, _, _ in longer.points if any(first - 0.1 <= t <= last for first, last in shared)]
        times_s = times_s or [(first + last) / 2 for first, last in shared]
        distances = [hypot(*(a - b for a, b in zip(self._at(t), other._at(t), strict=True))) for t in times_s]
        near = [distance / reach for distance in distances if distance <= reach]
        return shared_s * len(near) / len(times_s), sum(near) / max(len(near), 1)

    def _at(self, time_s: float) -> tuple[float, float]:
        after = bisect(self.points, (time_s,))
        time_0, x_0, y_0 = self.points[max(after - 1, 0)]
        time_1, x_1, y_1 = self.points[min(after, len(self.points) - 1)]
        share = (time_s - time_0) / (time_1 - time_0) if time_1 > time_0 else 0
        return x_0 + share * (x_1 - x_0), y_0 + share * (y_1 - y_0)


def frame_step_s(clip: Clip) -> float:
    return clip.duration_s / max(clip.frames_analysed + clip.frames_dropped, 1)


def frame_rate(clip: Clip) -> float | None:
    """A file's mean rate, from its start to the end of this clip."""
    end_s = clip.offset_s + clip.duration_s
    if clip.time_source in LIVE_TIME_SOURCES or not end_s:
        return None
    return (clip.first_frame + clip.frames_analysed - 1) / end_s


def _shared(ours: Sequence[tuple[float, float]], theirs: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    pairs = ((max(a[0], b[0]), min(a[1], b[1])) for a in ours for b in theirs)
    return [(first, last) for first, last in pairs if last - first > 1e-3]
