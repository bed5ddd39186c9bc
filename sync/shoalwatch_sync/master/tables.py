"""The master's tables. Every one from `deployments` on can be derived from `records` and `judgements`.

Times are UTC; an `hour` is the moment at which an hour of the site's clock began.
A change here needs a migration, which a test checks.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    text,
)

metadata = MetaData()
NO_TRACK = -1
FLOORS = {0: "", 70: "_70", 90: "_90"}
"""The least certainty in percent, and the ending of its columns' names."""


def _keys(*names: str) -> list[Column[Any]]:
    return [Column(name, Text, primary_key=True) for name in names]


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _flag(name: str) -> Column[Any]:
    return Column(name, Boolean, nullable=False, server_default=false())


def _hour_key() -> list[Column[Any]]:
    return [
        *_keys("device", "camera"),
        Column("hour", DateTime, primary_key=True),
        *_keys("analysis", "view"),
        *(Column(name, Boolean, primary_key=True) for name in ("simulated", "current", "time_in_doubt")),
        *_keys("deployment"),
    ]


def _figures() -> list[Column[Any]]:
    """For all tracks, and for those at least 70% and 90% certain to be fish."""
    return [
        column
        for floor in FLOORS.values()
        for column in (*_required(Integer, f"max_n{floor}", f"tracks{floor}"), *_required(Double, f"fish_s{floor}"))
    ]


def _sums() -> list[Column[Any]]:
    return [*_required(Integer, "windows"), *_required(Double, "total", "squares")]


meta = Table("meta", metadata, *_keys("key"), *_required(Text, "value"))

records = Table(
    "records",
    metadata,
    *_keys("device", "identity"),
    *_required(Text, "kind", "content_hash"),
    *_required(Boolean, "complete"),
    *_required(Integer, "revision"),
    *_required(LargeBinary, "body"),  # zlib-compressed JSON
    *_required(BigInteger, "change"),  # Rises when the record, or what the master says about it, changes.
    Index("records_by_change", "change"),
)

fragments = Table(
    "fragments",
    metadata,
    *_keys("device", "whole"),
    Column("position", Integer, primary_key=True),
    *_required(Text, "text"),
)

kept = Table("kept", metadata, *_keys("device", "digest"), *_required(Text, "epoch", "body"))
"""Records of a newer schema or an unknown kind, to be merged after an upgrade."""

set_aside = Table(
    "set_aside",
    metadata,
    *_keys("device", "digest"),
    *_required(DateTime, "received"),
    *_required(Text, "reason"),
    *_required(LargeBinary, "body"),
)

handling = Table(
    "handling",
    metadata,
    *_keys("device", "id"),
    *_required(Text, "reference", "epoch"),
    *(Column(name, DateTime) for name in ("told", "acknowledged", "shelved_until", "orphaned", "worsened")),
    _flag("critical"),  # As it was when last heard of.
    *(Column(name, Text) for name in ("acknowledged_by", "shelved_by")),
    *_required(Boolean, "escalated", "settled"),  # Settled: over, with nothing left to tell.
    Index("handling_by_reference", "reference"),
    Index("handling_unsettled", "settled", "device"),
)

notices = Table(  # Notifications, as they wait and once they are sent.
    "notices",
    metadata,
    *_keys("target", "key"),
    *_required(BigInteger, "number"),
    *_required(Text, "kind", "title", "body"),
    *_required(Double, "happened_s", "leased_until_s"),
    Column("snapshot", LargeBinary),
    Column("sent_s", Double),
    Column("reference", Text, nullable=False, server_default=""),  # Of its alert.
    Column("link", Text),
    Column("target_name", Text, nullable=False, server_default="earlier target"),
    Column("queued_s", Double, nullable=False, server_default="0"),
    Column("failures", Integer, nullable=False, server_default="0"),
    _flag("sending"),
    _flag("reported"),
    Index("notices_by_reference", "reference"),
    Index("notices_unsent", "sent_s", "number"),
    Index("notices_by_sending", "target", "sent_s"),
    Index("notices_by_number", "number"),
)
jobs = Table(  # Of `reprocess`.
    "jobs",
    metadata,
    *_keys("analysis", "path"),
    *_required(Text, "stamp", "state"),
    *_required(Integer, "attempts"),
    *_required(DateTime, "changed"),
    *(Column(name, Text) for name in ("reason", "device")),
)
notes = Table(  # What staff did or said about an alert.
    "notes",
    metadata,
    *_keys("device", "alert", "id"),
    *_required(DateTime, "at"),
    *_required(Text, "by", "action", "text"),
)

judgements = Table(  # What a person has said of a place in the footage. No analysis changes it.
    "judgements",
    metadata,
    *_keys("id"),
    *_required(Text, "device", "camera", "source", "by"),
    *_required(DateTime, "at"),
    Column("species", Text),  # Null if it is no fish.
    Column("source_start", DateTime),  # Null if that is only a guess.
    *_required(Text, "place"),  # A `Place`, as JSON.
    *_required(Text, "clip", "analysis"),  # With `track`: whose crop the person was shown.
    *_required(Integer, "track"),
    Index("judgements_by_source", "device", "source"),
    Index("judgements_by_start", "device", "camera", "source_start"),
)
accounts = Table("accounts", metadata, *_keys("name"), *_required(Text, "role", "password_hash"))

tokens = Table(  # Of browsers that have signed in, which expire, and of programs.
    "tokens", metadata, *_keys("sha256"), *_required(Text, "account"), Column("expires", DateTime)
)

camera_orders = Table(
    "camera_orders",
    metadata,
    *_keys("device", "camera"),
    *(Column(name, DateTime) for name in ("shelved_until", "normal_accepted", "shelved")),
    *(Column(name, Text) for name in ("normal_token", "ordered_by")),
)

devices = Table(
    "devices",
    metadata,
    *_keys("device"),
    *_required(BigInteger, "mark"),
    *(Column(name, DateTime) for name in ("heard", "overdue", "revoked")),
    Column("heartbeat", Text),  # The latest, as JSON.
)

orders = Table(
    "orders",
    metadata,
    *_keys("device", "id"),
    *_required(Text, "kind", "body"),  # An update's slot, or the kind of evidence; and the order as it is sent.
    *_required(DateTime, "created"),
    Column("version", Integer),
    *(Column(name, Text) for name in ("clip", "analysis", "sha256")),
    Column("size", BigInteger),
    *_required(BigInteger, "moved"),  # How many bytes of its file have crossed the link.
    *_required(Boolean, "offered"),
    Index("orders_to_offer", "offered"),
    Index("orders_by_clip", "device", "clip"),
)

chunks = Table(
    "chunks",
    metadata,
    *_keys("device", "order_id"),
    Column("position", BigInteger, primary_key=True),
    *_required(LargeBinary, "data"),
)

deployments = Table(
    "deployments",
    metadata,
    *_keys("device", "id"),
    *_required(Text, "camera", "profile"),
    Column("site", Text),
    Column("timezone", Text),
    Column("latitude", Double),
    Column("longitude", Double),
    *_required(Boolean, "simulated"),
)

analyses = Table(
    "analyses",
    metadata,
    *_keys("device", "id"),
    *_required(Integer, "revision"),
    *_required(Text, "software", "models", "settings"),
)

clips = Table(
    "clips",
    metadata,
    *_keys("device", "id", "analysis"),
    *_required(Text, "camera", "deployment", "source", "file", "time_source", "view", "losses"),
    *_required(DateTime, "start", "end", "hour", "local_hour"),
    *_required(Integer, "week", "weekday"),  # By the site's clock, as in ISO 8601.
    Column("timezone", Text),
    *_required(Double, "offset_s", "duration_s", "observed_s"),
    *_required(BigInteger, "first_frame", "frames_analysed", "frames_dropped"),
    *_required(Boolean, "time_in_doubt", "simulated", "complete"),
    *_required(Boolean, "contested"),  # Another analysis has covered some of the same footage.
    *_required(Boolean, "current"),  # It is the one that counts.
    *_required(Boolean, "reviewed"),  # Some of its tracks have verdicts.
    Column("behaviour", Text),  # Which was looked for, if any.
    _flag("lower_bound"),
    Column("night_s", Double, nullable=False, server_default="0"),  # In the camera's night mode.
    Index("clips_by_behaviour", "behaviour", "simulated", sqlite_where=text("behaviour IS NOT NULL")),
    Index("clips_by_start", "device", "camera", "start"),
    Index("clips_by_hour", "device", "camera", "hour"),
    Index("clips_by_source", "device", "source"),
    Index("clips_by_analysis", "device", "analysis", "contested"),
)

clip_counts = Table(
    "clip_counts",
    metadata,
    *_keys("device", "clip", "analysis"),
    Column("reviewed", Boolean, primary_key=True),  # A reviewed clip has a second set, with its verdicts applied.
    *_keys("species"),
    Column("rank", Text),
    Column("max_n_at_s", Double),
    *_figures(),
    *_required(Integer, "judged"),  # Tracks with a verdict.
    sqlite_with_rowid=False,
)

verdicts = Table(  # Which of one analysis's tracks each judgement is about.
    "verdicts",
    metadata,
    *_keys("device", "clip", "analysis"),
    Column("track", Integer, primary_key=True),  # NO_TRACK if this analysis did not find the fish.
    *_keys("judgement"),
    *_required(Text, "verdict"),
    Column("machine_species", Text),
    Column("machine_sure", Boolean),
    Column("species", Text),  # Null if it is no fish.
    *_required(Text, "by"),
    *_required(DateTime, "at"),
    *_required(Boolean, "disputed"),  # Someone else has said otherwise of the same fish.
    *_required(Boolean, "applied"),  # The counts follow it. A fish has one such row at most.
    Index("verdicts_by_judgement", "judgement"),
)
events = Table(
    "events",
    metadata,
    *_keys("device", "clip", "analysis"),
    Column("number", Integer, primary_key=True),
    *_required(Integer, "track"),
    *_required(Double, "start_s", "end_s", "certainty", "track_certainty"),
    *_required(Boolean, "sure"),
    *_required(Text, "species"),  # As its track was counted.
    sqlite_with_rowid=False,
)

clip_metrics = Table(
    "clip_metrics", metadata, *_keys("device", "clip", "analysis", "metric"), *_sums(), sqlite_with_rowid=False
)
"""Of the windows of a tank or a dense school."""

clip_maps = Table(
    "clip_maps",
    metadata,
    *_keys("device", "clip", "analysis", "feeding"),
    *_required(Double, "fish_s"),
    *_required(Text, "density"),  # As in the record.
)

hourly_effort = Table(
    "hourly_effort",
    metadata,
    *_hour_key(),
    *_required(DateTime, "local_hour"),
    *_required(Integer, "clips"),
    *_required(Double, "duration_s", "observed_s"),
    Column("lower_bound_clips", Integer, nullable=False, server_default="0"),
    sqlite_with_rowid=False,
)

hourly_counts = Table(
    "hourly_counts",
    metadata,
    *_hour_key(),
    Column("reviewed", Boolean, primary_key=True),  # An hour with a reviewed clip has a second set.
    *_keys("species"),
    *_figures(),
    sqlite_with_rowid=False,
)

hourly_metrics = Table(  # Of the current clips.
    "hourly_metrics",
    metadata,
    *_keys("device", "camera"),
    Column("hour", DateTime, primary_key=True),
    *_keys("metric"),
    *_sums(),
    sqlite_with_rowid=False,
)

changed_hours = Table(
    "changed_hours",
    metadata,
    *_keys("device", "camera"),
    Column("hour", DateTime, primary_key=True),
    *_required(BigInteger, "change"),
    Index("hours_by_change", "change"),
    sqlite_with_rowid=False,
)

alerts = Table(
    "alerts",
    metadata,
    *_keys("device", "id"),
    Column("camera", Text),
    *_required(Text, "deployment", "type", "severity", "message"),
    *_required(DateTime, "raised"),
    Column("cleared", DateTime),
    Column("metric", Text),
    *(Column(name, Double) for name in ("value", "normal_low", "normal_high")),
    *_required(Boolean, "time_in_doubt", "simulated"),
    Index("alerts_by_time", "raised"),
)

outages = Table(
    "outages",
    metadata,
    *_keys("device", "id"),
    *_required(Text, "camera", "deployment", "cause"),
    *_required(DateTime, "start"),
    Column("end", DateTime),
    *_required(Boolean, "time_in_doubt", "simulated"),
    Index("outages_by_start", "device", "camera", "start"),
)

thumbnails = Table(  # The pictures themselves are in `records`.
    "thumbnails",
    metadata,
    *_keys("device", "id"),
    *_required(Text, "clip", "analysis", "camera"),
    *_required(Double, "at_s"),
    Index("thumbnails_by_clip", "device", "clip"),
)

losses = Table(
    "losses",
    metadata,
    *_keys("device", "id"),
    *_required(Text, "what", "ranges"),
    Column("epoch", Text),
    *(Column(name, DateTime) for name in ("start", "end")),
)

skipped = Table(
    "skipped",
    metadata,
    *_keys("device", "id"),
    *_required(Text, "camera", "deployment", "file", "reason"),
    *_required(DateTime, "noticed"),
    *_required(Boolean, "partly", "mended", "simulated"),
)
reports = Table("reports", metadata, *_keys("device", "id"), *_required(Text, "state", "detail"))
"""A report has the id of its order."""
