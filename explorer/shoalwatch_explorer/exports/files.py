"""Any export, as one file."""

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

ZIPPED = "dwca", "camtrap-dp", "training"


def write_zip(connection: Connection, name: str, filters: Filters, about: About, out: Path) -> None:
    TABLES["verdicts" if name == "training" else "counts"](filters)  # It refuses the filters that do not apply.
    with ZipFile(out, "w", ZIP_DEFLATED, compresslevel=3) as file:
        if name != "training":
            (write_dwca if name == "dwca" else write_camtrap)(file, Archive(connection, filters, about), about)
            return
        for path, jpeg in training_pictures(connection, filters):
            file.writestr(path, jpeg)
        if not file.namelist():
            raise InputError("no track that passes these filters has been given a species in the explorer's review")
