"""A Camera Trap Data Package 1.0: each clip is a media file and an event, and its count is MaxN."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote
from zipfile import ZipFile

from shoalwatch_explorer.exports.archive import About, Archive, moment, remarks_on, write_table
from shoalwatch_sync.records import UNIDENTIFIED

_STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.1"
COLUMNS = {
    "deployments": """deploymentID locationID locationName latitude longitude coordinateUncertainty deploymentStart
        deploymentEnd setupBy cameraID cameraModel cameraDelay cameraHeight cameraDepth cameraTilt cameraHeading
        detectionDistance timestampIssues baitUse featureType habitat deploymentGroups deploymentTags
        deploymentComments""",
    "media": """mediaID deploymentID captureMethod timestamp filePath filePublic fileName fileMediatype exifData
        favorite mediaComments""",
    "observations": """observationID deploymentID mediaID eventID eventStart eventEnd observationLevel observationType
        cameraSetupType scientificName count lifeStage sex behavior individualID individualPositionRadius
        individualPositionAngle individualSpeed bboxX bboxY bboxWidth bboxHeight classificationMethod classifiedBy
        classificationTimestamp classificationProbability observationTags observationComments""",
}


def write_camtrap(out: ZipFile, archive: Archive, about: About) -> None:
    taxa: dict[str, str | None] = {}
    tables = {
        "deployments": _deployments(archive, about),
        "media": _media(archive),
        "observations": _observations(archive, taxa),
    }
    for name, rows in tables.items():
        write_table(out, f"{name}.csv", COLUMNS[name].split(), rows)
    stations = archive.stations.values()
    file = {"profile": "tabular-data-resource", "format": "csv", "mediatype": "text/csv", "encoding": "utf-8"}
    package = {
        "profile": f"{_STANDARD}/camtrap-dp-profile.json",
        "resources": [
            {"name": name, "path": f"{name}.csv", **file, "schema": f"{_STANDARD}/{name}-table-schema.json"}
            for name in tables
        ],
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "title": archive.title,
        "contributors": [{"title": archive.creator, "role": "contact"}],
        "sources": [{"title": "Shoalwatch"}],
        "project": {
            "title": archive.title,
            "samplingDesign": about.design,
            "captureMethod": ["timeLapse"],  # The nearer of the two choices for a camera that needs no trigger.
            "individualAnimals": False,
            "observationLevel": ["event"],
        },
        "spatial": {"type": "MultiPoint", "coordinates": sorted({(s.longitude, s.latitude) for s in stations})},
        "temporal": {"start": min(s.start for s in stations)[:10], "end": max(s.end for s in stations)[:10]},
        "taxonomic": [_taxon(name, rank, about) for name, rank in sorted(taxa.items())],
    }
    if archive.selection:
        package["description"] = archive.selection
    if about.licence:
        package["licenses"] = [{"name": about.licence, "scope": scope} for scope in ("data", "media")]
    out.writestr("datapackage.json", json.dumps(package, indent=1))


def _taxon(name: str, rank: str | None, about: About) -> dict[str, str]:
    worms = f"urn:lsid:marinespecies.org:taxname:{about.worms_ids[name]}" if name in about.worms_ids else None
    known = {
        "scientificName": name,
        "taxonID": worms,
        "taxonRank": rank if rank in ("order", "family", "genus", "species") else None,
    }
    return {key: value for key, value in known.items() if value}


def _deployments(archive: Archive, about: About) -> Iterator[dict[str, Any]]:
    for station in archive.stations.values():
        yield {
            "deploymentID": station.name,
            "locationName": station.site,
            "latitude": station.latitude,
            "longitude": station.longitude,
            "deploymentStart": station.start,
            "deploymentEnd": station.end,
            "cameraID": station.camera,
            "timestampIssues": station.in_doubt,
            "baitUse": about.is_baited,
        }


def _media(archive: Archive) -> Iterator[dict[str, Any]]:
    for name, station, clip, *_ in archive.samples():
        yield {
            "mediaID": name,
            "deploymentID": station.name,
            "captureMethod": "timeLapse",
            "timestamp": moment(clip.start, clip.timezone),
            "filePath": "media/" + quote(name, safe="").replace(".", "%2E"),
            "filePublic": False,
            "fileName": clip.file,
            "fileMediatype": "video/mp4",
            "mediaComments": f"Not in this package. {clip.observed_s:g} s were observed; the view was {clip.view}.",
        }


def _observations(archive: Archive, taxa: dict[str, str | None]) -> Iterator[dict[str, Any]]:
    """Fills in `taxa` as it goes."""
    for name, station, clip, seen, method, reviewers in archive.samples():
        event: dict[str, Any] = {"deploymentID": station.name, "eventID": name, "observationLevel": "event"}
        event |= {"eventStart": moment(clip.start, clip.timezone), "eventEnd": moment(clip.end, clip.timezone)}
        event |= {"classificationMethod": "machine", "classifiedBy": method, "observationComments": remarks_on(clip)}
        if not seen:  # With a filter on what is counted, there may have been other fish.
            yield event | {
                "observationID": f"{name}:0",
                "observationType": "unclassified" if archive.is_partial else "blank",
            }
        for number, taxon in enumerate(seen, 1):
            if named := taxon.species != UNIDENTIFIED:
                taxa[taxon.species] = taxon.rank or taxa.get(taxon.species)
            yield {
                **event,
                "observationID": f"{name}:{number}",
                "observationType": "animal",
                "scientificName": taxon.species if named else None,
                "count": max(taxon.max_n, 1),
                **(
                    {"classificationMethod": "human", "classifiedBy": reviewers[taxon.species]}
                    if taxon.species in reviewers
                    else {}
                ),
                "observationTags": f"meanCount:{taxon.mean_count} | tracks:{taxon.tracks}",
            }
