"""A clip's counts of each species, at each floor of certainty, with or without people's verdicts."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from shoalwatch_sync.counting import most_at_once
from shoalwatch_sync.master.places import Stretch, frame_step_s, total_s
from shoalwatch_sync.master.tables import FLOORS
from shoalwatch_sync.master.verdicts import Review
from shoalwatch_sync.records import ALL_FISH, Clip, SpeciesCount

_CERTAIN = 1.0  # A verdict makes a fish certain.


class _Fish(NamedTuple):
    """A fish that counts."""

    species: str
    present: list[Stretch]
    certainty: float
    fish_s: float
    is_judged: bool


class _Figures(NamedTuple):
    max_n: int
    max_n_at_s: float | None
    tracks: int
    fish_s: float


def counts_of(clip: Clip, review: Review | None = None) -> Iterator[dict[str, Any]]:
    """Rows for `clip_counts`, without the clip's key.

    The device's own figures stand wherever they apply. The rest come from when each fish was present.
    """
    if not clip.all_fish:
        return
    sent = {count.species: count for count in (*clip.species, clip.all_fish)}
    counted = list(_sighted_fish(clip, clip.all_fish, review))
    if review:
        counted += _missed_fish(clip, review)

    # A species that verdicts have left without fish gets no row.
    always_listed = [ALL_FISH] if review else list(sent)
    by_species: dict[str, list[_Fish]] = {species: [] for species in always_listed}
    for fish in counted:
        by_species[ALL_FISH].append(fish)
        if fish.species != ALL_FISH:
            by_species.setdefault(fish.species, []).append(fish)

    for species, group in by_species.items():
        count = sent.get(species)
        figures = {percent: _figures_of(group, percent) for percent in FLOORS if percent}
        figures[0] = _as_sent(count, clip) if count and not review else _figures_of(group, 0)
        row = {
            "reviewed": review is not None,
            "species": species,
            "rank": count.rank if count else None,
            "judged": sum(fish.is_judged for fish in group),
            "max_n_at_s": figures[0].max_n_at_s,
        }
        for percent, ending in FLOORS.items():
            row[f"max_n{ending}"] = figures[percent].max_n
            row[f"tracks{ending}"] = figures[percent].tracks
            row[f"fish_s{ending}"] = figures[percent].fish_s
        yield row


def _as_sent(count: SpeciesCount, clip: Clip) -> _Figures:
    return _Figures(count.max_n, count.max_n_at_s, count.tracks, fish_s=count.mean_count * clip.observed_s)


def _figures_of(group: Sequence[_Fish], least_percent: int) -> _Figures:
    certain = [fish for fish in group if fish.certainty >= least_percent / 100]
    max_n, max_n_at_s = most_at_once(stretch for fish in certain for stretch in fish.present)
    return _Figures(max_n, max_n_at_s, tracks=len(certain), fish_s=sum(fish.fish_s for fish in certain))


def _sighted_fish(clip: Clip, all_fish: SpeciesCount, review: Review | None) -> Iterator[_Fish]:
    """The clip's tracks, without those that people have rejected."""
    step_s = frame_step_s(clip)
    lengths_s = [sum(last - first + step_s for first, last in seen.present) for seen in clip.sightings]
    # The lengths are scaled so that they add up to the fish-seconds that the device counted.
    scale = all_fish.mean_count * clip.observed_s / (sum(lengths_s) or 1)
    judged_names = review.names if review else {}
    for seen, length_s in zip(clip.sightings, lengths_s, strict=True):
        is_judged = seen.track in judged_names
        species = judged_names[seen.track] if is_judged else seen.counted_as
        if species:
            certainty = _CERTAIN if is_judged else seen.certainty
            yield _Fish(species, seen.present, certainty, fish_s=length_s * scale, is_judged=is_judged)


def _missed_fish(clip: Clip, review: Review) -> Iterator[_Fish]:
    """Their stretches run to the end of the last frame, and are cut back to its start, as a sighting's are."""
    step_s = frame_step_s(clip)
    for species, stretches in review.missed:
        present = []
        for first_s, end_s in stretches:
            last_s = max(end_s - step_s, first_s)
            present.append((round(first_s, 3), round(last_s, 3)))
        yield _Fish(species, present, _CERTAIN, fish_s=total_s(stretches), is_judged=True)
