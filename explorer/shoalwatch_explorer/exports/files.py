"""The exports that are ZIP files."""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from sqlalchemy import Connection

from shoalwatch_explorer.exports.archive import About, Archive
from shoalwatch_explorer.exports.camtrap import write_camtrap
from shoalwatch_explorer.exports.dwca import write_dwca
from shoalwatch_explorer.exports.tables import TABLES
from shoalwatch_explorer.exports.tracks import training_pictures
from shoalwatch_explorer.filters import Filters
from shoalwatch_sync.errors import InputError

_ARCHIVE_WRITERS = {"dwca": write_dwca, "camtrap-dp": write_camtrap}
ZIPPED = (*_ARCHIVE_WRITERS, "training")


def write_zip(connection: Connection, name: str, filters: Filters, about: About, out: Path) -> None:
    """`name` is one of `ZIPPED`."""
    is_an_archive = name in _ARCHIVE_WRITERS
    TABLES["counts" if is_an_archive else "verdicts"].check(filters)
    with ZipFile(out, "w", ZIP_DEFLATED, compresslevel=3) as file:
        if is_an_archive:
            _ARCHIVE_WRITERS[name](file, Archive(connection, filters, about))
        else:
            _write_training_pictures(file, connection, filters)


def _write_training_pictures(file: ZipFile, connection: Connection, filters: Filters) -> None:
    for path, jpeg in training_pictures(connection, filters):
        file.writestr(path, jpeg)
    if not file.namelist():
        raise InputError("no track that passes these filters has been given a species in the explorer's review")
