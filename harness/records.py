"""Small records, and putting them into a master and reading them back."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

from shoalwatch_explorer.exports.formats import as_csv
from shoalwatch_explorer.exports.tables import TABLES
from shoalwatch_explorer.filters import Filters
from shoalwatch_sync.master.intake import receive
from shoalwatch_sync.records import ALL_FISH, Alert, Analysis, Clip, Sighting, SpeciesCount, ViewMeasures
from shoalwatch_sync.wire.protocol import Batch

NOON = datetime(2024, 6, 1, 12, tzinfo=UTC)

_ORIGIN = {"analysis": "a", "deployment": "d", "camera": "cam1", "time_source": "name", "time_in_doubt": False}
_SIGHTED_WITHIN_S = 20


def clip(name="c", minute=0, max_n=2, mean_count=0.5, observed_s=600, species="Amphiprion clarkii", **changes):
    """Ten minutes with one species, beginning `minute` minutes after noon. It has no sightings or windows."""
    all_fish = SpeciesCount(
        species=ALL_FISH,
        rank=None,
        max_n=max_n,
        max_n_at_s=1,
        mean_count=mean_count,
        tracks=max_n,
        tracks_by_certainty=(0, 0, max_n),
    )
    of_the_species = SpeciesCount(**dict(all_fish) | {"species": species})
    fields = {
        **_ORIGIN,
        "id": name,
        "source": name,
        "file": f"{name}.mp4",
        "start": NOON + timedelta(minutes=minute),
        "timezone": None,
        "offset_s": 0,
        "duration_s": 600,
        "observed_s": observed_s,
        "view": "clear",
        "view_s": {},
        "losses": [],
        "first_frame": 1,
        "frames_analysed": 6000,
        "frames_dropped": 0,
        "sightings": [],
        "windows": [],
        "measures": ViewMeasures(**dict.fromkeys(ViewMeasures.model_fields, 0)),
        "all_fish": all_fish if observed_s else None,
        "species": [of_the_species] if observed_s else [],
    }
    return Clip(**fields | changes)


def sighted(name, seen, minute=0, observed_s=600, **changes):
    """A clip at one frame a second. `seen` has each track's species if sure, certainty, first second and length."""
    sightings = [_sighting(track, *row) for track, row in enumerate(seen)] if observed_s else []
    by_label = defaultdict(list)
    for sighting in sightings:
        by_label[sighting.species if sighting.sure else "unidentified fish"].append(sighting)
    counts = [_plain_count(label, by_label[label], observed_s) for label in sorted(by_label)]
    all_fish = _plain_count(ALL_FISH, sightings, observed_s) if observed_s else None
    record = clip(name, minute, observed_s=observed_s, sightings=sightings, frames_analysed=600, **changes)
    return record.model_copy(update={"species": counts, "all_fish": all_fish})


def _sighting(track, species, certainty, first_s, length_s):
    return Sighting(
        track=track,
        certainty=certainty,
        link_certainty=1,
        present=[(first_s, first_s + length_s - 1)],
        species=species or "B b",
        species_certainty=0.9,
        sure=bool(species),
    )


def _plain_count(label, sightings, observed_s):
    """Worked out here, second by second, so that tests can hold the product's counting against it."""
    stays = [sighting.present[0] for sighting in sightings]
    max_n = 0
    for second in range(_SIGHTED_WITHIN_S):
        in_view = [(first_s, last_s) for first_s, last_s in stays if first_s <= second <= last_s]
        max_n = max(max_n, len(in_view))
    fish_s = sum(last_s - first_s + 1 for first_s, last_s in stays)
    return SpeciesCount(
        species=label,
        rank=None,
        max_n=max_n,
        max_n_at_s=0,
        mean_count=fish_s / observed_s,
        tracks=len(stays),
        tracks_by_certainty=(0, 0, 0),
    )


def alert(name="x", **changes):
    """One that was raised at noon, and is still open."""
    fields = {
        **_ORIGIN,
        "id": name,
        "source": "s",
        "type": "cannot-see",
        "severity": "warning",
        "message": "dark",
        "raised": NOON,
        "cleared": None,
        "complete": False,
    }
    return Alert(**fields | changes)


def analysis(name="a", revision=0):
    return Analysis(id=name, revision=revision, software="0", models={}, settings={})


def deliver(master, *entries, device="reef"):
    """Hand records, or raw JSON values, to the master as one batch, and give its acknowledgement."""
    values = [entry.model_dump(mode="json") if hasattr(entry, "model_dump") else entry for entry in entries]
    batch = Batch(epoch="e", batch="b", records=list(enumerate(values, 1)))
    return receive(master, device, batch)[0]


def exported_text(master, name, **filters):
    if isinstance(filters.get("species"), str):
        filters["species"] = [filters["species"]]
    chosen = TABLES[name](Filters(**filters))
    with master.connect() as connection:
        return "".join(as_csv(chosen.columns, chosen.rows(connection)))


def place_of(master):
    """What to give as --db."""
    return master.url.database if master.name == "sqlite" else str(master.url)


def query(master, sql):
    with master.connect() as connection:
        return [tuple(row) for row in connection.exec_driver_sql(sql)]
