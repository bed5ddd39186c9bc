"""A Darwin Core Archive as OBIS asks for one: an event core, with occurrences and measurements."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from zipfile import ZipFile

from shoalwatch_explorer.exports.archive import About, Archive, moment, remarks_on, write_table
from shoalwatch_sync.records import UNIDENTIFIED, digest_of

_TERMS = "http://rs.tdwg.org/dwc/terms/"
_PROTOCOL = "Fixed underwater video camera, without bait, with automatic detection, tracking and identification"
_EVENT = """eventID eventDate decimalLatitude decimalLongitude geodeticDatum locality locationID samplingProtocol
    sampleSizeValue sampleSizeUnit eventRemarks""".split()  # noqa: SIM905
_OCCURRENCE = """eventID occurrenceID basisOfRecord occurrenceStatus scientificName scientificNameID kingdom taxonRank
    verbatimIdentification organismQuantity organismQuantityType identifiedBy identificationReferences
    identificationVerificationStatus occurrenceRemarks""".split()  # noqa: SIM905
_MEASUREMENT = "eventID", "occurrenceID", "measurementType", "measurementValue", "measurementUnit"
_FIGURES = {
    "max_n": ("MaxN, the most individuals in view at once", "individuals"),
    "mean_count": ("MeanCount, the mean number of individuals in view", "individuals"),
    "tracks": ("Tracks; an individual that leaves and returns is counted again", "tracks"),
}


def write_dwca(out: ZipFile, archive: Archive, about: About) -> None:
    files = (
        ("core", f"{_TERMS}Event", "event.csv", _EVENT, _events(archive)),
        ("extension", f"{_TERMS}Occurrence", "occurrence.csv", _OCCURRENCE, _occurrences(archive, about)),
        (
            "extension",
            "http://rs.iobis.org/obis/terms/ExtendedMeasurementOrFact",
            "extendedmeasurementorfact.csv",
            _MEASUREMENT,
            _measurements(archive),
        ),
    )
    meta = Element("archive", xmlns="http://rs.tdwg.org/dwc/text/", metadata="eml.xml")
    for role, row_type, name, header, rows in files:
        write_table(out, name, header, rows)
        _describe(meta, role, row_type, name, header)
    for name, document in (("meta.xml", meta), ("eml.xml", _eml(archive))):
        indent(document)
        out.writestr(name, tostring(document, "utf-8", xml_declaration=True))


def _events(archive: Archive) -> Iterator[dict[str, Any]]:
    for name, station, clip, *_ in archive.samples():
        yield {
            "eventID": name,
            "eventDate": f"{moment(clip.start, clip.timezone)}/{moment(clip.end, clip.timezone)}",
            "decimalLatitude": station.latitude,
            "decimalLongitude": station.longitude,
            "geodeticDatum": "EPSG:4326",
            "locality": station.site,
            "locationID": station.camera,
            "samplingProtocol": _PROTOCOL,
            "sampleSizeValue": clip.observed_s,
            "sampleSizeUnit": "seconds",
            "eventRemarks": remarks_on(clip),
        }


def _occurrence_id(event: str, species: str) -> str:
    return f"{event}:{digest_of(species)[:8]}"


def _occurrences(archive: Archive, about: About) -> Iterator[dict[str, Any]]:
    for sample in archive.samples():
        for taxon in sample.taxa:
            name, reviewers = (
                "Pisces" if taxon.species == UNIDENTIFIED else taxon.species,
                sample.reviewers.get(taxon.species),
            )
            yield {
                "eventID": sample.name,
                "occurrenceID": _occurrence_id(sample.name, taxon.species),
                "basisOfRecord": "MachineObservation",
                "occurrenceStatus": "present",
                "scientificName": name,
                "scientificNameID": f"urn:lsid:marinespecies.org:taxname:{about.worms_ids[name]}"
                if name in about.worms_ids
                else None,
                "kingdom": "Animalia",
                "taxonRank": taxon.rank,
                "verbatimIdentification": taxon.species,
                "organismQuantity": taxon.max_n,
                "organismQuantityType": "individuals (MaxN)",
                "identifiedBy": reviewers or "Shoalwatch",
                "identificationReferences": sample.method,
                "identificationVerificationStatus": "ValidatedByHuman" if reviewers else "PredictedByMachine",
                "occurrenceRemarks": remarks_on(sample.clip),
            }


def _measurements(archive: Archive) -> Iterator[dict[str, Any]]:
    for name, _, clip, taxa, *_ in archive.samples():
        rows = [
            (name, None, "Time observed", clip.observed_s, "seconds"),
            (name, None, "State of the view", clip.view, None),
        ]
        rows += [
            (name, _occurrence_id(name, taxon.species), kind, getattr(taxon, figure), unit)  # type: ignore[misc]
            for taxon in taxa
            for figure, (kind, unit) in _FIGURES.items()
        ]
        yield from (dict(zip(_MEASUREMENT, row, strict=True)) for row in rows)


def _describe(meta: Element, role: str, row_type: str, name: str, header: Sequence[str]) -> None:
    dialect = {"fieldsTerminatedBy": ",", "linesTerminatedBy": "\\n", "fieldsEnclosedBy": '"', "ignoreHeaderLines": "1"}
    file = SubElement(meta, role, dialect, encoding="UTF-8", rowType=row_type)
    _add(file, "files/location", name)
    SubElement(file, "id" if role == "core" else "coreid", index="0")
    for index, term in enumerate(header):
        if index or not row_type.endswith("OrFact"):  # That extension has no term for its event.
            SubElement(file, "field", index=str(index), term=_TERMS + term)


def _eml(archive: Archive) -> Element:
    stations = archive.stations.values()
    names = {
        "xmlns:eml": "eml://ecoinformatics.org/eml-2.1.1",
        "packageId": digest_of(archive.title),
        "system": "shoalwatch",
    }
    dataset = SubElement(document := Element("eml:eml", names), "dataset")
    _add(dataset, "title", archive.title)
    for role in ("creator", "metadataProvider"):
        _add(dataset, f"{role}/organizationName", archive.creator)
    _add(dataset, "pubDate", f"{datetime.now(UTC):%Y-%m-%d}")
    _add(dataset, "language", "eng")
    _add(
        dataset,
        "abstract/para",
        f"{_PROTOCOL}. Each event is one clip. One without occurrences had none of the exported taxa in view.",
    )
    coverage = SubElement(dataset, "coverage")
    _add(
        place := SubElement(coverage, "geographicCoverage"),
        "geographicDescription",
        ", ".join(sorted({s.site for s in stations})),
    )
    box, across, down = (
        SubElement(place, "boundingCoordinates"),
        [s.longitude for s in stations],
        [s.latitude for s in stations],
    )
    for side, value in (("west", min(across)), ("east", max(across)), ("north", max(down)), ("south", min(down))):
        _add(box, f"{side}BoundingCoordinate", str(value))
    dates = SubElement(SubElement(coverage, "temporalCoverage"), "rangeOfDates")
    _add(dates, "beginDate/calendarDate", min(station.start for station in stations)[:10])
    _add(dates, "endDate/calendarDate", max(station.end for station in stations)[:10])
    _add(dataset, "contact/organizationName", archive.creator)
    return document


def _add(parent: Element, path: str, text: str) -> None:
    for name in path.split("/"):
        parent = SubElement(parent, name)
    parent.text = "".join(filter(str.isprintable, text))
