"""False alerts and time to detect, on SIMULATED tanks, beside a plain 3-sigma threshold.

    welfare.py [TANK_WEEKS]

Ten metrics have a daily rhythm, three meals and slow drift. Their noise has a standard deviation of 1: AR(1) at 0.8
a window, correlated 0.5 between metrics, with Student-t innovations of 5 degrees of freedom.
"""

import copy
import sys

import numpy as np
from scipy.signal import lfilter

from shoalwatch_agent.alerts.chart import SLOTS, WINDOWS_A_DAY
from shoalwatch_agent.alerts.episodes import Episodes, Sign
from shoalwatch_agent.arrays import Floats

METRICS, DAY, LEARNING_DAYS, WEEKS_A_TANK = 10, WINDOWS_A_DAY, 2, 5
SIGNS = [Sign(f"{metric}{direction:+}", metric, direction) for metric in range(METRICS) for direction in (-1, 1)]


class SimulatedTank:
    def __init__(self, seed: int, days: int) -> None:
        self.random = random = np.random.default_rng(seed)
        count = days * DAY
        normal = (random.standard_normal((count, METRICS)) + random.standard_normal((count, 1))) / np.sqrt(2)
        innovations = normal * np.sqrt(3 / random.chisquare(5, (count, 1)))
        self.noise = lfilter([0.6], [1, -0.8], innovations, axis=0)
        day = np.arange(count)[:, None] / DAY
        since_meal = (np.arange(count) - 8 * 360) % DAY
        since_meal = np.where(since_meal < 9 * 360, (since_meal + 60) % (4 * 360), (since_meal + 60) % DAY)
        self.phases = np.where(since_meal < 180, since_meal // 60 + 1, 0).tolist()
        self.slots = (np.arange(count) % DAY * SLOTS // DAY).tolist()
        meals = random.choice((-1, 1), METRICS) * np.array([0, 1, 4, 1.5])[:, None]
        rhythm = random.uniform(1, 3, METRICS) * np.sin(2 * np.pi * day + random.uniform(0, 7, METRICS))
        self.values = rhythm + meals[self.phases] + random.uniform(-0.05, 0.05, METRICS) * day + self.noise

    def play(self, episodes: Episodes, start: int, change: Floats) -> list[int]:
        """The windows, counted from `start`, in which an alert is raised."""
        raised = []
        for k, values in enumerate(self.values[start : start + len(change)] + change):
            before = len(episodes.open)
            episodes.update(values, self.slots[start + k], self.phases[start + k])
            if len(episodes.open) > before:
                raised.append(k)
        return raised

    def fault(self, metrics: int) -> Floats:
        return (self.random.permutation(METRICS) < metrics) * self.random.choice((-3, 3), METRICS)


def run(weeks: int, steps_a_day: int = 2) -> dict[str, float]:
    false = plain_false = 0
    steps, plain_steps, declines = [], [], []
    tank_weeks = min(weeks, WEEKS_A_TANK)
    for seed in range(weeks // tank_weeks):
        tank = SimulatedTank(seed, LEARNING_DAYS + 7 * tank_weeks + 3)
        episodes = Episodes(SIGNS, np.full(METRICS, 0.01), LEARNING_DAYS * DAY)
        tank.play(episodes, 0, np.zeros((LEARNING_DAYS * DAY, 1)))
        end = (LEARNING_DAYS + 7 * tank_weeks) * DAY
        trials = np.sort(tank.random.integers(LEARNING_DAYS * DAY, end, steps_a_day * 7 * tank_weeks)).tolist()
        for start, trial in zip([LEARNING_DAYS * DAY, *trials], [*trials, end], strict=True):
            false += len(tank.play(episodes, start, np.zeros((trial - start, 1))))
            step = np.tile(tank.fault(3), (30, 1))  # Tried on a copy, so that the tank itself stays healthy.
            steps.append(bool(tank.play(copy.deepcopy(episodes), trial, step)))
            plain_steps.append((abs(tank.noise[trial : trial + 30] + step) > 3).any())
        decline = -abs(tank.fault(1)) * np.linspace(0, 1, 3 * DAY)[:, None]
        declines.append(min(tank.play(episodes, end, decline), default=np.inf) / DAY)
        # The plain threshold is given the true normal, and an excursion counts once until all is back within 1 sigma.
        worst = abs(tank.noise[LEARNING_DAYS * DAY : end]).max(1)
        plain_false += int((np.diff((worst[(worst > 3) | (worst < 1)] > 3).astype(int)) > 0).sum())
    months = weeks * 7 / 30.44
    return {
        "false alerts a tank-month": false / months,
        "the same for a plain threshold": plain_false / months,
        "3-sigma steps in three metrics tried": len(steps),
        "share caught in 5 minutes": float(np.mean(steps)),
        "share caught by a plain threshold": float(np.mean(plain_steps)),
        "3-sigma declines over 3 days tried": len(declines),
        "share caught": float(np.isfinite(declines).mean()),
        "days to catch the slowest": max(declines),
    }


if __name__ == "__main__":
    simulated_weeks = int(sys.argv[1]) if sys.argv[1:] else 100
    print(f"Simulated: {simulated_weeks} tank-weeks")
    for name, figure in run(simulated_weeks).items():
        print(f"{name}: {figure:.4g}")
