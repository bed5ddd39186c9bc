"""The stage that marks and measures the windows that hold a dense school."""

from dataclasses import replace

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.schools.meter import SchoolMeter
from shoalwatch_agent.summaries.stage import Moment, Stage
from shoalwatch_agent.summaries.windows import ClosedWindow


class SchoolStage(Stage):
    def __init__(self, water: Pixels) -> None:
        self._meter = SchoolMeter(water)

    def see(self, moment: Moment) -> None:
        for relabelling in moment.view.relabellings:
            self._meter.shots.relabel(relabelling)
        self._meter.shots.add(moment.frame.time_s, moment.frame.picture.y, moment.view.sample)

    def add_to_window(self, window: ClosedWindow) -> ClosedWindow:
        school = self._meter.measure(window)
        if not school:
            return window
        return replace(window.with_faint_tracks().as_crowded(), school=school)
