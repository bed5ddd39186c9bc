"""A Darwin Core Archive's description, in GBIF's profile of EML 2.1.1. The order of its elements is the schema's."""

from datetime import UTC, datetime
from xml.etree.ElementTree import Element, SubElement

from shoalwatch_explorer.exports.archive import Archive, Licence, printable
from shoalwatch_sync.identities import digest_of

_EML = "eml://ecoinformatics.org/eml-2.1.1"
_LICENCES: dict[Licence, tuple[str, str]] = {
    "CC0-1.0": ("Public Domain (CC0 1.0)", "publicdomain/zero/1.0"),
    "CC-BY-4.0": ("Creative Commons Attribution (CC-BY) 4.0 License", "licenses/by/4.0"),
    "CC-BY-NC-4.0": ("Creative Commons Attribution Non Commercial (CC-BY-NC) 4.0 License", "licenses/by-nc/4.0"),
}


def eml_of(archive: Archive, protocol: str) -> Element:
    now = datetime.now(UTC)
    attributes = {
        "xmlns:eml": _EML,
        "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
        "xsi:schemaLocation": f"{_EML} http://rs.gbif.org/schema/eml-gbif-profile/1.2/eml.xsd",
        "packageId": digest_of([archive.title, archive.selection]),
        "system": "http://gbif.org",
        "scope": "system",
        "xml:lang": "eng",
    }
    document = Element("eml:eml", attributes)
    _add_dataset(document, archive, protocol, now)
    gbif = _add_path(document, "additionalMetadata/metadata/gbif")
    add_text(gbif, "dateStamp", now.isoformat(timespec="seconds"))
    add_text(gbif, "hierarchyLevel", "dataset")
    add_text(gbif, "citation", f"{archive.creator} ({now.year}). {archive.title}. Sampling event dataset.")
    return document


def _add_dataset(document: Element, archive: Archive, protocol: str, now: datetime) -> None:
    dataset = SubElement(document, "dataset")
    add_text(dataset, "title", archive.title)
    add_text(dataset, "creator/organizationName", archive.creator)
    add_text(dataset, "metadataProvider/organizationName", archive.creator)
    add_text(dataset, "pubDate", f"{now:%Y-%m-%d}")
    add_text(dataset, "language", "eng")
    absences = "Absences are stated." if archive.is_partial else "One without occurrences had no fish in view."
    add_text(dataset, "abstract/para", f"{protocol}. Each event is one clip. {absences} {archive.selection}".strip())
    if archive.about.licence:
        _add_licence(dataset, archive.about.licence)
    _add_coverage(dataset, archive)
    add_text(dataset, "contact/organizationName", archive.creator)


def _add_licence(dataset: Element, licence: Licence) -> None:
    name, path = _LICENCES[licence]
    rights = _add_path(dataset, "intellectualRights/para")
    rights.text = "This work is licensed under "
    link = SubElement(rights, "ulink", url=f"http://creativecommons.org/{path}/legalcode")
    add_text(link, "citetitle", name)


def _add_coverage(dataset: Element, archive: Archive) -> None:
    coverage = SubElement(dataset, "coverage")
    place = SubElement(coverage, "geographicCoverage")
    add_text(place, "geographicDescription", archive.sites)
    longitudes = [station.longitude for station in archive.stations]
    latitudes = [station.latitude for station in archive.stations]
    sides = {"west": min(longitudes), "east": max(longitudes), "north": max(latitudes), "south": min(latitudes)}
    box = SubElement(place, "boundingCoordinates")
    for side, degrees in sides.items():
        add_text(box, f"{side}BoundingCoordinate", f"{degrees:.6f}")
    dates = _add_path(coverage, "temporalCoverage/rangeOfDates")
    add_text(dates, "beginDate/calendarDate", archive.first_day.isoformat())
    add_text(dates, "endDate/calendarDate", archive.last_day.isoformat())


def add_text(parent: Element, path: str, text: str) -> Element:
    """Gives the element that holds the text."""
    element = _add_path(parent, path)
    element.text = printable(text)
    return element


def _add_path(parent: Element, path: str) -> Element:
    """Gives the innermost of the elements that it makes."""
    for name in path.split("/"):
        parent = SubElement(parent, name)
    return parent
