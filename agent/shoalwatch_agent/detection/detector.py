"""What the pipeline needs of whatever gives it fish."""

from typing import Protocol

from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Frame, Picture
from shoalwatch_agent.view.mending import Step, Take


class Detector(Protocol):
    """One serves a whole video, so that its tracks' numbers are unique. It is told of a take before any frame."""

    @property
    def scenery(self) -> Picture:
        """The scene without its fish."""

    @property
    def crowded(self) -> bool:
        """Whether the latest look found more fish than are followed."""

    def begin(self, take: Take) -> None:
        """The scenery must be learned afresh, from the take's opening."""

    def restart(self, frame: Frame) -> None:
        """The scene turns out to have changed within a take."""

    def follow(self, step: Step, sees: bool, look_is_wanted: bool) -> list[Track]:
        """The tracks that gain a box in this frame. A stage may want a look at them sooner than one would be due."""
