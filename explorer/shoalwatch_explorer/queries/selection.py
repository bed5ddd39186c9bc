"""Which rows of the cube pass the filters."""

from datetime import date
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoalwatch_explorer.filters import OF_EVENTS, Filters
from shoalwatch_explorer.queries.cube import Cube, day_number
from shoalwatch_sync.errors import InputError

Mask = NDArray[np.bool_]


class Selection:
    """Real clips are never summed with simulated ones, nor reefs with tanks, so the first are chosen if need be."""

    def __init__(self, cube: Cube, filters: Filters) -> None:
        if OF_EVENTS & filters.given().keys():
            raise InputError("behaviour and sure are filters for events")
        self.cube = cube
        self.filters = filters
        self.implied: dict[str, Any] = {}
        """The filters that were not given, but had to be chosen."""
        self.simulated = self._choose_simulated()
        self.available: Mask = cube.effort["alive"] & (cube.effort["simulated"] == self.simulated)
        """The rows of effort that some choice of the other filters would let through."""

        self._masks = {name: cube.having(name, values) for name, values in filters.choices().items()}
        if "current" in self._masks:  # So that the bars of earlier analyses can be chosen.
            self._masks["analysis"] = self._masks.pop("current")
        self._masks["dates"] = self.available & self._within_dates()
        if not filters.profile and not filters.camera:
            self._choose_reefs_if_mixed()

    def rows(self, ignoring: str = "") -> Mask:
        """Which rows of effort pass. A facet ignores its own filter, so that its other bars can still be chosen."""
        return reduce(np.logical_and, (mask for name, mask in self._masks.items() if name != ignoring))

    def _choose_simulated(self) -> bool:
        if self.filters.simulated is not None:
            return self.filters.simulated
        effort = self.cube.effort
        is_simulated = effort["simulated"][effort["alive"]]
        if _is_mixed(is_simulated):
            self.implied["simulated"] = False
            return False
        return bool(is_simulated.any())

    def _within_dates(self) -> Mask:
        first = day_number(self.filters.start or date.min)
        last = day_number(self.filters.end or date.max)
        dates = self.cube.effort["date"]
        return (dates >= first) & (dates <= last)

    def _choose_reefs_if_mixed(self) -> None:
        is_reef = self.cube.having("profile", ["reef"])
        in_use = self.available & self._masks["analysis"]
        if _is_mixed(is_reef[in_use]):
            self.implied["profile"] = "reef"
            self._masks["camera"] = is_reef  # So that the tanks' bars can be chosen.


def _is_mixed(flags: Mask) -> bool:
    return bool(flags.any() and not flags.all())
