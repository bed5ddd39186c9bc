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
    offset: float | None = None
    """If set, log(value + offset) is charted, since the metric varies by factors."""
    percent: bool = False

    def scaled(self, value: float | None) -> float:
        return np.nan if value is None else value if self.offset is None else float(np.log(value + self.offset))

    def unscaled(self, value: float) -> float:
        plain = max(value if self.offset is None else float(np.exp(value)) - self.offset, 0.0)
        return min(plain, 1.0) if self.percent else plain

    def shown(self, value: float) -> str:
        return f"{value:.0%}" if self.percent else f"{value:.2f}" if value < 3 else f"{value:.1f}"


CHARTED = (
    Charted("fish", "{} fish are in view", 0.06, 1.0),
    Charted("speed_bl_s", "they swim at {} body lengths a second", 0.1, 0.05),
    Charted("activity", "activity is {}", 0.1, 0.05),
    Charted("rel_home_range", "they use {} of the tank", 0.12, 0.01, True),
    Charted("nearest_neighbour_bl", "they keep {} body lengths apart", 0.12, 0.1),
    Charted("polarisation", "their alignment is {}", 0.1, None, True),
    Charted("inlet_share", "{} of them are near the inlet", 0.06, None, True),
    Charted("wall_share", "{} of them are at the wall", 0.06, None, True),
    Charted("surface_share", "{} of them are at the surface", 0.06, None, True),
    Charted("height", "they swim at {} of the water's height", 0.05, None, True),
    Charted("flow_widths_s", "the school moves at {} picture widths a second", 0.15, 0.005),
    Charted("alignment", "the school's alignment is {}", 0.08, None, True),
    Charted("school_cover", "the school fills {} of the picture", 0.06, None, True),
    Charted("school_height", "the school's middle is at {} of the picture's height", 0.04, None, True),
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
