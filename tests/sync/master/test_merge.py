"""The master comes out the same, however its records arrive."""

from hypothesis import given
from hypothesis import strategies as st

from harness.records import NOON, alert, analysis, clip, deliver
from shoalwatch_sync.master import tables
from shoalwatch_sync.records import Outage, Report

TABLES_ABOUT_ARRIVAL = {"devices", "meta", "changed_hours"}
CLIPS = st.builds(
    clip,
    name=st.sampled_from("pqr"),
    minute=st.sampled_from([0, 5, 10, 60]),
    max_n=st.integers(0, 3),
    observed_s=st.sampled_from([0, 300, 600]),
    revision=st.integers(0, 2),
    complete=st.booleans(),
    analysis=st.sampled_from("abc"),
    time_source=st.sampled_from(["name", "name", "modified"]),
)
ANALYSES = st.builds(analysis, name=st.sampled_from("abc"), revision=st.integers(0, 3))
OUTAGES = st.builds(
    Outage,
    id=st.just("o"),
    revision=st.integers(0, 2),
    cause=st.sampled_from(["silent", "ended"]),
    start=st.just(NOON),
    end=st.sampled_from([None, NOON]),
    deployment=st.just("d"),
    camera=st.just("cam1"),
    clock=st.none(),
    time_source=st.sampled_from(["clock", "collector"]),
    time_in_doubt=st.booleans(),
)
REPORTS = st.builds(
    Report, id=st.just("r"), state=st.just("applied"), complete=st.booleans(), detail=st.sampled_from("mn")
)
ALERTS = st.builds(alert, revision=st.integers(0, 2), complete=st.booleans(), message=st.sampled_from("mn"))
RECORDS = st.one_of(CLIPS, ANALYSES, OUTAGES, REPORTS, ALERTS)


def contents(master):
    """The rows of every table, apart from what tells when they arrived."""
    found = {}
    with master.connect() as connection:
        for table in tables.metadata.sorted_tables:
            if table.name not in TABLES_ABOUT_ARRIVAL:
                columns = [column for column in table.columns if column is not tables.records.c.change]
                found[table.name] = sorted(connection.execute(table.select().with_only_columns(*columns)), key=repr)
    return found


@given(records=st.lists(RECORDS, min_size=2, max_size=12), shuffler=st.randoms(use_true_random=False))
def test_any_order_and_any_repeats_give_the_same_master(master, empty_master, records, shuffler):
    empty_master()
    deliver(master, *records)
    from_one_batch = contents(master)

    empty_master()
    repeated = records + shuffler.choices(records, k=3)
    shuffler.shuffle(repeated)
    for record in repeated:
        deliver(master, record)
    assert contents(master) == from_one_batch


def test_complete_beats_revision(master, exported):
    deliver(master, alert(revision=1, complete=True, cleared=NOON), alert(revision=7))
    assert exported("alerts")[0]["cleared"] == "2024-06-01T12:00:00Z"


def test_devices_cannot_overwrite_each_other(master, exported):
    deliver(master, clip(), device="north")
    deliver(master, clip(max_n=9, revision=5), device="south")
    assert [(row["device"], row["max_n"]) for row in exported("clips")] == [("north", "2"), ("south", "9")]
