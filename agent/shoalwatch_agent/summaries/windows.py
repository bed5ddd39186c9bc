"""Ten-second windows: the point at which tracks become positions in frames, and the view decides what counts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoalwatch_agent.arrays import Boxes, Floats
from shoalwatch_agent.settings import WINDOW_S
from shoalwatch_agent.tracking.roll_call import reported
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.view.monitor import Sample, summarise
from shoalwatch_sync.records import View, Window

MOTIONLESS, KEYPOINTS = 5, slice(6, None)
"""Seconds without stirring; and x, y and confidence for each keypoint, snout first. NaN where not measured."""

_GAP_S = 0.5
_CORRUPT_SHARE = 0.25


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


class Presence(NamedTuple):
    track: Track
    frames: NDArray[np.intp]
    """Indices among the window's frames."""
    boxes: Boxes
    """In working pixels. A tank's have the further columns `MOTIONLESS` and `KEYPOINTS`."""


@dataclass(frozen=True)
class ClosedWindow:
    index: int
    numbers: NDArray[np.int64]
    times_s: Floats
    scales: Floats
    end_s: float
    observed_s: Floats
    """How long each frame stands for; zero where the camera could not see."""
    view: View
    view_s: Counter[View]
    dropped: int
    damaged: int
    activity: float | None
    samples: list[Sample]
    presences: list[Presence]
    lower_bound: bool = False
    """More fish were in view than could be counted."""

    def as_crowded(self) -> "ClosedWindow":
        """Any state but `clear` still has something to tell, and stands."""
        view_s = self.view_s.copy()
        if "clear" in view_s:
            view_s["crowded"] += view_s.pop("clear")
        return replace(self, lower_bound=True, view=prevailing(view_s), view_s=view_s)

    def as_record(self, clip_offset_s: int, is_last: bool) -> Window:
        start_s, observed_s = self.index * WINDOW_S - clip_offset_s, float(self.observed_s.sum())
        in_view = np.zeros(len(self.times_s), int)
        for presence in self.presences:
            in_view[presence.frames] += 1
        return Window(
            start_s=start_s,
            end_s=round(min(self.end_s - clip_offset_s, start_s + WINDOW_S), 3) if is_last else start_s + WINDOW_S,
            observed_s=round(min(observed_s, WINDOW_S), 3),
            view=self.view,
            fish=round(float(in_view @ self.observed_s) / observed_s, 3) if observed_s else None,
            max_n=int(in_view.max()) if observed_s else None,
            activity=None if self.activity is None else round(self.activity, 3),
            measures=summarise(self.samples, self.damaged / len(in_view)),
            lower_bound=self.lower_bound,
        )

    def rows(self, presence: Presence) -> Floats:
        """As in `ClipBoxes`, in the original's pixels."""
        track, frames, boxes = presence
        boxes, scales = boxes.copy(), self.scales[frames]
        for axis in range(2):
            boxes[:, [axis, axis + 2, *range(KEYPOINTS.start + axis, boxes.shape[1], 3)]] *= scales[:, axis, None]
        return np.column_stack([self.numbers[frames], self.times_s[frames], np.full(len(frames), track.number), boxes])


def close_window(
    index: int,
    notes: Sequence[FrameNote],
    tracks: Sequence[Track],
    usual_step_s: float,
    stock: int | None,
    given: bool = False,
    steady: bool = False,
) -> ClosedWindow:
    """`usual_step_s` serves when the window has too few frames to tell its own frame rate.

    Where the boxes are `given`, someone could see the fish, whatever the state of the view. In a tank, the number of
    fish in view is `steady`.
    """
    columns: list[NDArray[Any]] = [np.array(column) for column in list(zip(*notes, strict=True))[:-1]]
    numbers, times_s, steps_s, scales, activity, damaged, crowded, skipped = columns
    known = np.isfinite(steps_s)
    usual_s = float(np.median(steps_s[known])) if known.sum() >= 5 else usual_step_s
    gap = steps_s > max(_GAP_S, 2.5 * usual_s)
    lasts_s = np.where(gap, usual_s, steps_s)
    dropped = int(np.maximum((steps_s[known] / usual_s + 0.25).astype(int) - 1, skipped[known]).sum())

    corrupt = damaged & (damaged.mean() >= _CORRUPT_SHARE)
    sees = np.array([note.sample.sees for note in notes]) & ~corrupt | given
    stirring = sees & np.isfinite(activity)
    view_s: Counter[View] = Counter()
    for note, is_corrupt, seconds in zip(notes, corrupt.tolist(), lasts_s.tolist(), strict=True):
        view_s["corrupt" if is_corrupt else note.sample.state] += seconds

    window = ClosedWindow(
        index,
        numbers,
        times_s,
        scales,
        float(times_s[-1] + lasts_s[-1]),
        lasts_s * sees,
        prevailing(view_s),
        view_s,
        dropped,
        int(damaged.sum()),
        float(activity[stirring].mean()) if stirring.any() else None,
        list({id(note.sample): note.sample for note in notes}.values()),
        list(_presences(tracks, times_s, sees, steady, stock)),
    )
    return window.as_crowded() if (crowded & sees).any() else window


def _presences(
    tracks: Sequence[Track], times_s: Floats, sees: Floats, steady: bool, stock: int | None
) -> Iterator[Presence]:
    if not tracks:
        return
    positions = [track.positions(times_s) for track in tracks]
    frames, boxes, missing = map(np.concatenate, zip(*positions, strict=True))
    kept = sees[frames]
    kept[kept] = reported(frames[kept], boxes[kept], missing[kept], times_s, steady and not tracks[0].given, stock)
    end = 0
    for track, (own, _, _) in zip(tracks, positions, strict=True):
        rows = end + np.flatnonzero(kept[end : end + len(own)])
        end += len(own)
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
