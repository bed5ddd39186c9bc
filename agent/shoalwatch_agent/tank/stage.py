"""The stage that adds a tank's metrics to each window, and the map of where its fish were to each clip."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.settings import WINDOW_S
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.summaries.stage import Stage
from shoalwatch_agent.summaries.windows import ClosedWindow
from shoalwatch_agent.tank.home_range import mean_angle
from shoalwatch_agent.tank.metrics import MAP_CELLS, TankMeter
from shoalwatch_agent.tank_settings import TankSettings
from shoalwatch_agent.video.origin import Origin
from shoalwatch_sync.records import FeedingPhase, SchoolMetrics, TankMetrics, TankSummary

_MAP_TOTAL = 1000  # What each map's cells add up to.


class TankStage(Stage):
    def __init__(self, settings: TankSettings, shape: tuple[int, ...], origin: Origin) -> None:
        self._settings = settings
        self._origin = origin
        self._meter = TankMeter(settings, shape)
        self._maps: defaultdict[FeedingPhase, Floats] = defaultdict(lambda: np.zeros((MAP_CELLS, MAP_CELLS)))

    def add_to_window(self, window: ClosedWindow) -> ClosedWindow:
        middle_s = window.place.from_s + WINDOW_S / 2
        return replace(window, tank=self._measure(window, window.school, middle_s))

    def add_to_clip(self, result: ClipBoxes) -> ClipBoxes:
        clip = result.clip
        angles = [window.tank.wip for window in clip.windows if window.tank and window.tank.wip is not None]
        mean_wip = mean_angle(angles)
        maps = {phase: cells for phase, cells in self._maps.items() if cells.any()}
        summary = TankSummary(
            density={phase: (_MAP_TOTAL * cells / cells.sum()).round().tolist() for phase, cells in maps.items()},
            mean_wip=None if mean_wip is None else round(mean_wip, 3),
        )
        if clip.complete:
            self._maps.clear()
        return replace(result, clip=clip.model_copy(update={"tank": summary}))

    def _measure(self, window: ClosedWindow, school: SchoolMetrics | None, time_s: float) -> TankMetrics:
        metrics, cells = self._meter.measure(window, school)
        phase = self._settings.feeding_phase(self._origin.start.local(time_s).time())
        self._maps[phase] += cells
        return TankMetrics(feeding=phase, **metrics)


class StillTankStage(TankStage):
    """For a still picture, which does not show how fish move. So none is motionless, and welfare is not judged."""

    def add_to_window(self, window: ClosedWindow) -> ClosedWindow:
        metrics = self._measure(window, SchoolMetrics() if window.lower_bound else None, time_s=0)
        return replace(window, tank=metrics.model_copy(update={"welfare": "paused", "motionless": None}))
