"""Whatever a device sends is merged, kept for later or set aside, and is answered."""

import json
import random
import zlib

from hypothesis import given
from hypothesis import strategies as st

from harness.records import clip, deliver, query
from shoalwatch_sync.master.intake import merge_kept
from shoalwatch_sync.records import RECORD, Sighting
from shoalwatch_sync.wire.protocol import as_entries, compact_json

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)


def sent_clip(**changes):
    """A clip as JSON values, which unlike a record can be made invalid."""
    return clip().model_dump(mode="json") | changes


def test_a_bad_record_is_set_aside_and_blocks_nothing(master, exported):
    ack = deliver(master, sent_clip(observed_s=-1), 7, sent_clip(start="9999-12-31T23:59:59-09:00"), sent_clip())
    assert ack.stored == [(4, 4)]
    assert [number for number, _ in ack.set_aside] == [1, 2, 3]
    assert "observed_s" in exported("set-aside")[0]["reason"]


@given(field=st.sampled_from(sorted(sent_clip())), value=JSON_VALUES)
def test_no_value_in_a_record_can_stop_the_collector(master, field, value):
    ack = deliver(master, sent_clip() | {field: value})
    assert len(ack.stored) + len(ack.set_aside) == 1


def test_a_newer_record_is_kept_acknowledged_and_merged_after_an_upgrade(master, exported):
    ack = deliver(master, sent_clip(schema=9), {"schema": 1, "kind": "tide"})
    assert ack.stored == [(1, 2)]
    merge_kept(master)
    assert len(query(master, "SELECT * FROM kept")) == 2
    assert exported("clips") == []

    with master.begin() as connection:  # Now the collector understands it.
        connection.exec_driver_sql("""UPDATE kept SET body = replace(body, '"schema":9', '"schema":1')""")
    merge_kept(master)
    assert len(query(master, "SELECT * FROM kept")) == 1
    assert len(exported("clips")) == 1


def test_a_crowded_clip_counts_only_when_every_part_is_in(master, exported):
    chance = random.Random(0)
    alike = {"certainty": 1, "link_certainty": 1, "species": "Poisson é", "species_certainty": None, "sure": False}
    crowded = clip(sightings=[Sighting(track=track, present=[(chance.random(), 9)], **alike) for track in range(4000)])
    fragments = [json.loads(entry) for entry in as_entries(compact_json(crowded.model_dump(mode="json")))]
    late, *others = fragments
    assert len(others) > 5

    deliver(master, *others, others[0])
    assert exported("clips") == []
    deliver(master, late)
    [(body,)] = query(master, "SELECT body FROM records")
    assert RECORD.validate_json(zlib.decompress(body)) == crowded


def test_the_answer_to_any_batch_fits_the_brokers_limit(master):
    with_a_long_reason = sent_clip() | {"\N{FISH}" * 300: 1}
    kept_and_refused_by_turns = [{"schema": 9, "kind": "a"}, 7] * 2500
    entries = [with_a_long_reason] * 20 + kept_and_refused_by_turns
    ack = deliver(master, *entries)
    assert len(ack.set_aside) > 300
    assert len(ack.model_dump_json().encode()) < 40_000
