"""What a camera has learned, as the device stores it between runs. A field that is added needs a default."""

from typing import NamedTuple

from pydantic import BaseModel

from shoalwatch_agent.view.usual import SavedView


class Episode(NamedTuple):
    """One departure from the normal, as it was when it began."""

    sign: int
    """Its index in the list of signs."""
    slow: bool
    value: float
    expected: float
    sigma: float


class SavedNormal(BaseModel):
    """One chart and its episodes. The last axis of each array runs over the charted metrics."""

    cells: list[list[list[list[float]]]]
    state: list[list[float]]
    products: list[list[list[float]]]
    windows: int
    levels: list[tuple[float, list[float]]]
    """Each hourly review's day, and the levels then."""
    recent: list[list[float]]
    """The residuals of the last few windows."""
    open: dict[str, Episode]


class SavedWelfare(SavedNormal):
    """A tank's normal by day, and what goes with it."""

    setup: str
    """A hash of the settings under which it was learned."""
    last_s: float
    """The end of the last window that was charted, as a Unix time."""
    night: SavedNormal | None = None


class SavedCamera(BaseModel):
    accepted: str | None = None
    """The token with which staff last accepted the tank as it was."""
    welfare: SavedWelfare | None = None
    view: SavedView | None = None
