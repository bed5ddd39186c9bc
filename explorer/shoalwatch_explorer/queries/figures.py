"""Figures over any choice of clips, always with the effort that they rest on."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from shoalwatch_explorer.queries.cube import EPOCH_WEEKDAY
from shoalwatch_explorer.queries.selection import Mask, Selection
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.tables import FLOORS
from shoalwatch_sync.records import ALL_FISH, UNIDENTIFIED, View

Metric = Literal["mean_count", "max_n", "tracks", "tracks_per_hour", "richness", "diversity"]
Axis = Literal["date", "week", "month", "year", "day", "hour"]
Array = NDArray[Any]
Bar = dict[str, Any]

_OF_THE_COMMUNITY = ("richness", "diversity")
_COLUMN_OF = {"mean_count": "fish_s", "max_n": "max_n", "tracks": "tracks", "tracks_per_hour": "tracks"}
_FACETS = ("year", "week", "day", "hour", "camera", "analysis", "view")
_CYCLES = {"hour": np.arange(24), "day": np.arange(1, 8)}  # These always show every step.
_MOST_POINTS = 40_000
_HOUR_S = 3600
_DECIMALS = 4
_TINY = 1e-30  # In place of a zero that would be divided by, or whose logarithm would be taken.


class _Bins(NamedTuple):
    """Rows sorted into the points of a curve or the bars of a chart."""

    of_row: Array
    """A row that is left out has the bin `size`, which is one past the last."""
    size: int

    @classmethod
    def of(cls, passes: Mask, bin_of_row: Array | int, size: int) -> "_Bins":
        return cls(np.where(passes, bin_of_row, size), size)

    def only(self, passes: Mask) -> "_Bins":
        return _Bins.of(passes, self.of_row, self.size)

    def sums(self, values: Array) -> Array:
        return np.bincount(self.of_row, values, self.size)[: self.size]

    def maxima(self, values: Array) -> Array:
        maxima = np.zeros(self.size + 1, values.dtype)
        np.maximum.at(maxima, self.of_row, values)
        return maxima[: self.size]


class _NamedCounts(NamedTuple):
    """The rows of counts that are of a named taxon."""

    indices: Array
    effort_rows: Array
    species: Array


class Figures:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._filters = selection.filters
        self._cube = selection.cube
        self._effort = selection.cube.effort
        self._counts = selection.cube.counts
        self._counts_in_use = self._counts["reviewed" if self._filters.reviewed else "machine"]
        is_chosen = self._counts["species"] == self._cube.code("species", self._filters.one_species())
        self._chosen_counts = np.flatnonzero(self._counts_in_use & is_chosen)

    def total(self) -> dict[str, Any]:
        """Every metric, over all the clips that pass."""
        bins = _Bins.of(self._selection.rows(), 0, 1)
        columns: dict[str, list[Any]] = {metric: _plain(self._values(metric, bins)) for metric in get_args(Metric)}
        columns |= self._effort_in(bins)
        columns["in_doubt"] = self._clips_in_doubt(bins)
        return {name: column[0] for name, column in columns.items()}

    def curve(self, metric: Metric, by: Axis) -> dict[str, list[Any]]:
        """Every step from the first to the last is there, so that a gap shows as one."""
        rows = self._selection.rows()
        step_of_row = self._steps_of_rows(by)
        steps = _CYCLES[by] if by in _CYCLES else _first_to_last(step_of_row[rows])
        if len(steps) > _MOST_POINTS:
            raise InputError(f"that would be over {_MOST_POINTS} points; choose fewer dates or a longer step")
        first_step = steps[0] if len(steps) else 0
        bins = _Bins.of(rows, step_of_row - first_step, len(steps))
        return {
            "x": _labels(steps, by),
            "value": _plain(self._values(metric, bins)),
            **self._effort_in(bins),
            "murky_h": self._hours_with("murky", bins),
            "night_h": self._hours_with("night", bins),
            "in_doubt": self._clips_in_doubt(bins),
        }

    def facets(self, metric: Metric) -> dict[str, list[Bar]]:
        """For each filter, a bar for each value that it could be given."""
        facets = {name: self._facet(name, metric) for name in _FACETS}
        everything = _Bins.of(self._selection.rows(), 0, 1)
        whole_effort = {name: column[0] for name, column in self._effort_in(everything).items()}
        by_certainty = np.concatenate([self._values(metric, everything, ending) for ending in FLOORS.values()])
        facets["certainty"] = _bars_with_one_effort(list(FLOORS), by_certainty, whole_effort)
        metric_of_one_species: Metric = "mean_count" if metric in _OF_THE_COMMUNITY else metric
        facets["species"] = self._species_facet(metric_of_one_species, whole_effort)
        return facets

    def _steps_of_rows(self, by: Axis) -> Array:
        if by == "week":  # Weeks are counted on from year to year, unlike those of the facet.
            return np.asarray((self._effort["date"] + EPOCH_WEEKDAY) // 7)
        return self._effort[by]

    def _facet(self, name: str, metric: Metric) -> list[Bar]:
        column = self._effort[name]
        shown = self._values_shown(name)
        bin_of_value = np.full(max(column.max(initial=0), shown.max(initial=0)) + 1, len(shown))
        bin_of_value[shown] = np.arange(len(shown))
        bins = _Bins.of(self._selection.rows(ignoring=name), bin_of_value[column], len(shown))

        keys = shown.tolist()
        if name in self._cube.codes:
            names = list(self._cube.codes[name])
            keys = [names[code] for code in keys]
        columns = {"key": keys, "value": _plain(self._values(metric, bins)), **self._effort_in(bins)}
        bars = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
        return sorted(bars, key=lambda bar: bar["key"])

    def _values_shown(self, name: str) -> Array:
        """Those that any clip has. The calendar's facets also show the values between them."""
        present = np.flatnonzero(np.bincount(self._effort[name][self._selection.available]))
        if name in _CYCLES and len(present):
            return _CYCLES[name]
        if name == "week":
            return _first_to_last(present)
        return present

    def _species_facet(self, metric: Metric, whole_effort: dict[str, Any]) -> list[Bar]:
        """Those that were seen or have been chosen, the commonest first."""
        names = list(self._cube.codes["species"])
        rows = self._selection.rows()
        bins = _Bins.of(self._counts_in_use & rows[self._counts["row"]], self._counts["species"], len(names))
        observed_s = np.full(len(names), self._effort["observed_s"][rows].sum())
        counted = self._counts[_COLUMN_OF[metric] + self._filters.column_ending]
        bars = _bars_with_one_effort(names, _abundance(metric, bins, counted, observed_s), whole_effort)
        species = [bar for bar in bars if bar["key"] != ALL_FISH]
        wanted = [bar for bar in species if bar["value"] or bar["key"] in self._filters.species]
        return sorted(wanted, key=lambda bar: bar["value"] or 0, reverse=True)

    def _effort_in(self, bins: _Bins) -> dict[str, list[Any]]:
        duration_s = bins.sums(self._effort["duration_s"])
        observed_s = bins.sums(self._effort["observed_s"])
        return {
            "clips": _whole(bins.sums(self._effort["clips"])),
            "lower_bound_clips": _whole(bins.sums(self._effort["lower_bound_clips"])),
            "observed_h": _plain(observed_s / _HOUR_S),
            "blind_h": _plain((duration_s - observed_s) / _HOUR_S),
        }

    def _hours_with(self, view: View, bins: _Bins) -> list[float | None]:
        has_view = self._effort["view"] == self._cube.code("view", view)
        return _plain(bins.only(has_view).sums(self._effort["observed_s"]) / _HOUR_S)

    def _clips_in_doubt(self, bins: _Bins) -> list[int]:
        return _whole(bins.only(self._effort["time_in_doubt"]).sums(self._effort["clips"]))

    def _values(self, metric: Metric, bins: _Bins, ending: str | None = None) -> Array:
        """`bins` are of the rows of effort. `ending` chooses another certainty than the filters'."""
        if ending is None:
            ending = self._filters.column_ending
        observed_s = bins.sums(self._effort["observed_s"])
        if metric in _OF_THE_COMMUNITY:
            fish_s = self._fish_s_by_species(bins, ending)
            values = np.count_nonzero(fish_s > 0, axis=1) if metric == "richness" else _shannon_diversity(fish_s)
            return np.where(observed_s > 0, values, np.nan)
        effort_rows = self._counts["row"][self._chosen_counts]
        counted = self._counts[_COLUMN_OF[metric] + ending][self._chosen_counts]
        return _abundance(metric, _Bins(bins.of_row[effort_rows], bins.size), counted, observed_s)

    def _fish_s_by_species(self, bins: _Bins, ending: str) -> Array:
        """With a row for each bin, and a column for each species."""
        named = self._named_counts
        species_count = max(len(self._cube.codes["species"]), 1)
        cell_of_count = (bins.of_row * species_count)[named.effort_rows]
        cell_of_count += named.species
        cells = _Bins(cell_of_count, bins.size * species_count)
        return cells.sums(self._counts[f"fish_s{ending}"][named.indices]).reshape(bins.size, species_count)

    @cached_property
    def _named_counts(self) -> _NamedCounts:
        species = self._counts["species"]
        is_named = species != self._cube.code("species", ALL_FISH)
        is_named &= species != self._cube.code("species", UNIDENTIFIED)
        indices = np.flatnonzero(self._counts_in_use & is_named)
        return _NamedCounts(indices, self._counts["row"][indices], species[indices])


def _abundance(metric: Metric, bins: _Bins, counted: Array, observed_s: Array) -> Array:
    """Where nothing was observed there is no figure, which is not a zero."""
    values = bins.maxima(counted) if metric == "max_n" else bins.sums(counted)
    per: Array | int = 1
    if metric == "mean_count":
        per = observed_s
    elif metric == "tracks_per_hour":
        per = observed_s / _HOUR_S
    return np.asarray(values / np.where(observed_s > 0, per, np.nan))


def _shannon_diversity(fish_s: Array) -> Array:
    """Of each row, from each species' share of the time that fish were in view."""
    shares = fish_s / np.maximum(fish_s.sum(axis=1, keepdims=True), _TINY)
    return np.asarray(abs((shares * np.log(np.maximum(shares, _TINY))).sum(axis=1)))


def _first_to_last(values: Array) -> Array:
    if not len(values):
        return np.arange(0)
    return np.arange(values.min(), values.max() + 1)


def _labels(steps: Array, by: Axis) -> list[Any]:
    """A date, a week or a month is named by its first day."""
    if by == "date":
        first_days = steps.astype("datetime64[D]")
    elif by == "week":
        first_days = (steps * 7 - EPOCH_WEEKDAY).astype("datetime64[D]")
    elif by == "month":
        first_days = steps.astype("datetime64[M]").astype("datetime64[D]")
    else:
        return _whole(steps)
    return list(first_days.astype(str).tolist())


def _bars_with_one_effort(keys: Sequence[Any], values: Array, effort: dict[str, Any]) -> list[Bar]:
    return [{"key": key, "value": value, **effort} for key, value in zip(keys, _plain(values), strict=True)]


def _whole(values: Array) -> list[int]:
    return list(values.astype(int).tolist())


def _plain(values: Array) -> list[float | None]:
    """For JSON, which has no NaN."""
    rounded = values.astype(float).round(_DECIMALS).tolist()
    return [None if math.isnan(value) else value for value in rounded]
