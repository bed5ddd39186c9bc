"""Holding frames and tracks until they can be judged, and closing windows and clips when they can."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile

from shoalwatch_agent.alerts.camera_alerts import CameraAlerts
from shoalwatch_agent.behaviour.watch import BehaviourWatch
from shoalwatch_agent.schools.meter import SchoolMeter
from shoalwatch_agent.settings import WINDOW_S, CameraSettings
from shoalwatch_agent.species.voting import Verdict, Voter
from shoalwatch_agent.summaries.clips import ClipBoxes, ClipBuilder
from shoalwatch_agent.summaries.gallery import Gallery
from shoalwatch_agent.summaries.paths import PathKeeper
from shoalwatch_agent.summaries.windows import ClosedWindow, FrameNote, close_window
from shoalwatch_agent.tank.metrics import TankMeter
from shoalwatch_agent.tracking.company import (
    ALONE,
    IN_A_SCHOOL,
    IN_A_TANK,
    IN_COMPANY,
    PLAIN_CERTAINTY,
    enough_certainty,
)
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Picture
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.view.monitor import PERSISTS_S
from shoalwatch_sync.records import Alert, SchoolMetrics, TankMetrics

_COMPANY_S = 30.0
_CHECKPOINT_S = 20
_LAG_S = PERSISTS_S
"""A window closes this long after its end. By then its view is settled, and a missing fish is back or lost."""


def _window_of(note: FrameNote) -> int:
    return int((note.time_s + 1e-6) // WINDOW_S)


class Summariser:
    def __init__(
        self,
        origin: Origin,
        camera: CameraSettings,
        shape: tuple[int, ...],
        voter: Voter | None,
        lookout: CameraAlerts,
        keep_boxes: bool,
        gallery: Gallery | None,
        behaviour: BehaviourWatch | None,
        given: bool,
    ) -> None:
        """With a `gallery`, it also yields checkpoints of the clip in progress."""
        self._gallery, self._behaviour, self._given, self._checkpoint_s = gallery, behaviour, given, 0.0
        self._origin, self._camera, self._voter, self._lookout, self._keep_boxes = (
            origin,
            camera,
            voter,
            lookout,
            keep_boxes,
        )
        self._meter = TankMeter(camera.tank, shape) if camera.profile == "tank" else None
        self._schools = SchoolMeter(Masks(camera.detection.masks, shape).free & camera.tank.shape(shape).mask(shape))
        self._width = shape[1]
        self._notes: list[FrameNote] = []
        self._tracks: dict[int, Track] = {}
        self._clip: ClipBuilder | None = None
        self._steps_s: list[float] = []
        self._company_s = -float("inf")

    def saw(self, tracks: Sequence[Track], picture: Picture) -> None:
        for track in tracks:
            self._tracks[track.number] = track
        if self._voter:
            self._voter.offer(tracks, picture)

    def note(self, note: FrameNote, picture: Picture) -> Iterator[Alert | ClipBoxes]:
        self._notes.append(note)
        self._schools.shots.add(note.time_s, picture.y, note.sample)
        while note.time_s >= (_window_of(self._notes[0]) + 1) * WINDOW_S + _LAG_S:
            yield from self._close()

    def finish(self) -> Iterator[Alert | ClipBoxes]:
        while self._notes:
            yield from self._close()

    def _close(self) -> Iterator[Alert | ClipBoxes]:
        clip_s, voter = self._camera.clip_s, self._voter
        window, school = self._next_window()
        clip = self._clip or self._new_clip(window.index * WINDOW_S // clip_s * clip_s)
        yield from self._lookout.check_damage(window, self._origin, is_last=not self._notes)
        record = window.as_record(clip.offset_s, is_last=not self._notes).model_copy(update={"school": school})
        if self._meter:
            metrics, cells = self._meter.measure(window, school)
            phase = self._camera.tank.feeding_phase(self._origin.start.local((window.index + 0.5) * WINDOW_S).time())
            clip.density[phase] += cells
            tank = TankMetrics(feeding=phase, **metrics)
            state, alerts = self._lookout.check_window(
                record.model_copy(update={"tank": tank}), clip.offset_s, self._origin
            )
            record = record.model_copy(update={"tank": tank.model_copy(update={"welfare": state})})
            yield from alerts
        if voter:
            for presence in window.presences:
                voter.vote(presence.track)
        clip.add(window, record)
        ends = not self._notes or _window_of(self._notes[0]) * WINDOW_S >= clip.offset_s + clip_s
        self._clip = None if ends else clip
        end_s, gallery = (window.index + 1) * WINDOW_S, self._gallery
        for watcher in (gallery, self._behaviour):
            if watcher:
                watcher.close(window)
        if ends or (gallery and end_s >= self._checkpoint_s + _CHECKPOINT_S):
            self._checkpoint_s = end_s
            result = clip.so_far(voter.verdict if voter else lambda _: Verdict(), complete=ends)
            if self._behaviour:
                result = replace(
                    result, clip=result.clip.model_copy(update={"behaviour": self._behaviour.summary(result.clip)})
                )
            yield gallery.illustrated(result) if gallery and ends else result
        self._forget_before(end_s)

    def _new_clip(self, offset_s: int) -> ClipBuilder:
        paths = PathKeeper(self._width) if self._camera.is_reviewable else None
        return ClipBuilder(self._origin, offset_s, self._keep_boxes, paths)

    def _next_window(self) -> tuple[ClosedWindow, SchoolMetrics | None]:
        index = _window_of(self._notes[0])
        notes = list(takewhile(lambda note: _window_of(note) == index, self._notes))
        del self._notes[: len(notes)]
        self._steps_s = [*self._steps_s, *(note.step_s for note in notes if note.step_s < float("inf"))][-15:]
        steps_s = sorted(self._steps_s) or [1 / (self._camera.fps or 25)]
        step_s = steps_s[(len(steps_s) - 1) // 2]

        def closed(least_certainty: float, steady: bool) -> ClosedWindow:
            confirmed = [track for track in self._tracks.values() if track.confirmed(least_certainty)]
            return close_window(index, notes, confirmed, step_s, self._camera.tank.fish, self._given, steady)

        window = closed(self._least_certainty(notes[-1].time_s), steady=self._meter is not None)
        # In a school a faint track is nearly always a fish, and their number is anything but steady.
        fuller = cache(partial(closed, enough_certainty(self._camera.tracking.least_certainty, IN_A_SCHOOL), False))
        school = self._schools.measure(window, fuller)
        return fuller().as_crowded() if school else window, school

    def _least_certainty(self, time_s: float) -> float:
        if any(track.confirmed(PLAIN_CERTAINTY) for track in self._tracks.values()):
            self._company_s = time_s
        odds = IN_COMPANY if time_s - self._company_s < _COMPANY_S else ALONE
        return enough_certainty(self._camera.tracking.least_certainty, IN_A_TANK if self._meter else odds)

    def _forget_before(self, end_s: float) -> None:
        self._tracks = {number: track for number, track in self._tracks.items() if track.times_s[-1] >= end_s - _LAG_S}
        for track in self._tracks.values():
            track.forget_before(end_s)
        for keeper in (self._voter, self._gallery, self._behaviour):
            if keeper:
                keeper.keep_only(self._tracks.keys() | (self._clip.stays.keys() if self._clip else ()))
