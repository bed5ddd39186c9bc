"""Judging each of a tank's windows."""

from datetime import datetime, time
from typing import Any

import numpy as np

from shoalwatch_agent.alerts.blindness import CANNOT_SEE
from shoalwatch_agent.alerts.chart import SLOTS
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
_MISLEADING_IN_MURK = "fish", "activity", "school_cover", "school_height"  # It hides fish and dulls every movement.


class WelfareWatch:
    """`concerns` names what is wrong now. Its details are as they were when it began.

    A camera's night mode shows other numbers of fish, with other noise, so it has a normal of its own.
    """

    def __init__(self, camera: CameraSettings, saved: SavedWelfare | None, open_types: set[str]) -> None:
        self._camera, tank = camera, camera.tank
        floors = np.array([metric.floor for metric in CHARTED])
        learning_windows = tank.learning_h * 3600 / WINDOW_S
        self._by_day = Episodes(SIGNS, floors, learning_windows)
        self._by_night = Episodes(SIGNS, floors, _NIGHT_SHARE * learning_windows)
        self._rules = rules_for(tank)
        self._last_s = 0.0
        self._is_night = False
        self.concerns: dict[str, dict[str, Any]] = {name: {} for name in open_types - {CANNOT_SEE}}
        # Another outline or frame rate measures other things, so the old normal no longer applies.
        shaping = tank.model_dump(
            mode="json", include={"view", "circle", "rectangle", "polygon", "inlet", "keypoints_model"}
        )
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
        camera, clock = self._camera, local.time()
        if any(within(hours, clock) for hours in camera.tank.cleaning) or (
            camera.lit_hours and not within(camera.lit_hours, clock)
        ):
            return "paused"
        if not window.observed_s:
            return "blind"
        was_night = self._is_night
        if window.view in ("clear", "crowded", "night"):  # Any other state hides which mode the camera is in.
            self._is_night = window.view == "night"
        # A view that came, went or changed its mode within the window gives figures that are half fish and half fault.
        if self._is_night != was_night:
            self._episodes.pause()
        elif window.observed_s >= 0.9 * WINDOW_S:
            self._chart(window, end, clock)
        known = self._episodes.chart.knows(PHASES.index(window.tank.feeding))
        return "alert" if self.concerns else "watching" if known else "learning"

    def _chart(self, window: Window, end: datetime, clock: time) -> None:
        assert window.tank
        values = window.metrics()
        if window.view == "murky":
            values |= dict.fromkeys(_MISLEADING_IN_MURK)
        if not 0 < end.timestamp() - self._last_s <= _LONGEST_PAUSE_S:
            self._episodes.pause()
        self._last_s, phase = end.timestamp(), PHASES.index(window.tank.feeding)
        slot = (clock.hour * 60 + clock.minute) * SLOTS // (24 * 60)
        charted = values | {"polarisation": None} if window.school else values  # It only repeats `alignment` there.
        self._episodes.update(np.array([metric.scaled(charted[metric.name]) for metric in CHARTED]), slot, phase)
        # An episode lasts until the tank is seen to recover in the mode in which it began.
        episodes = self._by_night.open | self._by_day.open
        self.concerns = {name: _details(name, episode) for name, episode in episodes.items()}
        for rule in self._rules:
            is_lower_bound = window.lower_bound and rule.threshold.metric == "fish"
            value = window.fish if is_lower_bound else values[rule.threshold.metric]
            rule.check(value, is_lower_bound)
            if rule.broken:
                self.concerns[rule.name] = rule.details(value or 0)


def _details(name: str, episode: Episode) -> dict[str, Any]:
    metric, reach = CHARTED[SIGNS[episode.sign].metric], episode.sigma * (1 if episode.slow else 2)
    value, low, high = map(metric.unscaled, (episode.value, episode.expected - reach, episode.expected + reach))
    what = f"{TITLES[name]}{', growing over days' * episode.slow}: {metric.words.format(metric.shown(value))}"
    return {
        "message": f"{what}. Normal for this time is {metric.shown(low)} to {metric.shown(high)}.",
        "severity": severity_of(name, episode.slow),
        "metric": metric.name,
        **{key: round(figure, 4) for key, figure in (("value", value), ("normal_low", low), ("normal_high", high))},
    }
