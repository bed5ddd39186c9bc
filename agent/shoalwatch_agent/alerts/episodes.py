"""From a chart's signals to episodes, each with one beginning, one name and one end."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.alerts.chart import EXPECTED, LEVEL, MEWMA, RESIDUAL, SIGMA, SMOOTH, WINDOWS_A_DAY, Chart
from shoalwatch_agent.alerts.saved import Episode, SavedNormal
from shoalwatch_agent.arrays import Floats

_LASTING_WINDOWS = 3
_NOTABLE, _SECOND_NOTABLE, _BACK = 2.0, 4.0, 1.0  # In standard deviations.
_REVIEW_WINDOWS = 360
_RECENT_DAYS, _REFERENCE_DAYS = 3.0, 21.0
_FASTEST_GROWTH = 0.1  # Standard deviations a day.
_DRIFTED, _DRIFT_BACK = 1.5, 0.75


class Sign(NamedTuple):
    """One way in which a metric can go wrong. In a list of them, causes come before their side effects."""

    name: str
    metric: int
    direction: int
    least_value: float = -np.inf
    phase: int | None = None


class Episodes:
    def __init__(self, signs: Sequence[Sign], floors: Floats, learning_windows: float) -> None:
        self.chart, self.signs = Chart(floors, learning_windows), signs
        self.open: dict[str, Episode] = {}
        self._levels: deque[tuple[float, Floats]] = deque(maxlen=int(_REFERENCE_DAYS * 24))
        self._recent: deque[Floats] = deque(maxlen=_LASTING_WINDOWS)

    @property
    def _stepped(self) -> bool:
        return any(not episode.slow for episode in self.open.values())

    def pause(self) -> None:
        self._recent.clear()
        smooth = self.chart.state[SMOOTH].copy()
        self.chart.restart()
        self.chart.state[SMOOTH] = smooth * self._stepped  # An episode ends when the tank is seen to recover.

    def update(self, values: Floats, slot: int, phase: int) -> None:
        """Chart a window, and bring `open` up to date."""
        chart = self.chart
        signal = chart.update(values, slot, phase, learn=not self._stepped)
        self._recent.append(chart.state[RESIDUAL].copy())
        if self._stepped:
            self._end_steps()
        if signal and len(self._recent) == _LASTING_WINDOWS:
            self._begin_step(values, phase)
        if chart.windows % _REVIEW_WINDOWS == 0 and chart.grown and not self._stepped:
            self._review_drift()

    def accept(self) -> None:
        """Take the tank as it is now for normal, keeping its daily rhythm."""
        state = self.chart.state
        if self._recent and self._stepped:
            state[LEVEL] += np.nan_to_num(np.mean(self._recent, 0)) * state[SIGMA]
        self._levels.clear()
        self.open.clear()
        self.pause()

    def _begin_step(self, values: Floats, phase: int) -> None:
        state, needed = self.chart.state, _SECOND_NOTABLE if self._stepped else _NOTABLE
        recent = np.array(self._recent)
        lasting = np.array([(sign.direction * recent[:, sign.metric]).min() for sign in self.signs])
        for index, sign in enumerate(self.signs):
            if sign.phase not in (None, phase) or not values[sign.metric] >= sign.least_value:
                continue
            if (episode := self.open.get(sign.name)) and not episode.slow and lasting[index] > _BACK:
                return  # All that follows may be its side effects.
            notable = lasting[index] > max(needed, min(np.nanmax(lasting) / 4, 6))
            if notable and sign.direction * state[SMOOTH, sign.metric] > 1.5:
                self.open[sign.name] = Episode(
                    index, False, values[sign.metric], *state[[EXPECTED, SIGMA], sign.metric]
                )
                return

    def _end_steps(self) -> None:
        for name, episode in list(self.open.items()):
            sign = self.signs[episode.sign]
            if not episode.slow and sign.direction * self.chart.state[SMOOTH, sign.metric] < _BACK:
                del self.open[name]
        if not self._stepped:
            self.chart.state[MEWMA] = 0

    def _review_drift(self) -> None:
        """The level follows any slow change, so it is itself compared with the trend of the weeks before."""
        state, day = self.chart.state, self.chart.windows / WINDOWS_A_DAY
        earlier = [entry for entry in self._levels if entry[0] < day - _RECENT_DAYS] or list(self._levels)[:1]
        if earlier:
            days, levels = (np.array(column) for column in zip(*earlier, strict=True))
            offsets, fastest = days - days.mean(), _FASTEST_GROWTH * state[SIGMA]
            growth = (offsets @ levels / (offsets @ offsets + 1)).clip(-fastest, fastest)
            drift = state[LEVEL] - levels.mean(0) - growth * min(day - days.mean(), _REFERENCE_DAYS)
            sizes = [sign.direction * drift[sign.metric] / state[SIGMA, sign.metric] for sign in self.signs]
            self.open = {name: episode for name, episode in self.open.items() if sizes[episode.sign] > _DRIFT_BACK}
            for index, sign in enumerate(self.signs):
                now, sigma = state[[EXPECTED, SIGMA], sign.metric]
                if not self.open and sizes[index] > _DRIFTED and sign.phase is None and now >= sign.least_value:
                    self.open[sign.name] = Episode(index, True, now, now - drift[sign.metric], sigma)
        if not self.open:
            self._levels.append((day, state[LEVEL].copy()))

    def saved(self) -> SavedNormal:
        chart = self.chart
        return SavedNormal(
            cells=np.nan_to_num(chart.cells).tolist(),
            state=np.nan_to_num(chart.state).tolist(),
            products=np.nan_to_num(chart.products).tolist(),
            windows=chart.windows,
            levels=[(day, level.tolist()) for day, level in self._levels],
            recent=np.nan_to_num(self._recent).tolist(),
            open=self.open,
        )

    def restore(self, saved: SavedNormal) -> None:
        """Metrics that were not charted when it was saved start afresh."""
        chart = self.chart
        known = len(saved.state[0])
        chart.cells[..., :known] = saved.cells
        chart.state[:, :known] = saved.state
        chart.products[:, :known, :known] = saved.products
        chart.windows = saved.windows
        added = (0, chart.state.shape[1] - known)
        self._levels.extend((day, np.pad(level, added)) for day, level in saved.levels)
        self._recent.extend(np.pad(residuals, added) for residuals in saved.recent)
        self.open = dict(saved.open)
