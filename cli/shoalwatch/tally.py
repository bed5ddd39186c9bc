"""The row that `analyse` prints for a video or a series of pictures."""

from collections import Counter
from collections.abc import Iterable

from shoalwatch.console import at_least, print_table
from shoalwatch_agent.profiles import Profile
from shoalwatch_sync.records import Alert, Clip

_MOST_NAMES = 3
_COLUMNS = ("Source", "Frames", "Observed s", "View", "MaxN", "MeanCount", "Tracks", "Alerts")


class Tally:
    def __init__(self, name: str, records: Iterable[Alert | Clip | None]) -> None:
        """None stands for a picture that could not be read."""
        self.frames = 0
        self.doubt: str | None = None
        """Why its time is in doubt."""
        self._name = name
        self._alerts = 0
        self._tracks = 0
        self._max_n = 0
        self._observed_s = 0.0
        self._fish_s = 0.0
        self._lower_bound = False
        self._welfare: str | None = None
        self._views: Counter[str] = Counter()
        self._species: Counter[str] = Counter()
        """The greatest MaxN of each."""
        for record in records:
            if isinstance(record, Clip):
                self._add(record)
            elif record is None:
                self.frames += 1
            elif not record.complete:
                self._alerts += 1

    def _add(self, clip: Clip) -> None:
        tank = clip.windows[-1].tank
        self._welfare = tank.welfare if tank else None
        self.frames += clip.frames_analysed
        if clip.time_in_doubt:
            self.doubt = "give --timezone, and --date-order or --start if the names do not settle it"
        self._lower_bound |= clip.lower_bound
        self._views[clip.view] += round(clip.duration_s) + 1  # So even the shortest clip has a say.
        self._species |= Counter({count.species: count.max_n for count in clip.species})
        if clip.all_fish:
            self._observed_s += clip.observed_s
            self._fish_s += clip.all_fish.mean_count * clip.observed_s
            self._tracks += clip.all_fish.tracks
            self._max_n = max(self._max_n, clip.all_fish.max_n)

    def row(self) -> list[object]:
        counts: list[object] = [None, None, None]
        if self._observed_s:
            mean_count = f"{self._fish_s / self._observed_s:.2f}"
            counts = [at_least(self._max_n, self._lower_bound), at_least(mean_count, self._lower_bound), self._tracks]
        view, _ = self._views.most_common(1)[0]
        return [self._name, self.frames, f"{self._observed_s:.1f}", view, *counts, self._alerts, self._remark()]

    def _remark(self) -> str:
        if self._welfare:
            return f"welfare: {self._welfare}"
        commonest = self._species.most_common(_MOST_NAMES)
        names = [f"{name} {at_least(count, self._lower_bound)}" for name, count in commonest]
        if len(self._species) > _MOST_NAMES:
            names.append("...")
        return ", ".join(names)


def print_tallies(tallies: Iterable[Tally], traits: Profile) -> None:
    header = [*_COLUMNS, "Tank" if traits.measures_stock else "Species (MaxN)"]
    print_table(header, [tally.row() for tally in tallies], text_columns=(0, header.index("View"), len(header) - 1))


def print_doubts(tallies: Iterable[Tally]) -> None:
    for doubt, sources in Counter(tally.doubt for tally in tallies if tally.doubt).items():
        print(f"The start time of {sources} is marked as in doubt: {doubt}.")
