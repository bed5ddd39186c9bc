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
from shoalwatch_agent.behaviour.encoding import Glimpse, Glimpses
from shoalwatch_agent.behaviour.filtering import Flags
from shoalwatch_agent.detection.given import GivenBoxes
from shoalwatch_agent.files.box_tables import labelled_videos, read_boxes
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.settings import TrackingSettings
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_agent.video.opening import read_opening
from shoalwatch_agent.view.mending import Take
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.config import nearest
from shoalwatch_tables.reading import Row, column, headed

TIMES = ".times.csv"


class Span(NamedTuple):
    track: int
    start_s: float
    end_s: float
    label: str
    """Empty if its table has no such column."""


@dataclass(frozen=True)
class LabelledVideo:
    path: Path
    boxes: BoxTable
    spans: list[Span] | None

    @property
    def labels(self) -> set[str]:
        return set(self.boxes.labels.tolist() if self.spans is None else (span.label for span in self.spans)) - {""}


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
        if not (times := video.with_name(video.stem + TIMES)).is_file():
            found.append(LabelledVideo(*labelled_videos([video])[0], None))
            continue
        if not (tracks := (results or video.parent) / f"{video.stem}.detections.csv").is_file():
            raise InputError(f"{tracks} is missing; give the folder that `analyse` wrote as --results")
        boxes = read_boxes(tracks)
        found.append(LabelledVideo(video, boxes, list(_spans(times, set(boxes.tracks.tolist())))))
    return found


def chosen_behaviour(videos: Iterable[LabelledVideo], wanted: str | None) -> str:
    labels = {label for video in videos for label in video.labels}
    if not wanted and len({label.casefold() for label in labels}) != 1:
        raise InputError("name the behaviour with --behaviour" + f": one of {', '.join(sorted(labels))}" * bool(labels))
    if wanted and labels and wanted.casefold() not in map(str.casefold, labels):
        raise InputError(f"nothing is labelled {wanted!r}; the nearest label is {nearest(wanted, labels)!r}")
    return wanted or min(labels)


def tracks_of(video: LabelledVideo, behaviour: str, among: str | None) -> list[LabelledTrack]:
    """`among` is a pattern for the labels that count. Boxes with any other are followed, but left out."""
    try:
        counting = re.compile(among or ".*", re.DOTALL)
    except re.error as error:
        raise InputError(f"--among {among!r} is not a regular expression: {error}") from None
    frames, table = VideoFile(video.path).frames(), video.boxes
    opening, number = read_opening(frames), 0
    glimpses, given = Glimpses(), GivenBoxes(table, TrackingSettings().missing_s)
    given.begin(Take(handled=False, grey=False, opening=opening))
    seen: defaultdict[int, list[tuple[Glimpse, str]]] = defaultdict(list)
    for frame in chain(opening, frames):
        tracks, number = given.tracks_by_row(frame), frame.number
        glimpses.watch(frame)
        taken = glimpses.take(tracks.values(), given.scenery)
        for row, track in tracks.items():
            seen[track.number].append((taken[track.number], str(table.labels[row])))
    if table.frames.max(initial=0) > number:
        raise InputError(f"{video.path} has {number} frames, but its boxes go on to frame {table.frames.max()}")
    found = []
    for track_number, pairs in seen.items():
        times_s, labels = np.array([glimpse.time_s for glimpse, _ in pairs]), [label for _, label in pairs]
        truth = np.array([label.casefold() == behaviour.casefold() for label in labels])
        counts = truth | [bool(counting.fullmatch(label)) for label in labels]
        if video.spans is not None:
            truth, counts = np.zeros(len(pairs), bool), np.ones(len(pairs), bool)
            for span in video.spans:
                if span.track == track_number and span.label.casefold() in ("", behaviour.casefold()):
                    truth |= (times_s >= span.start_s - 1e-3) & (times_s <= span.end_s + 1e-3)
        found.append(LabelledTrack([glimpse for glimpse, _ in pairs], times_s, truth, counts))
    return [track for track in found if track.counts.any()]


def _spans(path: Path, known: set[int]) -> Iterator[Span]:
    wanted = (
        ("track", "track_id", "id", "fish"),
        ("start", "start_s", "start_time", "from"),
        ("end", "end_s", "end_time", "to", "stop"),
    )
    header, (track, start, end), rows = headed(path, *wanted)
    label = column(header.names(), ("behaviour", "behavior", "label"))
    for row in rows:
        span = Span(
            row.whole_number(track, "track"), _seconds(row, start, "start"), _seconds(row, end, "end"), row.text(label)
        )
        if span.track not in known:
            raise row.error(f"`analyse` found no track {span.track} in this video")
        if not 0 <= span.start_s <= span.end_s:
            raise row.error("start and end should be seconds into the video, or minutes:seconds, and in that order")
        yield span


def _seconds(row: Row, index: int, name: str) -> float:
    if clock := re.fullmatch(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)", row.text(index)):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    return row.number(index, name)
