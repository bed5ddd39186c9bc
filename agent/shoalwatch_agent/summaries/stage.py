"""What a stage is: a part that watches frames or windows, and adds its findings to windows or clips."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.summaries.windows import ClosedWindow
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Frame, Picture
from shoalwatch_agent.view.mending import Step
from shoalwatch_agent.view.viewer import FrameView
from shoalwatch_sync.records import Alert


class Moment(NamedTuple):
    """One frame, with all that was found in it."""

    step: Step
    view: FrameView
    tracks: Sequence[Track]
    """Those that gained a box in this frame."""
    scenery: Picture
    crowded: bool
    """More fish were found than are followed."""

    @property
    def frame(self) -> Frame:
        return self.step.frame


class Stage:
    """Each method does nothing until a stage overrides it. A stage changes nothing that it is given."""

    def wants_a_look(self, next_s: float) -> bool:
        """Whether the frame at `next_s` would be too late for its next look at the fish."""
        return False

    def see(self, moment: Moment) -> None:
        """Called for every frame."""

    def add_to_window(self, window: ClosedWindow) -> ClosedWindow:
        """Called for each window in turn, a few seconds of frames after its end."""
        return window

    def add_to_clip(self, result: ClipBoxes) -> ClipBoxes:
        """Called for each checkpoint of a clip, and last for the complete one."""
        return result

    def take_alerts(self) -> Sequence[Alert]:
        """Those that it has raised, changed or cleared since it was last asked."""
        return ()

    def keep_only(self, numbers: Collection[int]) -> None:
        """It will not be asked about any other track again."""
