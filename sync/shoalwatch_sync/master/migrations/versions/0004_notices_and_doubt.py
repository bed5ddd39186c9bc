"""Notices that know their alerts and their failures, alerts that get worse, skipped files, and hourly sums that can be
filtered by profile and by doubt about the time."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_OLD_KEY = ["device", "camera", "hour", "analysis", "view", "simulated", "current"]
_KEY = [*_OLD_KEY, "time_in_doubt", "deployment"]
_FIGURES = [f"{name}{ending}" for ending in ("", "_70", "_90") for name in ("max_n", "tracks", "fish_s")]
_GROUP = ", ".join(f'c."{name}"' for name in _KEY)
_COLUMNS = ", ".join(f'"{name}"' for name in _KEY)
_SUMS = ", ".join(f"{'MAX' if name.startswith('max') else 'SUM'}(n.{name})" for name in _FIGURES)
_COUNTS = "clips c JOIN clip_counts n ON n.device = c.device AND n.clip = c.id AND n.analysis = c.analysis"


def upgrade() -> None:
    _notices()
    op.add_column("handling", sa.Column("worsened", sa.DateTime()))
    op.add_column("handling", _flag("critical"))
    op.execute("""UPDATE handling SET critical = true WHERE EXISTS (
        SELECT 1 FROM alerts a WHERE a.device = handling.device AND a.id = handling.id AND a.severity = 'critical')""")
    op.add_column("camera_orders", sa.Column("shelved", sa.DateTime()))
    op.create_table(
        "skipped",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("device", "id")),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("camera", "deployment", "file", "reason")),
        sa.Column("noticed", sa.DateTime(), nullable=False),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("partly", "mended", "simulated")),
    )
    _widen_key("hourly_effort", [])
    _widen_key("hourly_counts", ["reviewed", "species"])
    _sum_again()


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def _notices() -> None:
    for column in (
        sa.Column("reference", sa.Text(), nullable=False, server_default=""),
        sa.Column("link", sa.Text()),
        sa.Column("target_name", sa.Text(), nullable=False, server_default="earlier target"),
        sa.Column("queued_s", sa.Double(), nullable=False, server_default="0"),
        sa.Column("failures", sa.Integer(), nullable=False, server_default="0"),
        _flag("sending"),
        _flag("reported"),
    ):
        op.add_column("notices", column)
    connection = op.get_bind()
    handled = connection.execute(sa.text("SELECT device, id, reference FROM handling"))
    references = {(device, name): reference for device, name, reference in handled}
    rows = []
    for target, key in connection.execute(sa.text("SELECT target, key FROM notices")):
        device_and_alert = tuple(key.split("/")[:2])
        rows.append({"target": target, "key": key, "reference": references.get(device_and_alert, key)})
    if rows:
        connection.execute(
            sa.text("UPDATE notices SET reference = :reference WHERE target = :target AND key = :key"), rows
        )
    op.create_index("notices_by_reference", "notices", ["reference"])
    op.create_index("notices_unsent", "notices", ["sent_s", "number"])


def _widen_key(name: str, rest_of_key: list[str]) -> None:
    """It leaves the table empty, and the views on it as they are."""
    connection = op.get_bind()
    added = [
        sa.Column("time_in_doubt", sa.Boolean(), nullable=False),
        sa.Column("deployment", sa.Text(), nullable=False),
    ]
    if connection.dialect.name == "sqlite":
        kept = [
            sa.Column(column.name, column.type, nullable=False, server_default="0" if column.server_default else None)
            for column in sa.Table(name, sa.MetaData(), autoload_with=connection).columns
        ]
        op.drop_table(name)
        key = [*_KEY, *rest_of_key]
        # SQLite 3.40 reports such a table as damaged unless the key's columns come first.
        columns = sorted([*kept, *added], key=lambda column: column.name not in key)
        op.create_table(name, *columns, sa.PrimaryKeyConstraint(*key), sqlite_with_rowid=False)
        return
    op.execute(f"TRUNCATE {name}")
    for column in added:
        op.add_column(name, column)
    op.drop_constraint(f"{name}_pkey", name)
    op.create_primary_key(f"{name}_pkey", name, [*_KEY, *rest_of_key])


def _sum_again() -> None:
    op.execute(f"""INSERT INTO hourly_effort ({_COLUMNS}, local_hour, clips, duration_s, observed_s, lower_bound_clips)
        SELECT {_GROUP}, MIN(local_hour), COUNT(*), SUM(duration_s), SUM(observed_s), SUM(CAST(lower_bound AS INTEGER))
        FROM clips c GROUP BY {_GROUP}""")
    insert = f"INSERT INTO hourly_counts ({_COLUMNS}, reviewed, species, {', '.join(_FIGURES)})"
    op.execute(f"""{insert} SELECT {_GROUP}, false, n.species, {_SUMS} FROM {_COUNTS}
        WHERE NOT n.reviewed GROUP BY {_GROUP}, n.species""")
    op.execute(f"""{insert} SELECT {_GROUP}, true, n.species, {_SUMS} FROM {_COUNTS}
        WHERE n.reviewed = c.reviewed AND (c.device, c.camera, c.hour) IN (
            SELECT device, camera, hour FROM clips WHERE reviewed
        ) GROUP BY {_GROUP}, n.species""")
