"""Judging each of a tank's windows."""

from datetime import datetime, time

import numpy as np

from shoalwatch_agent.alerts.blindness import CANNOT_SEE
from shoalwatch_agent.alerts.chart import SLOTS
from shoalwatch_agent.alerts.details import Details
from shoalwatch_agent.alerts.episodes import Episodes
from shoalwatch_agent.alerts.rules import rules_for
from shoalwatch_agent.alerts.saved import Episode, SavedWelfare
from shoalwatch_agent.alerts.signs import CHARTED, PHASES, SIGNS, TITLES, severity_of
from shoalwatch_agent.settings import WINDOW_S, CameraSettings
from shoalwatch_agent.tank_settings import within
from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.records import WelfareState, Window

_STATE_FORMAT = 1
_LONGEST_PAUSE_S = 60
_NIGHT_SHARE = 0.5  # Of `learning_h`, so that night mode is learned in as many nights as that is days.
_WHOLE_WINDOW_S = 0.9 * WINDOW_S
_NORMAL_SIGMAS = 2  # To either side, in the range that an alert calls normal.
_DRIFT_NORMAL_SIGMAS = 1
_MINUTES_A_DAY = 24 * 60
_MISLEADING_IN_MURK = ("fish", "activity", "school_cover", "school_height")  # It hides fish and dulls every movement.
_SHAPING_SETTINGS = {"view", "circle", "rectangle", "polygon", "inlet", "keypoints_model"}

_Values = dict[str, float | None]
"""A window's metrics, by name."""


class WelfareWatch:
    """`concerns` names what is wrong now. Its details are as they were when it began.

    A camera's night mode shows other numbers of fish, with other noise, so it has a normal of its own.
    """

    def __init__(self, camera: CameraSettings, saved: SavedWelfare | None, open_types: set[str]) -> None:
        tank = camera.tank
        self._camera = camera
        floors = np.array([metric.floor for metric in CHARTED])
        learning_windows = tank.learning_h * 3600 / WINDOW_S
        self._by_day = Episodes(SIGNS, floors, learning_windows)
        self._by_night = Episodes(SIGNS, floors, _NIGHT_SHARE * learning_windows)
        self._rules = rules_for(tank)
        self._last_s = 0.0
        self._is_night = False
        self.concerns: dict[str, Details | None] = dict.fromkeys(open_types - {CANNOT_SEE})
        """Those of an earlier run's open alerts have no details until a window has been charted."""
        # Another outline or frame rate measures other things, so the old normal no longer applies.
        shaping = tank.model_dump(mode="json", include=_SHAPING_SETTINGS)
        self._setup = digest_of([_STATE_FORMAT, camera.fps, shaping])
        if saved and saved.setup == self._setup:
            self._by_day.restore(saved)
            if saved.night:
                self._by_night.restore(saved.night)
            self._last_s = saved.last_s
        for rule in self._rules:
            rule.broken = rule.name in open_types

    @property
    def _episodes(self) -> Episodes:
        return self._by_night if self._is_night else self._by_day

    def saved(self) -> SavedWelfare:
        night = self._by_night.saved() if self._by_night.chart.windows else None
        return SavedWelfare(setup=self._setup, last_s=self._last_s, night=night, **dict(self._by_day.saved()))

    def accept_normal(self) -> None:
        self._by_day.accept()
        self._by_night.accept()

    def judge(self, window: Window, end: datetime, local: datetime) -> WelfareState:
        assert window.tank
        clock = local.time()
        if self._is_paused(clock):
            return "paused"
        if not window.observed_s:
            return "blind"
        phase = PHASES.index(window.tank.feeding)
        was_night = self._is_night
        if window.view in ("clear", "crowded", "night"):  # Any other state hides which mode the camera is in.
            self._is_night = window.view == "night"
        # A view that came, went or changed its mode within the window gives figures that are half fish and half fault.
        if self._is_night != was_night:
            self._episodes.pause()
        elif window.observed_s >= _WHOLE_WINDOW_S:
            values = _trusted_metrics(window)
            self._chart(values, end, clock, phase, is_a_school=window.school is not None)
            self.concerns = self._departures() | self._broken_rules(window, values)
        if self.concerns:
            return "alert"
        return "watching" if self._episodes.chart.knows(phase) else "learning"

    def _is_paused(self, clock: time) -> bool:
        """While the tank is cleaned, or its lamps are off."""
        if any(within(hours, clock) for hours in self._camera.tank.cleaning):
            return True
        lit_hours = self._camera.lit_hours
        return lit_hours is not None and not within(lit_hours, clock)

    def _chart(self, values: _Values, end: datetime, clock: time, phase: int, is_a_school: bool) -> None:
        if not 0 < end.timestamp() - self._last_s <= _LONGEST_PAUSE_S:
            self._episodes.pause()
        self._last_s = end.timestamp()
        if is_a_school:
            values = values | {"polarisation": None}  # It only repeats `alignment` there.
        slot = (clock.hour * 60 + clock.minute) * SLOTS // _MINUTES_A_DAY
        self._episodes.update(np.array([metric.scaled(values[metric.name]) for metric in CHARTED]), slot, phase)

    def _departures(self) -> dict[str, Details | None]:
        """An episode lasts until the tank is seen to recover in the mode in which it began."""
        episodes = self._by_night.open | self._by_day.open
        return {name: _details(name, episode) for name, episode in episodes.items()}

    def _broken_rules(self, window: Window, values: _Values) -> dict[str, Details | None]:
        """Check every rule against this window."""
        broken: dict[str, Details | None] = {}
        for rule in self._rules:
            is_lower_bound = window.lower_bound and rule.threshold.metric == "fish"
            value = window.fish if is_lower_bound else values[rule.threshold.metric]
            rule.check(value, is_lower_bound)
            if rule.broken:
                broken[rule.name] = rule.details(value or 0)
        return broken


def _trusted_metrics(window: Window) -> _Values:
    values = window.metrics()
    if window.view == "murky":
        values |= dict.fromkeys(_MISLEADING_IN_MURK)
    return values


def _details(name: str, episode: Episode) -> Details:
    metric = CHARTED[SIGNS[episode.sign].metric]
    reach = episode.sigma * (_DRIFT_NORMAL_SIGMAS if episode.slow else _NORMAL_SIGMAS)
    value = metric.unscaled(episode.value)
    low = metric.unscaled(episode.expected - reach)
    high = metric.unscaled(episode.expected + reach)
    title = f"{TITLES[name]}, growing over days" if episode.slow else TITLES[name]
    finding = metric.words.format(metric.shown(value))
    return Details(
        message=f"{title}: {finding}. Normal for this time is {metric.shown(low)} to {metric.shown(high)}.",
        severity=severity_of(name, episode.slow),
        metric=metric.name,
        value=round(value, 4),
        normal_low=round(low, 4),
        normal_high=round(high, 4),
    )
