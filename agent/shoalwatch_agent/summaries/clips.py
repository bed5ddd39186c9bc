"""Clip summaries: MaxN, MeanCount and sightings over a run of windows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.geometry.boxes import RECTANGLE
from shoalwatch_agent.settings import WINDOW_S
from shoalwatch_agent.species.voting import Verdict
from shoalwatch_agent.summaries.windows import ClosedWindow, Presence, prevailing
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.view.samples import Sample, summarise
from shoalwatch_sync.counting import species_count
from shoalwatch_sync.records import ALL_FISH, Clip, Paths, Sighting, SpeciesCount, Thumbnail, View, Window

FRAME, TIME_S, TRACK = range(3)
"""The first columns of `ClipBoxes.rows`. The time is since the video began."""
BOX = slice(3, 8)
"""The rest: left, top, width and height in the original's pixels, and certainty."""

_MOST_DROPPED = 2**31 - 1  # As many as a record can hold.


@dataclass(frozen=True)
class ClipBoxes:
    """A clip with its positions and pictures. An incomplete one is a checkpoint, and more of it is to come."""

    clip: Clip
    rows: Floats
    """One for each box, by frame and then by track. They leave out those that came with a checkpoint."""
    keypoints: Floats
    """For each of those rows, x, y and confidence for each keypoint. Without keypoints, it has no columns."""
    crops: dict[int, bytes] = field(default_factory=dict)
    """By track, as JPEG."""
    thumbnails: Sequence[Thumbnail] = ()
    """The most telling first."""
    paths: Paths | None = None

    @property
    def records(self) -> list[Clip | Paths]:
        """Those that the master needs, whether or not it is sent pictures."""
        return [self.paths, self.clip] if self.paths else [self.clip]


@dataclass
class _Stay:
    """A track within one clip."""

    stretches: list[list[int]] = field(default_factory=list)
    """First and last index among the clip's frames."""
    certainty: float = 0.0
    link_certainty: float = 0.0

    def extend(self, track: Track, frames: Floats) -> None:
        self.certainty = track.certainty
        self.link_certainty = track.link_certainty
        breaks = np.flatnonzero(np.diff(frames) > 1) + 1
        for run in np.split(frames, breaks):
            if self.stretches and self.stretches[-1][1] == run[0] - 1:
                self.stretches[-1][1] = int(run[-1])
            else:
                self.stretches.append([int(run[0]), int(run[-1])])


class ClipBuilder:
    def __init__(self, origin: Origin, offset_s: int, keeps_boxes: bool) -> None:
        self._origin = origin
        self._offset_s = offset_s
        self._keeps_boxes = keeps_boxes
        self._stays: defaultdict[int, _Stay] = defaultdict(_Stay)
        self._windows: list[Window] = []
        self._times_s: list[Floats] = []
        self._observed_s: list[Floats] = []
        self._rows: list[Floats] = []
        self._keypoints: list[Floats] = []
        self._samples: list[Sample] = []
        self._view_s: Counter[View] = Counter()
        self._first_frame = 0
        self._frames = 0
        self._dropped = 0
        self._damaged = 0

    @property
    def track_numbers(self) -> set[int]:
        return set(self._stays)

    def add(self, window: ClosedWindow) -> None:
        record = window.as_record()
        missing_starts_s = range(len(self._windows) * WINDOW_S, int(record.start_s), WINDOW_S)
        self._windows += [*map(_missing_window, missing_starts_s), record]
        for presence in window.presences:
            self._stays[presence.track.number].extend(presence.track, presence.frames + self._frames)
            if self._keeps_boxes:
                self._rows.append(_rows_of(presence, window))
                self._keypoints.append(_keypoints_of(presence, window))
        self._times_s.append(window.times_s - self._offset_s)
        self._observed_s.append(window.observed_s)
        self._samples += window.samples
        self._view_s += window.view_s
        self._first_frame = self._first_frame or int(window.numbers[0])
        self._frames += len(window.times_s)
        self._dropped += window.dropped
        self._damaged += window.damaged

    def so_far(self, verdict_of: Callable[[int], Verdict], complete: bool) -> ClipBoxes:
        origin = self._origin
        duration_s = self._windows[-1].end_s
        observed_s = np.concatenate(self._observed_s)
        verdicts = {number: verdict_of(number) for number in sorted(self._stays)}
        sightings = self._sightings(verdicts)
        clip = Clip(
            id=origin.clip_id(self._offset_s),
            complete=complete,
            file=origin.file,
            start=origin.start.after(self._offset_s),
            timezone=origin.deployment.timezone,
            offset_s=self._offset_s,
            duration_s=duration_s,
            observed_s=round(min(float(observed_s.sum()), duration_s), 3),
            first_frame=self._first_frame,
            frames_analysed=self._frames,
            frames_dropped=min(self._dropped, _MOST_DROPPED),
            view=prevailing(self._view_s),
            view_s={view: round(seconds, 3) for view, seconds in sorted(self._view_s.items())},
            measures=summarise(self._samples, self._damaged / self._frames),
            losses=list(origin.losses),
            all_fish=self._count(ALL_FISH, None, sightings, observed_s) if observed_s.any() else None,
            species=self._species_counts(sightings, verdicts, observed_s),
            sightings=sightings,
            windows=self._windows,
            lower_bound=any(window.lower_bound for window in self._windows),
            **origin.record_fields(),
        )
        return ClipBoxes(clip, *self._take_rows())

    def _sightings(self, verdicts: dict[int, Verdict]) -> list[Sighting]:
        times_s = np.concatenate(self._times_s).clip(0).round(3)
        return [
            Sighting(
                track=number,
                certainty=round(self._stays[number].certainty, 3),
                link_certainty=round(self._stays[number].link_certainty, 3),
                species=verdict.species,
                species_certainty=verdict.certainty,
                sure=verdict.sure,
                present=times_s[self._stays[number].stretches].tolist(),
            )
            for number, verdict in verdicts.items()
        ]

    def _species_counts(
        self, sightings: list[Sighting], verdicts: dict[int, Verdict], observed_s: Floats
    ) -> list[SpeciesCount]:
        groups: defaultdict[tuple[str, str | None], list[Sighting]] = defaultdict(list)
        for seen in sightings:
            rank = verdicts[seen.track].rank if seen.sure else None
            groups[seen.counted_as, rank].append(seen)
        counts = [self._count(species, rank, group, observed_s) for (species, rank), group in groups.items()]
        return sorted(counts, key=lambda count: count.species)

    def _count(self, species: str, rank: str | None, sightings: list[Sighting], observed_s: Floats) -> SpeciesCount:
        """Only here is it known how long each frame stands for, so MeanCount is worked out frame by frame."""
        in_view = np.zeros(len(observed_s), int)
        for seen in sightings:
            for first, last in self._stays[seen.track].stretches:
                in_view[first : last + 1] += 1
        return species_count(species, rank, sightings, mean_count=float(in_view @ observed_s / observed_s.sum()))

    def _take_rows(self) -> tuple[Floats, Floats]:
        """Those that have not yet been given, with their keypoints."""
        if not self._rows:
            return np.zeros((0, BOX.stop)), np.zeros((0, 0))
        rows = np.concatenate(self._rows)
        keypoints = np.concatenate(self._keypoints)
        self._rows = []
        self._keypoints = []
        order = np.lexsort((rows[:, TRACK], rows[:, FRAME]))
        return rows[order], keypoints[order]


def _rows_of(presence: Presence, window: ClosedWindow) -> Floats:
    frames = presence.frames
    boxes = presence.boxes.copy()
    boxes[:, RECTANGLE] *= np.tile(window.scales[frames], 2)
    track_numbers = np.full(len(frames), presence.track.number)
    return np.column_stack([window.numbers[frames], window.times_s[frames], track_numbers, boxes])


def _keypoints_of(presence: Presence, window: ClosedWindow) -> Floats:
    count = len(presence.frames)
    if not presence.poses:
        return np.zeros((count, 0))
    factors = np.column_stack([window.scales[presence.frames], np.ones(count)])  # A confidence is not scaled.
    return np.asarray(presence.poses.keypoints * factors[:, None]).reshape(count, -1)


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
