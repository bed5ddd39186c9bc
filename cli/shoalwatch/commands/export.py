import sys
import zipfile
from collections.abc import Iterable
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from shoalwatch import options
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.replacing import replacing, replacing_text

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from shoalwatch_explorer.exports.archive import About
    from shoalwatch_explorer.filters import Filters

_TABLES = "clips counts windows tracks events event-rates verdicts alerts outages skipped losses set-aside jobs"
What = StrEnum("What", {name: name for name in f"{_TABLES} dwca camtrap-dp viame training".split()})  # type: ignore[misc]


class Form(StrEnum):
    csv = "csv"
    parquet = "parquet"


def _any_of(metavar: str, about: str) -> Any:
    return Option(metavar=metavar, help=f"{about} Repeat it for more.")


def export(
    what: Annotated[What, Argument(help="A table, or another format.")],
    db: options.Database,
    out: Annotated[Path | None, Option(metavar="PATH", help="Where to write, in place of standard output.")] = None,
    form: Annotated[Form | None, Option("--format", help="For a table; else --out's ending decides.")] = None,
    camera: Annotated[list[str] | None, _any_of("DEVICE/CAMERA", "Only this camera.")] = None,
    profile: Annotated[list[str] | None, Option(metavar="reef|tank", help="Only cameras of this kind.")] = None,
    start: options.FirstDay = None,
    end: options.LastDay = None,
    year: Annotated[list[int] | None, _any_of("N", "Only this year.")] = None,
    week: Annotated[list[int] | None, _any_of("N", "Only this ISO week.")] = None,
    day: Annotated[list[int] | None, _any_of("N", "Only this day of the week, from 1 for Monday.")] = None,
    hour: Annotated[list[int] | None, _any_of("N", "Only this hour of the site's day.")] = None,
    view: Annotated[list[str] | None, _any_of("STATE", "Only this state of the view.")] = None,
    time_in_doubt: Annotated[
        bool | None,
        Option("--time-in-doubt/--time-known", help="Only clips whose time is in doubt, or only the others."),
    ] = None,
    species: Annotated[list[str] | None, _any_of("NAME", "Only this species.")] = None,
    certainty: Annotated[
        list[int] | None, Option(metavar="0|70|90", help="Only tracks at least this certain, in percent.")
    ] = None,
    behaviour: Annotated[list[str] | None, Option(metavar="NAME", help="For events: only this behaviour.")] = None,
    sure: Annotated[bool, Option("--sure", help="For events: only those that are sure.")] = False,
    analysis: Annotated[
        list[str] | None, Option(metavar="ID", help="This analysis, in place of the current ones.")
    ] = None,
    reviewed: Annotated[bool, Option("--reviewed", help="Apply people's verdicts to the counts.")] = False,
    simulated: Annotated[bool | None, Option("--simulated/--real", help="Only simulated, or only real, clips.")] = None,
    clip: Annotated[str | None, Option(metavar="ID", help="For viame: which clip.")] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="For an archive: its title.")] = None,
    creator: Annotated[str | None, Option(metavar="NAME", help="For an archive: whose it is.")] = None,
    position: Annotated[
        tuple[float, float] | None, Option(metavar="LAT LON", help="For an archive: where cameras without one were.")
    ] = None,
    worms: Annotated[
        Path | None, Option(metavar="FILE", help="For an archive: a table of ScientificName and AphiaID.")
    ] = None,
    design: Annotated[str, Option(metavar="NAME", help="For camtrap-dp: its samplingDesign.")] = "opportunistic",
    bait: Annotated[str | None, Option(metavar="TEXT", help="For an archive: the bait, or `none`.")] = None,
    licence: Annotated[
        str | None, Option(metavar="NAME", help="For an archive: CC0-1.0, CC-BY-4.0 or CC-BY-NC-4.0.")
    ] = None,
) -> None:
    """Write a table as CSV or Parquet, an archive, a clip's tracks for VIAME, or reviewed crops for training."""

    from shoalwatch.filtering import checked_filters
    from shoalwatch_explorer.exports.tables import TABLES
    from shoalwatch_sync.master.database import open_master

    master = open_master(db, write=False)
    if out and out.resolve() == Path(master.url.database or "").resolve():
        raise InputError(f"--out {out} is the database itself")
    with master.connect() as connection:
        filters = checked_filters(
            connection,
            camera=camera,
            profile=profile,
            start=start,
            end=end,
            year=year,
            week=week,
            day=day,
            hour=hour,
            view=view,
            time_in_doubt=time_in_doubt,
            species=species,
            certainty=certainty,
            behaviour=behaviour,
            sure=sure,
            analysis=analysis,
            reviewed=reviewed,
            simulated=simulated,
        )
        if what == "viame":
            _write_text(_viame(connection, filters, clip), out)
        elif what not in TABLES:
            _write_zip(connection, what, filters, _about(title, creator, position, design, worms, bait, licence), out)
        else:
            from shoalwatch_explorer.exports.formats import as_csv, write_parquet

            table = TABLES[what](filters)
            if (form or (out and out.suffix.lower()[1:])) != "parquet":
                _write_text(as_csv(table.columns, table.rows(connection)), out)
                return
            with replacing(_needed(out, "Parquet")) as partial:
                write_parquet(table.columns, table.rows(connection), partial)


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


def _viame(connection: "Connection", filters: "Filters", clip: str | None) -> list[str]:
    from sqlalchemy import select

    from shoalwatch_explorer.exports.tracks import as_viame
    from shoalwatch_explorer.queries.playback import Player
    from shoalwatch_sync.master.tables import clips

    keys = connection.execute(
        select(*clips.c["device", "id", "analysis"]).where(clips.c.id == clip, *filters.on_clips())
    ).all()
    if len(keys) != 1:
        raise InputError(f"--clip should name one clip, as `export clips` gives them, and names {len(keys)}")
    with closing(Player()) as player:
        return list(as_viame(connection, tuple(keys[0]), player))


def _about(
    title: str | None,
    creator: str | None,
    position: tuple[float, float] | None,
    design: Any,
    worms: Path | None,
    bait: str | None,
    licence: Any,
) -> "About":
    from typing import get_args

    from shoalwatch_explorer.exports.archive import About, Licence, SamplingDesign

    if position and not (abs(position[0]) <= 90 and abs(position[1]) <= 180):
        raise InputError("--position is a latitude and then a longitude, in degrees")
    if design not in get_args(SamplingDesign):
        raise InputError(f"--design should be one of {', '.join(get_args(SamplingDesign))}")
    if licence and licence.upper() not in get_args(Licence):
        raise InputError(f"--licence should be one of {', '.join(get_args(Licence))}")
    return About(
        title, creator, position, design, _worms_ids(worms) if worms else {}, bait, licence and licence.upper()
    )


def _write_zip(connection: "Connection", what: str, filters: "Filters", about: "About", out: Path | None) -> None:
    """Into a folder, if `out` has no ending."""
    from shoalwatch_explorer.exports.files import write_zip

    out = _needed(out, "an archive")
    if out.suffix and not out.is_dir():
        with replacing(out) as partial:
            write_zip(connection, what, filters, about, partial)
        return
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty; what is there could be mistaken for part of this export")
    with TemporaryDirectory() as folder:
        write_zip(connection, what, filters, about, zipped := Path(folder, "export.zip"))
        with zipfile.ZipFile(zipped) as archive:
            archive.extractall(out)


def _worms_ids(path: Path) -> dict[str, int]:
    from shoalwatch_sync.records import taxon_name
    from shoalwatch_tables.reading import headed

    _, (name, number), rows = headed(path, ("scientificname", "scientific_name"), ("aphiaid", "aphia_id"))
    return {taxon_name(row.text(name)): row.whole_number(number, "AphiaID") for row in rows if row.text(number)}
