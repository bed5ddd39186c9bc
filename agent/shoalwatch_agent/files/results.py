"""The files that `analyse` writes for a video, or for a series of pictures."""

import csv
import io
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TextIO

import numpy as np

from shoalwatch_agent.files.box_tables import mot_row
from shoalwatch_agent.files.footage import RESULT_SUFFIX
from shoalwatch_agent.files.overlay import Overlay
from shoalwatch_agent.profiles import PROFILES
from shoalwatch_agent.summaries.clips import ClipBoxes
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


def result_stems(sources: Sequence[Path], out: Path) -> list[Path]:
    """Each source's stem in `out`. Those that share one keep their folders and, if need be, their extensions."""
    places = [_place(source) for source in sources]
    sharing = defaultdict(list)
    for folder, stem, _ in places:
        sharing[stem.casefold()].append(folder)
    roots = {key: os.path.commonpath(folders) for key, folders in sharing.items()}
    stems = []
    for folder, stem, name in places:
        key = stem.casefold()
        stems.append(out / folder.relative_to(roots[key]) / (name if sharing[key].count(folder) > 1 else stem))
    return stems


def _place(source: Path) -> tuple[Path, str, str]:
    """Its folder, its stem and its name. A folder of pictures has no extension, whatever dots its name holds."""
    resolved = source.resolve()
    if source.is_dir():
        return resolved.parent, resolved.name, resolved.name
    return resolved.parent, source.stem, source.name


def claimed(stem: Path, source: Path, digest: str) -> Path:
    """`stem`, unless another source's results are there from an earlier run. Then it goes below its folders' names."""
    path, name = source.resolve(), stem.name
    marks = [digest, digest_of(str(path))]  # A source that has been moved, or has grown, is still the same one.
    depths = range(1, len(path.parts))
    for place in (stem, *(stem.parent.joinpath(*path.parent.parts[1:][-depth:], name) for depth in depths)):
        note = place.with_name(f".{name}.source")
        taken = note.is_file() and beside(place, RESULT_SUFFIX).exists()
        if not taken or set(marks) & set(note.read_text(errors="replace").split()):
            with replacing_text(note) as file:
                print(*marks, file=file)
            return place
    raise InputError(f"{stem} holds the results of another source of this name; choose another --out")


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
        for suffix in (".txt", ".json"):
            if beside(stem, suffix).exists() and not beside(stem, RESULT_SUFFIX).exists():
                raise InputError(
                    f"{beside(stem, suffix)} is not an earlier result, and may hold labels; choose another --out"
                )
        self._stack = stack
        self._stem = stem
        self._unmeasured = dict.fromkeys(unmeasured)
        self._tracks = self.opened(".txt")
        self._records = self.opened(".json")
        self._records.write(f"[\n{deployment.model_dump_json()},\n{analysis.model_dump_json()}")
        self._detections = self.opened(RESULT_SUFFIX)
        print(_DETECTIONS + (",behaviour" if "behaviour" in analysis.models else ""), file=self._detections)
        self._columns = _window_columns(deployment)
        self._windows = self.opened(".windows.csv")
        self._windows.write(csv_line(self._columns))
        self._keypoints = self.opened(".keypoints.csv") if keypoint_names else None
        self._keypoint_formats = ["%d", "%.3f", "%d", *["%.1f", "%.1f", "%.2f"] * len(keypoint_names)]
        if self._keypoints:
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
            text = io.StringIO()
            np.savetxt(text, np.hstack([result.rows[:, :3], result.keypoints]), self._keypoint_formats, ",")
            self._keypoints.write(text.getvalue().replace("nan", ""))

    def add_window(self, cells: Mapping[str, object]) -> None:
        self._windows.write(csv_line(cells.get(name) for name in self._columns))

    def finish(self) -> None:
        self._records.write("\n]\n")


def _window_columns(deployment: Deployment) -> list[str]:
    tank_columns = TankMetrics.model_fields if PROFILES[deployment.profile].measures_stock else ()
    columns = ["start", "end", *WINDOW_COLUMNS[:3], *tank_columns, *WINDOW_COLUMNS[3:], *ViewMeasures.model_fields]
    return [*columns, *(name for name in SCHOOL_COLUMNS if name not in columns)]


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
    names = {seen.track: csv_line([seen.species, seen.species_certainty, seen.sure]) for seen in result.clip.sightings}
    rows, behaviour = result.rows, result.clip.behaviour
    behaving, endings = np.zeros(len(rows), int), ["\n"]
    if behaviour:
        endings = [",\n", f",{csv_line([behaviour.name])}"]
        for event in behaviour.events:
            span = slice(rows[:, 0].searchsorted(event.frames[0]), rows[:, 0].searchsorted(event.frames[1], "right"))
            behaving[span] |= rows[span, 2] == event.track
    for start in range(0, len(rows), 10000):
        part = slice(start, start + 10000)
        for (frame, time_s, track, *box), which in zip(rows[part].tolist(), behaving[part].tolist(), strict=True):
            row = mot_row(frame, track, box)
            tracks.write(row)
            number, _, rest = row.removesuffix("-1,-1,-1\n").partition(",")
            detections.write(f"{number},{time_s + later_s:.3f},{rest}{names[track][:-1]}{endings[which]}")
