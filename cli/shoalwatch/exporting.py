"""Writing what `export` was asked for to a file, a folder or standard output.

Each format imports its own libraries when it is wanted, so that a small table comes quickly.
"""

import sys
import zipfile
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, get_args

from sqlalchemy import Connection, select

from shoalwatch_explorer.exports.tables import TABLES
from shoalwatch_explorer.filters import Filters
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.tables import clips
from shoalwatch_sync.support.replacing import replacing, replacing_text

if TYPE_CHECKING:
    from shoalwatch_explorer.exports.archive import About


def write_table(connection: Connection, name: str, filters: Filters, out: Path | None, is_parquet: bool) -> None:
    from shoalwatch_explorer.exports.formats import as_csv, write_parquet

    table = TABLES[name](filters)
    if is_parquet:
        with replacing(_needed(out, "Parquet")) as partial:
            write_parquet(table.columns, table.rows(connection), partial)
    else:
        _write_text(as_csv(table.columns, table.rows(connection)), out)


def write_viame(connection: Connection, filters: Filters, clip: str | None, out: Path | None) -> None:
    from shoalwatch_explorer.exports.tracks import as_viame
    from shoalwatch_explorer.queries.playback import Player

    query = select(clips.c.device, clips.c.id, clips.c.analysis).where(clips.c.id == clip, *filters.on_clips())
    keys = connection.execute(query).all()
    if len(keys) != 1:
        raise InputError(f"--clip should name one clip, as `export clips` gives them, and names {len(keys)}")
    with closing(Player()) as player:
        lines = list(as_viame(connection, tuple(keys[0]), player))
    _write_text(lines, out)


def write_archive(connection: Connection, what: str, filters: Filters, about: "About", out: Path | None) -> None:
    """As a zip, or into a folder if `out` has no ending."""
    from shoalwatch_explorer.exports.files import write_zip

    out = _needed(out, "an archive")
    if out.suffix and not out.is_dir():
        with replacing(out) as partial:
            write_zip(connection, what, filters, about, partial)
        return
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty; what is there could be mistaken for part of this export")
    with TemporaryDirectory() as folder:
        zipped = Path(folder, "export.zip")
        write_zip(connection, what, filters, about, zipped)
        with zipfile.ZipFile(zipped) as archive:
            archive.extractall(out)


def checked_about(
    *,
    title: str | None,
    creator: str | None,
    position: tuple[float, float] | None,
    design: Any,
    worms_ids: dict[str, int],
    bait: str | None,
    licence: Any,
) -> "About":
    """What an archive says about itself, from the options."""
    from shoalwatch_explorer.exports.archive import About, Licence, SamplingDesign

    if position and not _is_on_earth(*position):
        raise InputError("--position is a latitude and then a longitude, in degrees")
    if design not in get_args(SamplingDesign):
        raise InputError(f"--design should be one of {', '.join(get_args(SamplingDesign))}")
    if licence:
        licence = licence.upper()
        if licence not in get_args(Licence):
            raise InputError(f"--licence should be one of {', '.join(get_args(Licence))}")
    return About(
        title=title, creator=creator, position=position, design=design, worms_ids=worms_ids, bait=bait, licence=licence
    )


def _is_on_earth(latitude: float, longitude: float) -> bool:
    return abs(latitude) <= 90 and abs(longitude) <= 180


def _needed(out: Path | None, what: str) -> Path:
    if not out:
        raise InputError(f"{what} is not text; give --out")
    return out


def _write_text(lines: Iterable[str], out: Path | None) -> None:
    if out:
        with replacing_text(out, newline="") as file:
            file.writelines(lines)
    else:
        sys.stdout.writelines(lines)
