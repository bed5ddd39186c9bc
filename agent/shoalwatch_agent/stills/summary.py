"""One picture's clip, counted and illustrated by the same parts as a video's."""

from typing import NamedTuple

from shoalwatch_agent.clips import ClipBoxes, ClipBuilder
from shoalwatch_agent.detection.masks import Masks
from shoalwatch_agent.gallery import Gallery
from shoalwatch_agent.origin import Origin
from shoalwatch_agent.settings import MOST_FISH, CameraSettings
from shoalwatch_agent.species.voting import Verdict, Voter
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.view import Sample, UsualView, ViewMonitor
from shoalwatch_agent.windows import ClosedWindow, FrameNote, close_window
from shoalwatch_sync.records import TankMetrics

PICTURE_S = 1.0
"""What each picture stands for. MeanCount is then the mean over pictures, and the seconds observed count them."""


class Look(NamedTuple):
    frame: Frame
    view: Sample
    tracks: list[Track]
    """One for each fish."""
    given: bool
    """By a user, who could see the fish whatever the state of the view."""


def judge_view(frame: Frame, masks: Masks, camera: CameraSettings) -> Sample:
    """With no earlier picture to go by: light and water change too much from one to the next."""
    monitor = ViewMonitor(masks.free, camera.profile == "reef", UsualView())
    sample = monitor.sample(frame, frame.picture.y)
    assert sample
    return sample


def summarise(look: Look, origin: Origin, camera: CameraSettings, voter: Voter | None) -> ClipBoxes:
    window = _window(look, camera)
    record = window.as_record(0, is_last=True)
    if camera.profile == "tank":  # Welfare is judged by how fish move, which a picture does not show.
        phase = camera.tank.feeding_phase(origin.start.local(0).time())
        record = record.model_copy(update={"tank": TankMetrics(feeding=phase, welfare="paused")})
    counted = [presence.track for presence in window.presences]
    if voter:
        voter.keep_only(())  # Earlier pictures' tracks may have had the same numbers.
        voter.offer(counted, look.frame.picture)
        for track in counted:
            voter.vote(track)
    clip = ClipBuilder(origin, 0, keep_boxes=True)
    clip.add(window, record)
    gallery = Gallery(crops=camera.names_species or camera.profile == "reef")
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
    return close_window(0, [note], look.tracks, PICTURE_S, camera.tank.fish, look.given)
