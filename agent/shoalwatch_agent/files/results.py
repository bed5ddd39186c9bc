"""The files that `analyse` writes for a video, or for a series of pictures."""

import csv
import io
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from shoalwatch_agent.files.box_tables import MOT_ENDING, box_cells
from shoalwatch_agent.files.footage import RESULT_SUFFIX
from shoalwatch_agent.files.overlay import Overlay, rows_of_frames
from shoalwatch_agent.profiles import PROFILES
from shoalwatch_agent.summaries.clips import FRAME, TIME_S, TRACK, ClipBoxes
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.finding import OVERLAY_SUFFIX
from shoalwatch_agent.video.origin import Origin
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.records import (
    SCHOOL_COLUMNS,
    WINDOW_COLUMNS,
    Alert,
    Analysis,
    Clip,
    Deployment,
    TankMetrics,
    ViewMeasures,
)
from shoalwatch_sync.support.replacing import replacing, replacing_text
from shoalwatch_tables.cells import cell

_DETECTIONS = "frame,time,track,left,top,width,height,certainty,species,species_certainty,sure"
_ROWS_AT_ONCE = 10_000  # As lists, a whole clip's rows would take much memory.
_TANK_COLUMNS_AT = 3  # Among the columns that every window has.


class _Place(NamedTuple):
    folder: Path
    stem: str
    name: str


def result_stems(sources: Sequence[Path], out: Path) -> list[Path]:
    """Each source's stem in `out`. Those that share one keep their folders and, if need be, their extensions."""
    places = [_place(source) for source in sources]
    folders_by_stem = defaultdict(list)
    for place in places:
        folders_by_stem[place.stem.casefold()].append(place.folder)
    roots = {key: os.path.commonpath(folders) for key, folders in folders_by_stem.items()}
    stems = []
    for place in places:
        key = place.stem.casefold()
        needs_its_extension = folders_by_stem[key].count(place.folder) > 1
        name = place.name if needs_its_extension else place.stem
        stems.append(out / place.folder.relative_to(roots[key]) / name)
    return stems


def _place(source: Path) -> _Place:
    """A folder of pictures has no extension, whatever dots its name holds."""
    resolved = source.resolve()
    if source.is_dir():
        return _Place(resolved.parent, resolved.name, resolved.name)
    return _Place(resolved.parent, source.stem, source.name)


def claimed(stem: Path, source: Path, digest: str) -> Path:
    """`stem`, unless another source's results are there from an earlier run. Then it goes below its folders' names."""
    path = source.resolve()
    marks = [digest, digest_of(str(path))]  # A source that has been moved, or has grown, is still the same one.
    for place in _places_for(stem, path):
        note = place.with_name(f".{stem.name}.source")
        is_taken = note.is_file() and beside(place, RESULT_SUFFIX).exists()
        if not is_taken or set(marks) & set(note.read_text(errors="replace").split()):
            with replacing_text(note) as file:
                print(*marks, file=file)
            return place
    raise InputError(f"{stem} holds the results of another source of this name; choose another --out")


def _places_for(stem: Path, source: Path) -> Iterator[Path]:
    """For `/card/day/a.mp4`, they are `out/a`, `out/day/a` and `out/card/day/a`."""
    yield stem
    _, *folders = source.parent.parts
    for depth in range(1, len(folders) + 1):
        yield stem.parent.joinpath(*folders[-depth:], stem.name)


def beside(stem: Path, suffix: str) -> Path:
    return stem.with_name(stem.name + suffix)


class ResultFiles:
    """They take their places when `stack` closes, and only if all went well."""

    def __init__(
        self,
        stack: ExitStack,
        stem: Path,
        deployment: Deployment,
        analysis: Analysis,
        keypoint_names: Sequence[str] = (),
        unmeasured: Sequence[str] = (),
    ) -> None:
        """The windows' columns that are `unmeasured` stay empty."""
        _refuse_to_replace_labels(stem)
        self._stack = stack
        self._stem = stem
        self._unmeasured = dict.fromkeys(unmeasured)
        self._tracks = self.opened(".txt")
        self._records = self.opened(".json")
        self._records.write(f"[\n{deployment.model_dump_json()},\n{analysis.model_dump_json()}")
        self._detections = self.opened(RESULT_SUFFIX)
        header = f"{_DETECTIONS},behaviour" if "behaviour" in analysis.models else _DETECTIONS
        print(header, file=self._detections)
        self._columns = _window_columns(deployment)
        self._windows = self.opened(".windows.csv")
        self._windows.write(csv_line(self._columns))
        self._keypoints = None
        if keypoint_names:
            self._keypoints = self.opened(".keypoints.csv")
            parts = [f"{name}.{part}" for name in keypoint_names for part in ("x", "y", "score")]
            self._keypoints.write(csv_line(["frame", "time", "track", *parts]))

    def opened(self, suffix: str) -> TextIO:
        return self._stack.enter_context(replacing_text(beside(self._stem, suffix)))

    def add(self, result: Alert | ClipBoxes, later_s: float = 0) -> None:
        """`later_s` is added to the times in the tables: a picture's, since the first of its series."""
        record = result if isinstance(result, Alert) else result.clip
        self._records.write(f",\n{record.model_dump_json()}")
        if isinstance(result, Alert):
            return
        _write_boxes(result, later_s, self._tracks, self._detections)
        offset_s = result.clip.offset_s + later_s
        for window in result.clip.windows:
            times = {"start": offset_s + window.start_s, "end": round(offset_s + window.end_s, 3)}
            self.add_window(window.cells() | times | self._unmeasured)
        if self._keypoints and result.keypoints.size:
            self._keypoints.write(_keypoint_lines(result))

    def add_window(self, cells: Mapping[str, object]) -> None:
        self._windows.write(csv_line(cells.get(name) for name in self._columns))

    def finish(self) -> None:
        self._records.write("\n]\n")


def _refuse_to_replace_labels(stem: Path) -> None:
    if beside(stem, RESULT_SUFFIX).exists():
        return
    for path in (beside(stem, ".txt"), beside(stem, ".json")):
        if path.exists():
            raise InputError(f"{path} is not an earlier result, and may hold labels; choose another --out")


def _window_columns(deployment: Deployment) -> list[str]:
    columns = ["start", "end", *WINDOW_COLUMNS[:_TANK_COLUMNS_AT]]
    if PROFILES[deployment.profile].measures_stock:
        columns += TankMetrics.model_fields
    columns += WINDOW_COLUMNS[_TANK_COLUMNS_AT:]
    columns += ViewMeasures.model_fields
    return columns + [name for name in SCHOOL_COLUMNS if name not in columns]


def write_results(
    stem: Path,
    origin: Origin,
    results: Iterable[Alert | ClipBoxes],
    overlay_of: VideoFile | None,
    keypoint_names: Sequence[str] = (),
) -> Iterator[Alert | Clip]:
    """Write each of a video's results as it comes, and pass its record on."""
    with ExitStack() as stack:
        files = ResultFiles(stack, stem, origin.deployment, origin.analysis, keypoint_names)
        overlay = None
        if overlay_of:
            path = stack.enter_context(replacing(beside(stem, OVERLAY_SUFFIX)))
            overlay = stack.enter_context(closing(Overlay(overlay_of, path)))
        for result in results:
            files.add(result)
            if overlay and isinstance(result, ClipBoxes):
                overlay.draw(result)
            yield result if isinstance(result, Alert) else result.clip
        files.finish()


def csv_line(values: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(map(cell, values))
    return text.getvalue()


def _write_boxes(result: ClipBoxes, later_s: float, tracks: TextIO, detections: TextIO) -> None:
    clip = result.clip
    naming = {seen.track: _csv_cells([seen.species, seen.species_certainty, seen.sure]) for seen in clip.sightings}
    behaving = _behaving(result)
    usual_ending = ",\n" if clip.behaviour else "\n"
    behaving_ending = "," + csv_line([clip.behaviour.name]) if clip.behaviour else "\n"
    for start in range(0, len(result.rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        for row, is_behaving in zip(result.rows[part].tolist(), behaving[part].tolist(), strict=True):
            frame, time_s, track, *box = row
            cells = box_cells(track, box)
            ending = behaving_ending if is_behaving else usual_ending
            tracks.write(f"{frame:.0f},{cells},{MOT_ENDING}\n")
            detections.write(f"{frame:.0f},{time_s + later_s:.3f},{cells},{naming[track]}{ending}")


def _csv_cells(values: Iterable[object]) -> str:
    return csv_line(values).removesuffix("\n")


def _behaving(result: ClipBoxes) -> NDArray[np.bool_]:
    """Whether each row lies within an event of its track."""
    behaving = np.zeros(len(result.rows), bool)
    if result.clip.behaviour:
        for event in result.clip.behaviour.events:
            during = rows_of_frames(result.rows, *event.frames)
            behaving[during] |= result.rows[during, TRACK] == event.track
    return behaving


def _keypoint_lines(result: ClipBoxes) -> str:
    keypoint_formats = ["%.1f", "%.1f", "%.2f"]
    keypoint_count = result.keypoints.shape[1] // len(keypoint_formats)
    formats = ["%d", "%.3f", "%d", *keypoint_formats * keypoint_count]
    text = io.StringIO()
    np.savetxt(text, np.hstack([result.rows[:, [FRAME, TIME_S, TRACK]], result.keypoints]), formats, ",")
    return text.getvalue().replace("nan", "")
