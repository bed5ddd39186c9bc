"""One video's view from end to end: its frames mended, its state judged, and its results put back where they were."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from shoalwatch_agent.alerts.camera_alerts import CameraAlerts
from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.view.mending import Take, mended
from shoalwatch_agent.view.monitor import Sample, UsualView, ViewMonitor
from shoalwatch_agent.view.night import NightWatch
from shoalwatch_agent.view.sway import WayBack
from shoalwatch_sync.records import Alert

_LONGEST_STEP_S = 2.0  # A gap in the video must not count as time in which the camera was blind.
_CLOCK_S = 60.0


@dataclass
class FileOrigin(Origin):
    video: VideoFile = field(kw_only=True)
    """Unlike a live camera, it can be looked ahead in."""


class Viewer:
    sample: Sample
    """The latest."""

    def __init__(
        self, camera: CameraSettings, site: Site, masks: Masks, origin: Origin, lookout: CameraAlerts, steadies: bool
    ) -> None:
        # A file is judged by itself alone, so that it always gives the same records.
        usual = lookout.usual_view if origin.start.reading else UsualView()
        self._monitor = ViewMonitor(masks.free, camera.profile == "reef", usual)
        self._night_watch = NightWatch(camera, site, usual, origin.video if isinstance(origin, FileOrigin) else None)
        self._masks, self._origin, self._lookout = masks, origin, lookout
        self._way_back = WayBack() if steadies else None
        self._grey = self._night = False
        self._judged_s: float | None = None
        self._clock_due_s = 0.0

    def mended(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Take | None]]:
        return mended(frames, self._masks, self._night_watch, self._way_back)

    def begin(self, take: Take) -> None:
        self._monitor.begin(take.handled, take.grey)
        self._grey, self._clock_due_s = take.grey, 0.0

    def judge(self, frame: Frame, scenery: Pixels) -> Iterator[Alert]:
        """Take a new `sample` if one is due."""
        if frame.time_s >= self._clock_due_s:
            self._clock_due_s = frame.time_s + _CLOCK_S
            self._night = self._grey and self._night_watch.grey_means_night(self._origin.start, frame.time_s)
        sample = self._monitor.sample(frame, scenery, self._night)
        if sample:
            elapsed_s = 0.0 if self._judged_s is None else min(sample.time_s - self._judged_s, _LONGEST_STEP_S)
            self.sample, self._judged_s = sample, sample.time_s
            yield from self._lookout.check_view(sample, elapsed_s, frame.picture, self._origin)

    def as_filmed(self, result: Alert | ClipBoxes) -> Alert | ClipBoxes:
        """Put the sway back into a clip's positions, so that they fit the original's frames."""
        if self._way_back and isinstance(result, ClipBoxes):
            self._way_back.restore(result.rows[:, 0], result.rows[:, 3:7], result.keypoints)
            self._way_back.forget_before(result.clip.first_frame + result.clip.frames_analysed)
        return result
