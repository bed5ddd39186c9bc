"""The stage that shows one video's view and windows to its camera's alerts."""

from collections.abc import Sequence
from dataclasses import replace

from shoalwatch_agent.alerts.camera_alerts import CameraAlerts
from shoalwatch_agent.summaries.stage import Moment, Stage
from shoalwatch_agent.summaries.windows import ClosedWindow
from shoalwatch_agent.video.origin import Origin
from shoalwatch_sync.records import Alert

_LONGEST_STEP_S = 2.0  # A gap in the video must not count as time in which the camera was blind.


class AlertStage(Stage):
    """It adds the welfare state to each window that has tank metrics."""

    def __init__(self, alerts: CameraAlerts, origin: Origin) -> None:
        self._alerts = alerts
        self._origin = origin
        self._sampled_s: float | None = None
        self._untaken: list[Alert] = []

    def see(self, moment: Moment) -> None:
        if not moment.view.is_fresh:
            return
        sample = moment.view.sample
        elapsed_s = 0.0 if self._sampled_s is None else min(sample.time_s - self._sampled_s, _LONGEST_STEP_S)
        self._sampled_s = sample.time_s
        self._untaken += self._alerts.check_view(sample, elapsed_s, moment.frame.picture, self._origin)

    def add_to_window(self, window: ClosedWindow) -> ClosedWindow:
        self._untaken += self._alerts.check_damage(window, self._origin)
        if not window.tank:
            return window
        state, alerts = self._alerts.check_window(window.as_record(), window.place.clip_offset_s, self._origin)
        self._untaken += alerts
        return replace(window, tank=window.tank.model_copy(update={"welfare": state}))

    def take_alerts(self) -> Sequence[Alert]:
        taken = self._untaken
        self._untaken = []
        return taken
