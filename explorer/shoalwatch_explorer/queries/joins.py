"""How the master's tables are joined, where several queries need the same."""

from sqlalchemy import ColumnElement, and_

from shoalwatch_explorer.filters import Clause, Filters
from shoalwatch_sync.identities import identity_of
from shoalwatch_sync.master.summaries import counts_of_clip
from shoalwatch_sync.master.tables import clip_counts, clips, deployments, records


def _has_identity(kind: str, record_id: ColumnElement[str], analysis: ColumnElement[str] | str = "") -> Clause:
    """This is `identity_of` in SQL, which puts the columns into the blanks of an identity that it has spelt."""
    blank = "{}"
    before, between, after = identity_of(kind, blank, blank).split(blank)
    return records.c.identity == before + record_id + between + analysis + after


RECORD_OF_CLIP = and_(records.c.device == clips.c.device, _has_identity("clip", clips.c.id, clips.c.analysis))
RECORD_OF_DEPLOYMENT = and_(records.c.device == deployments.c.device, _has_identity("deployment", deployments.c.id))

CLIPS_WITH_SITE = clips.outerjoin(
    deployments, and_(deployments.c.device == clips.c.device, deployments.c.id == clips.c.deployment)
)


def counts_of_chosen_species(filters: Filters) -> Clause:
    """A clip's one row of `clip_counts`, which it lacks if that species was not seen."""
    return counts_of_clip(filters.reviewed) & (clip_counts.c.species == filters.one_species())
