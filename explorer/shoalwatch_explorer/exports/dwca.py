"""A Darwin Core Archive as OBIS asks for one: an event core, with occurrences and measurements."""

from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from zipfile import ZipFile

from shoalwatch_explorer.exports.archive import About, Archive, Sample, moment, remarks_on, write_table
from shoalwatch_explorer.exports.eml import add_text, eml_of
from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.records import UNIDENTIFIED

_TERMS = "http://rs.tdwg.org/dwc/terms/"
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
        ("core", f"{_TERMS}Event", "event.csv", _EVENT, _events(archive, about)),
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
    for name, document in (("meta.xml", meta), ("eml.xml", eml_of(archive, about, _protocol(about)))):
        indent(document)
        out.writestr(name, tostring(document, "utf-8", xml_declaration=True))


def _protocol(about: About) -> str:
    bait = {None: "", False: " without bait,", True: f" baited with {about.bait},"}[about.is_baited]
    return f"Fixed underwater video camera,{bait} with automatic detection, tracking and identification"


def _events(archive: Archive, about: About) -> Iterator[dict[str, Any]]:
    protocol = f"{_protocol(about)}. {archive.selection}" if archive.is_partial else _protocol(about)
    for name, station, clip, *_ in archive.samples():
        yield {
            "eventID": name,
            "eventDate": f"{moment(clip.start, clip.timezone)}/{moment(clip.end, clip.timezone)}",
            "decimalLatitude": station.latitude,
            "decimalLongitude": station.longitude,
            "geodeticDatum": "EPSG:4326",
            "locality": station.site,
            "locationID": station.camera,
            "samplingProtocol": protocol,
            "sampleSizeValue": clip.observed_s,
            "sampleSizeUnit": "seconds",
            "eventRemarks": remarks_on(clip),
        }


def _occurrence_id(event: str, species: str) -> str:
    return f"{event}:{digest_of(species)[:8]}"


def _occurrences(archive: Archive, about: About) -> Iterator[dict[str, Any]]:
    sought = archive.sought()
    for sample in archive.samples():
        for taxon in sample.taxa:
            yield _occurrence(sample, taxon.species, taxon.max_n, about) | {"taxonRank": taxon.rank}
        absent = [name for name in sought if all(taxon.species != name for taxon in sample.taxa)]
        if archive.is_partial and archive.counts_every_species and not sample.taxa:
            absent.append(UNIDENTIFIED)
        for name in absent:
            yield _occurrence(sample, name, 0, about) | {"occurrenceStatus": "absent"}


def _occurrence(sample: Sample, species: str, max_n: int, about: About) -> dict[str, Any]:
    name = "Pisces" if species == UNIDENTIFIED else species
    reviewers = sample.reviewers.get(species)
    worms_id = about.worms_ids.get(name)
    return {
        "eventID": sample.name,
        "occurrenceID": _occurrence_id(sample.name, species),
        "basisOfRecord": "MachineObservation",
        "occurrenceStatus": "present",
        "scientificName": name,
        "scientificNameID": worms_id and f"urn:lsid:marinespecies.org:taxname:{worms_id}",
        "kingdom": "Animalia",
        "verbatimIdentification": species,
        "organismQuantity": max_n,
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
    add_text(file, "files/location", name)
    SubElement(file, "id" if role == "core" else "coreid", index="0")
    for index, term in enumerate(header):
        if index or not row_type.endswith("OrFact"):  # That extension has no term for its event.
            SubElement(file, "field", index=str(index), term=_TERMS + term)
