import json
import random
import sqlite3
import zlib
from contextlib import closing
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st

from harness.support import NOON, alert, analysis, clip, deliver, exported_text, query, table
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master import tables
from shoalwatch_sync.master.database import open_master
from shoalwatch_sync.master.intake import merge_kept
from shoalwatch_sync.records import RECORD, Outage, Report
from shoalwatch_sync.wire.protocol import as_entries, compact_json


def exported(master, name):
    return table(exported_text(master, name))


def test_the_migrations_make_the_declared_tables(master):
    with master.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("CREATE TABLE diary (day)", "not a Shoalwatch master"),
        ("CREATE TABLE alembic_version AS SELECT '9999' AS version_num", "newer Shoalwatch"),
    ],
)
def test_a_foreign_or_newer_database_is_refused_untouched(tmp_path, sql, message):
    with closing(sqlite3.connect(path := tmp_path / "other.db")) as connection:
        connection.execute(sql)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        open_master(str(path), write=True)
    assert path.read_bytes() == before


ABOUT_ARRIVAL = {"devices", "meta", "changed_hours"}
RECORDS = st.one_of(
    st.builds(
        clip,
        name=st.sampled_from("pqr"),
        minute=st.sampled_from([0, 5, 10, 60]),
        max_n=st.integers(0, 3),
        observed_s=st.sampled_from([0, 300, 600]),
        revision=st.integers(0, 2),
        complete=st.booleans(),
        analysis=st.sampled_from("abc"),
        time_source=st.sampled_from(["name", "name", "modified"]),
    ),
    st.builds(analysis, st.sampled_from("abc"), st.integers(0, 3)),
    st.builds(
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
    ),
    st.builds(Report, id=st.just("r"), state=st.just("applied"), complete=st.booleans(), detail=st.sampled_from("mn")),
    st.builds(alert, revision=st.integers(0, 2), complete=st.booleans(), message=st.sampled_from("mn")),
)


@given(st.lists(RECORDS, min_size=2, max_size=12), st.randoms(use_true_random=False))
def test_any_order_and_any_repeats_give_the_same_master(master, records, shuffler):
    def contents(batches):
        with master.begin() as connection:
            for derived in tables.metadata.tables.keys() - {"meta"}:
                connection.exec_driver_sql(f"DELETE FROM {derived}")
        for batch in batches:
            deliver(master, *batch)
        found = {name: query(master, f"SELECT * FROM {name}") for name in tables.metadata.tables.keys() - ABOUT_ARRIVAL}
        found["records"] = [row[:-1] for row in found["records"]]
        return {name: sorted(rows, key=repr) for name, rows in found.items()}

    repeated = records + shuffler.choices(records, k=3)
    shuffler.shuffle(repeated)
    assert contents([records]) == contents([record] for record in repeated)


def test_complete_beats_revision(master):
    deliver(master, alert(revision=1, complete=True, cleared=NOON), alert(revision=7))
    assert exported(master, "alerts")[0]["cleared"] == "2024-06-01T12:00:00Z"


def test_hours_combine_maxn_by_maximum_and_meancount_by_weight(master):
    deliver(master, clip("p", 0, 2, 1.0, 600), clip("q", 10, 5, 4.0, 200), clip("blind", 20, observed_s=0))
    assert query(master, "SELECT clips, duration_s, observed_s FROM v_hourly_effort") == [(3, 1800, 800)]
    assert query(master, "SELECT max_n, fish_s FROM hourly_counts WHERE species = 'all fish'") == [(5, 1400)]


def test_a_corrected_time_moves_a_clip_to_its_local_hour(master):
    deliver(master, clip())
    deliver(master, clip(minute=40, revision=1, timezone="Asia/Kolkata"))
    assert query(master, "SELECT substr(CAST(hour AS TEXT), 12, 5), clips FROM hourly_effort") == [("12:30", 1)]


def test_a_second_analysis_sits_beside_the_first_and_is_never_added(master):
    deliver(master, analysis("a", 0), clip("p", max_n=2), clip("q", 10, max_n=3))
    deliver(master, clip("p", max_n=1, analysis="b"), analysis("b", 1))
    assert len(query(master, "SELECT * FROM clips")) == 3
    assert [(row["clip"], row["analysis"], row["max_n"]) for row in exported(master, "clips")] == [
        ("p", "b", "1"),
        ("q", "a", "3"),
    ]
    assert query(master, "SELECT tracks FROM v_hourly_counts WHERE species = 'all fish'") == [(4,)]
    deliver(master, analysis("a", 2))
    assert [row["analysis"] for row in exported(master, "clips")] == ["a", "a"]


def test_devices_cannot_overwrite_each_other(master):
    deliver(master, clip(), device="north")
    deliver(master, clip(max_n=9, revision=5), device="south")
    assert [(row["device"], row["max_n"]) for row in exported(master, "clips")] == [("north", "2"), ("south", "9")]


def test_a_bad_record_is_set_aside_and_blocks_nothing(master):
    good = clip().model_dump(mode="json")
    ack = deliver(master, good | {"observed_s": -1}, 7, good | {"start": "9999-12-31T23:59:59-09:00"}, good)
    assert ack.stored == [(4, 4)]
    assert [number for number, _ in ack.set_aside] == [1, 2, 3]
    assert "observed_s" in exported(master, "set-aside")[0]["reason"]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)


@given(st.sampled_from(sorted(clip().model_dump())), JSON)
def test_no_value_in_a_record_can_stop_the_collector(master, key, value):
    ack = deliver(master, clip().model_dump(mode="json") | {key: value})
    assert len(ack.stored) + len(ack.set_aside) == 1


def test_a_newer_record_is_kept_acknowledged_and_merged_after_an_upgrade(master):
    newer = clip().model_dump(mode="json") | {"schema": 9}
    assert deliver(master, newer, {"schema": 1, "kind": "tide"}).stored == [(1, 2)]
    merge_kept(master)
    assert (len(query(master, "SELECT * FROM kept")), exported(master, "clips")) == (2, [])
    with master.begin() as connection:  # Now the collector understands it.
        connection.exec_driver_sql("""UPDATE kept SET body = replace(body, '"schema":9', '"schema":1')""")
    merge_kept(master)
    assert (len(query(master, "SELECT * FROM kept")), len(exported(master, "clips"))) == (1, 1)


def test_a_crowded_clip_counts_only_when_every_part_is_in(master):
    chance = random.Random(0)
    seen = {"certainty": 1, "link_certainty": 1, "species": "Poisson é", "species_certainty": None, "sure": False}
    crowded = clip(sightings=[{"track": k, "present": [(chance.random(), 9)], **seen} for k in range(4000)])
    last, *others = map(json.loads, as_entries(compact_json(crowded.model_dump(mode="json"))))
    deliver(master, *others, others[0])
    assert len(others) > 5
    assert exported(master, "clips") == []
    deliver(master, last)
    assert RECORD.validate_json(zlib.decompress(query(master, "SELECT body FROM records")[0][0])) == crowded


def test_no_fish_and_cannot_see_are_different_answers(master):
    deliver(
        master, clip("none", 0, 0, 0).model_copy(update={"species": []}), clip("blind", 10, observed_s=0, view="dark")
    )
    rows = exported(master, "counts")
    assert [(row["species"], row["max_n"], row["view"]) for row in rows] == [
        ("all fish", "0", "clear"),
        ("all fish", "", "dark"),
    ]


def test_text_stays_text_in_a_spreadsheet(master):
    deliver(master, clip(file='=HYPERLINK("x"),\n.mp4', start=NOON + timedelta(seconds=0.5)))
    (row,) = exported(master, "clips")
    assert (row["file"], row["start"]) == ('\'=HYPERLINK("x"),\n.mp4', "2024-06-01T12:00:00.500Z")
