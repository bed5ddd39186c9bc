"""False alerts and time to detect, on SIMULATED tanks, beside a plain 3-sigma threshold.

Ten metrics have a daily rhythm, three meals and slow drift. Their noise has a standard deviation of 1: AR(1) at 0.8
a window, correlated 0.5 between metrics, with Student-t innovations of 5 degrees of freedom.
"""

import copy
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from shoalwatch_agent.alerts.chart import SLOTS, WINDOWS_A_DAY
from shoalwatch_agent.alerts.episodes import Episodes, Sign
from shoalwatch_agent.arrays import Floats

_METRICS = 10
_SIGNS = [Sign(f"{metric}{direction:+}", metric, direction) for metric in range(_METRICS) for direction in (-1, 1)]
_FAULT_SIGMAS = 3
_LEARNING_DAYS = 2
_DECLINE_DAYS = 3
_WEEKS_A_TANK = 5
_DAYS_A_MONTH = 30.44

# These are in windows.
_HOUR = WINDOWS_A_DAY // 24
_STEP_LENGTH = _HOUR // 12
_FIRST_MEAL = 8 * _HOUR
_BETWEEN_MEALS = 4 * _HOUR
_PHASE_LENGTH = _HOUR // 6

_MEALS = 3
_MEAL_SIGMAS = np.array([0, 1, 4, 1.5])
"""How far each metric moves away from a meal, and before, during and after one."""


@dataclass
class _Findings:
    false_alerts: int = 0
    plain_false_alerts: int = 0
    steps_caught: list[bool] = field(default_factory=list)
    plain_steps_caught: list[bool] = field(default_factory=list)
    days_to_catch: list[float] = field(default_factory=list)
    """For each decline. It is infinite for one that was missed."""


class _SimulatedTank:
    def __init__(self, seed: int, days: int) -> None:
        random = np.random.default_rng(seed)
        windows = np.arange(days * WINDOWS_A_DAY)
        self.random = random
        self.noise = _noise(len(windows), random)
        self._phases = _feeding_phases(windows).tolist()
        self._slots = (windows % WINDOWS_A_DAY * SLOTS // WINDOWS_A_DAY).tolist()
        day = windows[:, None] / WINDOWS_A_DAY
        by_phase = random.choice((-1, 1), _METRICS) * _MEAL_SIGMAS[:, None]
        rhythm = random.uniform(1, 3, _METRICS) * np.sin(2 * np.pi * day + random.uniform(0, 7, _METRICS))
        drift = random.uniform(-0.05, 0.05, _METRICS) * day
        self._values = rhythm + by_phase[self._phases] + drift + self.noise

    def play(self, episodes: Episodes, start: int, change: Floats) -> list[int]:
        """The windows, counted from `start`, in which an alert is raised. `change` has a row to add to each window."""
        raised = []
        for index, values in enumerate(self._values[start : start + len(change)] + change):
            open_before = len(episodes.open)
            episodes.update(values, self._slots[start + index], self._phases[start + index])
            if len(episodes.open) > open_before:
                raised.append(index)
        return raised

    def play_healthy(self, episodes: Episodes, start: int, end: int) -> list[int]:
        return self.play(episodes, start, np.zeros((end - start, 1)))

    def fault(self, metrics: int) -> Floats:
        """A change in so many metrics, each up or down."""
        is_changed = self.random.permutation(_METRICS) < metrics
        return np.where(is_changed, self.random.choice((-_FAULT_SIGMAS, _FAULT_SIGMAS), _METRICS), 0)


def simulate(weeks: int, steps_a_day: int = 2) -> dict[str, float]:
    findings = _Findings()
    tank_weeks = min(weeks, _WEEKS_A_TANK)
    for seed in range(weeks // tank_weeks):
        _watch_one_tank(findings, seed, days=7 * tank_weeks, steps_a_day=steps_a_day)
    months = weeks * 7 / _DAYS_A_MONTH
    return {
        "false alerts a tank-month": findings.false_alerts / months,
        "the same for a plain threshold": findings.plain_false_alerts / months,
        "3-sigma steps in three metrics tried": len(findings.steps_caught),
        "share caught in 5 minutes": float(np.mean(findings.steps_caught)),
        "share caught by a plain threshold": float(np.mean(findings.plain_steps_caught)),
        "3-sigma declines over 3 days tried": len(findings.days_to_catch),
        "share caught": float(np.isfinite(findings.days_to_catch).mean()),
        "days to catch the slowest": max(findings.days_to_catch),
    }


def _watch_one_tank(findings: _Findings, seed: int, days: int, steps_a_day: int) -> None:
    """It is learned, then watched for `days`, and then declines. Steps are tried on copies, so it stays healthy."""
    tank = _SimulatedTank(seed, _LEARNING_DAYS + days + _DECLINE_DAYS)
    learned = _LEARNING_DAYS * WINDOWS_A_DAY
    end = learned + days * WINDOWS_A_DAY
    episodes = Episodes(_SIGNS, np.full(_METRICS, 0.01), learned)
    tank.play_healthy(episodes, 0, learned)
    trials = np.sort(tank.random.integers(learned, end, steps_a_day * days)).tolist()
    for start, trial in zip([learned, *trials], [*trials, end], strict=True):
        findings.false_alerts += len(tank.play_healthy(episodes, start, trial))
        step = np.tile(tank.fault(metrics=3), (_STEP_LENGTH, 1))
        findings.steps_caught.append(bool(tank.play(copy.deepcopy(episodes), trial, step)))
        deviations = abs(tank.noise[trial : trial + _STEP_LENGTH] + step)
        findings.plain_steps_caught.append((deviations > _FAULT_SIGMAS).any())
    decline = -abs(tank.fault(metrics=1)) * np.linspace(0, 1, _DECLINE_DAYS * WINDOWS_A_DAY)[:, None]
    findings.days_to_catch.append(min(tank.play(episodes, end, decline), default=np.inf) / WINDOWS_A_DAY)
    findings.plain_false_alerts += _excursions(tank.noise[learned:end])


def _excursions(noise: Floats) -> int:
    """The plain threshold is given the true normal, and an excursion counts once until all is back within 1 sigma."""
    worst = abs(noise).max(axis=1)
    is_out = worst[(worst > _FAULT_SIGMAS) | (worst < 1)] > _FAULT_SIGMAS
    return int(np.count_nonzero(is_out[1:] & ~is_out[:-1]))


def _noise(windows: int, random: np.random.Generator) -> Floats:
    own = random.standard_normal((windows, _METRICS))
    shared = random.standard_normal((windows, 1))
    innovations = (own + shared) / np.sqrt(2) * np.sqrt(3 / random.chisquare(5, (windows, 1)))
    return lfilter([0.6], [1, -0.8], innovations, axis=0)


def _feeding_phases(windows: NDArray[np.int_]) -> NDArray[np.int_]:
    """0 away from a meal, and 1, 2 and 3 before, during and after one."""
    since_first_began = (windows - _FIRST_MEAL + _PHASE_LENGTH) % WINDOWS_A_DAY
    meal, since_it_began = np.divmod(since_first_began, _BETWEEN_MEALS)
    phase = since_it_began // _PHASE_LENGTH + 1
    return np.where((meal < _MEALS) & (phase < len(_MEAL_SIGMAS)), phase, 0)
