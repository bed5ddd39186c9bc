from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from shoalwatch import options
from shoalwatch_sync.errors import InputError

_TABLES = [
    "clips",
    "counts",
    "windows",
    "tracks",
    "events",
    "event-rates",
    "verdicts",
    "alerts",
    "outages",
    "skipped",
    "losses",
    "set-aside",
    "jobs",
]
"""They are named here too, so that `--help` need not import them."""
_OTHER_FORMATS = ["dwca", "camtrap-dp", "viame", "training"]
What = StrEnum("What", [*_TABLES, *_OTHER_FORMATS])  # type: ignore[misc]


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
    from shoalwatch import exporting
    from shoalwatch.filtering import checked_filters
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
            exporting.write_viame(connection, filters, clip, out)
        elif what in _TABLES:
            is_parquet = form == Form.parquet if form else _is_named_parquet(out)
            exporting.write_table(connection, what, filters, out, is_parquet)
        else:
            about = exporting.checked_about(
                title=title,
                creator=creator,
                position=position,
                design=design,
                worms_ids=read_worms_ids(worms) if worms else {},
                bait=bait,
                licence=licence,
            )
            exporting.write_archive(connection, what, filters, about, out)


def _is_named_parquet(out: Path | None) -> bool:
    return out is not None and out.suffix.lower() == ".parquet"


def read_worms_ids(path: Path) -> dict[str, int]:
    """Each taxon's AphiaID, which is its number in the World Register of Marine Species."""
    from shoalwatch_sync.records import taxon_name
    from shoalwatch_tables.reading import headed

    _, (name_column, id_column), rows = headed(path, ("scientificname", "scientific_name"), ("aphiaid", "aphia_id"))
    ids = {}
    for row in rows:
        if row.text(id_column):
            name = taxon_name(row.text(name_column))
            ids[name] = row.whole_number(id_column, "AphiaID")
    if not ids:
        raise InputError(f"{path}: no row gives an AphiaID")
    return ids
