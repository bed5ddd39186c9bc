"""Naming a track from a few good views of it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.species.classifier import Classifier
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Picture
from shoalwatch_models.bundle import SHIPPED
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import UNIDENTIFIED, taxon_name
from shoalwatch_sync.support.config import nearest

_MOST_VIEWS = 12
_SETTLED_VIEWS, _SETTLED = 3, 0.9
_ENOUGH_VIEWS = 36
_FAINT_QUALITY = 14
_STRANGE_SITE = 0.3
_SITE_MEMORY = 200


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
        if name not in known and (meant := nearest(name, known, 0.92)):
            raise InputError(f"site.species: the model does not know {name!r}; the nearest name is {meant!r}")
    return np.array([label.name in wanted and label.name in known for label in labels])


class Voter:
    def __init__(self, model: SpeciesModel) -> None:
        self._classifier = model.classifier
        self._allowed = model.allowed
        self._sure_certainty = model.sure_certainty
        self._unknown = np.array([label.rank == "unknown" for label in model.classifier.manifest.labels])
        self._ballots: dict[int, _Ballot] = {}
        self._site = np.zeros(2)  # Recent weight of votes for unknown fish, and of all votes.

    def offer(self, tracks: Iterable[Track], picture: Picture) -> None:
        """Remember each track's latest box if a view is due. Nothing is classified yet."""
        for track in tracks:
            if (ballot := self._ballots.get(track.number)) is None:
                ballot = self._ballots[track.number] = _Ballot(np.zeros(len(self._allowed)))
            if ballot.views < _ENOUGH_VIEWS and track.hits % ballot.spacing == 0:
                box = track.boxes[-1]
                ballot.waiting.append(_View(box[4] * (box[2] * box[3]) ** 0.5, picture, box))
                if len(ballot.waiting) == _MOST_VIEWS:
                    ballot.waiting, ballot.spacing = ballot.waiting[1::2], 2 * ballot.spacing

    def vote(self, track: Track) -> None:
        """Classify the best waiting view of each third of the track, and then more until they agree."""
        ballot, classifier = self._ballots[track.number], self._classifier
        waiting, ballot.waiting = ballot.waiting, []
        thirds = [waiting[len(waiting) * k // 3 : len(waiting) * (k + 1) // 3] for k in (1, 0, 2)]
        for view in chain(*zip_longest(*(sorted(third, key=lambda view: -view.quality) for third in thirds))):
            if not view:
                continue
            votes = classifier.find(view.picture, np.array(view.box))
            ballot.votes += view.quality * votes
            ballot.weight += view.quality
            ballot.views += 1
            self._site += (view.quality * np.array([votes[self._unknown].sum(), 1]) - self._site) / _SITE_MEMORY
            too_faint = ballot.weight < _FAINT_QUALITY * ballot.views
            if ballot.views >= _SETTLED_VIEWS and (too_faint or ballot.votes.max() > _SETTLED * ballot.weight):
                break

    def verdict(self, number: int) -> Verdict:
        """Where many fish look unknown, the rest are unknown too, however much one resembles a taught species."""
        ballot = self._ballots[number]
        if not ballot.weight or not self._allowed.any() or self._site[0] > _STRANGE_SITE * self._site[1]:
            return Verdict()
        shares = ballot.votes / ballot.weight
        best = int(np.where(self._allowed, shares, -1).argmax())
        label, certainty = self._classifier.manifest.labels[best], round(min(float(shares[best]), 1.0), 3)
        return Verdict(label.name, label.rank, certainty, certainty >= self._sure_certainty)

    def keep_only(self, numbers: Collection[int]) -> None:
        self._ballots = {number: ballot for number, ballot in self._ballots.items() if number in numbers}
