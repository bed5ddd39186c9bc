"""Alerts, with what staff need in order to answer one."""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, select

from shoalwatch_explorer.errors import NotFoundError
from shoalwatch_explorer.queries.cameras import filmed_by
from shoalwatch_explorer.queries.series import window_series
from shoalwatch_explorer.site_time import time_in_words, time_on_axis
from shoalwatch_sync.master.handling import ENDED, alert_list
from shoalwatch_sync.master.rows import stored_record
from shoalwatch_sync.master.tables import alerts, clips, handling, notes, notices
from shoalwatch_sync.records import METRICS, Alert

IS_OPEN = ~handling.c.settled & ENDED.is_(None)

_MOST_CLEARED = 50
_CLIPS_SEARCHED_SINCE = timedelta(hours=1)
_CHART_BEFORE_RAISED = timedelta(hours=1)
_CHART_AFTER_CLEARED = timedelta(minutes=15)
_LONGEST_CHART_AFTER_RAISED = timedelta(hours=3)


def board(connection: Connection, now: datetime) -> dict[str, list[dict[str, Any]]]:
    """The open alerts, unanswered and critical ones first, and those that cleared last."""
    newest_first = alert_list(now).order_by(None).order_by(alerts.c.raised.desc())
    still_open = sorted(connection.execute(newest_first.where(IS_OPEN)), key=_most_urgent_first)
    cleared = connection.execute(newest_first.where(ENDED.is_not(None)).limit(_MOST_CLEARED))
    return {
        "open": [_described(alert, now) for alert in still_open],
        "cleared": [_described(alert, now) for alert in cleared],
    }


def _most_urgent_first(alert: Any) -> tuple[bool, bool]:
    is_answered = alert.state in ("acknowledged", "shelved")
    return is_answered, alert.severity != "critical"


def detail(connection: Connection, reference: str, now: datetime) -> dict[str, Any]:
    alert = connection.execute(alert_list(now).where(handling.c.reference == reference)).first()
    if not alert:
        raise NotFoundError(f"there is no alert {reference}")
    chart_start = alert.raised - _CHART_BEFORE_RAISED
    chart_end = min((alert.cleared or now) + _CHART_AFTER_CLEARED, alert.raised + _LONGEST_CHART_AFTER_RAISED)
    raised_until = min(alert.cleared or chart_end, chart_end)
    series = None
    if alert.metric in METRICS:
        series = window_series(connection, alert, alert.metric, chart_start, chart_end)
    return {
        **_described(alert, now),
        "snapshot": stored_record(connection, alert.device, Alert, alert.id).snapshot,
        "notes": _notes(connection, alert),
        "notices": _notices(connection, alert),
        "clip": _clip_when_raised(connection, alert),
        "span": [time_on_axis(alert.raised, alert.timezone), time_on_axis(raised_until, alert.timezone)],
        "series": series,
    }


def _described(alert: Any, now: datetime) -> dict[str, Any]:
    described: dict[str, Any] = alert._asdict()
    for name in ("raised", "cleared", "acknowledged", "shelved_until"):
        described[name] = time_in_words(described[name], alert.timezone)
    described["age_s"] = (now - alert.raised).total_seconds()
    return described


def _notes(connection: Connection, alert: Any) -> list[dict[str, Any]]:
    query = select(notes).filter_by(device=alert.device, alert=alert.id).order_by(notes.c.at)
    return [
        {"at": time_in_words(note.at, alert.timezone), "by": note.by, "action": note.action, "text": note.text}
        for note in connection.execute(query)
    ]


def _notices(connection: Connection, alert: Any) -> list[dict[str, Any]]:
    columns = notices.c["target_name", "title", "sent_s", "failures"]
    query = select(*columns).filter_by(reference=alert.reference).order_by(notices.c.number)
    described = []
    for notice in connection.execute(query):
        sent = datetime.fromtimestamp(notice.sent_s, UTC) if notice.sent_s else None
        described.append(
            {
                "target": notice.target_name,
                "title": notice.title,
                "sent": time_in_words(sent, alert.timezone),
                "failures": notice.failures,
            }
        )
    return described


def _clip_when_raised(connection: Connection, alert: Any) -> dict[str, Any] | None:
    query = select(clips.c.id.label("clip"), clips.c.analysis).where(
        filmed_by(alert),
        clips.c.current,
        clips.c.start.between(alert.raised - _CLIPS_SEARCHED_SINCE, alert.raised),
        clips.c.end >= alert.raised,
    )
    clip = connection.execute(query).first()
    return clip._asdict() if clip else None
