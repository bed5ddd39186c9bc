"""Tables as CSV and as Parquet."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from shoalwatch_tables.cells import cell

_WRITTEN_AS_THEY_ARE = {int, float, type(None)}  # The CSV writer already gives these as `cell` would, and faster.
_ROWS_PER_PIECE = 1000
_ROWS_PER_PARQUET_GROUP = 20_000


def as_csv(header: Iterable[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    """The text, in pieces."""
    yield ",".join(header) + "\n"
    for batch in _batches(rows, _ROWS_PER_PIECE):
        columns = [_as_cells(column) for column in zip(*batch, strict=True)]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
        yield text.getvalue()


def _as_cells(column: Sequence[Any]) -> Iterable[Any]:
    if _WRITTEN_AS_THEY_ARE.issuperset(map(type, column)):
        return column
    return map(cell, column)


def write_parquet(columns: dict[str, type], rows: Iterable[Sequence[Any]], out: Path) -> None:
    # It is slow to load, and CSV does without it.
    import pyarrow as pa
    import pyarrow.parquet as pq

    kinds = {
        str: pa.string(),
        int: pa.int64(),
        float: pa.float64(),
        bool: pa.bool_(),
        datetime: pa.timestamp("us", "UTC"),
    }
    schema = pa.schema((name, kinds[kind]) for name, kind in columns.items())
    with pq.ParquetWriter(out, schema, compression="zstd") as writer:
        for batch in _batches(rows, _ROWS_PER_PARQUET_GROUP):
            by_column = list(zip(*batch, strict=True))
            writer.write_batch(pa.record_batch(by_column, schema))


def _batches(rows: Iterable[Sequence[Any]], size: int) -> Iterator[list[Sequence[Any]]]:
    remaining = iter(rows)
    while True:
        batch = list(islice(remaining, size))
        if not batch:
            return
        yield batch
