"""Where a run of frames comes from."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.start_time import StartTime
from shoalwatch_sync import identities
from shoalwatch_sync.records import Analysis, Deployment
from shoalwatch_sync.wire.saved_clip import SavedClip


@dataclass
class Origin:
    source: str
    """A hash of a file's content, or the random name of a live run."""
    file: str
    start: StartTime
    """A live run's is replaced, between frames, when the clock is corrected."""
    analysis: Analysis
    deployment: Deployment
    losses: list[str] = field(default_factory=list)
    """Filled in by the decoder as it goes."""
    judged_s: float = -math.inf
    """Up to here it has been analysed before, so it neither teaches a normal nor raises an alert."""
    video: VideoFile | None = None
    """Unlike a live camera, a file can be looked ahead in."""

    @property
    def is_live(self) -> bool:
        return self.start.reading is not None

    def saved_clip(self, from_s: float, until_s: float, first_s: float = 0) -> SavedClip:
        return SavedClip(
            source=self.source,
            start=self.start.utc,
            time_source=self.start.source,
            time_in_doubt=self.start.in_doubt,
            first_s=first_s,
            from_s=from_s,
            until_s=until_s,
        )

    def clip_id(self, offset_s: int) -> str:
        return identities.clip_id(self.source, offset_s)

    def record_fields(self, time: Literal["start", "raised"] = "start") -> dict[str, Any]:
        """What every clip and alert from this origin says about itself."""
        return {
            "revision": self.start.trust,
            "simulated": self.deployment.simulated,
            "analysis": self.analysis.id,
            "deployment": self.deployment.id,
            "camera": self.deployment.camera,
            "source": self.source,
            "time_source": self.start.source,
            "time_in_doubt": self.start.in_doubt,
            **(self.start.reading.stamped(time) if self.start.reading else {}),
        }
