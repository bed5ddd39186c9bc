"""Clip summaries: MaxN, MeanCount and sightings over a run of windows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.settings import WINDOW_S
from shoalwatch_agent.species.voting import Verdict
from shoalwatch_agent.summaries.paths import PathKeeper
from shoalwatch_agent.summaries.windows import KEYPOINTS, ClosedWindow, prevailing
from shoalwatch_agent.tank.home_range import mean_angle
from shoalwatch_agent.tank.metrics import MAP_CELLS
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.view.monitor import Sample, summarise
from shoalwatch_sync.records import (
    ALL_FISH,
    Clip,
    FeedingPhase,
    Paths,
    Sighting,
    SpeciesCount,
    TankSummary,
    Thumbnail,
    View,
    Window,
)

_CERTAINTY_BANDS = (0.7, 0.9)


@dataclass(frozen=True)
class ClipBoxes:
    """A clip with its positions and pictures. An incomplete one is a checkpoint, and more of it is to come."""

    clip: Clip
    rows: Floats
    """Frame, time since the video began, track, left, top, width, height and a `Presence`'s other columns.

    They are in order, and leave out those that came with a checkpoint.
    """
    crops: dict[int, bytes] = field(default_factory=dict)
    """By track, as JPEG."""
    thumbnails: Sequence[Thumbnail] = ()
    """The most telling first."""
    paths: Paths | None = None

    @property
    def records(self) -> list[Clip | Paths]:
        """Those that the master needs, whether or not it is sent pictures."""
        return [self.paths, self.clip] if self.paths else [self.clip]

    @property
    def keypoints(self) -> Floats:
        return self.rows[:, 3:][:, KEYPOINTS]


@dataclass
class _Stay:
    """A track within one clip."""

    number: int
    stretches: list[list[int]] = field(default_factory=list)
    """First and last index among the clip's frames."""
    certainty: float = 0.0
    link_certainty: float = 0.0

    def extend(self, track: Track, frames: Floats) -> None:
        self.certainty, self.link_certainty = track.certainty, track.link_certainty
        for run in np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1):
            if self.stretches and self.stretches[-1][1] == run[0] - 1:
                self.stretches[-1][1] = int(run[-1])
            else:
                self.stretches.append([int(run[0]), int(run[-1])])


class ClipBuilder:
    def __init__(self, origin: Origin, offset_s: int, keep_boxes: bool, paths: PathKeeper | None = None) -> None:
        self.offset_s = offset_s
        self.stays: dict[int, _Stay] = {}
        self.density: defaultdict[FeedingPhase, Floats] = defaultdict(lambda: np.zeros((MAP_CELLS, MAP_CELLS)))
        self._origin, self._keep_boxes = origin, keep_boxes
        self._paths = paths
        self._windows: list[Window] = []
        self._times_s: list[Floats] = []
        self._observed_s: list[Floats] = []
        self._rows: list[Floats] = []
        self._samples: list[Sample] = []
        self._view_s: Counter[View] = Counter()
        self._first_frame = self._frames = self._dropped = self._damaged = 0

    def add(self, window: ClosedWindow, record: Window) -> None:
        self._windows += [
            *map(_missing_window, range(len(self._windows) * WINDOW_S, int(record.start_s), WINDOW_S)),
            record,
        ]
        for track, frames, _ in window.presences:
            self.stays.setdefault(track.number, _Stay(track.number)).extend(track, frames + self._frames)
        if self._paths:
            self._paths.add(window)
        if self._keep_boxes:
            self._rows += map(window.rows, window.presences)
        self._times_s.append(window.times_s - self.offset_s)
        self._observed_s.append(window.observed_s)
        self._samples += window.samples
        self._view_s += window.view_s
        self._first_frame = self._first_frame or int(window.numbers[0])
        self._frames += len(window.times_s)
        self._dropped += window.dropped
        self._damaged += window.damaged

    def so_far(self, verdict_of: Callable[[int], Verdict], complete: bool) -> ClipBoxes:
        origin, duration_s = self._origin, self._windows[-1].end_s
        times_s, observed_s = np.concatenate(self._times_s).clip(0).round(3), np.concatenate(self._observed_s)
        verdicts = {number: verdict_of(number) for number in sorted(self.stays)}
        groups: defaultdict[tuple[str, str | None], list[_Stay]] = defaultdict(list)
        for number, verdict in verdicts.items():
            groups[verdict.counted_as, verdict.rank if verdict.sure else None].append(self.stays[number])
        clip = Clip(
            id=origin.clip_id(self.offset_s),
            complete=complete,
            file=origin.file,
            start=origin.start.after(self.offset_s),
            timezone=origin.deployment.timezone,
            offset_s=self.offset_s,
            duration_s=duration_s,
            observed_s=round(min(float(observed_s.sum()), duration_s), 3),
            first_frame=self._first_frame,
            frames_analysed=self._frames,
            frames_dropped=min(self._dropped, 2**31 - 1),
            view=prevailing(self._view_s),
            view_s={view: round(seconds, 3) for view, seconds in sorted(self._view_s.items())},
            measures=summarise(self._samples, self._damaged / self._frames),
            losses=list(origin.losses),
            all_fish=_count(ALL_FISH, None, list(self.stays.values()), times_s, observed_s)
            if observed_s.any()
            else None,
            species=[_count(*key, groups[key], times_s, observed_s) for key in sorted(groups, key=lambda key: key[0])],
            sightings=[_sighting(self.stays[number], verdict, times_s) for number, verdict in verdicts.items()],
            windows=self._windows,
            tank=self._tank_summary() if self.density else None,
            lower_bound=any(window.lower_bound for window in self._windows),
            **origin.record_fields(),
        )
        rows, self._rows = np.concatenate(self._rows or [np.zeros((0, 8))]), []
        paths = self._paths.record_for(clip) if self._paths and complete else None
        return ClipBoxes(clip, rows[np.lexsort((rows[:, 2], rows[:, 0]))], paths=paths)

    def _tank_summary(self) -> TankSummary:
        angles = [window.tank.wip for window in self._windows if window.tank and window.tank.wip is not None]
        mean_wip = mean_angle(angles)
        return TankSummary(
            density={
                phase: (1000 * cells / cells.sum()).round().tolist()
                for phase, cells in self.density.items()
                if cells.any()
            },
            mean_wip=None if mean_wip is None else round(mean_wip, 3),
        )


def _missing_window(start_s: int) -> Window:
    return Window(
        start_s=start_s,
        end_s=start_s + WINDOW_S,
        observed_s=0,
        view="missing",
        fish=None,
        max_n=None,
        activity=None,
        measures=None,
    )


def _count(species: str, rank: str | None, stays: Sequence[_Stay], times_s: Floats, observed_s: Floats) -> SpeciesCount:
    in_view = np.zeros(len(times_s), int)
    for stay in stays:
        for first, last in stay.stretches:
            in_view[first : last + 1] += 1
    bands = np.bincount(np.digitize([round(stay.certainty, 3) for stay in stays], _CERTAINTY_BANDS), minlength=3)
    return SpeciesCount(
        species=species,
        rank=rank,
        max_n=int(in_view.max()),
        max_n_at_s=float(times_s[in_view.argmax()]) if stays else None,
        mean_count=round(float(in_view @ observed_s / observed_s.sum()), 4),
        tracks=len(stays),
        tracks_by_certainty=tuple(bands.tolist()),
    )


def _sighting(stay: _Stay, verdict: Verdict, times_s: Floats) -> Sighting:
    return Sighting(
        track=stay.number,
        certainty=round(stay.certainty, 3),
        link_certainty=round(stay.link_certainty, 3),
        species=verdict.species,
        species_certainty=verdict.certainty,
        sure=verdict.sure,
        present=times_s[stay.stretches].tolist(),
    )
