"""Each verdict becomes a judgement: a fact about the footage, which no analysis owns.

It has its times in view, and no path, since no device had sent one.
"""

import hashlib
import json
import zlib
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_LIVE = ("clock", "collector")


def upgrade() -> None:
    connection = op.get_bind()
    old_table = sa.Table("verdicts", sa.MetaData(), autoload_with=connection)
    old_rows = connection.execute(sa.select(old_table)).mappings().all()
    op.drop_table("verdicts")
    judgements = _create_judgements()
    verdicts = _create_verdicts()
    if not old_rows:
        return
    new_judgements = []
    new_verdicts = []
    for row in old_rows:
        judgement = _as_judgement(row)
        new_judgements.append(judgement)
        new_verdicts.append({**row, "judgement": judgement["id"], "disputed": False, "applied": True})
    op.bulk_insert(judgements, new_judgements)
    op.bulk_insert(verdicts, new_verdicts)


def _create_judgements() -> sa.Table:
    judgements = op.create_table(
        "judgements",
        sa.Column("id", sa.Text(), primary_key=True),
        *_required(sa.Text(), "device", "camera", "source", "by"),
        *_required(sa.DateTime(), "at"),
        sa.Column("species", sa.Text()),
        sa.Column("source_start", sa.DateTime()),
        *_required(sa.Text(), "place", "clip", "analysis"),
        *_required(sa.Integer(), "track"),
    )
    op.create_index("judgements_by_source", "judgements", ["device", "source"])
    op.create_index("judgements_by_start", "judgements", ["device", "camera", "source_start"])
    return judgements


def _create_verdicts() -> sa.Table:
    verdicts = op.create_table(
        "verdicts",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("device", "clip", "analysis")),
        sa.Column("track", sa.Integer(), primary_key=True),
        sa.Column("judgement", sa.Text(), primary_key=True),
        *_required(sa.Text(), "verdict"),
        sa.Column("machine_species", sa.Text()),
        sa.Column("machine_sure", sa.Boolean()),
        sa.Column("species", sa.Text()),
        *_required(sa.Text(), "by"),
        *_required(sa.DateTime(), "at"),
        *_required(sa.Boolean(), "disputed", "applied"),
    )
    op.create_index("verdicts_by_judgement", "verdicts", ["judgement"])
    return verdicts


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _as_judgement(verdict: Any) -> dict[str, Any]:
    """Ids and places are made here as they were at this revision, whatever later code does."""
    clip = _clip_of(verdict)
    name = [verdict["device"], verdict["clip"], verdict["analysis"], verdict["track"], verdict["by"].casefold()]
    copied = {column: verdict[column] for column in ("device", "by", "at", "species", "clip", "analysis", "track")}
    place = {
        "present": _stretches(clip, verdict["track"]),
        "frame_rate": _frame_rate(clip),
        "guess": verdict["machine_species"],
    }
    return copied | {
        "id": hashlib.sha256(json.dumps(name).encode()).hexdigest()[:16],
        "camera": clip["camera"],
        "source": clip["source"],
        "source_start": _source_start(clip),
        "place": json.dumps(place),
    }


def _clip_of(verdict: Any) -> Any:
    query = sa.text("SELECT body FROM records WHERE device = :device AND identity = :identity")
    key = {"device": verdict["device"], "identity": f"clip/{verdict['clip']}/{verdict['analysis']}"}
    return json.loads(zlib.decompress(op.get_bind().execute(query, key).scalar_one()))


def _stretches(clip: Any, track: int) -> list[tuple[float, float]]:
    offset_s = clip["offset_s"]
    step_s = clip["duration_s"] / max(clip["frames_analysed"] + clip["frames_dropped"], 1)
    for seen in clip["sightings"]:
        if seen["track"] == track:
            return [(offset_s + first, offset_s + last + step_s) for first, last in seen["present"]]
    return []


def _frame_rate(clip: Any) -> Any:
    end_s = clip["offset_s"] + clip["duration_s"]
    if clip["time_source"] in _LIVE or not end_s:
        return None
    return (clip["first_frame"] + clip["frames_analysed"] - 1) / end_s


def _source_start(clip: Any) -> datetime | None:
    if clip["time_source"] in _LIVE or clip["time_source"] == "modified":
        return None
    start = datetime.fromisoformat(clip["start"]).astimezone(UTC).replace(tzinfo=None)
    return start - timedelta(seconds=clip["offset_s"])
