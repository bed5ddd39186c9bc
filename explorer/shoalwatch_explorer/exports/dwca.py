"""A Darwin Core Archive as OBIS asks for one: an event core, with occurrences and measurements."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from zipfile import ZipFile

from shoalwatch_explorer.exports.archive import About, Archive, Sample, write_table
from shoalwatch_explorer.exports.eml import add_text, eml_of
from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.records import UNIDENTIFIED

_TERMS = "http://rs.tdwg.org/dwc/terms/"
_FIGURES = {
    "max_n": ("MaxN, the most individuals in view at once", "individuals"),
    "mean_count": ("MeanCount, the mean number of individuals in view", "individuals"),
    "tracks": ("Tracks; an individual that leaves and returns is counted again", "tracks"),
}

_ANY_FISH = "Pisces"
_HASH_DIGITS = 8


class _File(NamedTuple):
    name: str
    row_type: str
    header: tuple[str, ...]
    """The first column is always the event's id."""
    is_core: bool = False
    has_term_for_event: bool = True


_EVENTS = _File(
    "event.csv",
    f"{_TERMS}Event",
    (
        "eventID", "eventDate", "decimalLatitude", "decimalLongitude", "geodeticDatum", "locality", "locationID",
        "samplingProtocol", "sampleSizeValue", "sampleSizeUnit", "eventRemarks",
    ),
    is_core=True,
)  # fmt: skip
_OCCURRENCES = _File(
    "occurrence.csv",
    f"{_TERMS}Occurrence",
    (
        "eventID", "occurrenceID", "basisOfRecord", "occurrenceStatus", "scientificName", "scientificNameID", "kingdom",
        "taxonRank", "verbatimIdentification", "organismQuantity", "organismQuantityType", "identifiedBy",
        "identificationReferences", "identificationVerificationStatus", "occurrenceRemarks",
    ),
)  # fmt: skip
_MEASUREMENTS = _File(
    "extendedmeasurementorfact.csv",
    "http://rs.iobis.org/obis/terms/ExtendedMeasurementOrFact",
    ("eventID", "occurrenceID", "measurementType", "measurementValue", "measurementUnit"),
    has_term_for_event=False,
)


def write_dwca(out: ZipFile, archive: Archive) -> None:
    contents = {_EVENTS: _events(archive), _OCCURRENCES: _occurrences(archive), _MEASUREMENTS: _measurements(archive)}
    meta = Element("archive", xmlns="http://rs.tdwg.org/dwc/text/", metadata="eml.xml")
    for file, rows in contents.items():
        write_table(out, file.name, file.header, rows)
        meta.append(_description(file))
    _write_xml(out, "meta.xml", meta)
    _write_xml(out, "eml.xml", eml_of(archive, _protocol(archive.about)))


def _write_xml(out: ZipFile, name: str, document: Element) -> None:
    indent(document)
    out.writestr(name, tostring(document, "utf-8", xml_declaration=True))


def _description(file: _File) -> Element:
    dialect = {"fieldsTerminatedBy": ",", "linesTerminatedBy": "\\n", "fieldsEnclosedBy": '"', "ignoreHeaderLines": "1"}
    description = Element("core" if file.is_core else "extension", dialect, encoding="UTF-8", rowType=file.row_type)
    add_text(description, "files/location", file.name)
    SubElement(description, "id" if file.is_core else "coreid", index="0")
    for index, term in enumerate(file.header):
        if term != "eventID" or file.has_term_for_event:
            SubElement(description, "field", index=str(index), term=_TERMS + term)
    return description


def _protocol(about: About) -> str:
    if about.is_baited is None:
        bait = ""
    elif about.is_baited:
        bait = f" baited with {about.bait},"
    else:
        bait = " without bait,"
    return f"Fixed underwater video camera,{bait} with automatic detection, tracking and identification"


def _events(archive: Archive) -> Iterator[dict[str, Any]]:
    protocol = _protocol(archive.about)
    if archive.is_partial:
        protocol = f"{protocol}. {archive.selection}"
    for sample in archive.samples():
        yield {
            "eventID": sample.name,
            "eventDate": f"{sample.start}/{sample.end}",
            "decimalLatitude": sample.station.latitude,
            "decimalLongitude": sample.station.longitude,
            "geodeticDatum": "EPSG:4326",
            "locality": sample.station.site,
            "locationID": sample.station.camera,
            "samplingProtocol": protocol,
            "sampleSizeValue": sample.clip.observed_s,
            "sampleSizeUnit": "seconds",
            "eventRemarks": sample.remarks,
        }


def _occurrences(archive: Archive) -> Iterator[dict[str, Any]]:
    sought = archive.sought()
    for sample in archive.samples():
        for taxon in sample.taxa:
            present = {"occurrenceStatus": "present", "organismQuantity": taxon.max_n, "taxonRank": taxon.rank}
            yield _occurrence(sample, taxon.species, archive) | present
        seen = {taxon.species for taxon in sample.taxa}
        not_seen = [species for species in sought if species not in seen]
        if archive.is_partial and archive.counts_every_species and not seen:
            not_seen.append(UNIDENTIFIED)
        for species in not_seen:
            yield _occurrence(sample, species, archive) | {"occurrenceStatus": "absent", "organismQuantity": 0}


def _occurrence(sample: Sample, species: str, archive: Archive) -> dict[str, Any]:
    """What is said of a taxon whether it was present or absent."""
    name = _ANY_FISH if species == UNIDENTIFIED else species
    reviewers = sample.reviewers.get(species)
    return {
        "eventID": sample.name,
        "occurrenceID": _occurrence_id(sample, species),
        "basisOfRecord": "MachineObservation",
        "scientificName": name,
        "scientificNameID": archive.worms_urn(name),
        "kingdom": "Animalia",
        "verbatimIdentification": species,
        "organismQuantityType": "individuals (MaxN)",
        "identifiedBy": reviewers or "Shoalwatch",
        "identificationReferences": sample.method,
        "identificationVerificationStatus": "ValidatedByHuman" if reviewers else "PredictedByMachine",
        "occurrenceRemarks": sample.remarks,
    }


def _occurrence_id(sample: Sample, species: str) -> str:
    return f"{sample.name}:{digest_of(species)[:_HASH_DIGITS]}"


def _measurements(archive: Archive) -> Iterator[dict[str, Any]]:
    for sample in archive.samples():
        of_event = {"eventID": sample.name}
        yield of_event | _measurement("Time observed", sample.clip.observed_s, "seconds")
        yield of_event | _measurement("State of the view", sample.clip.view, None)
        for taxon in sample.taxa:
            of_occurrence = of_event | {"occurrenceID": _occurrence_id(sample, taxon.species)}
            for figure, (kind, unit) in _FIGURES.items():
                yield of_occurrence | _measurement(kind, getattr(taxon, figure), unit)


def _measurement(kind: str, value: object, unit: str | None) -> dict[str, Any]:
    return {"measurementType": kind, "measurementValue": value, "measurementUnit": unit}
