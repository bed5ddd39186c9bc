"""The metrics that are charted, and what a departure in each is called."""

from typing import NamedTuple, get_args

import numpy as np

from shoalwatch_agent.alerts.episodes import Sign
from shoalwatch_sync.records import FeedingPhase, Severity

PHASES = get_args(FeedingPhase)


class Charted(NamedTuple):
    name: str
    words: str
    """With a place for the value."""
    floor: float
    """Its least standard deviation, as it is charted."""
    offset: float | None = None
    """If set, log(value + offset) is charted, since the metric varies by factors."""
    percent: bool = False

    def scaled(self, value: float | None) -> float:
        if value is None:
            return np.nan
        return value if self.offset is None else float(np.log(value + self.offset))

    def unscaled(self, value: float) -> float:
        """Kept within the values that the metric can have."""
        if self.offset is not None:
            value = float(np.exp(value)) - self.offset
        value = max(value, 0.0)
        return min(value, 1.0) if self.percent else value

    def shown(self, value: float) -> str:
        if self.percent:
            return f"{value:.0%}"
        return f"{value:.2f}" if value < 3 else f"{value:.1f}"


CHARTED = (
    Charted("fish", "{} fish are in view", floor=0.06, offset=1.0),
    Charted("speed_bl_s", "they swim at {} body lengths a second", floor=0.1, offset=0.05),
    Charted("activity", "activity is {}", floor=0.1, offset=0.05),
    Charted("rel_home_range", "they use {} of the tank", floor=0.12, offset=0.01, percent=True),
    Charted("nearest_neighbour_bl", "they keep {} body lengths apart", floor=0.12, offset=0.1),
    Charted("polarisation", "their alignment is {}", floor=0.1, percent=True),
    Charted("inlet_share", "{} of them are near the inlet", floor=0.06, percent=True),
    Charted("wall_share", "{} of them are at the wall", floor=0.06, percent=True),
    Charted("surface_share", "{} of them are at the surface", floor=0.06, percent=True),
    Charted("height", "they swim at {} of the water's height", floor=0.05, percent=True),
    Charted("flow_widths_s", "the school moves at {} picture widths a second", floor=0.15, offset=0.005),
    Charted("alignment", "the school's alignment is {}", floor=0.08, percent=True),
    Charted("school_cover", "the school fills {} of the picture", floor=0.06, percent=True),
    Charted("school_height", "the school's middle is at {} of the picture's height", floor=0.04, percent=True),
)
"""A saved normal goes by position in this and in `SIGNS`, so new entries go last."""


def _sign(name: str, metric: str, direction: int, least: float = -np.inf, phase: str | None = None) -> Sign:
    index = [charted.name for charted in CHARTED].index(metric)
    return Sign(name, index, direction, least, PHASES.index(phase) if phase else None)


SIGNS = (
    _sign("inlet-crowding", "inlet_share", +1, least=0.5),
    _sign("surface-crowding", "surface_share", +1, least=0.5),
    _sign("wall-hugging", "wall_share", +1, least=0.6),
    _sign("fewer-fish", "fish", -1),
    _sign("no-feeding-response", "speed_bl_s", -1, phase="during"),
    _sign("no-feeding-response", "activity", -1, phase="during"),
    _sign("lethargy", "speed_bl_s", -1),
    _sign("agitation", "speed_bl_s", +1),
    _sign("shrunken-range", "rel_home_range", -1),
    _sign("lethargy", "activity", -1),
    _sign("agitation", "activity", +1),
    _sign("bunching", "nearest_neighbour_bl", -1),
    _sign("sinking", "height", -1),
    _sign("no-feeding-response", "flow_widths_s", -1, phase="during"),
    _sign("lethargy", "flow_widths_s", -1),
    _sign("agitation", "flow_widths_s", +1),
    _sign("scattering", "alignment", -1),
    _sign("school-shifted", "school_height", -1),
    _sign("school-shifted", "school_height", +1),
    _sign("school-thinned", "school_cover", -1),
)

TITLES = {
    "inlet-crowding": "Crowding at the inlet",
    "surface-crowding": "Crowding at the surface",
    "wall-hugging": "Wall-hugging",
    "fewer-fish": "Fewer fish",
    "no-feeding-response": "No response to feeding",
    "lethargy": "Lethargy",
    "agitation": "Agitation",
    "shrunken-range": "Shrunken range",
    "bunching": "Bunching",
    "sinking": "Swimming low",
    "scattering": "School breaking up",
    "school-shifted": "School shifted",
    "school-thinned": "School thinned",
}


def severity_of(name: str, slow: bool) -> Severity:
    """Critical where a lack of oxygen or a loss of stock could be the cause, and minutes count."""
    urgent = name in ("inlet-crowding", "surface-crowding", "lethargy", "fewer-fish")
    return "critical" if urgent and not slow else "warning"
