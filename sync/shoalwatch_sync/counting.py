"""Counting fish from when each was present. The device, the master and the demo all count by this."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shoalwatch_sync.records import Sighting, SpeciesCount

CERTAINTY_BANDS = (0.7, 0.9)
"""Where the middle and the top band of `tracks_by_certainty` begin."""


def most_at_once(stretches: Iterable[tuple[float, float]]) -> tuple[int, float | None]:
    """MaxN, and when it was first reached. A stretch gives the times of a fish's first and last frame."""
    stretches = list(stretches)
    firsts_s = sorted(first_s for first_s, _ in stretches)
    lasts_s = sorted(last_s for _, last_s in stretches)
    most = 0
    most_at_s = None
    gone = 0
    for arrived, first_s in enumerate(firsts_s, 1):
        while gone < len(lasts_s) and lasts_s[gone] < first_s:
            gone += 1
        if arrived - gone > most:
            most = arrived - gone
            most_at_s = first_s
    return most, most_at_s


def species_count(species: str, rank: str | None, sightings: Sequence["Sighting"], mean_count: float) -> "SpeciesCount":
    """The figures of one species in one clip, given the sightings that count as that species."""
    # The master's tables import this module for the bands, and `fleet status` is quick only without pydantic.
    from shoalwatch_sync.records import SpeciesCount

    max_n, max_n_at_s = most_at_once(stretch for seen in sightings for stretch in seen.present)
    by_certainty = [0] * (len(CERTAINTY_BANDS) + 1)
    for seen in sightings:
        by_certainty[bisect_right(CERTAINTY_BANDS, seen.certainty)] += 1
    return SpeciesCount(
        species=species,
        rank=rank,
        max_n=max_n,
        max_n_at_s=max_n_at_s,
        mean_count=round(mean_count, 4),
        tracks=len(sightings),
        tracks_by_certainty=by_certainty,
    )
