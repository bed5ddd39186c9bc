"""The hourly summaries in memory, as columns. Nine linked charts over years of clips are too slow in SQL."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Select, String, Table, select, tuple_, type_coerce

from shoalwatch_sync.master.rows import last_change
from shoalwatch_sync.master.tables import FLOORS, changed_hours, deployments, hourly_counts, hourly_effort

Columns = dict[str, NDArray[Any]]
EPOCH_WEEKDAY = 3
"""Dates are days since 1 January 1970, which came this many days after a Monday."""

_FIGURES = [name + ending for ending in FLOORS.values() for name in ("max_n", "tracks", "fish_s")]
_SUMS = ("clips", "duration_s", "observed_s", "lower_bound_clips")
_CODED = ("camera", "deployment", "analysis", "view", "species")
_HOUR = ("device", "camera", "hour")
_REST_OF_KEY = ("analysis", "view", "simulated", "current", "time_in_doubt", "deployment")
_KEY_WIDTH = len(_HOUR) + len(_REST_OF_KEY)
_DEAD_ROWS_TOLERATED = 10_000
_ROWS_PER_READ = 20_000
_MOST_CAMERAS = 2**20
_THURSDAY = 3  # In days after Monday.


def day_number(day: date) -> int:
    """As in the cube's `date`."""
    return (day - date(1970, 1, 1)).days


@dataclass(frozen=True)
class Cube:
    """Never changed once made, so requests can share it."""

    effort: Columns = field(default_factory=dict)
    """A row for each camera, hour, analysis and view. Rows that have been replaced are not `alive`."""
    counts: Columns = field(default_factory=dict)
    """A row for each species in the `row` of `effort`. `machine` and `reviewed` say when it is used."""
    codes: dict[str, dict[str, int]] = field(default_factory=lambda: {name: {} for name in _CODED})
    """The numbers that stand for names in the columns."""
    history: str = ""
    change: int = 0
    """How far the master's `history` had come."""
    tanks: frozenset[str] = frozenset()
    """Their deployments, as DEVICE/ID."""

    def code(self, dimension: str, name: str) -> int:
        """A name that the cube lacks has a code that no row has."""
        return self.codes[dimension].get(name, -1)

    def having(self, dimension: str, values: Sequence[Any]) -> NDArray[np.bool_]:
        """Which rows of effort have one of these values."""
        if dimension == "profile":
            is_tank = self.having("deployment", list(self.tanks))
            return is_tank if values == ["tank"] else ~is_tank
        if dimension in self.codes:
            values = [self.code(dimension, name) for name in values]
        return np.isin(self.effort[dimension], values)

    def is_mostly_dead(self) -> bool:
        alive = int(np.count_nonzero(self.effort["alive"]))
        dead = len(self.effort["alive"]) - alive
        return dead > max(alive, _DEAD_ROWS_TOLERATED)


class CubeKeeper:
    def __init__(self) -> None:
        self._cube = Cube()
        self._lock = Lock()

    def current(self, connection: Connection) -> Cube:
        """Reads only the hours that have changed since it was last asked."""
        with self._lock:
            old = self._cube
            history, change = last_change(connection)
            if history != old.history or old.is_mostly_dead():
                self._cube = replace(_grown(Cube(), connection, since=None), history=history, change=change)
            elif change > old.change:
                self._cube = replace(_grown(old, connection, since=old.change), change=change)
            return self._cube


def _grown(old: Cube, connection: Connection, since: int | None) -> Cube:
    """With the hours that have changed `since`, or else with all."""
    of_tanks = connection.execute(select(*deployments.c["device", "id"]).filter_by(profile="tank"))
    tanks = frozenset(f"{device}/{name}" for device, name in of_tanks)
    changed: Sequence[Any] = []
    if since is not None:
        changed = connection.execute(select(changed_hours).where(changed_hours.c.change > since)).all()
        if not changed:
            return replace(old, tanks=tanks)

    codes = {name: dict(known) for name, known in old.codes.items()}
    rows = connection.execute(_rows_of(hourly_effort, ("hour", "local_hour", *_SUMS), since)).all()
    effort = _effort(rows, codes)
    row_numbers = {row[:_KEY_WIDTH]: number for number, row in enumerate(rows)}
    counts = _read_counts(connection, since, row_numbers, codes)
    # An hour has a set of reviewed counts only if it has verdicts. Elsewhere the machine's serve as both.
    hours = _hour_keys(effort["camera"], effort["utc"])[counts["row"]]
    counts["machine"] = ~counts["reviewed"]
    counts["reviewed"] = counts["reviewed"] | ~np.isin(hours, hours[counts["reviewed"]])

    if old.effort:
        changed_cameras = _encoded(codes["camera"], (f"{row.device}/{row.camera}" for row in changed))
        stale = _hour_keys(changed_cameras, np.array([row.hour for row in changed], "datetime64[s]"))
        alive = old.effort["alive"] & ~np.isin(_hour_keys(old.effort["camera"], old.effort["utc"]), stale)
        counts["row"] += len(alive)
        effort = _joined([old.effort | {"alive": alive}, effort])
        counts = _joined([old.counts, counts])
    return replace(old, effort=effort, counts=counts, codes=codes, tanks=tanks)


def _rows_of(table: Table, names: Sequence[str], since: int | None) -> Select[*tuple[Any, ...]]:
    """Each row's key, and then the named columns."""
    # The hour in the key is left unparsed, which halves the time for a million rows.
    unparsed_hour = type_coerce(table.c.hour, String).label("key")
    query = select(table.c.device, table.c.camera, unparsed_hour, *table.c[_REST_OF_KEY], *table.c[tuple(names)])
    if since is None:
        return query
    changed = select(*changed_hours.c[_HOUR]).where(changed_hours.c.change > since)
    return query.where(tuple_(*table.c[_HOUR]).in_(changed))


def _effort(rows: Sequence[Any], codes: dict[str, dict[str, int]]) -> Columns:
    read = _columns(rows, ("device", "camera", "key", *_REST_OF_KEY, "hour", "local_hour", *_SUMS))
    return {
        "camera": _encoded(codes["camera"], map("{}/{}".format, read["device"], read["camera"])),
        "deployment": _encoded(codes["deployment"], map("{}/{}".format, read["device"], read["deployment"])),
        "analysis": _encoded(codes["analysis"], read["analysis"]),
        "view": _encoded(codes["view"], read["view"]),
        "utc": np.array(read["hour"], "datetime64[s]"),
        **_calendar(np.array(read["local_hour"], "datetime64[h]")),
        **{name: np.array(read[name], bool) for name in ("simulated", "current", "time_in_doubt")},
        **{name: np.array(read[name], float) for name in _SUMS},
        "alive": np.ones(len(rows), bool),
    }


def _read_counts(
    connection: Connection, since: int | None, row_numbers: dict[Any, int], codes: dict[str, dict[str, int]]
) -> Columns:
    """`row_numbers` gives the row of effort for each key."""
    names = ("reviewed", "species", *_FIGURES)

    def as_columns(rows: Sequence[Any]) -> Columns:
        read = _columns(rows, (*_HOUR, *_REST_OF_KEY, *names))
        return {
            "row": np.array([row_numbers[row[:_KEY_WIDTH]] for row in rows], np.intp),
            "reviewed": np.array(read["reviewed"], bool),
            "species": _encoded(codes["species"], read["species"]),
            **{name: np.array(read[name], np.float32) for name in _FIGURES},
        }

    result = connection.execute(_rows_of(hourly_counts, names, since), execution_options={"yield_per": _ROWS_PER_READ})
    parts = [as_columns(rows) for rows in result.partitions()]
    return _joined(parts) if parts else as_columns([])


def _encoded(codes: dict[str, int], names: Iterable[str]) -> NDArray[np.int32]:
    """A new name is added to `codes`."""
    return np.array([codes.setdefault(name, len(codes)) for name in names], np.int32)


def _calendar(local: NDArray[np.datetime64]) -> Columns:
    day = local.astype("datetime64[D]")
    weekday = (day.astype(int) + EPOCH_WEEKDAY) % 7
    thursday = day - weekday + _THURSDAY  # A week belongs to the year of its Thursday.
    return {
        "date": day.astype(int),
        "month": day.astype("datetime64[M]").astype(int),
        "year": day.astype("datetime64[Y]").astype(int) + 1970,
        "week": (thursday - thursday.astype("datetime64[Y]")).astype(int) // 7 + 1,
        "day": weekday + 1,
        "hour": (local - day).astype(int),
    }


def _columns(rows: Sequence[Any], names: Sequence[str]) -> dict[str, Sequence[Any]]:
    if not rows:
        return dict.fromkeys(names, ())
    return dict(zip(names, zip(*rows, strict=True), strict=True))


def _hour_keys(cameras: NDArray[Any], hours: NDArray[Any]) -> NDArray[np.int64]:
    """One number for each hour of each camera."""
    keys: NDArray[np.int64] = hours.astype(np.int64) * _MOST_CAMERAS + cameras
    return keys


def _joined(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
