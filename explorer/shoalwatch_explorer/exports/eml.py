"""A Darwin Core Archive's description, in GBIF's profile of EML 2.1.1. The order of its elements is the schema's."""

from datetime import UTC, datetime
from xml.etree.ElementTree import Element, SubElement

from shoalwatch_explorer.exports.archive import About, Archive, Licence
from shoalwatch_sync.identities import digest_of

_EML = "eml://ecoinformatics.org/eml-2.1.1"
_LICENCES: dict[Licence, tuple[str, str]] = {
    "CC0-1.0": ("Public Domain (CC0 1.0)", "publicdomain/zero/1.0"),
    "CC-BY-4.0": ("Creative Commons Attribution (CC-BY) 4.0 License", "licenses/by/4.0"),
    "CC-BY-NC-4.0": ("Creative Commons Attribution Non Commercial (CC-BY-NC) 4.0 License", "licenses/by-nc/4.0"),
}


def eml_of(archive: Archive, about: About, protocol: str) -> Element:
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
    dataset = SubElement(document, "dataset")
    add_text(dataset, "title", archive.title)
    for role in ("creator", "metadataProvider"):
        add_text(dataset, f"{role}/organizationName", archive.creator)
    add_text(dataset, "pubDate", f"{now:%Y-%m-%d}")
    add_text(dataset, "language", "eng")
    absences = "Absences are stated." if archive.is_partial else "One without occurrences had no fish in view."
    add_text(dataset, "abstract/para", f"{protocol}. Each event is one clip. {absences} {archive.selection}".strip())
    if about.licence:
        name, path = _LICENCES[about.licence]
        rights = add_text(dataset, "intellectualRights/para", "This work is licensed under ")
        add_text(SubElement(rights, "ulink", url=f"http://creativecommons.org/{path}/legalcode"), "citetitle", name)
    _add_coverage(dataset, archive)
    add_text(dataset, "contact/organizationName", archive.creator)

    gbif = add_text(document, "additionalMetadata/metadata/gbif", "")
    add_text(gbif, "dateStamp", now.isoformat(timespec="seconds"))
    add_text(gbif, "hierarchyLevel", "dataset")
    add_text(gbif, "citation", f"{archive.creator} ({now.year}). {archive.title}. Sampling event dataset.")
    return document


def _add_coverage(dataset: Element, archive: Archive) -> None:
    stations = archive.stations.values()
    coverage = SubElement(dataset, "coverage")
    place = SubElement(coverage, "geographicCoverage")
    add_text(place, "geographicDescription", ", ".join(sorted({station.site for station in stations})))
    across = [station.longitude for station in stations]
    down = [station.latitude for station in stations]
    box = SubElement(place, "boundingCoordinates")
    for side, value in (("west", min(across)), ("east", max(across)), ("north", max(down)), ("south", min(down))):
        add_text(box, f"{side}BoundingCoordinate", f"{value:.6f}")
    dates = add_text(coverage, "temporalCoverage/rangeOfDates", "")
    add_text(dates, "beginDate/calendarDate", min(station.start for station in stations)[:10])
    add_text(dates, "endDate/calendarDate", max(station.end for station in stations)[:10])


def add_text(parent: Element, path: str, text: str) -> Element:
    """Gives the innermost of the elements that it makes."""
    for name in path.split("/"):
        parent = SubElement(parent, name)
    parent.text = "".join(filter(str.isprintable, text))
    return parent
