"""Routes for taking data away."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, Response, StreamingResponse
from pydantic import Field
from starlette.background import BackgroundTask

from shoalwatch_explorer.errors import NotFoundError
from shoalwatch_explorer.exports.archive import About, Licence, SamplingDesign
from shoalwatch_explorer.exports.files import ZIPPED, write_zip
from shoalwatch_explorer.exports.formats import as_csv, write_parquet
from shoalwatch_explorer.exports.paging import Table
from shoalwatch_explorer.exports.tables import TABLES
from shoalwatch_explorer.exports.tracks import as_viame
from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.changes import changes
from shoalwatch_explorer.queries.known import check_names
from shoalwatch_explorer.study.tanks import gather
from shoalwatch_explorer.web.context import App, Explorer
from shoalwatch_explorer.web.exploring import CLIP, Key
from shoalwatch_sync.errors import InputError, missing_extra
from shoalwatch_sync.master.database import utc_now
from shoalwatch_sync.records import Text

routes = APIRouter(tags=["Pulling data"])


class PageQuery(Filters):
    cursor: Text | None = None
    limit: int = Field(1000, ge=1, le=10_000, description="A page may run over, so as to end with a whole clip.")


class ExportQuery(Filters):
    title: Text | None = None
    creator: Text | None = None
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)
    design: SamplingDesign = "opportunistic"
    bait: Text | None = None
    licence: Licence | None = None

    def about(self) -> About:
        position = None
        if self.latitude is not None and self.longitude is not None:
            position = (self.latitude, self.longitude)
        return About(
            title=self.title,
            creator=self.creator,
            position=position,
            design=self.design,
            bait=self.bait,
            licence=self.licence,
        )


def _table(name: str, asked: Filters) -> Table:
    if name not in TABLES:
        raise NotFoundError(f"the tables are {', '.join(TABLES)}")
    return TABLES[name](asked)


def _download(name: str) -> dict[str, str]:
    """The headers that make a browser save an answer as a file."""
    return {"Content-Disposition": f'attachment; filename="shoalwatch-{name}"'}


@routes.get("/tables")
def table_list() -> dict[str, list[str]]:
    """Every table, with the filters that it takes."""
    return {name: sorted(kind.takes) for name, kind in TABLES.items()}


@routes.get("/tables/{name}")
def page(name: str, asked: Annotated[PageQuery, Query()], explorer: App) -> dict[str, Any]:
    """One page of a table. Pass `next` as `cursor` until it is null."""
    table = _table(name, asked)
    with explorer.reading_with(asked) as connection:
        rows, cursor = table.page(connection, asked.cursor, asked.limit)
    header = list(table.columns)
    return {"rows": [dict(zip(header, map(_with_zone, row), strict=True)) for row in rows], "next": cursor}


def _with_zone(value: Any) -> Any:
    """The master's times are in UTC, without saying so."""
    return value.replace(tzinfo=UTC) if isinstance(value, datetime) else value


@routes.get("/changes")
def changes_since(
    explorer: App, since: Text | None = None, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> dict[str, Any]:
    """Records that have changed. Keep `cursor`, and pass it as `since` next time."""
    with explorer.reading() as connection:
        return changes(connection, since, limit, utc_now())


@routes.get("/exports/{name}.{form}", response_class=Response)
def export(
    name: str, form: Literal["csv", "parquet", "zip"], asked: Annotated[ExportQuery, Query()], explorer: App
) -> Response:
    """A table as `csv` or `parquet`; or `dwca`, `camtrap-dp` or `training` as `zip`."""
    if form == "zip":
        return _zipped(name, asked, explorer)
    table = _table(name, asked)
    if form == "csv":
        with explorer.reading() as connection:  # Before the stream begins, which is too late for an error.
            check_names(connection, asked)
        return StreamingResponse(_csv_of(table, explorer), headers=_download(f"{name}.csv"), media_type="text/csv")
    with explorer.reading_with(asked) as connection:
        return _as_file(f"{name}.parquet", lambda path: write_parquet(table.columns, table.rows(connection), path))


def _zipped(name: str, asked: ExportQuery, explorer: Explorer) -> Response:
    if name not in ZIPPED:
        raise NotFoundError(f"the archives are {', '.join(ZIPPED)}")
    with explorer.reading_with(asked) as connection:
        return _as_file(f"{name}.zip", lambda path: write_zip(connection, name, asked, asked.about(), path))


def _csv_of(table: Table, explorer: Explorer) -> Iterator[str]:
    with explorer.reading() as connection:
        yield from as_csv(table.columns, table.rows(connection))


def _as_file(name: str, write: Callable[[Path], None]) -> Response:
    """For a format that cannot be streamed. The file is removed once it has been sent."""
    folder = TemporaryDirectory()
    path = Path(folder.name, "export")
    write(path)
    return FileResponse(path, headers=_download(name), background=BackgroundTask(folder.cleanup))


@routes.get("/study.html", response_class=Response)
def study(asked: Annotated[Filters, Query()], explorer: App) -> Response:
    """A report that compares phases of feeding, tanks and days."""
    try:  # The report needs the `study` extra.
        from shoalwatch_explorer.study.report import study_report

        with explorer.reading_with(asked) as connection:
            gathered = gather(connection, asked)
        return Response(study_report(gathered), headers=_download("study.html"), media_type="text/html")
    except ModuleNotFoundError as error:
        raise InputError(missing_extra(error) or str(error)) from None


@routes.get(f"{CLIP}/viame.csv", response_class=Response)
def viame(key: Key, explorer: App) -> Response:
    """A clip's fetched boxes, as VIAME CSV."""
    with explorer.reading() as connection:
        text = "".join(as_viame(connection, key, explorer.player))
    return Response(text, headers=_download("viame.csv"), media_type="text/csv")
