"""Which of a target's waiting notices go now, and which of them go together."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from shoalwatch_sync.notifications.queue import Waiting

FLOOD_S = 600.0
FLOOD_COUNT = 5
"""After this many messages within `FLOOD_S`, warnings are held for a digest."""
_MOST_SINGLE_WARNINGS = 2


class Bundle(NamedTuple):
    """What one thread sends: the news of one alert in order, or a digest."""

    entries: list[Waiting]
    is_digest: bool


def due_bundles(waiting: Sequence[Waiting], recent_messages: int, now_s: float) -> list[Bundle]:
    """Critical alerts are never held, and never share a message with a flood of warnings."""
    on_their_way = {entry.notice.reference for entry in waiting if entry.sending and entry.is_leased(now_s)}
    by_alert: defaultdict[str, list[Waiting]] = defaultdict(list)
    for entry in waiting:
        if not (entry.sending and entry.is_leased(now_s)):
            by_alert[entry.notice.reference].append(entry)

    def is_due(news: list[Waiting]) -> bool:
        return any(not entry.is_leased(now_s) for entry in news)

    critical, milder = [], []
    for reference, news in by_alert.items():
        if any(entry.notice.kind == "critical" for entry in news):
            critical.append(news)
        elif reference not in on_their_way:
            milder.append(news)
    bundles = _bundled([news for news in critical if is_due(news)], FLOOD_COUNT)
    if recent_messages < FLOOD_COUNT and any(map(is_due, milder)):
        bundles += _bundled(milder, _MOST_SINGLE_WARNINGS)
    return bundles


def _bundled(alerts: list[list[Waiting]], most_singly: int) -> list[Bundle]:
    if len(alerts) > most_singly:
        return [Bundle([entry for news in alerts for entry in news], is_digest=True)]
    return [Bundle(news, is_digest=False) for news in alerts]
