"""One video's view from end to end: its frames mended, and its state judged."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.video.frames import Frame, Picture
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.view.activity import Activity
from shoalwatch_agent.view.mending import Step, Take, in_steps, mended
from shoalwatch_agent.view.monitor import ViewMonitor
from shoalwatch_agent.view.night import NightWatch
from shoalwatch_agent.view.samples import Relabelling, Sample
from shoalwatch_agent.view.sway import WayBack
from shoalwatch_agent.view.usual import UsualView

_CLOCK_S = 60.0  # How often the sun and the lamps' hours are consulted.


class FrameView(NamedTuple):
    """What is known of the view in one frame."""

    sample: Sample
    """The latest."""
    is_fresh: bool
    """The sample was taken of this very frame."""
    activity: float
    """NaN where it was not measured."""
    relabellings: Sequence[Relabelling] = ()
    """Whoever keeps earlier samples must apply these to them."""

    @property
    def is_a_new_scene(self) -> bool:
        return self.is_fresh and self.sample.new_scene


class Viewer:
    _sample: Sample
    _activity: Activity

    def __init__(
        self,
        camera: CameraSettings,
        site: Site,
        origin: Origin,
        *,
        masks: Masks,
        water: Pixels,
        usual: UsualView,
        way_back: WayBack | None,
    ) -> None:
        """It goes on learning the `usual` view. With a `way_back`, it takes out sway and notes there what it took."""
        self._origin = origin
        self._masks = masks
        self._water = water
        self._way_back = way_back
        self._monitor = ViewMonitor(masks.free, camera.traits.is_textured, usual)
        self._night_watch = NightWatch(camera, site, usual, origin.video)
        self._is_grey = False
        self._is_night = False
        self._clock_due_s = 0.0

    def steps(self, frames: Iterable[Frame]) -> Iterator[Step]:
        """The frames, mended. Call `judge` on each before taking the next."""
        for step in in_steps(mended(frames, self._masks, self._night_watch, self._way_back)):
            if step.take:
                self._begin(step.take)
            yield step

    def judge(self, frame: Frame, scenery: Picture) -> FrameView:
        if frame.time_s >= self._clock_due_s:
            self._clock_due_s = frame.time_s + _CLOCK_S
            self._is_night = self._is_grey and self._night_watch.grey_means_night(self._origin.start, frame.time_s)
        activity = self._activity.of(frame)
        judgement = self._monitor.judge(frame, scenery.y, self._is_night)
        if not judgement:
            return FrameView(self._sample, is_fresh=False, activity=activity)
        self._sample = judgement.sample
        return FrameView(judgement.sample, is_fresh=True, activity=activity, relabellings=judgement.relabellings)

    def _begin(self, take: Take) -> None:
        self._monitor.begin(take.handled, take.grey)
        self._activity = Activity(self._water)
        self._is_grey = take.grey
        self._clock_due_s = 0.0
