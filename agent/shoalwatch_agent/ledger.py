"""Holding frames and tracks until they can be judged, and closing windows and clips when they can."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from shoalwatch_agent.clips import ClipBoxes, ClipBuilder
from shoalwatch_agent.origin import Origin
from shoalwatch_agent.settings import WINDOW_S, CameraSettings
from shoalwatch_agent.species.voting import Verdict, Voter
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Picture
from shoalwatch_agent.view import PERSISTS_S
from shoalwatch_agent.windows import FrameNote, close_window

_LAG_S = PERSISTS_S
"""A window closes this long after its end. By then its view is settled, and a missing fish is back or lost."""


def _window_of(note: FrameNote) -> int:
    return int((note.time_s + 1e-6) // WINDOW_S)


class Ledger:
    def __init__(self, origin: Origin, camera: CameraSettings, voter: Voter | None, keep_boxes: bool) -> None:
        self._origin, self._camera, self._voter, self._keep_boxes = origin, camera, voter, keep_boxes
        self._notes: list[FrameNote] = []
        self._tracks: dict[int, Track] = {}
        self._clip: ClipBuilder | None = None
        self._usual_step_s = 1 / (camera.fps or 25)
        self._steps_s: list[float] = []

    def saw(self, tracks: Sequence[Track], picture: Picture) -> None:
        for track in tracks:
            self._tracks[track.number] = track
        if self._voter:
            self._voter.offer(tracks, picture)

    def note(self, note: FrameNote) -> Iterator[ClipBoxes]:
        self._notes.append(note)
        while note.time_s >= (_window_of(self._notes[0]) + 1) * WINDOW_S + _LAG_S:
            yield from self._close_window()

    def finish(self) -> Iterator[ClipBoxes]:
        while self._notes:
            yield from self._close_window()

    def _close_window(self) -> Iterator[ClipBoxes]:
        index, clip_s = _window_of(self._notes[0]), self._camera.clip_s
        notes = list(takewhile(lambda note: _window_of(note) == index, self._notes))
        del self._notes[: len(notes)]
        self._steps_s = [*self._steps_s, *(note.step_s for note in notes if note.step_s < float("inf"))][-15:]
        usual_step_s = sorted(self._steps_s)[(len(self._steps_s) - 1) // 2] if self._steps_s else self._usual_step_s
        confirmed = [track for track in self._tracks.values() if track.confirmed(self._camera.tracking.least_certainty)]
        window = close_window(index, notes, confirmed, usual_step_s)
        if self._voter:
            for presence in window.presences:
                self._voter.vote(presence.track)

        clip = self._clip or ClipBuilder(self._origin, index * WINDOW_S // clip_s * clip_s, self._keep_boxes)
        clip.add(window, is_last=not self._notes)
        ends = not self._notes or _window_of(self._notes[0]) * WINDOW_S >= clip.offset_s + clip_s
        self._clip = None if ends else clip
        if ends:
            yield clip.finish(self._voter.verdict if self._voter else lambda _: Verdict())

        end_s = (index + 1) * WINDOW_S
        self._tracks = {number: track for number, track in self._tracks.items() if track.times_s[-1] >= end_s - _LAG_S}
        for track in self._tracks.values():
            track.forget_before(end_s)
        if self._voter:
            self._voter.keep_only(self._tracks.keys() | (self._clip.stays.keys() if self._clip else ()))
