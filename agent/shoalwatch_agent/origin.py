"""Where a run of frames comes from."""

from dataclasses import dataclass, field
from typing import Any

from shoalwatch_agent.video.start_time import StartTime
from shoalwatch_sync.records import Analysis, Deployment


@dataclass(frozen=True)
class Origin:
    source: str
    """A hash of the video's content."""
    file: str
    start: StartTime
    analysis: Analysis
    deployment: Deployment
    losses: list[str] = field(default_factory=list)
    """Filled in by the decoder as it goes."""

    def record_fields(self) -> dict[str, Any]:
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
        }
