"""A page, the API and a command give the same figure."""

import io
import zipfile
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.support import deliver, exported_text, place_of, shoalwatch, sighted, table
from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.cube import CubeKeeper
from shoalwatch_explorer.queries.explore import Selection
from shoalwatch_sync.records import Behaviour, Deployment, Event

CLOWN, SPOT = "Amphiprion clarkii", "Chaetodon lunulatus"


def grazing(*events):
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
def test_explore_and_the_tables_let_the_same_clips_and_fish_through(filled, given):
    with filled.connect() as connection:
        selection = Selection(CubeKeeper().current(connection), Filters(**given))
    clips, tracks = (table(exported_text(filled, name, **given | selection.implied)) for name in ("clips", "tracks"))
    total = selection.total()
    assert total["clips"] == len(clips)
    assert total["in_doubt"] == sum(row["time_in_doubt"] == "true" for row in clips)
    assert (total["tracks"] or 0) == sum(int(row["tracks"]) for row in clips) == len(tracks)


def test_a_clip_keeps_the_profile_under_which_it_was_analysed(filled, serve):
    client = serve(filled)
    assert client.json("/explore", profile="tank")["total"]["clips"] == 1
    assert [row["clip"] for row in client.json("/tables/clips", profile="tank")["rows"]] == ["tank"]


@pytest.mark.parametrize(("name", "species"), [("counts", ["chaetodon lunulatus", CLOWN]), ("tracks", ["all fish"])])
def test_the_api_and_the_command_read_species_alike(filled, serve, name, species):
    options = [word for one in species for word in ("--species", one)]
    printed = shoalwatch("export", name, "--db", place_of(filled), *options).stdout
    assert serve(filled).get(f"/exports/{name}.csv", params={"species": species}).text == printed
    assert {row["species"] for row in table(printed)} == {CLOWN, SPOT}
    assert len(table(printed)) == {"counts": 12, "tracks": 9}[name]


def test_a_filter_that_cannot_be_obeyed_is_refused_everywhere(filled, serve):
    client = serve(filled)
    for path in ("/tables/counts", "/exports/counts.csv", "/explore", "/clips"):
        assert f"nearest is '{SPOT}'" in client.get(path, params={"species": "Chaetodon lunulata"}).json()["detail"]
        assert client.get(path, params={"certainty": [70, 90]}).status_code == 400
    assert "one species" in client.get("/explore", params={"species": [CLOWN, SPOT]}).json()["detail"]
    twice = "--certainty", 70, "--certainty", 90
    assert "one value" in shoalwatch("export", "counts", "--db", place_of(filled), *twice, code=1).stderr


@pytest.mark.parametrize(
    ("given", "events", "fish_s"), [({}, 3, 24), ({"species": CLOWN}, 2, 12), ({"species": CLOWN, "sure": True}, 1, 12)]
)
def test_exported_rates_are_the_pages(filled, serve, given, events, fish_s):
    client = serve(filled)
    page = client.json("/events", **given)["curve"]
    rates, each = (client.json(f"/tables/{name}", **given)["rows"] for name in ("event-rates", "events"))
    assert page["per_fish_minute"] == [pytest.approx(events / fish_s * 60)]
    assert [row["events"] for row in rates] == [events, 0]
    assert sum(row["fish_minutes"] for row in rates) == pytest.approx(fish_s / 60)
    assert [(row["clip_per_fish_minute"], row["clip_fish_minutes"]) for row in each] == events * [
        (rates[0]["per_fish_minute"], rates[0]["fish_minutes"])
    ]


def archive(client, **given):
    with zipfile.ZipFile(io.BytesIO(client.get("/exports/dwca.zip", params=given).content)) as zipped:
        events, occurrences = (table(zipped.read(f"{name}.csv").decode()) for name in ("event", "occurrence"))
        status = {(row["eventID"][5:], row["scientificName"]): row["occurrenceStatus"] for row in occurrences}
        return events[0]["samplingProtocol"], status, ElementTree.fromstring(zipped.read("eml.xml"))


def test_a_filtered_archive_states_its_filter_its_absences_and_only_the_bait_that_is_known(filled, serve):
    client = serve(filled)
    protocol, status, eml = archive(client, species=SPOT)
    assert status == {("both", SPOT): "present", ("clown", SPOT): "absent", ("none", SPOT): "absent"}
    assert SPOT in protocol
    assert "bait" not in protocol
    assert SPOT in eml.findtext("dataset/abstract/para")
    assert eml.get("scope") == "system"
    assert eml.findtext("additionalMetadata/metadata/gbif/citation").startswith("North (")

    protocol, status, eml = archive(client, certainty=90, bait="pilchards", licence="CC-BY-4.0")
    assert [key for key, value in status.items() if value == "absent"] == [("none", CLOWN), ("none", "Pisces")]
    assert "baited with pilchards" in protocol
    assert "90% certain" in protocol
    assert "licenses/by/4.0" in eml.find("dataset/intellectualRights/para/ulink").get("url")
