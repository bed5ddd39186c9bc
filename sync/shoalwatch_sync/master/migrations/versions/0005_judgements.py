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

_LIVE = "clock", "collector"


def upgrade() -> None:
    connection = op.get_bind()
    old = connection.execute(sa.select(sa.Table("verdicts", sa.MetaData(), autoload_with=connection))).mappings().all()
    op.drop_table("verdicts")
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
    if not old:
        return
    facts = [_as_judgement(row) for row in old]
    op.bulk_insert(judgements, facts)
    links = [{"judgement": fact["id"], "disputed": False, "applied": True} for fact in facts]
    op.bulk_insert(verdicts, [{**row, **link} for row, link in zip(old, links, strict=True)])


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _as_judgement(row: Any) -> dict[str, Any]:
    query = sa.text("SELECT body FROM records WHERE device = :device AND identity = :identity")
    key = {"device": row["device"], "identity": f"clip/{row['clip']}/{row['analysis']}"}
    clip = json.loads(zlib.decompress(op.get_bind().execute(query, key).scalar_one()))
    offset_s, end_s = clip["offset_s"], clip["offset_s"] + clip["duration_s"]
    step_s = clip["duration_s"] / max(clip["frames_analysed"] + clip["frames_dropped"], 1)
    present: list[list[float]] = next(
        (seen["present"] for seen in clip["sightings"] if seen["track"] == row["track"]), []
    )
    is_live = clip["time_source"] in _LIVE
    place = {
        "present": [(offset_s + first, offset_s + last + step_s) for first, last in present],
        "frame_rate": None if is_live or not end_s else (clip["first_frame"] + clip["frames_analysed"] - 1) / end_s,
        "guess": row["machine_species"],
    }
    start = datetime.fromisoformat(clip["start"]).astimezone(UTC).replace(tzinfo=None) - timedelta(seconds=offset_s)
    name = [row["device"], row["clip"], row["analysis"], row["track"], row["by"].casefold()]
    return {
        **{column: row[column] for column in ("device", "by", "at", "species", "clip", "analysis", "track")},
        "id": hashlib.sha256(json.dumps(name).encode()).hexdigest()[:16],
        "camera": clip["camera"],
        "source": clip["source"],
        "source_start": None if is_live or clip["time_source"] == "modified" else start,
        "place": json.dumps(place),
    }
