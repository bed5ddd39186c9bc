"""Working out which of an analysis's tracks people's judgements are about, and what then counts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from shoalwatch_sync.master.places import Place
from shoalwatch_sync.master.tables import NO_TRACK
from shoalwatch_sync.records import Clip, Sighting, TrackPath

_SAME_SHARE = 0.5
"""A track is the judged fish if it was with it for this much of its own time."""
_PIECE_SHARE = 0.2
"""A name also passes to a longer track that holds the judged one, down to this share of it. A rejection does not."""
_SAME_TIMES = 0.5
"""Without paths, their times in view must overlap this much, as intersection over union."""
_MEETING_S = 0.5  # Two pieces of one fish's path may overlap by a few frames.


@dataclass
class _Subject:
    """One fish as people were shown it, and all that they said of it."""

    analysis: str
    track: int
    place: Place
    judgements: list[Any]


class Review(NamedTuple):
    rows: list[dict[str, Any]]
    """For the table `verdicts`, without the clip's key."""
    names: dict[int, str | None]
    """By track, the species that it counts as, or None if it is no fish."""
    missed: list[tuple[str, list[tuple[float, float]]]]
    """Fish that people have named and this analysis did not find, with their stretches in seconds of the clip."""


def review_of(clip: Clip, paths: Mapping[int, TrackPath], judgements: Sequence[Any]) -> Review:
    """`judgements` are rows about this clip's footage. Those about other parts of it are passed over."""
    subjects = _subjects(clip, judgements)
    sightings = {seen.track: seen for seen in clip.sightings}
    places = {track: Place.of(clip, seen, paths.get(track)) for track, seen in sightings.items()}
    by_track = _assigned(clip, subjects, places)
    review = Review([], {}, [])
    for track, own in by_track.items():
        rows = list(_rows([said for subject in own for said in subject.judgements], sightings[track]))
        review.rows.extend(rows)
        review.names.update((track, row["species"]) for row in rows if row["applied"])

    found = {id(subject) for own in by_track.values() for subject in own}
    for own in _alike([subject for subject in subjects if id(subject) not in found and subject.place.present]):
        rows = list(_rows([said for subject in own for said in subject.judgements], None))
        place = own[0].place
        is_missed = not any(_could_be(place, other) for other in places.values())
        for row in rows:
            row["applied"] &= is_missed and row["species"] is not None
            if row["applied"]:
                stretches = [(first - clip.offset_s, last - clip.offset_s) for first, last in place.present]
                review.missed.append((row["species"], stretches))
        review.rows.extend(rows)
    return review


def _subjects(clip: Clip, judgements: Sequence[Any]) -> list[_Subject]:
    subjects: dict[tuple[str, str, int], _Subject] = {}
    for said in sorted(judgements, key=lambda said: (said.at, said.id)):
        key = said.clip, said.analysis, said.track
        if key not in subjects:
            place = Place.model_validate_json(said.place).within(clip)
            subjects[key] = _Subject(said.analysis, said.track, place, [])
        subjects[key].judgements.append(said)
    return [subject for (name, _, _), subject in subjects.items() if subject.place.present or name == clip.id]


def _assigned(clip: Clip, subjects: Sequence[_Subject], places: Mapping[int, Place]) -> dict[int, list[_Subject]]:
    """The best fits first. Fish that were in view together are never taken for one."""
    fits = []
    for index, subject in enumerate(subjects):
        own = places.get(subject.track) if subject.analysis == clip.analysis else None
        if (
            own
            and subject.judgements[0].clip == clip.id
            and own.shared_s(subject.place) >= 0.99 * subject.place.length_s
        ):
            fits.append(((True, 1.0, True, True), -index, subject.track))
            continue
        for track, place in places.items():
            fit = _fit(subject, place)
            if fit:
                fits.append(((False, fit, place.guess == subject.place.guess, track == subject.track), -index, track))
    by_track: defaultdict[int, list[_Subject]] = defaultdict(list)
    tracks_of: defaultdict[int, list[int]] = defaultdict(list)
    for _, negated_index, track in sorted(fits, reverse=True):
        subject = subjects[-negated_index]
        rivals = [other.place for other in by_track.get(track, ()) if other.analysis == subject.analysis]
        if not _meets(subject.place, rivals) and not _meets(places[track], [places[t] for t in tracks_of[id(subject)]]):
            by_track[track].append(subject)
            tracks_of[id(subject)].append(track)
    return by_track


def _fit(subject: _Subject, place: Place) -> float:
    """From 1 for a track that is just the judged fish, down to 0 for one that is not."""
    judged = subject.place
    shared_s = judged.shared_s(place)
    if not shared_s:
        return 0
    if not (judged.points and place.points):
        overlap = shared_s / (judged.length_s + place.length_s - shared_s)
        return round(overlap, 2) if overlap >= _SAME_TIMES else 0
    together_s, distance = judged.together_s(place)
    is_named = all(said.species for said in subject.judgements)
    holds_it = is_named and together_s >= max(_SAME_SHARE * judged.length_s, _PIECE_SHARE * place.length_s)
    if together_s < _SAME_SHARE * place.length_s and not holds_it:
        return 0
    return together_s / (judged.length_s + place.length_s - together_s) * (1 - distance / 2)


def _meets(place: Place, others: Sequence[Place]) -> bool:
    return any(place.shared_s(other) > min(_MEETING_S, place.length_s / 2, other.length_s / 2) for other in others)


def _could_be(judged: Place, place: Place) -> bool:
    """If so, counting the judged fish as well might count one fish twice."""
    if judged.points and place.points:
        return judged.together_s(place)[0] >= _SAME_SHARE * judged.length_s
    return judged.shared_s(place) > 0


def _alike(subjects: Sequence[_Subject]) -> list[list[_Subject]]:
    """A fish that this analysis lacks may have been judged in several others."""
    groups: list[list[_Subject]] = []
    for subject in subjects:
        others = (group for group in groups if all(member.analysis != subject.analysis for member in group))
        same = next((group for group in others if _could_be(subject.place, group[0].place)), None)
        if same:
            same.append(subject)
        else:
            groups.append([subject])
    return groups


def _rows(judgements: Sequence[Any], seen: Sighting | None) -> Iterator[dict[str, Any]]:
    """Each person's latest word counts once. Without a majority, none is applied and the machine's answer stands."""
    in_order = sorted(judgements, key=lambda said: (said.at, said.id))
    latest = {said.by.casefold(): said for said in in_order}
    votes = Counter(said.species for said in latest.values())
    species, count = votes.most_common(1)[0]
    applied = next(said for said in latest.values() if said.species == species) if 2 * count > len(latest) else None
    for said in in_order:
        guess = seen.species if seen else Place.model_validate_json(said.place).guess
        yield {
            "track": seen.track if seen else NO_TRACK,
            "judgement": said.id,
            "verdict": "rejected" if said.species is None else "confirmed" if said.species == guess else "corrected",
            "machine_species": seen.species if seen else None,
            "machine_sure": seen.sure if seen else None,
            "species": said.species,
            "by": said.by,
            "at": said.at,
            "disputed": len(votes) > 1,
            "applied": said is applied,
        }
