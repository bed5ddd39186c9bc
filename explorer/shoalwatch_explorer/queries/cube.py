"""The hourly summaries in memory, as columns. Nine linked charts over years of clips are too slow in SQL."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Select, String, Table, select, tuple_, type_coerce

from shoalwatch_sync.master.rows import last_change
from shoalwatch_sync.master.tables import FLOORS, changed_hours, deployments, hourly_counts, hourly_effort

Columns = dict[str, NDArray[Any]]
FIGURES = [name + ending for ending in FLOORS.values() for name in ("max_n", "tracks", "fish_s")]
_NAMED = "camera", "deployment", "analysis", "view", "species"
_KEY = "analysis", "view", "simulated", "current", "time_in_doubt", "deployment"
"""After the device, the camera and the hour."""
_KEY_WIDTH = 3 + len(_KEY)


@dataclass(frozen=True)
class Cube:
    """Never changed once made, so requests can share it."""

    effort: Columns = field(default_factory=dict)
    """A row for each camera, hour, analysis and view. Rows that have been replaced are not `alive`."""
    counts: Columns = field(default_factory=dict)
    """A row for each species in the `row` of `effort`. `machine` and `reviewed` say when it is used."""
    codes: dict[str, dict[str, int]] = field(default_factory=lambda: {name: {} for name in _NAMED})
    position: tuple[str, int] = ("", 0)
    tanks: frozenset[str] = frozenset()
    """Their deployments, as DEVICE/ID."""

    def coded(self, name: str, values: Iterable[str]) -> list[int]:
        return [self.codes[name].get(value, -1) for value in values]

    def having(self, dimension: str, values: Sequence[Any]) -> NDArray[np.bool_]:
        """Which rows of effort have one of these values."""
        if dimension == "profile":
            is_tank = self.having("deployment", list(self.tanks))
            return is_tank if values == ["tank"] else ~is_tank
        return np.isin(self.effort[dimension], self.coded(dimension, values) if dimension in self.codes else values)


class CubeKeeper:
    def __init__(self) -> None:
        self._cube, self._lock = Cube(), Lock()

    def current(self, connection: Connection) -> Cube:
        """Reads only the hours that have changed since it was last asked."""
        with self._lock:
            old, position = self._cube, last_change(connection)
            if position[0] != old.position[0] or (~old.effort["alive"]).sum() > max(old.effort["alive"].sum(), 10_000):
                self._cube = _grown(Cube(), connection, None, position)
            elif position[1] > old.position[1]:
                self._cube = _grown(old, connection, old.position[1], position)
            return self._cube


def _grown(old: Cube, connection: Connection, since: int | None, position: tuple[str, int]) -> Cube:
    codes = {name: dict(known) for name, known in old.codes.items()}

    def encoded(name: str, values: Iterable[str]) -> NDArray[np.int32]:
        return np.array([codes[name].setdefault(value, len(codes[name])) for value in values], np.int32)

    changed = (
        connection.execute(select(changed_hours).where(changed_hours.c.change > since)).all()
        if since is not None
        else []
    )
    of_tanks = connection.execute(select(*deployments.c["device", "id"]).filter_by(profile="tank"))
    tanks = frozenset(f"{device}/{name}" for device, name in of_tanks)
    if since is not None and not changed:
        return replace(old, position=position, tanks=tanks)
    names = "hour", "local_hour", "clips", "duration_s", "observed_s", "lower_bound_clips"
    rows = connection.execute(_rows_of(hourly_effort, names, since)).all()
    columns = _columns(rows, _KEY_WIDTH + len(names))
    device, camera, _, analysis, view, simulated, current, in_doubt, deployment = columns[:_KEY_WIDTH]
    hour, local, *sums = columns[_KEY_WIDTH:]
    effort = {
        "camera": encoded("camera", map("{}/{}".format, device, camera)),
        "deployment": encoded("deployment", map("{}/{}".format, device, deployment)),
        "analysis": encoded("analysis", analysis),
        "view": encoded("view", view),
        "utc": np.array(hour, "datetime64[s]"),
        **_calendar(np.array(local, "datetime64[h]")),
        "simulated": np.array(simulated, bool),
        "current": np.array(current, bool),
        "time_in_doubt": np.array(in_doubt, bool),
        **{name: np.array(values, float) for name, values in zip(names[2:], sums, strict=True)},
        "alive": np.ones(len(rows), bool),
    }
    index, parts = {row[:_KEY_WIDTH]: number for number, row in enumerate(rows)}, []
    query = _rows_of(hourly_counts, ("reviewed", "species", *FIGURES), since)
    for part in connection.execute(query, execution_options={"yield_per": 20_000}).partitions():
        parts.append(_counts(part, index, encoded))
    counts = _joined(parts or [_counts([], index, encoded)])
    hours = _hour_keys(effort["camera"], effort["utc"])[counts["row"]]
    counts["machine"] = ~counts["reviewed"]
    counts["reviewed"] = counts["reviewed"] | ~np.isin(hours, hours[counts["reviewed"]])
    if old.effort:
        gone = encoded("camera", (f"{row.device}/{row.camera}" for row in changed))
        stale = _hour_keys(gone, np.array([row.hour for row in changed], "datetime64[s]"))
        alive = old.effort["alive"] & ~np.isin(_hour_keys(old.effort["camera"], old.effort["utc"]), stale)
        counts["row"] += len(alive)
        effort, counts = _joined([old.effort | {"alive": alive}, effort]), _joined([old.counts, counts])
    return Cube(effort, counts, codes, position, tanks)


def _rows_of(table: Table, names: Sequence[str], since: int | None) -> Select[*tuple[Any, ...]]:
    # The hour in the key is left unparsed, which halves the time for a million rows.
    key = *table.c["device", "camera"], type_coerce(table.c.hour, String).label("key")
    query = select(*key, *table.c[_KEY], *table.c[tuple(names)])
    if since is None:
        return query
    place = "device", "camera", "hour"
    changed = select(*changed_hours.c[place]).where(changed_hours.c.change > since)
    return query.where(tuple_(*table.c[place]).in_(changed))


def _counts(rows: Sequence[Any], index: dict[Any, int], encoded: Any) -> Columns:
    reviewed, species, *figures = _columns(rows, _KEY_WIDTH + 2 + len(FIGURES))[_KEY_WIDTH:]
    return {
        "row": np.array([index[row[:_KEY_WIDTH]] for row in rows], np.intp),
        "reviewed": np.array(reviewed, bool),
        "species": encoded("species", species),
        **{name: np.array(values, np.float32) for name, values in zip(FIGURES, figures, strict=True)},
    }


def _calendar(local: NDArray[np.datetime64]) -> Columns:
    date = local.astype("datetime64[D]")
    weekday = (date.astype(int) + 3) % 7
    thursday = date - weekday + 3  # A week belongs to the year of its Thursday.
    return {
        "date": date.astype(int),
        "month": date.astype("datetime64[M]").astype(int),
        "year": date.astype("datetime64[Y]").astype(int) + 1970,
        "week": (thursday - thursday.astype("datetime64[Y]")).astype(int) // 7 + 1,
        "day": weekday + 1,
        "hour": (local - date).astype(int),
    }


def _columns(rows: Sequence[Any], count: int) -> list[Sequence[Any]]:
    return list(zip(*rows, strict=True)) or [()] * count


def _hour_keys(codes: NDArray[Any], hours: NDArray[Any]) -> NDArray[np.int64]:
    keys: NDArray[np.int64] = hours.astype(np.int64) * 2**20 + codes
    return keys


def _joined(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
