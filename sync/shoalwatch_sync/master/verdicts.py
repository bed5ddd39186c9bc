"""What counts in a clip once people's judgements are applied to its tracks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from shoalwatch_sync.master.judged_fish import (
    JudgedFish,
    assign,
    could_be,
    grouped_as_one,
    in_order_said,
    judged_fish_in,
)
from shoalwatch_sync.master.places import Place, Stretch
from shoalwatch_sync.master.tables import NO_TRACK
from shoalwatch_sync.records import Clip, Sighting, TrackPath


class MissedFish(NamedTuple):
    """A fish that people have named and this analysis did not find."""

    species: str
    stretches: list[Stretch]
    """In seconds since the start of the clip."""


class Review(NamedTuple):
    rows: list[dict[str, Any]]
    """For the table `verdicts`, without the clip's key."""
    names: dict[int, str | None]
    """By track, the species that it counts as, or None if it is no fish."""
    missed: list[MissedFish]


class _Vote(NamedTuple):
    """All that was said of one fish, and what came of it."""

    judgements: list[Any]
    applied: Any
    """The judgement that the counts follow, or None."""
    is_disputed: bool


def review_of(clip: Clip, paths: Mapping[int, TrackPath], judgements: Sequence[Any]) -> Review:
    """`judgements` are rows about this clip's footage. Those about other parts of it are passed over."""
    judged = judged_fish_in(clip, judgements)
    sightings = {seen.track: seen for seen in clip.sightings}
    places = {track: Place.of(clip, seen, paths.get(track)) for track, seen in sightings.items()}
    review = Review(rows=[], names={}, missed=[])

    found: set[JudgedFish] = set()
    for track, group in assign(clip, judged, places).items():
        found.update(group)
        vote = _vote_on(group)
        if vote.applied:
            review.names[track] = vote.applied.species
        review.rows.extend(_rows(vote, sightings[track]))

    for group in grouped_as_one(fish for fish in judged if fish not in found and fish.place.present):
        vote = _vote_on(group)
        place = group[0].place
        is_named = vote.applied is not None and vote.applied.species is not None
        if is_named and not any(could_be(place, other) for other in places.values()):
            stretches = [(first - clip.offset_s, last - clip.offset_s) for first, last in place.present]
            review.missed.append(MissedFish(vote.applied.species, stretches))
        else:
            vote = vote._replace(applied=None)
        review.rows.extend(_rows(vote, None))
    return review


def _vote_on(group: Sequence[JudgedFish]) -> _Vote:
    """Each person's latest word counts once. Without a majority, none is applied and the machine's answer stands."""
    judgements = in_order_said(said for fish in group for said in fish.judgements)
    latest = {said.by.casefold(): said for said in judgements}
    votes = Counter(said.species for said in latest.values())
    favourite, in_favour = votes.most_common(1)[0]
    applied = None
    if in_favour > len(latest) / 2:
        applied = next(said for said in latest.values() if said.species == favourite)
    return _Vote(judgements, applied, is_disputed=len(votes) > 1)


def _rows(vote: _Vote, seen: Sighting | None) -> Iterator[dict[str, Any]]:
    """`seen` is the fish's track, if this analysis found it."""
    for said in vote.judgements:
        guess = seen.species if seen else Place.model_validate_json(said.place).guess
        yield {
            "track": seen.track if seen else NO_TRACK,
            "judgement": said.id,
            "verdict": _verdict(said.species, guess),
            "machine_species": seen.species if seen else None,
            "machine_sure": seen.sure if seen else None,
            "species": said.species,
            "by": said.by,
            "at": said.at,
            "disputed": vote.is_disputed,
            "applied": said is vote.applied,
        }


def _verdict(species: str | None, guess: str | None) -> str:
    if species is None:
        return "rejected"
    return "confirmed" if species == guess else "corrected"
