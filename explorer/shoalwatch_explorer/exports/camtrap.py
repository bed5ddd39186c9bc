"""A Camera Trap Data Package 1.0: each clip is a media file and an event, and its count is MaxN."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote
from zipfile import ZipFile

from shoalwatch_explorer.exports.archive import Archive, Sample, write_table
from shoalwatch_sync.records import UNIDENTIFIED

_STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.1"
_RANKS = ("order", "family", "genus", "species")
_CAPTURE_METHOD = "timeLapse"  # The nearer of the standard's two choices for a camera that needs no trigger.

COLUMNS = {
    "deployments": (
        "deploymentID", "locationID", "locationName", "latitude", "longitude", "coordinateUncertainty",
        "deploymentStart", "deploymentEnd", "setupBy", "cameraID", "cameraModel", "cameraDelay", "cameraHeight",
        "cameraDepth", "cameraTilt", "cameraHeading", "detectionDistance", "timestampIssues", "baitUse", "featureType",
        "habitat", "deploymentGroups", "deploymentTags", "deploymentComments",
    ),
    "media": (
        "mediaID", "deploymentID", "captureMethod", "timestamp", "filePath", "filePublic", "fileName", "fileMediatype",
        "exifData", "favorite", "mediaComments",
    ),
    "observations": (
        "observationID", "deploymentID", "mediaID", "eventID", "eventStart", "eventEnd", "observationLevel",
        "observationType", "cameraSetupType", "scientificName", "count", "lifeStage", "sex", "behavior", "individualID",
        "individualPositionRadius", "individualPositionAngle", "individualSpeed", "bboxX", "bboxY", "bboxWidth",
        "bboxHeight", "classificationMethod", "classifiedBy", "classificationTimestamp", "classificationProbability",
        "observationTags", "observationComments",
    ),
}  # fmt: skip
"""The standard wants every one, in this order, even if it is empty."""


def write_camtrap(out: ZipFile, archive: Archive) -> None:
    write_table(out, "deployments.csv", COLUMNS["deployments"], _deployments(archive))
    write_table(out, "media.csv", COLUMNS["media"], _media(archive))
    observations = _Observations(archive)
    write_table(out, "observations.csv", COLUMNS["observations"], observations)
    out.writestr("datapackage.json", json.dumps(_package(archive, observations.ranks), indent=1))


def _package(archive: Archive, ranks: dict[str, str | None]) -> dict[str, Any]:
    about = archive.about
    points = {(station.longitude, station.latitude) for station in archive.stations}
    package = {
        "profile": f"{_STANDARD}/camtrap-dp-profile.json",
        "resources": [_resource(name) for name in COLUMNS],
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "title": archive.title,
        "contributors": [{"title": archive.creator, "role": "contact"}],
        "sources": [{"title": "Shoalwatch"}],
        "project": {
            "title": archive.title,
            "samplingDesign": about.design,
            "captureMethod": [_CAPTURE_METHOD],
            "individualAnimals": False,
            "observationLevel": ["event"],
        },
        "spatial": {"type": "MultiPoint", "coordinates": sorted(points)},
        "temporal": {"start": archive.first_day.isoformat(), "end": archive.last_day.isoformat()},
        "taxonomic": [_taxon(name, rank, archive.worms_urn(name)) for name, rank in sorted(ranks.items())],
    }
    if archive.selection:
        package["description"] = archive.selection
    if about.licence:
        package["licenses"] = [{"name": about.licence, "scope": scope} for scope in ("data", "media")]
    return package


def _resource(name: str) -> dict[str, str]:
    return {
        "name": name,
        "path": f"{name}.csv",
        "profile": "tabular-data-resource",
        "format": "csv",
        "mediatype": "text/csv",
        "encoding": "utf-8",
        "schema": f"{_STANDARD}/{name}-table-schema.json",
    }


def _taxon(name: str, rank: str | None, urn: str | None) -> dict[str, str]:
    taxon = {"scientificName": name}
    if urn:
        taxon["taxonID"] = urn
    if rank in _RANKS:
        taxon["taxonRank"] = rank
    return taxon


def _deployments(archive: Archive) -> Iterator[dict[str, Any]]:
    for station in archive.stations:
        yield {
            "deploymentID": station.name,
            "locationName": station.site,
            "latitude": station.latitude,
            "longitude": station.longitude,
            "deploymentStart": station.start,
            "deploymentEnd": station.end,
            "cameraID": station.camera,
            "timestampIssues": station.in_doubt,
            "baitUse": archive.about.is_baited,
        }


def _media(archive: Archive) -> Iterator[dict[str, Any]]:
    for sample in archive.samples():
        clip = sample.clip
        file_name = quote(sample.name, safe="").replace(".", "%2E")  # The standard allows no ".." in a path.
        yield {
            "mediaID": sample.name,
            "deploymentID": sample.station.name,
            "captureMethod": _CAPTURE_METHOD,
            "timestamp": sample.start,
            "filePath": f"media/{file_name}",
            "filePublic": False,
            "fileName": clip.file,
            "fileMediatype": "video/mp4",
            "mediaComments": f"Not in this package. {clip.observed_s:g} s were observed; the view was {clip.view}.",
        }


class _Observations:
    """The rows of that table. The taxa are noted as they go by, which saves reading every clip once more."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self.ranks: dict[str, str | None] = {}

    def __iter__(self) -> Iterator[dict[str, Any]]:
        # With a filter on what is counted, a clip without any may have had other fish.
        without_fish = "unclassified" if self._archive.is_partial else "blank"
        for sample in self._archive.samples():
            event = _event(sample)
            if not sample.taxa:
                yield {**event, "observationID": f"{sample.name}:0", "observationType": without_fish}
            for number, taxon in enumerate(sample.taxa, 1):
                if taxon.species != UNIDENTIFIED:
                    self.ranks[taxon.species] = taxon.rank or self.ranks.get(taxon.species)
                yield {**event, "observationID": f"{sample.name}:{number}", **_animals(sample, taxon)}


def _event(sample: Sample) -> dict[str, Any]:
    return {
        "deploymentID": sample.station.name,
        "eventID": sample.name,
        "observationLevel": "event",
        "eventStart": sample.start,
        "eventEnd": sample.end,
        "classificationMethod": "machine",
        "classifiedBy": sample.method,
        "observationComments": sample.remarks,
    }


def _animals(sample: Sample, taxon: Any) -> dict[str, Any]:
    animals = {
        "observationType": "animal",
        "scientificName": None if taxon.species == UNIDENTIFIED else taxon.species,
        "count": max(taxon.max_n, 1),
        "observationTags": f"meanCount:{taxon.mean_count} | tracks:{taxon.tracks}",
    }
    if taxon.species in sample.reviewers:
        animals["classificationMethod"] = "human"
        animals["classifiedBy"] = sample.reviewers[taxon.species]
    return animals
