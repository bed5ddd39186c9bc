import io
import json
import zipfile
from xml.etree import ElementTree

import frictionless
import pytest
from dwca.read import DwCAReader

from harness.records import place_of
from harness.support import shoalwatch
from shoalwatch_explorer.exports.archive import About
from shoalwatch_explorer.exports.camtrap import COLUMNS
from shoalwatch_explorer.exports.files import write_zip
from shoalwatch_explorer.filters import Filters

REQUIRED = {"constraints": {"required": True}}
REQUIRED_TIME = {"type": "datetime", "format": "%Y-%m-%dT%H:%M:%S%z", **REQUIRED}
CAMTRAP_RULES = {
    **dict.fromkeys(("deploymentStart", "deploymentEnd", "timestamp", "eventStart", "eventEnd"), REQUIRED_TIME),
    **dict.fromkeys(("deploymentID", "observationID", "observationLevel", "fileMediatype"), REQUIRED),
    "latitude": {"type": "number", **REQUIRED},
    "longitude": {"type": "number", **REQUIRED},
    "filePublic": {"type": "boolean", **REQUIRED},
    "count": {"type": "integer", "constraints": {"minimum": 1}},
    "observationType": {"constraints": {"required": True, "enum": ["animal", "blank"]}},
    "filePath": {"constraints": {"required": True, "pattern": r"[^./~]((?!\.\.).)*"}},
}


def term(name):
    return f"http://rs.tdwg.org/dwc/terms/{name}"


def occurrences(event, *names):
    rows = [row for row in event.extensions if row.rowtype == term("Occurrence")]
    return [[row.data[term(name)] for name in names] for row in rows]


def test_the_darwin_core_archive_loads_in_an_independent_reader(surveyed, tmp_path):
    worms = tmp_path / "worms.csv"
    worms.write_text("ScientificName;AphiaID\nScaridae;123\n")
    shoalwatch("export", "dwca", "--db", place_of(surveyed), "--out", tmp_path / "a.zip", "--worms", worms)
    with DwCAReader(tmp_path / "a.zip") as archive:
        assert archive.descriptor.core.type == term("Event")
        assert "& <far>" in archive.metadata.find("dataset/title").text
        events = {row.id: row for row in archive}
        assert list(events) == ["reef:c0", "reef:c1", "reef:c2", "reef:empty"]
        assert not any(archive.orphaned_extension_rows().values())

        event = events["reef:c0"]
        assert event.data[term("eventDate")] == "2024-06-01T20:00:00+08:00/2024-06-01T20:10:00+08:00"
        assert event.data[term("decimalLongitude")] == "-120.7"
        assert event.data[term("locality")] == 'Reef, "north" & <far>'
        names = ("scientificName", "organismQuantity", "identificationVerificationStatus", "identifiedBy")
        assert occurrences(event, *names, "scientificNameID") == [
            ["Amphiprion clarkii", "2", "PredictedByMachine", "Shoalwatch", ""],
            ["Scarus ghobban", "1", "ValidatedByHuman", "ecology", ""],
            ["Pisces", "1", "PredictedByMachine", "Shoalwatch", ""],
        ]
        assert occurrences(events["reef:c1"], "scientificNameID")[1] == ["urn:lsid:marinespecies.org:taxname:123"]


@pytest.mark.parametrize("what", ["dwca", "camtrap-dp"])
def test_a_taxon_that_the_table_of_taxa_lacks_is_named_once(surveyed, tmp_path, caplog, what):
    about = About(worms_ids={"Scaridae": 123, "<i>Amphiprion clarkii</i>": 456})
    with surveyed.connect() as connection:
        write_zip(connection, what, Filters(), about, tmp_path / "a.zip")
    assert caplog.text.count("no AphiaID for Amphiprion clarkii") == 1
    assert "Scaridae" not in caplog.text


def test_a_blank_creator_gets_the_default_and_a_title_keeps_its_words_apart(surveyed, serve):
    given = {"title": "Fish\tof\N{NO-BREAK SPACE}the\nreef\a", "creator": " "}
    with zipfile.ZipFile(io.BytesIO(serve(surveyed).get("/exports/dwca.zip", params=given).content)) as archive:
        eml = ElementTree.fromstring(archive.read("eml.xml"))
    assert eml.findtext("dataset/title") == "Fish of the reef"
    assert eml.findtext("dataset/creator/organizationName") == 'Reef, "north" & <far>'


def camtrap_schema(table):
    """The standard's schemas are on the internet, so its required fields, types and keys are restated here."""
    columns = COLUMNS[table]
    fields = [{"name": name, "type": "string", **CAMTRAP_RULES.get(name, {})} for name in columns]
    schema = {"fields": fields, "primaryKey": columns[0]}
    if table != "deployments":
        its_deployment = {"resource": "deployments", "fields": "deploymentID"}
        schema["foreignKeys"] = [{"fields": "deploymentID", "reference": its_deployment}]
    return schema


def test_the_camtrap_package_is_valid_for_frictionless(surveyed, tmp_path):
    folder = tmp_path / "package"
    shoalwatch("export", "camtrap-dp", "--db", place_of(surveyed), "--out", folder)
    package = json.loads((folder / "datapackage.json").read_text())
    profile = package.pop("profile")
    assert profile.endswith("/1.0.1/camtrap-dp-profile.json")
    assert {"created", "contributors", "project", "spatial", "temporal", "taxonomic"} <= package.keys()
    taxa = [taxon["scientificName"] for taxon in package["taxonomic"]]
    assert taxa == ["Amphiprion clarkii", "Scaridae", "Scarus ghobban"]

    for resource in package["resources"]:
        resource["schema"] = camtrap_schema(resource["name"])
    report = frictionless.Package(package, basepath=str(folder)).validate()
    assert report.valid, report.flatten(["type", "note"])
    assert [task.stats["rows"] for task in report.tasks] == [1, 4, 10]


@pytest.mark.parametrize("position", [(None, None)])
def test_an_archive_is_refused_without_a_position_or_real_clips(surveyed, serve):
    client = serve(surveyed)
    assert "Reef/cam1 has no position" in client.get("/exports/dwca.zip").json()["detail"]
    assert "never enter an archive" in client.get("/exports/camtrap-dp.zip?simulated=true").json()["detail"]
    with zipfile.ZipFile(io.BytesIO(client.get("/exports/dwca.zip?latitude=1&longitude=2").content)) as archive:
        for name in archive.namelist():
            assert b"made-up" not in archive.read(name)
