"""Fixed thresholds, which need no learning."""

from dataclasses import dataclass
from typing import Any

from shoalwatch_agent.settings import WINDOW_S
from shoalwatch_agent.tank_settings import TankSettings, Threshold

_CLEAR_S = 60


@dataclass
class Rule:
    name: str
    threshold: Threshold
    wording: str
    """With a place for the value."""
    broken: bool = False
    _other_s: float = 0.0
    """For how long the windows have disagreed with `broken`."""

    def check(self, value: float | None, lower_bound: bool = False) -> None:
        """A lower bound is passed over wherever a higher value would give another answer."""
        if value is None:
            return
        below, above = self.threshold.below, self.threshold.above
        too_low = below is not None and value < below
        too_high = above is not None and value > above
        if lower_bound and (too_low or (above is not None and not too_high)):
            return
        outside = too_low or too_high
        self._other_s = self._other_s + WINDOW_S if outside != self.broken else 0
        if self._other_s and self._other_s >= (_CLEAR_S if self.broken else self.threshold.for_s):
            self.broken, self._other_s = outside, 0

    def details(self, value: float) -> dict[str, Any]:
        limits = self.threshold
        told = {"message": self.wording.format(value), "severity": limits.severity, "metric": limits.metric}
        return told | {"value": value, "normal_low": limits.below, "normal_high": limits.above}


def rules_for(tank: TankSettings) -> list[Rule]:
    rested = f"Motionless fish: {{:.0f}} did not stir for {tank.motionless_s:.0f} s. Normal is none."
    rules = [Rule("motionless-fish", Threshold(metric="motionless", above=0, for_s=0), rested)]
    for number, limits in enumerate(tank.thresholds, 1):
        allowed = [
            f"{words} {limit:g}"
            for words, limit in (("at least", limits.below), ("at most", limits.above))
            if limit is not None
        ]
        rules.append(
            Rule(
                f"threshold-{number}-{limits.metric}",
                limits,
                f"Past a set limit: {limits.metric} is {{:.3g}}. It should be {' and '.join(allowed)}.",
            )
        )
    return rules
