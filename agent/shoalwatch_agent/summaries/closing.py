"""Holding frames and tracks until they can be judged, and deciding which tracks count in each window."""

import math
import statistics
from collections import deque
from dataclasses import replace
from functools import cache
from itertools import takewhile

from shoalwatch_agent.settings import WINDOW_S, CameraSettings
from shoalwatch_agent.summaries.stage import Moment
from shoalwatch_agent.summaries.windows import ClosedWindow, FrameNote, Presence, WindowPlace, close_window, window_at
from shoalwatch_agent.tracking import company
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.view.samples import PERSISTS_S

_LAG_S = PERSISTS_S
"""A window closes this long after its end. By then its view is settled, and a missing fish is back or lost."""
_COMPANY_S = 30.0  # For so long after a plain fish, a faint one is in company.
_REMEMBERED_STEPS = 15
_ASSUMED_FPS = 25


def note_of(moment: Moment) -> FrameNote:
    frame = moment.frame
    height, width = frame.picture.y.shape
    return FrameNote(
        number=frame.number,
        time_s=frame.time_s,
        step_s=moment.step.next_s - frame.time_s,
        scale=(frame.source_size[0] / width, frame.source_size[1] / height),
        activity=moment.view.activity,
        damaged=frame.damaged,
        crowded=moment.crowded,
        skipped=moment.step.skipped,
        sample=moment.view.sample,
    )


class WindowCloser:
    def __init__(self, camera: CameraSettings, boxes_are_given: bool) -> None:
        self._camera = camera
        self._boxes_are_given = boxes_are_given
        self._notes: list[FrameNote] = []
        self._tracks: dict[int, Track] = {}
        self._steps_s: deque[float] = deque(maxlen=_REMEMBERED_STEPS)
        self._plain_fish_s = -math.inf

    @property
    def has_frames(self) -> bool:
        return bool(self._notes)

    def add(self, moment: Moment) -> None:
        for relabelling in moment.view.relabellings:
            self._notes = [note._replace(sample=relabelling.applied_to(note.sample)) for note in self._notes]
        self._notes.append(note_of(moment))
        for track in moment.tracks:
            self._tracks[track.number] = track

    def is_due(self, now_s: float) -> bool:
        """Whether the oldest window can be closed."""
        return now_s >= (window_at(self._notes[0].time_s) + 1) * WINDOW_S + _LAG_S

    def close(self) -> ClosedWindow:
        """The oldest window."""
        index = window_at(self._notes[0].time_s)
        notes = list(takewhile(lambda note: window_at(note.time_s) == index, self._notes))
        del self._notes[: len(notes)]
        place = self._place_of(index)
        step_s = self._usual_step_s(notes)

        def closed(odds: float, steady: bool) -> ClosedWindow:
            least_certainty = company.enough_certainty(self._camera.tracking.least_certainty, odds)
            tracks = [track for track in self._tracks.values() if track.confirmed(least_certainty)]
            stock = self._camera.tank.fish
            return close_window(place, notes, tracks, step_s, stock=stock, given=self._boxes_are_given, steady=steady)

        @cache
        def in_a_school() -> list[Presence]:
            return closed(company.IN_A_SCHOOL, steady=False).presences

        if self._camera.traits.is_enclosed:
            window = closed(company.IN_A_TANK, steady=True)
        else:
            window = closed(self._odds_in_the_open(notes[-1].time_s), steady=False)
        return replace(window, presences_in_a_school=in_a_school)

    def forget_before(self, time_s: float) -> set[int]:
        """Gives the numbers of the tracks that may still be in later windows."""
        self._tracks = {number: track for number, track in self._tracks.items() if track.times_s[-1] >= time_s - _LAG_S}
        for track in self._tracks.values():
            track.forget_before(time_s)
        return set(self._tracks)

    def _place_of(self, index: int) -> WindowPlace:
        """Call it once the window's own notes are gone."""
        clip_s = self._camera.clip_s
        clip_offset_s = index * WINDOW_S // clip_s * clip_s
        is_last = not self._notes
        ends_clip = is_last or window_at(self._notes[0].time_s) * WINDOW_S >= clip_offset_s + clip_s
        return WindowPlace(index, clip_offset_s, ends_clip=ends_clip, is_last=is_last)

    def _usual_step_s(self, notes: list[FrameNote]) -> float:
        self._steps_s.extend(note.step_s for note in notes if math.isfinite(note.step_s))
        if not self._steps_s:
            return 1 / (self._camera.fps or _ASSUMED_FPS)
        return statistics.median_low(self._steps_s)

    def _odds_in_the_open(self, time_s: float) -> float:
        if any(track.confirmed(company.PLAIN_CERTAINTY) for track in self._tracks.values()):
            self._plain_fish_s = time_s
        return company.IN_COMPANY if time_s - self._plain_fish_s < _COMPANY_S else company.ALONE
