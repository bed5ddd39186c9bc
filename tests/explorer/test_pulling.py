import io
import json
import zipfile

import frictionless
import pyarrow.parquet
import pytest
from dwca.read import DwCAReader
from hypothesis import given
from hypothesis import strategies as st

from harness.support import alert, analysis, clip, deliver, place_of, shoalwatch, sighted, table
from shoalwatch_explorer.exports.camtrap import COLUMNS
from shoalwatch_explorer.exports.tables import TABLES
from shoalwatch_explorer.queries.cursors import from_cursor, to_cursor
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.database import utc_now, writing
from shoalwatch_sync.master.judging import judge
from shoalwatch_sync.notifications.wording import reference
from shoalwatch_sync.records import Deployment, Window

PLACE = {"camera": "cam1", "profile": "reef", "site": 'Reef, "north"\n& <far>', "timezone": "Asia/Taipei"}
WINDOW = Window(start_s=10, end_s=20, observed_s=10, view="clear", fish=1.5, max_n=2, activity=None, measures=None)


def qualname(term):
    return f"http://rs.tdwg.org/dwc/terms/{term}"


def fill(master, position=(21.9, -120.7)):
    seen = [
        ("Amphiprion clarkii", 0.9, 0, 3),
        ("Amphiprion clarkii", 0.9, 1, 3),
        ("Scaridae", 0.9, 0, 1),
        (None, 0.6, 5, 1),
    ]
    deliver(master, Deployment(id="d", latitude=position[0], longitude=position[1], **PLACE), analysis(), alert())
    deliver(
        master, *(sighted(f"c{k}", seen, minute=10 * k, timezone="Asia/Taipei", windows=[WINDOW]) for k in range(3))
    )
    deliver(
        master,
        sighted("empty", [], minute=30),
        clip("blind", 40, observed_s=0),
        sighted("made-up", seen, minute=50, simulated=True),
    )
    with writing(master) as connection:
        judge(connection, ("reef", "c0", "a"), [2], "corrected", "Scarus ghobban", "ecology", utc_now())


def test_pages_of_any_size_make_up_each_export_and_so_does_parquet(master, serve):
    fill(master)
    client = serve(master)
    for name in TABLES:
        whole, rows, cursor = table(client.get(f"/exports/{name}.csv").text), [], {}
        while (
            (page := client.json(f"/tables/{name}", limit=2, **cursor))
            and (rows := rows + page["rows"])
            and page["next"]
        ):
            cursor = {"cursor": page["next"]}
        stored = pyarrow.parquet.read_table(io.BytesIO(client.get(f"/exports/{name}.parquet").content)).to_pylist()
        assert len(whole) == len(rows) == len(stored)
        assert bool(whole) == (
            name not in ("outages", "losses", "set-aside", "events", "event-rates", "skipped", "jobs")
        )
        for text, *others in zip(whole, rows, stored, strict=True):
            assert all(
                [key for key, value in row.items() if value not in (None, "")] == [key for key in text if text[key]]
                for row in others
            )
    (first, *_) = client.json("/tables/windows")["rows"]
    assert (first["start"], first["fish"]) == ("2024-06-01T12:00:10Z", 1.5)
    assert (
        client.get("/tables/windows?species=x").status_code == client.get("/tables/clips?cursor=x").status_code == 400
    )
    assert client.get("/tables/clips?hours=7").status_code == 422


def test_changes_come_once_and_again_when_something_is_revised_answered_or_outranked(master, serve):
    fill(master)
    client, cursor = serve(master), {}

    def news():
        found = []
        while True:
            page = client.json("/changes", limit=2, **cursor)
            found, cursor["since"] = found + page["changes"], page["cursor"]
            if not page["more"]:
                return {change["identity"]: change for change in found}, len(found)

    assert news()[1] == 9
    deliver(master, alert())
    assert news()[1] == 0
    deliver(master, analysis("b", 1), sighted("c1", [], minute=10, analysis="b"))
    client.post(f"/alerts/{reference('reef', 'x')}", json={"action": "acknowledge", "by": "day shift"})
    found, count = news()
    assert (count, found["clip/c1/a"]["current"], found["clip/c1/b"]["current"]) == (4, False, True)
    assert found["alert/x/"]["handling"]["acknowledged_by"] == "day shift"


def test_a_cursor_from_before_a_restore_is_refused(master, serve, tmp_path):
    fill(master)
    client, db = serve(master), ("--db", place_of(master))
    shoalwatch("master", "backup", tmp_path / "backup.db", *db)
    deliver(master, clip("lost", 90))
    cursor = client.json("/changes")["cursor"]
    assert client.json("/explore")["total"]["clips"] == 6
    shoalwatch("master", "restore", tmp_path / "backup.db", *db)
    assert client.get("/changes", params={"since": cursor}).status_code == 410
    assert client.json("/explore")["total"]["clips"] == 5


@given(st.text() | st.lists(st.integers() | st.text() | st.none(), max_size=3).map(to_cursor))
def test_any_cursor_is_read_or_refused(text):
    try:
        assert from_cursor(to_cursor(values := from_cursor(text, (int, str))), (int, str)) == values
    except InputError as error:
        assert "cursor" in str(error)


def test_the_darwin_core_archive_loads_in_an_independent_reader(master, tmp_path):
    fill(master)
    (worms := tmp_path / "worms.csv").write_text("ScientificName;AphiaID\nScaridae;123\n")
    shoalwatch("export", "dwca", "--db", place_of(master), "--out", tmp_path / "a.zip", "--worms", worms)
    with DwCAReader(tmp_path / "a.zip") as archive:
        assert archive.descriptor.core.type == qualname("Event")
        assert "& <far>" in archive.metadata.find("dataset/title").text
        events = {row.id: row for row in archive}
        assert list(events) == ["reef:c0", "reef:c1", "reef:c2", "reef:empty"]
        assert not any(archive.orphaned_extension_rows().values())
        event = events["reef:c0"]
        assert event.data[qualname("eventDate")] == "2024-06-01T20:00:00+08:00/2024-06-01T20:10:00+08:00"
        assert (event.data[qualname("decimalLongitude")], event.data[qualname("locality")]) == (
            "-120.7",
            'Reef, "north" & <far>',
        )
        terms = (
            "scientificName",
            "organismQuantity",
            "identificationVerificationStatus",
            "identifiedBy",
            "scientificNameID",
        )
        first, second = (
            [
                [row.data[qualname(term)] for term in terms]
                for row in events[name].extensions
                if row.rowtype == qualname("Occurrence")
            ]
            for name in ("reef:c0", "reef:c1")
        )
    assert first == [
        ["Amphiprion clarkii", "2", "PredictedByMachine", "Shoalwatch", ""],
        ["Scarus ghobban", "1", "ValidatedByHuman", "ecology", ""],
        ["Pisces", "1", "PredictedByMachine", "Shoalwatch", ""],
    ]
    assert second[1][-1] == "urn:lsid:marinespecies.org:taxname:123"


def test_the_camtrap_package_is_valid_for_frictionless(master, tmp_path):
    """The standard's schemas are on the internet, so its required fields, types and keys are restated here."""
    fill(master)
    shoalwatch("export", "camtrap-dp", "--db", place_of(master), "--out", folder := tmp_path / "package")
    package = json.loads((folder / "datapackage.json").read_text())
    assert package.pop("profile").endswith("/1.0.1/camtrap-dp-profile.json")
    assert {"created", "contributors", "project", "spatial", "temporal", "taxonomic"} <= package.keys()
    assert [taxon["scientificName"] for taxon in package["taxonomic"]] == [
        "Amphiprion clarkii",
        "Scaridae",
        "Scarus ghobban",
    ]
    time, needed = {"type": "datetime", "format": "%Y-%m-%dT%H:%M:%S%z"}, {"constraints": {"required": True}}
    rules = dict.fromkeys(("deploymentStart", "deploymentEnd", "timestamp", "eventStart", "eventEnd"), time | needed)
    rules |= dict.fromkeys(("deploymentID", "observationID", "observationLevel", "fileMediatype"), needed)
    rules |= dict.fromkeys(("latitude", "longitude"), {"type": "number"} | needed)
    rules |= {"filePublic": {"type": "boolean"} | needed, "count": {"type": "integer", "constraints": {"minimum": 1}}}
    rules["observationType"] = {"constraints": {"required": True, "enum": ["animal", "blank"]}}
    rules["filePath"] = {"constraints": {"required": True, "pattern": r"[^./~]((?!\.\.).)*"}}
    for resource in package["resources"]:
        names = COLUMNS[resource["name"]].split()
        key = {"fields": "deploymentID", "reference": {"resource": "deployments", "fields": "deploymentID"}}
        fields = [{"name": name, "type": "string"} | rules.get(name, {}) for name in names]
        resource["schema"] = {
            "fields": fields,
            "primaryKey": names[0],
            "foreignKeys": [key] * (names[0] != "deploymentID"),
        }
    report = frictionless.Package(package, basepath=str(folder)).validate()
    assert report.valid, report.flatten(["type", "note"])
    assert [task.stats["rows"] for task in report.tasks] == [1, 4, 10]


def test_an_archive_is_refused_without_a_position_or_real_clips(master, serve, tmp_path):
    fill(master, (None, None))
    client = serve(master)
    assert "Reef/cam1 has no position" in client.get("/exports/dwca.zip").json()["detail"]
    assert "never enter an archive" in client.get("/exports/camtrap-dp.zip?simulated=true").json()["detail"]
    with zipfile.ZipFile(io.BytesIO(client.get("/exports/dwca.zip?latitude=1&longitude=2").content)) as archive:
        assert b"made-up" not in b"".join(map(archive.read, archive.namelist()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--camera", "reef/cam2"], "the nearest is 'reef/cam1'"),
        (["--species", "amphiprion clarki"], "the nearest is 'Amphiprion clarkii'"),
        (["--start", "01/06/2024"], "--start: Input should be a valid date"),
        (["--format", "parquet"], "give --out"),
    ],
)
def test_a_wrong_filter_is_named(master, options, message):
    fill(master)
    assert message in shoalwatch("export", "counts", "--db", place_of(master), *options, code=1).stderr
