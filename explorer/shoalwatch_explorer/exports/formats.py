"""Tables as CSV and as Parquet."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from shoalwatch_tables.cells import cell

_PLAIN = {int, float, type(None)}  # The writer already gives these as `cell` would.


def _batches(rows: Iterable[Sequence[Any]], size: int) -> Iterator[list[Sequence[Any]]]:
    remaining = iter(rows)
    return iter(lambda: list(islice(remaining, size)), [])


def as_csv(header: Iterable[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    yield ",".join(header) + "\n"
    for batch in _batches(rows, 1000):
        columns = [own if _PLAIN.issuperset(map(type, own)) else map(cell, own) for own in zip(*batch, strict=True)]
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(zip(*columns, strict=True))
        yield text.getvalue()


def write_parquet(columns: dict[str, type], rows: Iterable[Sequence[Any]], out: Path) -> None:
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
        for batch in _batches(rows, 20_000):
            writer.write_batch(pa.record_batch(list(zip(*batch, strict=True)), schema))
