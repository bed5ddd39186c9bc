"""Which of a target's waiting notices go now, and which of them go together."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from shoalwatch_sync.notifications.queue import Waiting
from shoalwatch_sync.notifications.wording import any_critical

FLOOD_S = 600.0
_FLOOD_COUNT = 5
"""After this many messages within `FLOOD_S`, warnings are held for a digest."""
# When more alerts than these are due at once, they share a digest.
_MOST_SINGLE_CRITICAL = _FLOOD_COUNT
_MOST_SINGLE_WARNINGS = 2

_News = list[Waiting]
"""What waits about one alert, in order."""


class Bundle(NamedTuple):
    """What one thread sends: the news of one alert in order, or a digest."""

    entries: list[Waiting]
    is_digest: bool


def due_bundles(waiting: Sequence[Waiting], recent_messages: int, now_s: float) -> list[Bundle]:
    """Critical alerts are never held, and never share a message with a flood of warnings."""
    on_their_way = set()
    by_alert: defaultdict[str, _News] = defaultdict(list)
    for entry in waiting:
        if entry.is_on_its_way(now_s):
            on_their_way.add(entry.notice.reference)
        else:
            by_alert[entry.notice.reference].append(entry)

    critical = []
    milder = []
    for reference, news in by_alert.items():
        if any_critical(entry.notice for entry in news):
            critical.append(news)
        elif reference not in on_their_way:
            milder.append(news)

    bundles = _bundled([news for news in critical if _is_due(news, now_s)], _MOST_SINGLE_CRITICAL)
    if recent_messages < _FLOOD_COUNT and any(_is_due(news, now_s) for news in milder):
        bundles += _bundled(milder, _MOST_SINGLE_WARNINGS)
    return bundles


def _is_due(news: _News, now_s: float) -> bool:
    return any(not entry.is_leased(now_s) for entry in news)


def _bundled(alerts: list[_News], most_singly: int) -> list[Bundle]:
    if len(alerts) > most_singly:
        return [Bundle([entry for news in alerts for entry in news], is_digest=True)]
    return [Bundle(news, is_digest=False) for news in alerts]
