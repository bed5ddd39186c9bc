"""Average recall, average precision and accuracy over count (Boom et al. 2014, section 7.4)."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.evaluation.detection import ratio
from shoalwatch_agent.evaluation.matching import matched_rows
from shoalwatch_agent.evaluation.results import Case
from shoalwatch_agent.evaluation.species_folders import read_pictures
from shoalwatch_agent.species.classifier import Classifier
from shoalwatch_agent.species.crops import crop_padded
from shoalwatch_sync.errors import InputError

_RESAMPLES = 1000


class Answer(NamedTuple):
    true: str
    said: str
    sure: bool
    trajectory: str


def answers_on_pictures(
    source: Path, classifier: Classifier, padding: float, sure_certainty: float
) -> Iterator[Answer]:
    """Each picture alone, with no vote."""
    labels = classifier.manifest.labels
    for rgb, species, trajectory in read_pictures(source):
        shares = classifier.probabilities(crop_padded(rgb, padding, classifier.size, classifier.context))
        label = labels[shares.argmax()]
        sure = bool(shares.max() >= sure_certainty and label.rank != "unknown")
        yield Answer(true=species, said=label.name, sure=sure, trajectory=trajectory)


def voted(answers: Sequence[Answer]) -> list[Answer]:
    """Trajectory voting: the commonest answer in a trajectory is given for all of it."""
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for answer in answers:
        votes[answer.trajectory][answer.said] += 1
    winners = {trajectory: counts.most_common(1)[0][0] for trajectory, counts in votes.items()}
    return [answer._replace(said=winners[answer.trajectory]) for answer in answers]


def answers_on_videos(cases: Sequence[Case]) -> Iterator[Answer]:
    """Each found box that matches a named one."""
    for case in cases:
        for true_row, found_row in matched_rows(case.truth, case.found):
            if case.truth.species[true_row]:
                yield Answer(
                    true=str(case.truth.species[true_row]),
                    said=str(case.found.species[found_row]),
                    sure=bool(case.found.sure[found_row]),
                    trajectory=f"{case.name}/{case.found.tracks[found_row]}",
                )


def confusion(answers: Sequence[Answer]) -> tuple[list[str], Floats]:
    """Names, and counts with a row for each true name and a column for each answer."""
    names = sorted({name for answer in answers for name in (answer.true, answer.said)})
    counts = np.zeros((len(names), len(names)), int)
    for answer in answers:
        counts[names.index(answer.true), names.index(answer.said)] += 1
    return names, counts


def species_report(answers: Sequence[Answer], averaged: Collection[str] | None = None) -> dict[str, Any]:
    """AR and AP are means over the `averaged` species, or over all that are present. AC is over every answer."""
    names, counts = confusion(answers)
    hits = counts.diagonal()
    present = counts.sum(axis=1)
    said = counts.sum(axis=0)
    chosen = [i for i, name in enumerate(names) if present[i] and (averaged is None or name in averaged)]
    if not chosen:
        raise InputError("there are no named fish to score")
    sure = [answer for answer in answers if answer.sure]
    sure_and_right = [answer for answer in sure if answer.said == answer.true]
    return {
        "ar": ratio((hits / present.clip(1))[chosen].sum(), len(chosen)),
        "ar_interval": _recall_interval(answers, [names[i] for i in chosen]),
        "ap": ratio((hits / said.clip(1))[chosen].sum(), len(chosen)),
        "ac": ratio(hits.sum(), len(answers)),
        "species_averaged": len(chosen),
        "sure_share": ratio(len(sure), len(answers)),
        "right_among_sure": ratio(len(sure_and_right), len(sure)),
        "species": {
            name: {"fish": int(present[i]), "recall": ratio(hits[i], present[i]), "precision": ratio(hits[i], said[i])}
            for i, name in enumerate(names)
        },
    }


def _recall_interval(answers: Sequence[Answer], species: Sequence[str]) -> list[float]:
    """95%, by resampling each species' trajectories: pictures of one fish are not independent."""
    random = np.random.default_rng(0)
    recalls = []
    for name in species:
        own = [answer for answer in answers if answer.true == name]
        _, trajectories = np.unique([answer.trajectory for answer in own], return_inverse=True)
        right = np.bincount(trajectories, weights=[answer.said == name for answer in own])
        sizes = np.bincount(trajectories)
        drawn = random.integers(len(sizes), size=(_RESAMPLES, len(sizes)))
        recalls.append(right[drawn].sum(1) / sizes[drawn].sum(1))
    return [round(float(end), 4) for end in np.percentile(np.mean(recalls, 0), [2.5, 97.5])]
