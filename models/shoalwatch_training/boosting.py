"""Training the AdaBoost background model on videos with outlines: `python -m shoalwatch_training.boosting DATA`."""

import json
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from sklearn.ensemble import AdaBoostClassifier

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.detection.boosted import FEATURES, Committee
from shoalwatch_agent.detection.scenery import Scenery
from shoalwatch_agent.evaluation.outlines import filled, read_outlines
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_agent.video.opening import read_opening

_FISH_PIXELS = 30  # Sampled from each frame, as are those of water.
_WATER_PIXELS = 120
_STUMPS = 40
_CREDIT = "Trained on outlines by Ditria, Connolly, Jinks and Lopez-Marcano 2021, doi:10.1594/PANGAEA.926930, CC BY 4.0"


def _pixels(video: Path, random: np.random.Generator) -> Iterator[tuple[Pixels, Pixels]]:
    """From each frame that shows a fish, the features of some pixels, and whether each pixel is of a fish."""
    outlines = read_outlines(video.with_suffix(".polygons.json"))
    frames = VideoFile(video).frames()
    opening = read_opening(frames)
    committee = Committee(Scenery([frame.picture for frame in opening]).picture.y)
    for frame in chain(opening, frames):
        features = cv2.merge(list(committee.features(frame.picture.y))).reshape(-1, len(FEATURES))
        fish = filled(outlines[frame.number], frame).ravel() > 0
        if fish.any() and not fish.all():
            fish_rows = random.choice(np.flatnonzero(fish), _FISH_PIXELS)
            water_rows = random.choice(np.flatnonzero(~fish), _WATER_PIXELS)
            rows = np.concatenate([fish_rows, water_rows])
            yield features[rows], fish[rows]


def _vote(leaf: Floats, weight: float) -> float:
    """`leaf` holds the shares of water and of fish that reached it."""
    says_fish = leaf.argmax() == 1
    return round(weight if says_fish else -weight, 4)


def train_stumps(data: Path) -> dict[str, object]:
    """A stump is a feature, a threshold, and its votes for fish at or below that and above it."""
    random = np.random.default_rng(0)
    samples = [sample for video in find_videos([data]) for sample in _pixels(video, random)]
    features, is_fish = map(np.concatenate, zip(*samples, strict=True))
    boosted = AdaBoostClassifier(n_estimators=_STUMPS, random_state=0).fit(features, is_fish)
    stumps = []
    for stump, weight in zip(boosted.estimators_, boosted.estimator_weights_, strict=False):
        tree = stump.tree_
        votes = [_vote(leaf, weight) for leaf in tree.value[1:]]
        stumps.append([FEATURES[tree.feature[0]], tree.threshold[0], *votes])
    return {"credit": _CREDIT, "stumps": stumps}


if __name__ == "__main__":
    print(json.dumps(train_stumps(Path(sys.argv[1]))))
