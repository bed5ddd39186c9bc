"""Counts that are lower bounds, and time in a camera's night mode. No earlier record has either."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_WHICH = """c.device, d.site, c.camera, c.id AS clip, c.start AS start_utc, c.local_hour, c.timezone"""
_WHENCE = """c.observed_s, c."view", c.time_in_doubt, c.analysis, c.simulated, c.lower_bound, c.night_s"""
_FIGURES = """n.max_n, n.fish_s / NULLIF(c.observed_s, 0) AS mean_count, n.tracks"""
_CLIPS = """clips c LEFT JOIN deployments d ON d.device = c.device AND d.id = c.deployment
    LEFT JOIN clip_counts n ON n.device = c.device AND n.clip = c.id AND n.analysis = c.analysis"""
_COUNTS = f"""SELECT {_WHICH}, COALESCE(n.species, 'all fish') AS species, {_FIGURES}, {_WHENCE} FROM {_CLIPS}"""

_VIEWS = {
    "v_clips": f"""SELECT {_WHICH}, d.latitude, d.longitude, c.duration_s, {_FIGURES}, {_WHENCE} FROM {_CLIPS}
        AND NOT n.reviewed AND n.species = 'all fish' WHERE c."current" """,
    "v_counts": f"""{_COUNTS} AND NOT n.reviewed WHERE c."current" """,
    "v_reviewed_counts": f"""{_COUNTS} AND n.reviewed = c.reviewed WHERE c."current" """,
    "v_hourly_effort": """SELECT device, camera, hour AS hour_utc, MIN(local_hour) AS local_hour, simulated,
        SUM(clips) AS clips, SUM(duration_s) AS duration_s, SUM(observed_s) AS observed_s,
        SUM(lower_bound_clips) AS lower_bound_clips,
        SUM(CASE WHEN e."view" = 'night' THEN clips ELSE 0 END) AS night_clips
        FROM hourly_effort e WHERE e."current" GROUP BY device, camera, hour, simulated""",
}


def upgrade() -> None:
    op.add_column("clips", sa.Column("lower_bound", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("clips", sa.Column("night_s", sa.Double(), nullable=False, server_default="0"))
    op.add_column("hourly_effort", sa.Column("lower_bound_clips", sa.Integer(), nullable=False, server_default="0"))
    for name, query in _VIEWS.items():
        if op.get_bind().dialect.name == "sqlite":
            op.execute(f"DROP VIEW {name}")
            op.execute(f"CREATE VIEW {name} AS {query}")
        else:  # This keeps the grants on it, and users' own views that select from it.
            op.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")
