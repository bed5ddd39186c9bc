"""Training the AdaBoost background model on videos with outlines: `python -m shoalwatch_training.boosting DATA`."""

import json
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from sklearn.ensemble import AdaBoostClassifier

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.detection.boosted import FEATURES, Committee
from shoalwatch_agent.detection.scenery import Scenery
from shoalwatch_agent.evaluation.outlines import filled, read_outlines
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_agent.video.opening import read_opening

_FISH_PIXELS, _WATER_PIXELS, _STUMPS = 30, 120, 40
_CREDIT = "Trained on outlines by Ditria, Connolly, Jinks and Lopez-Marcano 2021, doi:10.1594/PANGAEA.926930, CC BY 4.0"


def _pixels(video: Path, random: np.random.Generator) -> Iterator[tuple[Pixels, Pixels]]:
    outlines, frames = read_outlines(video.with_suffix(".polygons.json")), VideoFile(video).frames()
    opening = read_opening(frames)
    committee = Committee(Scenery([frame.picture for frame in opening]).picture.y)
    for frame in chain(opening, frames):
        features = cv2.merge(list(committee.features(frame.picture.y))).reshape(-1, len(FEATURES))
        fish = filled(outlines[frame.number], frame).ravel() > 0
        if fish.any() and not fish.all():
            rows = [
                random.choice(np.flatnonzero(kind), n) for kind, n in ((fish, _FISH_PIXELS), (~fish, _WATER_PIXELS))
            ]
            yield features[np.concatenate(rows)], fish[np.concatenate(rows)]


def train_stumps(data: Path) -> dict[str, object]:
    """A stump is a feature, a threshold, and its votes for fish at or below that and above it."""
    random = np.random.default_rng(0)
    features, fish = zip(*(part for video in find_videos([data]) for part in _pixels(video, random)), strict=True)
    boosted = AdaBoostClassifier(n_estimators=_STUMPS, random_state=0).fit(
        np.concatenate(features), np.concatenate(fish)
    )
    stumps = []
    for stump, weight in zip(boosted.estimators_, boosted.estimator_weights_, strict=False):
        votes = (round(weight * (2 * side.argmax() - 1), 4) for side in stump.tree_.value[1:])
        stumps.append([FEATURES[stump.tree_.feature[0]], stump.tree_.threshold[0], *votes])
    return {"credit": _CREDIT, "stumps": stumps}


if __name__ == "__main__":
    print(json.dumps(train_stumps(Path(sys.argv[1]))))
