"""Naming a track from a few good views of it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.evaluation.labels import taxon_name
from shoalwatch_agent.species.classifier import Classifier
from shoalwatch_agent.species.crops import crop_box
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Picture
from shoalwatch_sync.config import nearest
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import UNIDENTIFIED

_LOOKS_PER_VIEW = 3
_MOST_VIEWS = 6
_SETTLED_VIEWS, _SETTLED = 2, 0.9
_ENOUGH_VIEWS = 12
_SMALL_PIXELS = 14
_STRANGE_SITE = 0.3
_SITE_MEMORY = 200


class Verdict(NamedTuple):
    species: str = UNIDENTIFIED
    rank: str | None = None
    certainty: float | None = None
    sure: bool = False

    @property
    def counted_as(self) -> str:
        return self.species if self.sure else UNIDENTIFIED


class _View(NamedTuple):
    quality: float
    picture: Picture
    box: list[float]


@dataclass
class _Ballot:
    votes: Floats
    weight: float = 0.0
    views: int = 0
    waiting: dict[int, _View] = field(default_factory=dict)
    """The best view of each short stretch of the track, so that the votes come from different poses."""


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
    def __init__(self, classifier: Classifier, allowed: Floats, sure_certainty: float) -> None:
        self._classifier, self._allowed, self._sure_certainty = classifier, allowed, sure_certainty
        self._unknown = np.array([label.rank == "unknown" for label in classifier.manifest.labels])
        self._ballots: dict[int, _Ballot] = {}
        self._site = np.zeros(2)  # Recent weight of votes for unknown fish, and of all votes.

    def offer(self, tracks: Iterable[Track], picture: Picture) -> None:
        """Remember each track's latest box if it is among its best. Nothing is classified yet."""
        for track in tracks:
            if (ballot := self._ballots.get(track.number)) is None:
                ballot = self._ballots[track.number] = _Ballot(np.zeros(len(self._allowed)))
            if ballot.views < _ENOUGH_VIEWS:
                box, stretch, waiting = track.boxes[-1], track.hits // _LOOKS_PER_VIEW, ballot.waiting
                quality = box[4] * (box[2] * box[3]) ** 0.5
                if stretch not in waiting or quality > waiting[stretch].quality:
                    waiting[stretch] = _View(quality, picture, box)
                if len(waiting) > _MOST_VIEWS:
                    del waiting[min(waiting, key=lambda key: waiting[key].quality)]

    def vote(self, track: Track) -> None:
        """Classify the track's waiting views, best first, until they agree."""
        ballot, classifier = self._ballots[track.number], self._classifier
        for quality, picture, box in sorted(ballot.waiting.values(), key=lambda view: -view.quality):
            votes = classifier.probabilities(crop_box(picture, np.array(box), classifier.size, classifier.context))
            ballot.votes += quality * votes
            ballot.weight += quality
            ballot.views += 1
            self._site += (quality * np.array([votes[self._unknown].sum(), 1]) - self._site) / _SITE_MEMORY
            if quality < _SMALL_PIXELS or (
                ballot.views >= _SETTLED_VIEWS and ballot.votes.max() > _SETTLED * ballot.weight
            ):
                break
        ballot.waiting.clear()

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
