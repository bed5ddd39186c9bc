"""From a chart's signals to episodes, each with one beginning, one name and one end."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shoalwatch_agent.alerts.chart import EXPECTED, LEVEL, MEWMA, RESIDUAL, SIGMA, SMOOTH, WINDOWS_A_DAY, Chart
from shoalwatch_agent.alerts.saved import Episode, SavedNormal
from shoalwatch_agent.arrays import Floats

_LASTING_WINDOWS = 3
_REVIEW_WINDOWS = 360  # An hour.

# A sudden step, in standard deviations.
_NOTABLE = 2.0
_SECOND_NOTABLE = 4.0  # While another step lasts.
_SURELY_NOTABLE = 6  # Short of this, a departure must also be a fair share of the largest.
_SHARE_OF_LARGEST = 0.25
_LEAST_SMOOTH = 1.5
_BACK = 1.0

# A slow drift, in standard deviations, from the trend of the reference days without the recent ones.
_DRIFTED = 1.5
_DRIFT_BACK = 0.75
_FASTEST_GROWTH = 0.1  # In a day.
_RECENT_DAYS = 3.0
_REFERENCE_DAYS = 21.0


class _Review(NamedTuple):
    day: float
    levels: Floats


class Sign(NamedTuple):
    """One way in which a metric can go wrong. In a list of them, causes come before their side effects."""

    name: str
    metric: int
    direction: int
    """1 for a rise, and -1 for a fall."""
    least_value: float = -np.inf
    phase: int | None = None


class Episodes:
    def __init__(self, signs: Sequence[Sign], floors: Floats, learning_windows: float) -> None:
        self.chart = Chart(floors, learning_windows)
        self.signs = signs
        self.open: dict[str, Episode] = {}
        self._reviews: deque[_Review] = deque(maxlen=int(_REFERENCE_DAYS * 24))
        self._recent: deque[Floats] = deque(maxlen=_LASTING_WINDOWS)
        """The residuals of the last few windows."""

    @property
    def _stepped(self) -> bool:
        """Whether an episode that began suddenly is open."""
        return any(not episode.slow for episode in self.open.values())

    def pause(self) -> None:
        self._recent.clear()
        smooth = self.chart.state[SMOOTH].copy()
        self.chart.restart()
        if self._stepped:  # An episode ends only when the tank is seen to recover.
            self.chart.state[SMOOTH] = smooth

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
        self._reviews.clear()
        self.open.clear()
        self.pause()

    def _begin_step(self, values: Floats, phase: int) -> None:
        """Open an episode for the first sign that has lasted."""
        state = self.chart.state
        least_notable = _SECOND_NOTABLE if self._stepped else _NOTABLE
        recent = np.array(self._recent)
        lasting = np.array([(sign.direction * recent[:, sign.metric]).min() for sign in self.signs])
        for index, sign in enumerate(self.signs):
            value = values[sign.metric]
            if sign.phase not in (None, phase) or np.isnan(value) or value < sign.least_value:
                continue
            episode = self.open.get(sign.name)
            if episode and not episode.slow and lasting[index] > _BACK:
                return  # All that follows may be its side effects.
            needed = max(least_notable, min(_SHARE_OF_LARGEST * np.nanmax(lasting), _SURELY_NOTABLE))
            if lasting[index] > needed and sign.direction * state[SMOOTH, sign.metric] > _LEAST_SMOOTH:
                expected = state[EXPECTED, sign.metric]
                sigma = state[SIGMA, sign.metric]
                self.open[sign.name] = Episode(sign=index, slow=False, value=value, expected=expected, sigma=sigma)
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
        day = self.chart.windows / WINDOWS_A_DAY
        if self._reviews:
            self._judge_drift(self._drift(day))
        if not self.open:
            self._reviews.append(_Review(day, self.chart.state[LEVEL].copy()))

    def _drift(self, day: float) -> Floats:
        """How far each level is from where a straight line through the earlier reviews leads."""
        state = self.chart.state
        earlier = [review for review in self._reviews if review.day < day - _RECENT_DAYS]
        if not earlier:
            earlier = [self._reviews[0]]
        days = np.array([review.day for review in earlier])
        levels = np.array([review.levels for review in earlier])
        offsets = days - days.mean()
        fastest = _FASTEST_GROWTH * state[SIGMA]
        growth = (offsets @ levels / (offsets @ offsets + 1)).clip(-fastest, fastest)
        return np.asarray(state[LEVEL] - levels.mean(0) - growth * min(day - days.mean(), _REFERENCE_DAYS))

    def _judge_drift(self, drift: Floats) -> None:
        """End the drifts that have come back. If none is left, open an episode for the first sign that has drifted."""
        state = self.chart.state
        sizes = [sign.direction * drift[sign.metric] / state[SIGMA, sign.metric] for sign in self.signs]
        self.open = {name: episode for name, episode in self.open.items() if sizes[episode.sign] > _DRIFT_BACK}
        if self.open:
            return
        for index, sign in enumerate(self.signs):
            now = state[EXPECTED, sign.metric]
            if sizes[index] > _DRIFTED and sign.phase is None and now >= sign.least_value:
                expected = now - drift[sign.metric]
                sigma = state[SIGMA, sign.metric]
                self.open[sign.name] = Episode(sign=index, slow=True, value=now, expected=expected, sigma=sigma)
                return

    def saved(self) -> SavedNormal:
        chart = self.chart
        return SavedNormal(
            cells=np.nan_to_num(chart.cells).tolist(),
            state=np.nan_to_num(chart.state).tolist(),
            products=np.nan_to_num(chart.products).tolist(),
            windows=chart.windows,
            levels=[(review.day, review.levels.tolist()) for review in self._reviews],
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
        self._reviews.extend(_Review(day, np.pad(levels, added)) for day, levels in saved.levels)
        self._recent.extend(np.pad(residuals, added) for residuals in saved.recent)
        self.open = dict(saved.open)
