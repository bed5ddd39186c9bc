"""The tables that can be exported or paged through, and the filters that each takes."""

from collections.abc import Callable
from typing import NamedTuple

from shoalwatch_explorer.exports import clip_tables, fleet_tables
from shoalwatch_explorer.exports.paging import Table
from shoalwatch_explorer.filters import OF_EVENTS, Filters
from shoalwatch_sync.errors import InputError


class TableKind(NamedTuple):
    """Call it with filters to make its table."""

    make: Callable[[Filters], Table]
    takes: frozenset[str]
    """The filters that apply to it."""

    def __call__(self, filters: Filters) -> Table:
        self.check(filters)
        return self.make(filters)

    def check(self, filters: Filters) -> None:
        unfit = sorted(filters.given().keys() - self.takes)
        if unfit:
            raise InputError(f"this table cannot be filtered by {' or '.join(unfit)}")


_EVERY_FILTER = frozenset(Filters.model_fields)
_OF_CLIPS = _EVERY_FILTER - OF_EVENTS
_WITHOUT_EFFECT = frozenset({"reviewed"})  # On a table that has no counts.
_OF_CAMERAS = _WITHOUT_EFFECT | {"camera", "start", "end", "simulated"}

TABLES = {
    "clips": TableKind(clip_tables.clips_table, _OF_CLIPS),
    "counts": TableKind(clip_tables.counts_table, _OF_CLIPS),
    "windows": TableKind(clip_tables.windows_table, _OF_CLIPS - {"species", "certainty", "reviewed"}),
    "tracks": TableKind(clip_tables.tracks_table, _OF_CLIPS),
    "events": TableKind(clip_tables.events_table, _EVERY_FILTER),
    "event-rates": TableKind(clip_tables.event_rates_table, _EVERY_FILTER),
    "verdicts": TableKind(clip_tables.verdicts_table, _OF_CLIPS - {"certainty"}),
    "alerts": TableKind(fleet_tables.alerts_table, _OF_CAMERAS),
    "outages": TableKind(fleet_tables.outages_table, _OF_CAMERAS),
    "skipped": TableKind(fleet_tables.skipped_table, _OF_CAMERAS),
    "losses": TableKind(fleet_tables.losses_table, _WITHOUT_EFFECT),
    "jobs": TableKind(fleet_tables.jobs_table, _WITHOUT_EFFECT),
    "set-aside": TableKind(fleet_tables.set_aside_table, _WITHOUT_EFFECT),
}
