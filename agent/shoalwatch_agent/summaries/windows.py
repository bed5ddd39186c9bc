"""Ten-second windows: the point at which tracks become positions in frames, and the view decides what counts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoalwatch_agent.arrays import Boxes, Floats
from shoalwatch_agent.settings import WINDOW_S
from shoalwatch_agent.tracking.reporting import reported
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.view.samples import Sample, summarise
from shoalwatch_sync.records import SchoolMetrics, TankMetrics, View, Window

_FEWEST_STEPS = 5  # From which a window can tell its own frame rate.
_GAP_S = 0.5
_GAP_STEPS = 2.5  # A gap in the video is longer than this many usual steps, and than `_GAP_S`.
_JITTER_STEPS = 0.25  # A frame may come this early and still stand for a whole step.
_CORRUPT_SHARE = 0.25  # Where this share of a window's frames are damaged, those are not observed.


def window_at(time_s: float) -> int:
    """The index of the window that a time lies in. A frame that is due on a boundary may fall just short of it."""
    return int((time_s + 1e-6) // WINDOW_S)


class FrameNote(NamedTuple):
    """What is kept of a frame until its window closes."""

    number: int
    time_s: float
    step_s: float
    """Until the next frame, or infinite for the last."""
    scale: tuple[float, float]
    """From working pixels to the original's."""
    activity: float
    damaged: bool
    crowded: bool
    """More fish were found than are followed."""
    skipped: int
    """How many frames after this one were dropped to keep up."""
    sample: Sample


class Poses(NamedTuple):
    """One fish's, with a row for each of its boxes. A value that was not measured is NaN."""

    motionless_s: Floats
    keypoints: Floats
    """By box, by keypoint from the snout, and by x, y and confidence. They are in working pixels."""


class Presence(NamedTuple):
    """One track within one window."""

    track: Track
    frames: NDArray[np.intp]
    """Indices among the window's frames."""
    boxes: Boxes
    """In working pixels."""
    poses: Poses | None = None


class WindowPlace(NamedTuple):
    """Where a window lies in its video."""

    index_in_video: int
    clip_offset_s: int
    ends_clip: bool
    is_last: bool
    """Of the whole video."""

    @property
    def from_s(self) -> int:
        return self.index_in_video * WINDOW_S

    @property
    def until_s(self) -> int:
        return self.from_s + WINDOW_S


ONLY_WINDOW = WindowPlace(0, 0, ends_clip=True, is_last=True)


@dataclass(frozen=True, kw_only=True)
class ClosedWindow:
    place: WindowPlace
    numbers: NDArray[np.int64]
    """Of its frames, as the three arrays that follow are."""
    times_s: Floats
    scales: Floats
    observed_s: Floats
    """How long each frame stands for; zero where the camera could not see."""
    end_s: float
    """Of its last frame."""
    view_s: Counter[View]
    dropped: int
    damaged: int
    activity: float | None
    samples: list[Sample]
    presences: list[Presence]
    presences_in_a_school: Callable[[], list[Presence]] | None = None
    """With the faint tracks too, which in a school are nearly always fish. Few windows need them worked out."""
    lower_bound: bool = False
    """More fish were in view than could be counted."""
    school: SchoolMetrics | None = None
    tank: TankMetrics | None = None

    def with_faint_tracks(self) -> "ClosedWindow":
        return replace(self, presences=self.presences_in_a_school()) if self.presences_in_a_school else self

    def as_crowded(self) -> "ClosedWindow":
        """Any state but `clear` still has something to tell, and stands."""
        view_s = self.view_s.copy()
        if "clear" in view_s:
            view_s["crowded"] += view_s.pop("clear")
        return replace(self, lower_bound=True, view_s=view_s)

    def as_record(self) -> Window:
        start_s = self.place.from_s - self.place.clip_offset_s
        end_s: float = start_s + WINDOW_S
        if self.place.is_last:
            end_s = round(min(self.end_s - self.place.clip_offset_s, end_s), 3)
        observed_s = float(self.observed_s.sum())
        in_view = np.zeros(len(self.times_s), int)
        for presence in self.presences:
            in_view[presence.frames] += 1
        return Window(
            start_s=start_s,
            end_s=end_s,
            observed_s=round(min(observed_s, WINDOW_S), 3),
            view=prevailing(self.view_s),
            fish=round(float(in_view @ self.observed_s) / observed_s, 3) if observed_s else None,
            max_n=int(in_view.max()) if observed_s else None,
            activity=None if self.activity is None else round(self.activity, 3),
            measures=summarise(self.samples, self.damaged / len(in_view)),
            lower_bound=self.lower_bound,
            school=self.school,
            tank=self.tank,
        )


def close_window(
    place: WindowPlace,
    notes: Sequence[FrameNote],
    tracks: Sequence[Track],
    usual_step_s: float,
    *,
    stock: int | None = None,
    given: bool = False,
    steady: bool = False,
) -> ClosedWindow:
    """`usual_step_s` serves when the window has too few frames to tell its own frame rate.

    Where the boxes are `given`, someone could see the fish, whatever the state of the view. In a tank, the number of
    fish in view is `steady`, and never more than its `stock`.
    """
    times_s = np.array([note.time_s for note in notes])
    lasts_s, dropped = _durations(notes, usual_step_s)
    damaged = np.array([note.damaged for note in notes])
    corrupt = damaged & (damaged.mean() >= _CORRUPT_SHARE)
    sees = (np.array([note.sample.sees for note in notes]) & ~corrupt) | given

    view_s: Counter[View] = Counter()
    for note, is_corrupt, seconds in zip(notes, corrupt.tolist(), lasts_s.tolist(), strict=True):
        view_s["corrupt" if is_corrupt else note.sample.state] += seconds
    activity = np.array([note.activity for note in notes])
    has_activity = sees & np.isfinite(activity)

    window = ClosedWindow(
        place=place,
        numbers=np.array([note.number for note in notes]),
        times_s=times_s,
        scales=np.array([note.scale for note in notes]),
        observed_s=lasts_s * sees,
        end_s=float(times_s[-1] + lasts_s[-1]),
        view_s=view_s,
        dropped=dropped,
        damaged=int(damaged.sum()),
        activity=float(activity[has_activity].mean()) if has_activity.any() else None,
        samples=list({note.sample.time_s: note.sample for note in notes}.values()),
        presences=list(_presences(tracks, times_s, sees, steady, stock)),
    )
    crowded = np.array([note.crowded for note in notes])
    return window.as_crowded() if (crowded & sees).any() else window


def _durations(notes: Sequence[FrameNote], usual_step_s: float) -> tuple[Floats, int]:
    """How long each frame stands for, and how many frames are missing between them."""
    steps_s = np.array([note.step_s for note in notes])
    known = np.isfinite(steps_s)
    if known.sum() >= _FEWEST_STEPS:
        usual_step_s = float(np.median(steps_s[known]))
    is_before_a_gap = steps_s > max(_GAP_S, _GAP_STEPS * usual_step_s)
    missing = (steps_s[known] / usual_step_s + _JITTER_STEPS).astype(int) - 1
    skipped = np.array([note.skipped for note in notes])[known]
    return np.where(is_before_a_gap, usual_step_s, steps_s), int(np.maximum(missing, skipped).sum())


def _presences(
    tracks: Sequence[Track], times_s: Floats, sees: Floats, steady: bool, stock: int | None
) -> Iterator[Presence]:
    if not tracks:
        return
    positions = [track.positions(times_s) for track in tracks]
    frames, boxes, missing = map(np.concatenate, zip(*positions, strict=True))
    kept = sees[frames]
    kept[kept] = reported(frames[kept], boxes[kept], missing[kept], times_s, steady and not tracks[0].given, stock)
    start = 0
    for track, (own_frames, _, _) in zip(tracks, positions, strict=True):
        rows = start + np.flatnonzero(kept[start : start + len(own_frames)])
        start += len(own_frames)
        if len(rows):
            yield Presence(track, frames[rows], boxes[rows])


def prevailing(view_s: Counter[View]) -> View:
    """The state that lasted longest, with two exceptions.

    A move is always told, because it changes all that follows. So is night mode, where the view would otherwise pass
    for a good one by day, so that no count made at night is taken for one.
    """
    if view_s["moved"]:
        return "moved"
    longest = view_s.most_common(1)[0][0]
    return "night" if view_s["night"] and longest in ("clear", "crowded") else longest
