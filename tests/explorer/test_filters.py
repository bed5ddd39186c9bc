"""A page, the API and a command give the same figure."""

import io
import zipfile
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.records import deliver, exported_text, place_of, sighted
from harness.support import shoalwatch, table
from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.cube import CubeKeeper
from shoalwatch_explorer.queries.figures import Figures
from shoalwatch_explorer.queries.selection import Selection
from shoalwatch_sync.records import Behaviour, Deployment, Event

CLOWN = "Amphiprion clarkii"
SPOT = "Chaetodon lunulatus"


def grazing(*events):
    """Each event is its track, and whether it is sure."""
    each = [
        Event(track=track, start_s=0, end_s=1, frames=(1, 2), certainty=0.9 if sure else 0.6, sure=sure)
        for track, sure in events
    ]
    return Behaviour(name="grazing", events=each, per_fish_minute=None, sure_per_fish_minute=None)


@pytest.fixture
def filled(master):
    """One camera is first a reef's, and then a tank's."""
    place = {"camera": "cam1", "site": "North", "timezone": None, "latitude": 22, "longitude": 121}
    both = [(CLOWN, 0.95, 0, 6), (SPOT, 0.6, 0, 12)]
    deliver(
        master,
        Deployment(id="d", profile="reef", **place),
        sighted("both", both, behaviour=grazing((0, True), (0, False), (1, True))),
        sighted("clown", both[:1], minute=10, behaviour=grazing(), time_in_doubt=True),
        sighted("none", [], minute=3000, view="murky"),
        sighted("other", both, minute=60, camera="cam2", deployment="unknown"),
        sighted("made-up", both, minute=20, simulated=True),
    )
    deliver(master, Deployment(id="t", profile="tank", **place), sighted("tank", both, minute=30, deployment="t"))
    return master


def one_of(*values):
    return st.sampled_from(values)


@settings(max_examples=150)
@given(
    st.fixed_dictionaries(
        {},
        optional={
            "camera": one_of(["reef/cam1"], ["reef/cam2", "reef/cam1"]),
            "profile": one_of("reef", "tank"),
            "start": one_of("2024-06-01", "2024-06-02"),
            "end": one_of("2024-06-01", "2024-06-03"),
            "year": one_of([2024], [2023]),
            "week": one_of([22], [23]),
            "day": one_of([6], [1, 6]),
            "hour": one_of([12], [13, 14]),
            "view": one_of(["clear"], ["murky"]),
            "time_in_doubt": st.booleans(),
            "species": one_of([CLOWN], ["chaetodon_LUNULATUS"], ["All fish"]),
            "certainty": one_of(70, 90),
            "analysis": one_of("a", "b"),
            "simulated": st.booleans(),
        },
    )
)
def test_explore_and_the_tables_let_the_same_clips_and_fish_through(filled, chosen):
    with filled.connect() as connection:
        selection = Selection(CubeKeeper().current(connection), Filters(**chosen))
    clips = table(exported_text(filled, "clips", **chosen, **selection.implied))
    tracks = table(exported_text(filled, "tracks", **chosen, **selection.implied))
    total = Figures(selection).total()
    assert total["clips"] == len(clips)
    assert total["in_doubt"] == [row["time_in_doubt"] for row in clips].count("true")
    assert (total["tracks"] or 0) == len(tracks)
    assert sum(int(row["tracks"]) for row in clips) == len(tracks)


def test_a_clip_keeps_the_profile_under_which_it_was_analysed(filled, serve):
    client = serve(filled)
    assert client.json("/explore", profile="tank")["total"]["clips"] == 1
    assert [row["clip"] for row in client.json("/tables/clips", profile="tank")["rows"]] == ["tank"]


@pytest.mark.parametrize(
    ("name", "species", "rows"), [("counts", ["chaetodon lunulatus", CLOWN], 12), ("tracks", ["all fish"], 9)]
)
def test_the_api_and_the_command_read_species_alike(filled, serve, name, species, rows):
    options = [f"--species={one}" for one in species]
    printed = shoalwatch("export", name, "--db", place_of(filled), *options).stdout
    assert serve(filled).get(f"/exports/{name}.csv", params={"species": species}).text == printed
    assert {row["species"] for row in table(printed)} == {CLOWN, SPOT}
    assert len(table(printed)) == rows


def test_a_filter_that_cannot_be_obeyed_is_refused_everywhere(filled, serve):
    client = serve(filled)
    for path in ("/tables/counts", "/exports/counts.csv", "/explore", "/clips"):
        assert f"nearest is '{SPOT}'" in client.get(path, params={"species": "Chaetodon lunulata"}).json()["detail"]
        assert client.get(path, params={"certainty": [70, 90]}).status_code == 400
    assert "one species" in client.get("/explore", params={"species": [CLOWN, SPOT]}).json()["detail"]
    twice = ("--certainty", 70, "--certainty", 90)
    assert "one value" in shoalwatch("export", "counts", "--db", place_of(filled), *twice, code=1).stderr


@pytest.mark.parametrize(
    ("chosen", "events", "fish_s"),
    [({}, 3, 24), ({"species": CLOWN}, 2, 12), ({"species": CLOWN, "sure": True}, 1, 12)],
)
def test_exported_rates_are_the_pages(filled, serve, chosen, events, fish_s):
    client = serve(filled)
    page = client.json("/events", **chosen)["curve"]
    rates = client.json("/tables/event-rates", **chosen)["rows"]
    each_event = client.json("/tables/events", **chosen)["rows"]
    assert page["per_fish_minute"] == [pytest.approx(events / fish_s * 60)]
    assert [row["events"] for row in rates] == [events, 0]
    assert sum(row["fish_minutes"] for row in rates) == pytest.approx(fish_s / 60)
    assert len(each_event) == events
    for row in each_event:
        assert row["clip_per_fish_minute"] == rates[0]["per_fish_minute"]
        assert row["clip_fish_minutes"] == rates[0]["fish_minutes"]


class DarwinCore:
    """What these tests read from an archive."""

    def __init__(self, client, **chosen):
        with zipfile.ZipFile(io.BytesIO(client.get("/exports/dwca.zip", params=chosen).content)) as archive:
            events = table(archive.read("event.csv").decode())
            occurrences = table(archive.read("occurrence.csv").decode())
            self.eml = ElementTree.fromstring(archive.read("eml.xml"))
        self.protocol = events[0]["samplingProtocol"]
        self.statuses = {(row["eventID"], row["scientificName"]): row["occurrenceStatus"] for row in occurrences}


def test_an_archive_of_one_species_states_its_filter_and_its_absences_but_no_bait(filled, serve):
    archive = DarwinCore(serve(filled), species=SPOT)
    assert archive.statuses == {
        ("reef:both", SPOT): "present",
        ("reef:clown", SPOT): "absent",
        ("reef:none", SPOT): "absent",
    }
    assert SPOT in archive.protocol
    assert "bait" not in archive.protocol
    assert SPOT in archive.eml.findtext("dataset/abstract/para")
    assert archive.eml.get("scope") == "system"
    assert archive.eml.findtext("additionalMetadata/metadata/gbif/citation").startswith("North (")


def test_an_archive_of_certain_tracks_states_its_filter_its_absences_its_bait_and_its_licence(filled, serve):
    archive = DarwinCore(serve(filled), certainty=90, bait="pilchards", licence="CC-BY-4.0")
    absent = [key for key, status in archive.statuses.items() if status == "absent"]
    assert absent == [("reef:none", CLOWN), ("reef:none", "Pisces")]
    assert "baited with pilchards" in archive.protocol
    assert "90% certain" in archive.protocol
    assert "licenses/by/4.0" in archive.eml.find("dataset/intellectualRights/para/ulink").get("url")
