"""Figures over any choice of clips, always with the effort that they rest on."""

from collections.abc import Sequence
from datetime import date
from functools import reduce
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from shoalwatch_explorer.filters import OF_EVENTS, Filters
from shoalwatch_explorer.queries.cube import Cube
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.tables import FLOORS
from shoalwatch_sync.records import ALL_FISH, UNIDENTIFIED, View

Metric = Literal["mean_count", "max_n", "tracks", "tracks_per_hour", "richness", "diversity"]
Axis = Literal["date", "week", "month", "year", "day", "hour"]
Array = NDArray[Any]

_OF_THE_COMMUNITY = "richness", "diversity"
_MOST_POINTS = 40_000
_EPOCH = date(1970, 1, 1)


class Selection:
    def __init__(self, cube: Cube, filters: Filters) -> None:
        effort, counts = cube.effort, cube.counts
        if filters.model_dump(include=set(OF_EVENTS), exclude_defaults=True):
            raise InputError("behaviour and sure are filters for events")
        self._cube = cube
        self._filters = filters
        self.implied: dict[str, Any] = {}
        """Real clips are never summed with simulated ones, nor reefs with tanks, so the first are chosen if need be."""
        simulated = effort["simulated"][effort["alive"]]
        self.simulated = bool(simulated.any() and simulated.all()) if filters.simulated is None else filters.simulated
        if filters.simulated is None and simulated.any() and not simulated.all():
            self.implied["simulated"] = False
        self._known = effort["alive"] & (effort["simulated"] == self.simulated)

        choices = filters.choices()
        self._passes = {name: cube.having(name, values) for name, values in choices.items()}
        if "current" in choices:  # So that the bars of earlier analyses can be chosen.
            self._passes["analysis"] = self._passes.pop("current")
        first, last = ((day - _EPOCH).days for day in (filters.start or date.min, filters.end or date.max))
        self._passes["dates"] = self._known & (effort["date"] >= first) & (effort["date"] <= last)
        if not filters.profile and not filters.camera:
            is_reef = cube.having("profile", ["reef"])
            in_use = self._known & self._passes["analysis"]
            if is_reef[in_use].any() and not is_reef[in_use].all():
                self.implied["profile"] = "reef"
                self._passes["camera"] = is_reef  # So that the tanks' bars can be chosen.
        self._in_use = counts["reviewed" if filters.reviewed else "machine"]
        species = cube.coded("species", [filters.one_species()])[0]
        self._own = np.flatnonzero(self._in_use & (counts["species"] == species))
        self._named: tuple[Array, Array, Array] | None = None

    def rows(self, ignoring: str = "") -> Array:
        """Which rows of effort pass. A facet ignores its own filter, so that its other bars can still be chosen."""
        return reduce(np.logical_and, (passes for name, passes in self._passes.items() if name != ignoring))

    def total(self) -> dict[str, Any]:
        bins = np.where(self.rows(), 0, 1)
        values = {metric: _plain(self._values(metric, bins, 1))[0] for metric in get_args(Metric)}
        effort = self._cube.effort
        in_doubt = int(effort["clips"][self.rows() & effort["time_in_doubt"]].sum())
        return values | {name: column[0] for name, column in self._effort(bins, 1).items()} | {"in_doubt": in_doubt}

    def curve(self, metric: Metric, by: Axis) -> dict[str, list[Any]]:
        """Every step from the first to the last is there, so that a gap shows as one."""
        effort, rows = self._cube.effort, self.rows()
        steps = (effort["date"] + 3) // 7 if by == "week" else effort[by]
        first, last = {"hour": (0, 23), "day": (1, 7)}.get(by) or (
            (steps[rows].min(), steps[rows].max()) if rows.any() else (0, -1)
        )
        if (count := int(last - first + 1)) > _MOST_POINTS:
            raise InputError(f"that would be over {_MOST_POINTS} points; choose fewer dates or a longer step")
        bins, x = np.where(rows, steps - first, count), np.arange(first, last + 1)
        if by in ("date", "week", "month"):
            x = (x * 7 - 3 if by == "week" else x).astype("datetime64[M]" if by == "month" else "datetime64[D]")
            x = x.astype("datetime64[D]").astype(str)
        return {
            "x": x.tolist(),
            "value": _plain(self._values(metric, bins, count)),
            **self._effort(bins, count),
            "murky_h": self._hours_with("murky", bins, count),
            "night_h": self._hours_with("night", bins, count),
            "in_doubt": _sums(np.where(effort["time_in_doubt"], bins, count), effort["clips"], count)
            .astype(int)
            .tolist(),
        }

    def _hours_with(self, view: View, bins: Array, count: int) -> list[float | None]:
        effort = self._cube.effort
        own = np.where(effort["view"] == self._cube.coded("view", [view])[0], bins, count)
        return _plain(_sums(own, effort["observed_s"], count) / 3600)

    def facets(self, metric: Metric) -> dict[str, list[dict[str, Any]]]:
        effort, facets = self._cube.effort, {}
        for name in ("year", "week", "day", "hour", "camera", "analysis", "view"):
            present = np.flatnonzero(np.bincount(effort[name][self._known]))
            if name in ("week", "day", "hour") and len(present):
                present = {"day": np.arange(1, 8), "hour": np.arange(24)}.get(
                    name, np.arange(present[0], present[-1] + 1)
                )
            lookup = np.full(max(effort[name].max(initial=0), present.max(initial=0)) + 1, len(present))
            lookup[present] = np.arange(len(present))
            bins = np.where(self.rows(name), lookup[effort[name]], len(present))
            keys = (
                [list(self._cube.codes[name])[code] for code in present]
                if name in self._cube.codes
                else present.tolist()
            )
            facets[name] = _bars(keys, self._values(metric, bins, len(present)), self._effort(bins, len(present)))
            facets[name].sort(key=lambda bar: bar["key"])
        bins = np.where(self.rows(), 0, 1)
        whole = self._effort(bins, 1)
        values = np.concatenate([self._values(metric, bins, 1, ending) for ending in FLOORS.values()])
        facets["certainty"] = _bars(
            list(FLOORS), values, {name: column * len(FLOORS) for name, column in whole.items()}
        )
        facets["species"] = self._species("mean_count" if metric in _OF_THE_COMMUNITY else metric, whole)
        return facets

    def _species(self, metric: Metric, whole: dict[str, list[Any]]) -> list[dict[str, Any]]:
        counts, names, rows = self._cube.counts, list(self._cube.codes["species"]), self.rows()
        observed_s = np.full(len(names), self._cube.effort["observed_s"][rows].sum())
        bins = np.where(self._in_use & rows[counts["row"]], counts["species"], len(names))
        values = _figure(metric, bins, counts[_column(metric, self._filters.ending)], observed_s)
        bars = _bars(names, values, {name: column * len(names) for name, column in whole.items()})
        wanted = [
            bar for bar in bars if bar["key"] != ALL_FISH and (bar["value"] or bar["key"] in self._filters.species)
        ]
        return sorted(wanted, key=lambda bar: -(bar["value"] or 0))

    def _effort(self, bins: Array, count: int) -> dict[str, list[Any]]:
        clips, duration_s, observed_s = (
            _sums(bins, self._cube.effort[name], count) for name in ("clips", "duration_s", "observed_s")
        )
        return {
            "clips": clips.astype(int).tolist(),
            "lower_bound_clips": _sums(bins, self._cube.effort["lower_bound_clips"], count).astype(int).tolist(),
            "observed_h": _plain(observed_s / 3600),
            "blind_h": _plain((duration_s - observed_s) / 3600),
        }

    def _values(self, metric: Metric, bins: Array, count: int, ending: str | None = None) -> Array:
        """`bins` has one for each row of effort; `count` is the bin of those left out."""
        counts, observed_s = self._cube.counts, _sums(bins, self._cube.effort["observed_s"], count)
        ending = self._filters.ending if ending is None else ending
        if metric not in _OF_THE_COMMUNITY:
            return _figure(
                metric, bins[counts["row"][self._own]], counts[_column(metric, ending)][self._own], observed_s
            )
        if self._named is None:
            unnamed = [counts["species"] != code for code in self._cube.coded("species", (ALL_FISH, UNIDENTIFIED))]
            named = np.flatnonzero(self._in_use & unnamed[0] & unnamed[1])
            self._named = named, counts["row"][named], counts["species"][named]
        (named, rows, species), width = self._named, max(len(self._cube.codes["species"]), 1)
        cells = (bins * width)[rows]
        cells += species
        fish_s = _sums(cells, counts[f"fish_s{ending}"][named], count * width).reshape(count, width)
        shares = fish_s / np.maximum(fish_s.sum(1, keepdims=True), 1e-30)
        values = (
            (fish_s > 0).sum(1) if metric == "richness" else abs((shares * np.log(np.maximum(shares, 1e-30))).sum(1))
        )
        return np.where(observed_s > 0, values, np.nan)


def _column(metric: Metric, ending: str) -> str:
    return {"mean_count": "fish_s", "tracks_per_hour": "tracks"}.get(metric, metric) + ending


def _figure(metric: Metric, bins: Array, figures: Array, observed_s: Array) -> Array:
    """Where nothing was observed there is no figure, which is not a zero."""
    if metric == "max_n":
        np.maximum.at(values := np.zeros(len(observed_s) + 1, figures.dtype), bins, figures)
    else:
        values = _sums(bins, figures, len(observed_s))
    per = {"mean_count": observed_s, "tracks_per_hour": observed_s / 3600}.get(metric, 1)
    return np.asarray(values[: len(observed_s)] / np.where(observed_s > 0, per, np.nan))


def _sums(bins: Array, weights: Array, count: int) -> Array:
    return np.bincount(bins, weights, count)[:count]


def _plain(values: Array) -> list[float | None]:
    return [None if value != value else value for value in values.astype(float).round(4).tolist()]


def _bars(keys: Sequence[Any], values: Array, effort: dict[str, list[Any]]) -> list[dict[str, Any]]:
    columns = {"key": keys, "value": _plain(values), **effort}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
