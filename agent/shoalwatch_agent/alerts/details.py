"""What an alert says."""

from typing import NamedTuple

from shoalwatch_sync.records import Severity


class Details(NamedTuple):
    """Each is the field of `Alert` that has its name."""

    message: str
    severity: Severity
    metric: str | None = None
    value: float | None = None
    normal_low: float | None = None
    normal_high: float | None = None
