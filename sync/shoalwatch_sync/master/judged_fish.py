"""Finding the fish that people have judged among the tracks of an analysis, which may not be the one they saw."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from shoalwatch_sync.master.places import Place
from shoalwatch_sync.records import Clip

_SAME_SHARE = 0.5
"""A track is the judged fish if it was with it for this much of its own time."""
_PIECE_SHARE = 0.2
"""A name also passes to a longer track that holds the judged one, down to this share of it. A rejection does not."""
_SAME_TIMES = 0.5
"""Without paths, their times in view must overlap this much, as intersection over union."""
_UNCHANGED_SHARE = 0.99
"""The very track that was judged is still that fish while it covers this much of the judged time."""
_MEETING_S = 0.5
"""Two pieces of one fish's path may overlap by a few frames."""


@dataclass(eq=False)
class JudgedFish:
    """One fish as people were shown it, and all that they said of it."""

    clip: str
    analysis: str
    track: int
    place: Place
    judgements: list[Any]


class _Match(NamedTuple):
    """A track that may be a judged fish. The greater of two matches is the better, compared field by field."""

    is_the_track_shown: bool
    fit: float
    has_same_guess: bool
    has_same_number: bool
    seniority: int
    """It is highest for the fish that was judged first."""
    track: int


def in_order_said(judgements: Iterable[Any]) -> list[Any]:
    return sorted(judgements, key=lambda said: (said.at, said.id))


def judged_fish_in(clip: Clip, judgements: Sequence[Any]) -> list[JudgedFish]:
    """In the order in which they were first judged. Fish of other parts of the footage are left out."""
    by_track: dict[tuple[str, str, int], JudgedFish] = {}
    for said in in_order_said(judgements):
        key = (said.clip, said.analysis, said.track)
        if key not in by_track:
            place = Place.model_validate_json(said.place).within(clip)
            by_track[key] = JudgedFish(said.clip, said.analysis, said.track, place, judgements=[])
        by_track[key].judgements.append(said)
    return [fish for fish in by_track.values() if fish.place.present or fish.clip == clip.id]


def assign(clip: Clip, judged: Sequence[JudgedFish], places: Mapping[int, Place]) -> dict[int, list[JudgedFish]]:
    """By track, the judged fish that it is. `places` has the place of each of the clip's tracks.

    The best matches are taken first. Fish that were in view together are never taken for one.
    """
    fish_by_match = {}
    for index, fish in enumerate(judged):
        for match in _matches(clip, fish, places, seniority=-index):
            fish_by_match[match] = fish

    by_track: dict[int, list[JudgedFish]] = {}
    pieces: defaultdict[JudgedFish, list[Place]] = defaultdict(list)
    for match in sorted(fish_by_match, reverse=True):
        fish = fish_by_match[match]
        place = places[match.track]
        on_the_track = [other.place for other in by_track.get(match.track, []) if other.analysis == fish.analysis]
        if not _meets(fish.place, on_the_track) and not _meets(place, pieces[fish]):
            by_track.setdefault(match.track, []).append(fish)
            pieces[fish].append(place)
    return by_track


def could_be(judged: Place, place: Place) -> bool:
    """Whether counting both might count one fish twice."""
    if judged.points and place.points:
        return judged.together(place).seconds >= _SAME_SHARE * judged.length_s
    return judged.shared_s(place) > 0


def grouped_as_one(judged: Iterable[JudgedFish]) -> list[list[JudgedFish]]:
    """A fish that this analysis lacks may have been judged in several others. Each group is one such fish."""
    groups: list[list[JudgedFish]] = []
    for fish in judged:
        for group in groups:
            is_of_another_analysis = all(member.analysis != fish.analysis for member in group)
            if is_of_another_analysis and could_be(fish.place, group[0].place):
                group.append(fish)
                break
        else:
            groups.append([fish])
    return groups


def _matches(clip: Clip, fish: JudgedFish, places: Mapping[int, Place], seniority: int) -> Iterator[_Match]:
    if _is_still_its_track(clip, fish, places):
        yield _Match(
            is_the_track_shown=True,
            fit=1.0,
            has_same_guess=True,
            has_same_number=True,
            seniority=seniority,
            track=fish.track,
        )
        return
    for track, place in places.items():
        fit = _fit(fish, place)
        if fit:
            yield _Match(
                is_the_track_shown=False,
                fit=fit,
                has_same_guess=place.guess == fish.place.guess,
                has_same_number=track == fish.track,
                seniority=seniority,
                track=track,
            )


def _is_still_its_track(clip: Clip, fish: JudgedFish, places: Mapping[int, Place]) -> bool:
    if fish.clip != clip.id or fish.analysis != clip.analysis or fish.track not in places:
        return False
    return places[fish.track].shared_s(fish.place) >= _UNCHANGED_SHARE * fish.place.length_s


def _fit(fish: JudgedFish, place: Place) -> float:
    """From 1 for a track that is just the judged fish, down to 0 for one that is not."""
    judged = fish.place
    shared_s = judged.shared_s(place)
    if not shared_s:
        return 0
    if not judged.points or not place.points:
        overlap = _over_union(shared_s, judged, place)
        return round(overlap, 2) if overlap >= _SAME_TIMES else 0

    together = judged.together(place)
    is_that_fish = together.seconds >= _SAME_SHARE * place.length_s
    is_named = all(said.species for said in fish.judgements)
    holds_that_fish = together.seconds >= max(_SAME_SHARE * judged.length_s, _PIECE_SHARE * place.length_s)
    if is_that_fish or (is_named and holds_that_fish):
        return _over_union(together.seconds, judged, place) * (1 - together.distance / 2)
    return 0


def _over_union(common_s: float, one: Place, other: Place) -> float:
    return common_s / (one.length_s + other.length_s - common_s)


def _meets(place: Place, others: Sequence[Place]) -> bool:
    """Whether it was in view with any of the others for too long to be the same fish."""
    return any(place.shared_s(other) > min(_MEETING_S, place.length_s / 2, other.length_s / 2) for other in others)
