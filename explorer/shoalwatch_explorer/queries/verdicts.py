"""What people have said of the machine's tracks."""

import math
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, case, func, select

from shoalwatch_explorer.queries.clips import ClipKey
from shoalwatch_sync.master.summaries import of_clip
from shoalwatch_sync.master.tables import NO_TRACK, clips, verdicts

_Z_95 = 1.96  # The standard deviations either side of the mean that hold 95% of a normal distribution.


def opinions_of(connection: Connection, key: ClipKey) -> list[Any]:
    """A clip's rows of `verdicts`, oldest first, including those that the counts do not follow."""
    query = select(verdicts).filter_by(**key._asdict()).order_by(verdicts.c.at, verdicts.c.judgement)
    return list(connection.execute(query))


def applied_by_track(opinions: Iterable[Any]) -> dict[int, Any]:
    """The verdicts that the counts follow. One whose species is None says that its track is no fish."""
    return {opinion.track: opinion for opinion in opinions if opinion.applied and opinion.track != NO_TRACK}


def precision(connection: Connection) -> list[dict[str, Any]]:
    """Of the names that the current analyses counted, with a 95% interval."""
    confirmations = func.sum(case((verdicts.c.verdict == "confirmed", 1), else_=0))
    query = (
        select(verdicts.c.machine_species, func.count(), confirmations)
        .join(clips, of_clip(verdicts))
        .where(clips.c.current, verdicts.c.applied, verdicts.c.machine_sure)
        .group_by(verdicts.c.machine_species)
        .order_by(verdicts.c.machine_species)
    )
    found = []
    for species, judged, confirmed in connection.execute(query):
        low, high = _wilson_interval(confirmed, judged)
        found.append({"species": species, "judged": judged, "precision": confirmed / judged, "low": low, "high": high})
    return found


def _wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    z_squared = _Z_95**2
    centre = successes + z_squared / 2
    spread = math.sqrt(z_squared * (successes * (trials - successes) / trials + z_squared / 4))
    return (centre - spread) / (trials + z_squared), (centre + spread) / (trials + z_squared)
