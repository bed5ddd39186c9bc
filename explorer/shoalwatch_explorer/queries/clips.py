"""One clip's key, and its rows in the master."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from shoalwatch_explorer.errors import NotFoundError
from shoalwatch_explorer.queries.joins import CLIPS_WITH_SITE
from shoalwatch_sync.master.rows import stored_record
from shoalwatch_sync.master.tables import clips, deployments
from shoalwatch_sync.records import Clip


class ClipKey(NamedTuple):
    """The tables that derive from a clip have columns with these names."""

    device: str
    clip: str
    analysis: str


def row_of(connection: Connection, key: ClipKey) -> Any:
    """Its row of `clips`, with its site."""
    query = (
        select(clips, deployments.c.site)
        .select_from(CLIPS_WITH_SITE)
        .where(clips.c.device == key.device, clips.c.id == key.clip, clips.c.analysis == key.analysis)
    )
    row = connection.execute(query).first()
    if not row:
        raise NotFoundError(f"{key.device} has sent no such clip")
    return row


def record_of(connection: Connection, key: ClipKey) -> Clip:
    return stored_record(connection, key.device, Clip, key.clip, key.analysis)
