"""One picture's clip, counted and illustrated by the same parts as a video's."""

from typing import NamedTuple

from shoalwatch_agent.schools.crowding import sightings_in
from shoalwatch_agent.settings import MOST_FISH, CameraSettings, Site
from shoalwatch_agent.species.voting import Verdict, Voter
from shoalwatch_agent.summaries.clips import ClipBoxes, ClipBuilder
from shoalwatch_agent.summaries.gallery import Gallery
from shoalwatch_agent.summaries.paths import PathKeeper
from shoalwatch_agent.summaries.windows import ClosedWindow, FrameNote, close_window
from shoalwatch_agent.tank.metrics import TankMeter
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.video.start_time import StartTime
from shoalwatch_agent.view.monitor import Sample, UsualView, ViewMonitor
from shoalwatch_agent.view.night import NightWatch
from shoalwatch_agent.view.night import _is_grey as is_grey
from shoalwatch_sync.records import SchoolMetrics, TankMetrics

PICTURE_S = 1.0
"""What each picture stands for. MeanCount is then the mean over pictures, and the seconds observed count them."""


class Look(NamedTuple):
    frame: Frame
    masks: Masks
    view: Sample
    tracks: list[Track]
    """One for each fish."""
    given: bool
    """By a user, who could see the fish whatever the state of the view."""


class StillViewer:
    """Light and water change too much between pictures to compare them. It remembers only whether any had colour."""

    def __init__(self, camera: CameraSettings, site: Site) -> None:
        self._textured = camera.profile == "reef"
        self._usual = UsualView()
        self._night_watch = NightWatch(camera, site, self._usual, None)

    def judge(self, frame: Frame, masks: Masks, taken: StartTime) -> Sample:
        grey = is_grey(frame.picture)
        if grey is False:
            self._usual.has_colour = True
        night = bool(grey) and self._night_watch.grey_means_night(taken, 0)
        sample = ViewMonitor(masks.free, self._textured, UsualView()).sample(frame, frame.picture.y, night)
        assert sample
        return sample


def summarise(look: Look, origin: Origin, camera: CameraSettings, voter: Voter | None) -> ClipBoxes:
    window = _window(look, camera)
    record = window.as_record(0, is_last=True)
    clip = ClipBuilder(origin, 0, True, PathKeeper(look.frame.picture.y.shape[1]) if camera.is_reviewable else None)
    if camera.profile == "tank":
        meter = TankMeter(camera.tank, look.frame.picture.y.shape)
        metrics, cells = meter.measure(window, SchoolMetrics() if window.lower_bound else None)
        metrics.pop("motionless", None)
        phase = camera.tank.feeding_phase(origin.start.local(0).time())
        clip.density[phase] += cells
        # Welfare is judged by how fish move, which a picture does not show.
        record = record.model_copy(update={"tank": TankMetrics(feeding=phase, welfare="paused", **metrics)})
    counted = [presence.track for presence in window.presences]
    if voter:
        voter.keep_only(())  # Earlier pictures' tracks may have had the same numbers.
        voter.offer(counted, look.frame.picture)
        for track in counted:
            voter.vote(track)
    clip.add(window, record)
    gallery = Gallery(crops=camera.is_reviewable)
    gallery.see(look.frame, counted)
    gallery.close(window)
    return gallery.illustrated(clip.so_far(voter.verdict if voter else lambda _: Verdict(), complete=True))


def _window(look: Look, camera: CameraSettings) -> ClosedWindow:
    scale_x, scale_y = 1 / look.frame.scale
    note = FrameNote(
        number=look.frame.number,
        time_s=0.0,
        step_s=float("inf"),
        scale=(scale_x, scale_y),
        activity=float("nan"),
        damaged=False,
        crowded=len(look.tracks) > MOST_FISH and not look.given,
        skipped=0,
        sample=look.view,
    )
    window = close_window(0, [note], look.tracks, PICTURE_S, camera.tank.fish, look.given)
    shape = look.frame.picture.y.shape
    heaped = sightings_in(window, look.masks.free & camera.tank.shape(shape).mask(shape)).heaped
    return window.as_crowded() if heaped else window
