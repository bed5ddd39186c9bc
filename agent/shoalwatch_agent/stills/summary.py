"""One picture's clip, counted and illustrated by the same stages as a video's."""

import math

from shoalwatch_agent.schools.crowding import sightings_in
from shoalwatch_agent.settings import MOST_FISH, CameraSettings, Site
from shoalwatch_agent.species.voting import Voter
from shoalwatch_agent.summaries.clips import ClipBoxes, ClipBuilder
from shoalwatch_agent.summaries.closing import note_of
from shoalwatch_agent.summaries.gallery import GalleryStage
from shoalwatch_agent.summaries.naming import NamingStage
from shoalwatch_agent.summaries.paths import PathStage
from shoalwatch_agent.summaries.stage import Moment, Stage
from shoalwatch_agent.summaries.windows import ONLY_WINDOW, ClosedWindow, close_window
from shoalwatch_agent.tank.stage import StillTankStage
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.video.start_time import StartTime
from shoalwatch_agent.view.mending import Step
from shoalwatch_agent.view.monitor import ViewMonitor
from shoalwatch_agent.view.night import NightWatch, is_grey
from shoalwatch_agent.view.samples import Sample
from shoalwatch_agent.view.usual import UsualView
from shoalwatch_agent.view.viewer import FrameView

PICTURE_S = 1.0
"""What each picture stands for. MeanCount is then the mean over pictures, and the seconds observed count them."""


class StillViewer:
    """Light and water change too much between pictures to compare them. It remembers only whether any had colour."""

    def __init__(self, camera: CameraSettings, site: Site) -> None:
        self._is_textured = camera.traits.is_textured
        self._usual = UsualView()
        self._night_watch = NightWatch(camera, site, self._usual, None)

    def judge(self, frame: Frame, masks: Masks, taken: StartTime) -> Sample:
        grey = is_grey(frame.picture)
        if grey is False:
            self._usual.has_colour = True
        night = bool(grey) and self._night_watch.grey_means_night(taken, 0)
        judgement = ViewMonitor(masks.free, self._is_textured, UsualView()).judge(frame, frame.picture.y, night)
        assert judgement
        return judgement.sample


def summarise(
    frame: Frame,
    sample: Sample,
    tracks: list[Track],
    *,
    given: bool,
    origin: Origin,
    camera: CameraSettings,
    voter: Voter | None,
) -> ClipBoxes:
    """There is a track for each fish. If they are `given`, a user could see them whatever the state of the view."""
    moment = Moment(
        step=Step(frame, take=None, next_s=math.inf, skipped=0),
        view=FrameView(sample, is_fresh=True, activity=math.nan),
        tracks=tracks,
        scenery=frame.picture,
        crowded=len(tracks) > MOST_FISH and not given,
    )
    window = _window(moment, camera, given)
    counted = moment._replace(tracks=[presence.track for presence in window.presences])
    naming = NamingStage(voter)
    naming.keep_only(())  # Earlier pictures' tracks may have had the same numbers.
    stages = [naming, *_other_stages(camera, frame.picture.y.shape, origin)]
    for stage in stages:
        stage.see(counted)
        window = stage.add_to_window(window)
    clip = ClipBuilder(origin, offset_s=0, keeps_boxes=True)
    clip.add(window)
    result = clip.so_far(naming.verdict_of, complete=True)
    for stage in stages:
        result = stage.add_to_clip(result)
    return result


def _window(moment: Moment, camera: CameraSettings, given: bool) -> ClosedWindow:
    window = close_window(ONLY_WINDOW, [note_of(moment)], moment.tracks, PICTURE_S, stock=camera.tank.fish, given=given)
    is_a_heap = sightings_in(window, camera.water(moment.frame.picture.y.shape)).heaped
    return window.as_crowded() if is_a_heap else window


def _other_stages(camera: CameraSettings, shape: tuple[int, ...], origin: Origin) -> list[Stage]:
    stages: list[Stage] = [GalleryStage(crops=camera.is_reviewable)]
    if camera.traits.measures_stock:
        stages.append(StillTankStage(camera.tank, shape, origin))
    if camera.is_reviewable:
        stages.append(PathStage(picture_width=shape[1]))
    return stages
