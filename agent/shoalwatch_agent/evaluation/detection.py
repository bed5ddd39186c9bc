"""Detection rate, false alarm rate and count errors (Boom et al. 2014, section 7.2)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.evaluation.matching import judge
from shoalwatch_agent.evaluation.results import Case
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_sync.errors import InputError


def ratio(part: float, whole: float) -> float | None:
    return round(float(part / whole), 4) if whole else None


@dataclass(frozen=True)
class Judged:
    """Every counted box of one video or still picture, and the number of fish in each scored frame."""

    name: str
    certainties: Floats
    right: Floats
    present: list[int]
    found: list[int]


def judge_case(case: Case, partly_labelled: bool, warm_up_frames: int) -> Judged:
    """With `partly_labelled`, frames without a label are skipped, and small unmatched boxes are forgiven."""
    area = None
    if partly_labelled:
        if not case.video:
            raise InputError(f"{case.name}: --partly-labelled needs the video beside its labels, for its size")
        area = float(np.prod(next(VideoFile(case.video).frames()).source_size))
    certainties, right, present, found = [np.empty(0)], [np.empty(0, bool)], [], []
    for frame in sorted({*case.truth.by_frame, *(() if partly_labelled else case.found.by_frame)}):
        if frame > warm_up_frames:
            truth, rows = case.truth.boxes[case.truth.rows(frame)], case.found.rows(frame)
            is_right, counted = judge(truth, case.found.boxes[rows], area)
            certainties.append(case.found.certainties[rows][counted])
            right.append(is_right[counted])
            present.append(len(truth))
            found.append(int(counted.sum()))
    return Judged(case.name, np.concatenate(certainties), np.concatenate(right), present, found)


def rates(videos: Sequence[Judged]) -> dict[str, float | None]:
    hits = sum(int(video.right.sum()) for video in videos)
    present, found = sum(sum(video.present) for video in videos), sum(sum(video.found) for video in videos)
    return {
        "dr": ratio(hits, present),
        "far": ratio(found - hits, found),
        "precision": ratio(hits, found),
        "recall": ratio(hits, present),
        "f1": ratio(2 * hits, present + found),
    }


def count_errors(videos: Sequence[Judged]) -> dict[str, float | None]:
    """Meaningful only where every fish is labelled."""
    empty = [video for video in videos if not any(video.present)]
    return {
        "maxn_error": ratio(sum(abs(max(v.present, default=0) - max(v.found, default=0)) for v in videos), len(videos)),
        "mean_count_ratio": ratio(sum(sum(v.found) for v in videos), sum(sum(v.present) for v in videos)),
        "empty_stay_empty": ratio(sum(not any(video.found) for video in empty), len(empty)),
    }


def precision_recall(videos: Sequence[Judged]) -> tuple[Floats, Floats]:
    """Precision and recall as boxes are admitted from the most certain down."""
    right = np.concatenate([video.right for video in videos])
    hits = right[np.argsort(-np.concatenate([video.certainties for video in videos]), kind="stable")].cumsum()
    return hits / np.arange(1, len(hits) + 1), hits / max(sum(sum(video.present) for video in videos), 1)


def calibration_error(certainties: Floats, right: Floats) -> float | None:
    """The mean gap between certainty and the share that is right, over ten bands of certainty."""
    bands = (certainties.clip(0, 0.999) * 10).astype(int)
    return ratio(abs(np.bincount(bands, certainties - right)).sum(), len(right))


def detection_report(videos: Sequence[Judged], partly_labelled: bool) -> dict[str, Any]:
    certainties, right = np.concatenate([v.certainties for v in videos]), np.concatenate([v.right for v in videos])
    by_name = defaultdict(list)  # The pictures of a folder share its name.
    for video in videos:
        by_name[video.name].append(video)
    return {
        **rates(videos),
        **({} if partly_labelled else count_errors(videos)),
        "calibration_error": calibration_error(certainties, right),
        "videos": {
            name: {"fish": sum(sum(part.present) for part in parts), **rates(parts)} for name, parts in by_name.items()
        },
    }
