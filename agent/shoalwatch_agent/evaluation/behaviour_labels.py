"""Videos in which someone has said when each fish behaved so: by a label on each box, or by a table of times."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.behaviour.encoding import JITTER_S, Glimpse, Glimpses
from shoalwatch_agent.behaviour.filtering import Flags
from shoalwatch_agent.detection.given import GivenBoxes
from shoalwatch_agent.files.box_tables import labelled_videos, read_boxes
from shoalwatch_agent.files.footage import RESULT_SUFFIX
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.settings import TrackingSettings
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_agent.video.opening import read_opening
from shoalwatch_agent.view.mending import Take
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.config import nearest
from shoalwatch_tables.reading import Row, column, headed

_TIMES_SUFFIX = ".times.csv"
_CLOCK = re.compile(r"(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>\d\d(?:[.,]\d+)?)")


class Span(NamedTuple):
    track: int
    start_s: float
    end_s: float
    label: str
    """Empty if its table leaves the behaviour unsaid, as one that has only one may."""


@dataclass(frozen=True)
class LabelledVideo:
    path: Path
    boxes: BoxTable
    spans: list[Span] | None

    @property
    def labels(self) -> set[str]:
        written = self.boxes.labels.tolist() if self.spans is None else [span.label for span in self.spans]
        return set(written) - {""}


class LabelledTrack(NamedTuple):
    glimpses: list[Glimpse]
    times_s: Floats
    truth: Flags
    counts: Flags
    """Whether each frame is to be learned from or scored."""


def read_videos(paths: Iterable[Path], results: Path | None) -> list[LabelledVideo]:
    """A table of times is for the tracks that `analyse` wrote into `results`, or beside the video."""
    found = []
    for video in find_videos(paths):
        times = video.with_name(video.stem + _TIMES_SUFFIX)
        if not times.is_file():
            ((_, boxes),) = labelled_videos([video])
            found.append(LabelledVideo(video, boxes, spans=None))
            continue
        tracks = (results or video.parent) / (video.stem + RESULT_SUFFIX)
        if not tracks.is_file():
            raise InputError(f"{tracks} is missing; give the folder that `analyse` wrote as --results")
        boxes = read_boxes(tracks)
        found.append(LabelledVideo(video, boxes, list(read_spans(times, set(boxes.tracks.tolist())))))
    return found


def chosen_behaviour(videos: Iterable[LabelledVideo], wanted: str | None) -> str:
    labels = {label for video in videos for label in video.labels}
    caseless = {label.casefold() for label in labels}
    if wanted:
        if labels and wanted.casefold() not in caseless:
            raise InputError(f"nothing is labelled {wanted!r}; the nearest label is {nearest(wanted, labels)!r}")
        return wanted
    if len(caseless) != 1:
        choices = f": one of {', '.join(sorted(labels))}" if labels else ""
        raise InputError(f"name the behaviour with --behaviour{choices}")
    return min(labels)


def tracks_of(video: LabelledVideo, behaviour: str, among: str | None) -> list[LabelledTrack]:
    """`among` is a pattern for the labels that count. Boxes with any other are followed, but left out."""
    try:
        counting = re.compile(among or ".*", re.DOTALL)
    except re.error as error:
        raise InputError(f"--among {among!r} is not a regular expression: {error}") from None
    found = []
    for number, seen in _glimpses_and_labels(video).items():
        glimpses = [glimpse for glimpse, _ in seen]
        times_s = np.array([glimpse.time_s for glimpse in glimpses])
        if video.spans is None:
            truth = np.array([label.casefold() == behaviour.casefold() for _, label in seen])
            counts = truth | np.array([bool(counting.fullmatch(label)) for _, label in seen])
        else:
            truth = _within_spans(times_s, [span for span in video.spans if span.track == number], behaviour)
            counts = np.ones(len(seen), bool)
        if counts.any():
            found.append(LabelledTrack(glimpses, times_s, truth, counts))
    return found


def _glimpses_and_labels(video: LabelledVideo) -> dict[int, list[tuple[Glimpse, str]]]:
    """Of each box, by its track."""
    table = video.boxes
    frames = VideoFile(video.path).frames()
    opening = read_opening(frames)
    given = GivenBoxes(table, TrackingSettings().missing_s)
    given.begin(Take(handled=False, grey=False, opening=opening))
    glimpses = Glimpses()
    seen = defaultdict(list)
    last_frame = 0
    for frame in chain(opening, frames):
        last_frame = frame.number
        tracks = given.tracks_by_row(frame)
        glimpses.watch(frame)
        taken = glimpses.take(tracks.values(), given.scenery)
        for row, track in tracks.items():
            seen[track.number].append((taken[track.number], str(table.labels[row])))
    if table.frames.max(initial=0) > last_frame:
        raise InputError(f"{video.path} has {last_frame} frames, but its boxes go on to frame {table.frames.max()}")
    return seen


def _within_spans(times_s: Floats, spans: Iterable[Span], behaviour: str) -> Flags:
    within = np.zeros(len(times_s), bool)
    for span in spans:
        if span.label.casefold() in ("", behaviour.casefold()):
            within |= (times_s >= span.start_s - JITTER_S) & (times_s <= span.end_s + JITTER_S)
    return within


def read_spans(path: Path, known: set[int]) -> Iterator[Span]:
    wanted = (
        ("track", "track_id", "id", "fish"),
        ("start", "start_s", "start_time", "from"),
        ("end", "end_s", "end_time", "to", "stop"),
    )
    header, (track, start, end), rows = headed(path, *wanted)
    label = column(header.names(), ("behaviour", "behavior", "label"))
    behaviours = {row.text(label).casefold() for row in rows} - {""}
    for row in rows:
        span = Span(
            track=row.whole_number(track, "track"),
            start_s=_seconds(row, start, "start"),
            end_s=_seconds(row, end, "end"),
            label=row.text(label),
        )
        if span.track not in known:
            raise row.error(f"`analyse` found no track {span.track} in this video")
        if not 0 <= span.start_s <= span.end_s:
            raise row.error("start and end should be seconds into the video, or minutes:seconds, and in that order")
        if not span.label and len(behaviours) > 1:
            raise row.error("this row needs its behaviour, since the table has several")
        yield span


def _seconds(row: Row, index: int, name: str) -> float:
    clock = _CLOCK.fullmatch(row.text(index))
    if not clock:
        return row.number(index, name)
    return 3600 * int(clock["hours"] or 0) + 60 * int(clock["minutes"]) + float(clock["seconds"].replace(",", "."))
