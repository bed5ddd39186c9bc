"""Alerts, with what staff need in order to answer one."""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, select

from shoalwatch_explorer.queries.places import NotFoundError, on_axis, shown
from shoalwatch_explorer.queries.tanks import window_series
from shoalwatch_sync.master.handling import ENDED, alert_list
from shoalwatch_sync.master.rows import stored_record
from shoalwatch_sync.master.tables import alerts, clips, handling, notes, notices
from shoalwatch_sync.records import METRICS, Alert

_CLEARED = 50
_BEFORE, _LONGEST = timedelta(hours=1), timedelta(hours=3)


def board(connection: Connection, now: datetime) -> dict[str, list[dict[str, Any]]]:
    """The open alerts, unanswered and critical ones first, and those that cleared last."""
    newest_first = alert_list(now).order_by(None).order_by(alerts.c.raised.desc())
    raised = list(connection.execute(newest_first.where(~handling.c.settled, ENDED.is_(None))))
    raised.sort(key=lambda row: (row.state in ("acknowledged", "shelved"), row.severity != "critical"))
    cleared = connection.execute(newest_first.where(ENDED.is_not(None)).limit(_CLEARED))
    return {"open": [_described(row, now) for row in raised], "cleared": [_described(row, now) for row in cleared]}


def detail(connection: Connection, reference: str, now: datetime) -> dict[str, Any]:
    if not (row := connection.execute(alert_list(now).where(handling.c.reference == reference)).first()):
        raise NotFoundError(f"there is no alert {reference}")
    said = connection.execute(select(notes).filter_by(device=row.device, alert=row.id).order_by(notes.c.at))
    own = select(clips.c.id.label("clip"), clips.c.analysis).filter_by(
        device=row.device, camera=row.camera, current=True
    )
    clip = connection.execute(
        own.where(clips.c.start.between(row.raised - _BEFORE, row.raised), clips.c.end >= row.raised)
    ).first()
    end = min((row.cleared or now) + _BEFORE / 4, row.raised + _LONGEST)
    return _described(row, now) | {
        "snapshot": stored_record(connection, row.device, Alert, row.id).snapshot,
        "notes": [
            {"at": shown(note.at, row.timezone), "by": note.by, "action": note.action, "text": note.text}
            for note in said
        ],
        "notices": _notices(connection, row),
        "clip": clip._asdict() if clip else None,
        "span": [on_axis(time, row.timezone) for time in (row.raised, min(row.cleared or end, end))],
        "series": window_series(connection, row, row.metric, row.raised - _BEFORE, end)
        if row.metric in METRICS
        else None,
    }


def _notices(connection: Connection, alert: Any) -> list[dict[str, Any]]:
    columns = notices.c["target_name", "title", "sent_s", "failures"]
    rows = connection.execute(select(*columns).filter_by(reference=alert.reference).order_by(notices.c.number))
    return [
        {
            "target": row.target_name,
            "title": row.title,
            "sent": row.sent_s and shown(datetime.fromtimestamp(row.sent_s, UTC), alert.timezone),
            "failures": row.failures,
        }
        for row in rows
    ]


def _described(row: Any, now: datetime) -> dict[str, Any]:
    times = {
        name: shown(getattr(row, name), row.timezone) for name in ("raised", "cleared", "acknowledged", "shelved_until")
    }
    return {**row._asdict(), **times, "age_s": (now - row.raised).total_seconds()}
