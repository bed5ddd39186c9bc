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

_CERTAINTY_BANDS = 10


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

    @property
    def max_n_error(self) -> int:
        return abs(max(self.present, default=0) - max(self.found, default=0))


def judge_case(case: Case, partly_labelled: bool, warm_up_frames: int) -> Judged:
    """With `partly_labelled`, frames without a label are skipped, and small unmatched boxes are forgiven."""
    area = _frame_area(case) if partly_labelled else None
    frames = set(case.truth.by_frame)
    if not partly_labelled:
        frames |= set(case.found.by_frame)
    certainties = [np.empty(0)]
    right = [np.empty(0, bool)]
    present = []
    found = []
    for frame in sorted(frames):
        if frame <= warm_up_frames:
            continue
        truth = case.truth.boxes[case.truth.rows(frame)]
        rows = case.found.rows(frame)
        is_right, counted = judge(truth, case.found.boxes[rows], area)
        certainties.append(case.found.certainties[rows][counted])
        right.append(is_right[counted])
        present.append(len(truth))
        found.append(int(counted.sum()))
    return Judged(case.name, np.concatenate(certainties), np.concatenate(right), present, found)


def _frame_area(case: Case) -> float:
    if not case.video:
        raise InputError(f"{case.name}: --partly-labelled needs the video beside its labels, for its size")
    width, height = next(VideoFile(case.video).frames()).source_size
    return width * height


def _total_present(videos: Sequence[Judged]) -> int:
    return sum(sum(video.present) for video in videos)


def _total_found(videos: Sequence[Judged]) -> int:
    return sum(sum(video.found) for video in videos)


def _all_boxes(videos: Sequence[Judged]) -> tuple[Floats, Floats]:
    """Their certainties, and whether each is right."""
    return np.concatenate([video.certainties for video in videos]), np.concatenate([video.right for video in videos])


def rates(videos: Sequence[Judged]) -> dict[str, float | None]:
    hits = sum(int(np.count_nonzero(video.right)) for video in videos)
    present = _total_present(videos)
    found = _total_found(videos)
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
    stayed_empty = [video for video in empty if not any(video.found)]
    return {
        "maxn_error": ratio(sum(video.max_n_error for video in videos), len(videos)),
        "mean_count_ratio": ratio(_total_found(videos), _total_present(videos)),
        "empty_stay_empty": ratio(len(stayed_empty), len(empty)),
    }


def precision_recall(videos: Sequence[Judged]) -> tuple[Floats, Floats]:
    """Precision and recall as boxes are admitted from the most certain down."""
    certainties, right = _all_boxes(videos)
    hits = right[np.argsort(-certainties, kind="stable")].cumsum()
    admitted = np.arange(1, len(hits) + 1)
    return hits / admitted, hits / max(_total_present(videos), 1)


def calibration_error(certainties: Floats, right: Floats) -> float | None:
    """The mean gap between certainty and the share that is right, over ten bands of certainty."""
    bands = (certainties.clip(0, 0.999) * _CERTAINTY_BANDS).astype(int)
    gaps = np.bincount(bands, weights=certainties - right)
    return ratio(abs(gaps).sum(), len(right))


def detection_report(videos: Sequence[Judged], partly_labelled: bool) -> dict[str, Any]:
    by_name = defaultdict(list)  # The pictures of a folder share its name.
    for video in videos:
        by_name[video.name].append(video)
    report: dict[str, Any] = rates(videos)
    if not partly_labelled:
        report |= count_errors(videos)
    report["calibration_error"] = calibration_error(*_all_boxes(videos))
    report["videos"] = {name: {"fish": _total_present(parts), **rates(parts)} for name, parts in by_name.items()}
    return report
