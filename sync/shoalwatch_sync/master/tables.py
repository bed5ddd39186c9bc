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

from shoalwatch_sync.counting import CERTAINTY_BANDS

metadata = MetaData()
NO_TRACK = -1
"""In `verdicts`, the track of a fish that the analysis did not find."""
_BAND_PERCENTS = [round(100 * certainty) for certainty in CERTAINTY_BANDS]
FLOORS = {0: ""} | {percent: f"_{percent}" for percent in _BAND_PERCENTS}
"""Counts are kept for all tracks, and again from each band of certainty upwards.

This gives each floor of certainty, in percent, with the ending of its columns' names, as in `max_n_70`.
"""


def _keys(*names: str) -> list[Column[Any]]:
    return [Column(name, Text, primary_key=True) for name in names]


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def _flag(name: str) -> Column[Any]:
    return Column(name, Boolean, nullable=False, server_default=false())


def _hour_key() -> list[Column[Any]]:
    """Everything by which the clips of an hour can be filtered."""
    return [
        *_keys("device", "camera"),
        Column("hour", DateTime, primary_key=True),
        *_keys("analysis", "view"),
        Column("simulated", Boolean, primary_key=True),
        Column("current", Boolean, primary_key=True),
        Column("time_in_doubt", Boolean, primary_key=True),
        *_keys("deployment"),
    ]


def _figures() -> list[Column[Any]]:
    """MaxN, the number of tracks and the fish-seconds, for each of `FLOORS`."""
    columns = []
    for ending in FLOORS.values():
        columns += _required(Integer, f"max_n{ending}", f"tracks{ending}")
        columns += _required(Double, f"fish_s{ending}")
    return columns


def _sums() -> list[Column[Any]]:
    """A metric's mean and spread can be worked out from these, over any number of rows."""
    return [*_required(Integer, "windows"), *_required(Double, "total", "squares")]


meta = Table("meta", metadata, *_keys("key"), *_required(Text, "value"))

# The winning revision of every record, whole.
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

# The slices of a record that is too large for one message, until all of them have come.
fragments = Table(
    "fragments",
    metadata,
    *_keys("device", "whole"),
    Column("position", Integer, primary_key=True),
    *_required(Text, "text"),
)

# Records of a newer schema or an unknown kind, which are merged after an upgrade.
kept = Table("kept", metadata, *_keys("device", "digest"), *_required(Text, "epoch", "body"))

# Messages and records that could not be accepted.
set_aside = Table(
    "set_aside",
    metadata,
    *_keys("device", "digest"),
    *_required(DateTime, "received"),
    *_required(Text, "reason"),
    *_required(LargeBinary, "body"),
)

# Who has been told of each alert, and what staff have done about it.
handling = Table(
    "handling",
    metadata,
    *_keys("device", "id"),
    *_required(Text, "reference", "epoch"),
    *_optional(DateTime, "told", "acknowledged", "shelved_until", "orphaned", "worsened"),
    _flag("critical"),  # Whether it was critical when it was last heard of.
    *_optional(Text, "acknowledged_by", "shelved_by"),
    *_required(Boolean, "escalated", "settled"),  # A settled alert is over, with nothing left to tell.
    Index("handling_by_reference", "reference"),
    Index("handling_unsettled", "settled", "device"),
)

# Notifications, as they wait and once they are sent.
notices = Table(
    "notices",
    metadata,
    *_keys("target", "key"),
    *_required(BigInteger, "number"),
    *_required(Text, "kind", "title", "body"),
    *_required(Double, "happened_s", "leased_until_s"),
    Column("snapshot", LargeBinary),
    Column("sent_s", Double),
    Column("reference", Text, nullable=False, server_default=""),  # Its alert's reference.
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

# What has become of each video that `reprocess` was given.
jobs = Table(
    "jobs",
    metadata,
    *_keys("analysis", "path"),
    *_required(Text, "stamp", "state"),
    *_required(Integer, "attempts"),
    *_required(DateTime, "changed"),
    *_optional(Text, "reason", "device"),
)

# What staff did or said about an alert.
notes = Table(
    "notes",
    metadata,
    *_keys("device", "alert", "id"),
    *_required(DateTime, "at"),
    *_required(Text, "by", "action", "text"),
)

# What a person has said of a place in the footage. No analysis changes it.
judgements = Table(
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

# A browser that has signed in has a token that expires, and a program has one that does not.
tokens = Table("tokens", metadata, *_keys("sha256"), *_required(Text, "account"), Column("expires", DateTime))

# What staff have decided for a whole camera: that its alerts are shelved, or that its tank is normal.
camera_orders = Table(
    "camera_orders",
    metadata,
    *_keys("device", "camera"),
    *_optional(DateTime, "shelved_until", "normal_accepted", "shelved"),
    *_optional(Text, "normal_token", "ordered_by"),
)

devices = Table(
    "devices",
    metadata,
    *_keys("device"),
    *_required(BigInteger, "mark"),  # How many of its batches have been committed.
    *_optional(DateTime, "heard", "overdue", "revoked"),
    Column("heartbeat", Text),  # The latest, as JSON.
)

# Updates for devices, which have a version, and requests for evidence, which have a clip.
orders = Table(
    "orders",
    metadata,
    *_keys("device", "id"),
    *_required(Text, "kind", "body"),  # An update's slot, or the kind of evidence; and the order as it is sent.
    *_required(DateTime, "created"),
    Column("version", Integer),
    *_optional(Text, "clip", "analysis", "sha256"),
    Column("size", BigInteger),
    *_required(BigInteger, "moved"),  # How many bytes of its file have crossed the link.
    *_required(Boolean, "offered"),
    Index("orders_to_offer", "offered"),
    Index("orders_by_clip", "device", "clip"),
)

# The file of each order, in pieces.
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

# Which of one analysis's tracks each judgement is about.
verdicts = Table(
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

# Sums over the windows of a tank or a dense school.
clip_metrics = Table(
    "clip_metrics", metadata, *_keys("device", "clip", "analysis", "metric"), *_sums(), sqlite_with_rowid=False
)

# Where a tank's fish were, in each phase of feeding.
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

# Only the clips that count are summed here.
hourly_metrics = Table(
    "hourly_metrics",
    metadata,
    *_keys("device", "camera"),
    Column("hour", DateTime, primary_key=True),
    *_keys("metric"),
    *_sums(),
    sqlite_with_rowid=False,
)

# When each hour was last summed, so that a reader can bring its own copy up to date.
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
    *_optional(Double, "value", "normal_low", "normal_high"),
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

# The pictures themselves are in `records`.
thumbnails = Table(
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
    *_optional(DateTime, "start", "end"),
)

skipped = Table(
    "skipped",
    metadata,
    *_keys("device", "id"),
    *_required(Text, "camera", "deployment", "file", "reason"),
    *_required(DateTime, "noticed"),
    *_required(Boolean, "partly", "mended", "simulated"),
)

# A report has the id of its order.
reports = Table("reports", metadata, *_keys("device", "id"), *_required(Text, "state", "detail"))
