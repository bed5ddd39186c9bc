"""Naming a track from a few good views of it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.geometry.boxes import CERTAINTY, HEIGHT, WIDTH
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.species.classifier import Classifier
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Picture
from shoalwatch_models.bundle import SHIPPED
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import UNIDENTIFIED, taxon_name
from shoalwatch_sync.support.config import nearest

_MOST_WAITING = 12  # At this many views, every other one is dropped.
_FEWEST_VIEWS = 3  # Before a vote can be settled.
_SETTLED_SHARE = 0.9  # Of the votes, for one label.
_ENOUGH_VIEWS = 36  # Once a track has had this many classified, no more are kept.
_FAINT_QUALITY = 14  # A track whose views are poorer than this on average gets only the fewest.
_STRANGE_SITE_SHARE = 0.3  # Of the recent votes, for unknown fish.
_SITE_MEMORY_VIEWS = 200
_MISSPELLING_LIKENESS = 0.92


class Verdict(NamedTuple):
    species: str = UNIDENTIFIED
    rank: str | None = None
    certainty: float | None = None
    sure: bool = False


class _View(NamedTuple):
    quality: float
    """The box's size in pixels, times its certainty."""
    picture: Picture
    box: list[float]


@dataclass
class _Ballot:
    votes: Floats
    weight: float = 0.0
    views: int = 0
    waiting: list[_View] = field(default_factory=list)
    """Evenly spaced along the track. Its largest boxes would be a poor choice, as they often hold two fish."""
    spacing: int = 1

    def offer(self, track: Track, picture: Picture) -> None:
        if self.views >= _ENOUGH_VIEWS or track.hits % self.spacing != 0:
            return
        box = track.boxes[-1]
        size = (box[WIDTH] * box[HEIGHT]) ** 0.5
        self.waiting.append(_View(box[CERTAINTY] * size, picture, box))
        if len(self.waiting) == _MOST_WAITING:
            self.waiting = self.waiting[1::2]
            self.spacing *= 2

    def take_waiting(self) -> list[_View]:
        """The best view of the middle third, of the first and of the last; then the next best of each, and so on."""
        waiting = self.waiting
        self.waiting = []
        one_third = len(waiting) // 3
        two_thirds = len(waiting) * 2 // 3
        thirds = [waiting[one_third:two_thirds], waiting[:one_third], waiting[two_thirds:]]
        best_first = [sorted(third, key=attrgetter("quality"), reverse=True) for third in thirds]
        return [view for view in chain.from_iterable(zip_longest(*best_first)) if view]

    def add(self, probabilities: Floats, quality: float) -> None:
        self.votes += quality * probabilities
        self.weight += quality
        self.views += 1

    @property
    def is_settled(self) -> bool:
        if self.views < _FEWEST_VIEWS:
            return False
        is_too_faint = self.weight < _FAINT_QUALITY * self.views
        return is_too_faint or bool(self.votes.max() > _SETTLED_SHARE * self.weight)


class SpeciesModel(NamedTuple):
    """A classifier, as one camera uses it."""

    classifier: Classifier
    allowed: Floats
    sure_certainty: float


def load_species_model(camera: CameraSettings, site: Site) -> SpeciesModel | None:
    if not camera.names_species:
        return None
    classifier = Classifier(camera.species.model or SHIPPED / "species")
    return SpeciesModel(classifier, allowed_labels(classifier, site.species), camera.species.sure_certainty)


def allowed_labels(classifier: Classifier, listed: Sequence[str] | None) -> Floats:
    """Which labels may be announced. A site may list species that the model lacks, but not misspell one it has."""
    labels = classifier.manifest.labels
    known = [label.name for label in labels if label.rank != "unknown"]
    wanted = known if listed is None else [taxon_name(name) for name in listed]
    for name in wanted:
        meant = None if name in known else nearest(name, known, _MISSPELLING_LIKENESS)
        if meant:
            raise InputError(f"site.species: the model does not know {name!r}; the nearest name is {meant!r}")
    return np.array([label.name in wanted and label.name in known for label in labels])


class Voter:
    def __init__(self, model: SpeciesModel) -> None:
        self._classifier = model.classifier
        self._allowed = model.allowed
        self._sure_certainty = model.sure_certainty
        self._unknown = np.array([label.rank == "unknown" for label in model.classifier.manifest.labels])
        self._ballots: dict[int, _Ballot] = {}
        self._recent_weight = 0.0
        self._recent_unknown_weight = 0.0

    def offer(self, tracks: Iterable[Track], picture: Picture) -> None:
        """Remember each track's latest box if a view is due. Nothing is classified yet."""
        for track in tracks:
            if track.number not in self._ballots:
                self._ballots[track.number] = _Ballot(np.zeros(len(self._allowed)))
            self._ballots[track.number].offer(track, picture)

    def vote(self, track: Track) -> None:
        """Classify the best waiting view of each third of the track, and then more until they agree."""
        ballot = self._ballots[track.number]
        for view in ballot.take_waiting():
            probabilities = self._classifier.find(view.picture, np.array(view.box))
            ballot.add(probabilities, view.quality)
            self._learn_the_site(float(probabilities[self._unknown].sum()), view.quality)
            if ballot.is_settled:
                break

    def verdict(self, number: int) -> Verdict:
        """Where many fish look unknown, the rest are unknown too, however much one resembles a taught species."""
        ballot = self._ballots[number]
        site_is_strange = self._recent_unknown_weight > _STRANGE_SITE_SHARE * self._recent_weight
        if not ballot.weight or not self._allowed.any() or site_is_strange:
            return Verdict()
        shares = ballot.votes / ballot.weight
        best = int(np.where(self._allowed, shares, -1).argmax())
        label = self._classifier.manifest.labels[best]
        certainty = round(min(float(shares[best]), 1.0), 3)
        return Verdict(label.name, label.rank, certainty, sure=certainty >= self._sure_certainty)

    def keep_only(self, numbers: Collection[int]) -> None:
        self._ballots = {number: ballot for number, ballot in self._ballots.items() if number in numbers}

    def _learn_the_site(self, unknown_share: float, quality: float) -> None:
        self._recent_weight += (quality - self._recent_weight) / _SITE_MEMORY_VIEWS
        self._recent_unknown_weight += (quality * unknown_share - self._recent_unknown_weight) / _SITE_MEMORY_VIEWS
