"""A query as a table, whose rows can be read all through or a page at a time."""

import zlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, Connection, CursorResult, Select

from shoalwatch_explorer.queries.cursors import after, from_cursor, to_cursor
from shoalwatch_sync.master.tables import clips, records
from shoalwatch_sync.records import Clip

Row = Sequence[Any]
Query = Select[*tuple[Any, ...]]

STREAMED = {"yield_per": 200}
"""Options with which a long result is read in flat memory."""


@dataclass(frozen=True)
class Table:
    query: Query
    order: Sequence[ColumnElement[Any]]
    """A page ends only where these change."""
    then_by: Sequence[ColumnElement[Any]] = ()

    @property
    def columns(self) -> dict[str, type]:
        return {column.name: column.type.python_type for column in self.query.selected_columns}

    def rows(self, connection: Connection) -> Iterator[Row]:
        return (row for _, row in self._rows_with_places(connection, self.query))

    def page(self, connection: Connection, cursor: str | None, limit: int) -> tuple[list[Row], str | None]:
        """The rows after the cursor, and the cursor for the next page if there is one."""
        query = self.query
        if cursor:
            kinds = [column.type.python_type for column in self.order]
            query = query.where(after(self.order, from_cursor(cursor, kinds)))
        rows: list[Row] = []
        last_place = None
        with closing(self._rows_with_places(connection, query)) as found:
            for place, group in groupby(found, key=lambda pair: pair[0]):
                if last_place and len(rows) >= limit:
                    return rows, to_cursor(last_place)
                rows += [row for _, row in group]
                last_place = place
        return rows, None

    def _rows_with_places(self, connection: Connection, query: Query) -> Generator[tuple[Row, Row], None, None]:
        """Each row comes after its place, which is its values of `order`."""
        width = len(query.selected_columns)
        with self._execute(connection, query) as result:
            for row in result:
                yield row[-len(self.order) :], row[:width]

    def _execute(self, connection: Connection, query: Query) -> CursorResult[*tuple[Any, ...]]:
        """In order, and with each row's place as its last columns."""
        place = [column.label(f"place_{index}") for index, column in enumerate(self.order)]
        in_order = query.add_columns(*place).order_by(None).order_by(*self.order, *self.then_by)
        return connection.execute(in_order, execution_options=STREAMED)


@dataclass(frozen=True, kw_only=True)
class TableOfParts(Table):
    """It has a row for each window or track of a clip, and these come from the clip's record.

    The query gives the clip's columns, and must be joined to `records`. A part's own columns go after `start`, which
    becomes the part's.
    """

    part_columns: dict[str, type]
    parts_of: Callable[[Connection, Any, Clip], Iterable[tuple[float, Row]]]
    """Given a clip's row and its record, it gives each part's start in seconds from the clip's, and its values."""

    @property
    def columns(self) -> dict[str, type]:
        of_clip = list(super().columns.items())
        after_start = self._index_of_start + 1
        return dict([*of_clip[:after_start], *self.part_columns.items(), *of_clip[after_start:]])

    @property
    def _index_of_start(self) -> int:
        return list(super().columns).index("start")

    def _rows_with_places(self, connection: Connection, query: Query) -> Generator[tuple[Row, Row], None, None]:
        width = len(query.selected_columns)
        index_of_start = self._index_of_start
        with self._execute(connection, query.add_columns(records.c.body, clips.c.reviewed)) as result:
            for row in result:
                place = row[-len(self.order) :]
                before_start = row[:index_of_start]
                after_start = row[index_of_start + 1 : width]
                clip = Clip.model_validate_json(zlib.decompress(row.body))
                for start_s, values in self.parts_of(connection, row, clip):
                    start = row.start + timedelta(seconds=start_s)
                    yield place, (*before_start, start, *values, *after_start)
