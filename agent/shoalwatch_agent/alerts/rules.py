"""Fixed thresholds, which need no learning."""

from dataclasses import dataclass

from shoalwatch_agent.alerts.details import Details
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
        below = self.threshold.below
        above = self.threshold.above
        too_low = below is not None and value < below
        too_high = above is not None and value > above
        if lower_bound and (too_low or (above is not None and not too_high)):
            return
        outside = too_low or too_high
        if outside == self.broken:
            self._other_s = 0
            return
        self._other_s += WINDOW_S
        needed_s = _CLEAR_S if self.broken else self.threshold.for_s
        if self._other_s >= needed_s:
            self.broken = outside
            self._other_s = 0

    def details(self, value: float) -> Details:
        return Details(
            message=self.wording.format(value),
            severity=self.threshold.severity,
            metric=self.threshold.metric,
            value=value,
            normal_low=self.threshold.below,
            normal_high=self.threshold.above,
        )


def rules_for(tank: TankSettings) -> list[Rule]:
    rested = f"Motionless fish: {{:.0f}} did not stir for {tank.motionless_s:.0f} s. Normal is none."
    rules = [Rule("motionless-fish", Threshold(metric="motionless", above=0, for_s=0), rested)]
    for number, threshold in enumerate(tank.thresholds, 1):
        rules.append(Rule(f"threshold-{number}-{threshold.metric}", threshold, _wording_of(threshold)))
    return rules


def _wording_of(threshold: Threshold) -> str:
    allowed = []
    if threshold.below is not None:
        allowed.append(f"at least {threshold.below:g}")
    if threshold.above is not None:
        allowed.append(f"at most {threshold.above:g}")
    return f"Past a set limit: {threshold.metric} is {{:.3g}}. It should be {' and '.join(allowed)}."
