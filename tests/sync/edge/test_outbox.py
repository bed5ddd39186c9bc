"""The outbox by itself: its order, its revisions, what it keeps, and its memory."""

import json
import math
import sqlite3
from contextlib import closing

import pytest
from pydantic import TypeAdapter

from harness.records import NOON, alert, analysis, clip
from shoalwatch_sync.edge.memory import Key
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.wire.protocol import Ack


def waiting(outbox, *keys):
    return [tuple(json.loads(body)[key] for key in keys) for _, body in outbox.waiting(99)]


def acknowledge(outbox, *ranges, generation="g", epoch=None, **more):
    outbox.acknowledge(
        Ack(epoch=epoch or outbox.epoch, batch="b", generation=generation, now_s=1, stored=ranges, **more)
    )


def test_alerts_go_first_and_acknowledgements_are_not_cumulative(outbox):
    outbox.put([clip("p"), clip("q"), alert("x")])
    assert waiting(outbox, "id") == [("x",), ("p",), ("q",)]
    acknowledge(outbox, (3, 3))
    acknowledge(outbox, (1, 3), epoch="another")
    assert waiting(outbox, "id") == [("p",), ("q",)]


def test_a_repeat_adds_nothing_and_a_change_is_a_revision(outbox):
    outbox.put([clip(revision=4), clip(revision=4), clip(minute=5, revision=2)])
    assert waiting(outbox, "revision") == [(5,)]


def test_the_analysis_used_last_has_the_highest_revision(outbox):
    outbox.put([analysis("a"), analysis("a"), analysis("b"), analysis("a")])
    assert waiting(outbox, "id", "revision") == [("b", 1), ("a", 2)]


def test_a_new_master_gets_all_that_is_still_kept(outbox):
    outbox.put([analysis(), clip("old")])
    acknowledge(outbox, (1, 2))
    outbox.put([clip("unsent")])
    outbox.purge(0)
    outbox.put([clip("recent")])
    acknowledge(outbox, (4, 4))
    acknowledge(outbox, generation="restored")
    assert waiting(outbox, "id") == [("a",), ("unsent",), ("recent",)]


def test_an_alert_is_kept_past_retention_only_while_it_is_open(outbox):
    outbox.put([alert("open"), alert("over"), alert("over", complete=True, cleared=NOON)])
    acknowledge(outbox, (1, 3))
    outbox.purge(0)
    acknowledge(outbox, generation="restored")
    assert waiting(outbox, "id") == [("open",)]


def test_epoch_and_open_alerts_survive_a_restart(tmp_path):
    with closing(Outbox(tmp_path)) as first:
        first.put([alert("open"), alert("over"), alert("over", complete=True, cleared=NOON), alert("over")])
    with closing(Outbox(tmp_path)) as second, closing(Outbox(tmp_path / "new")) as other:
        assert first.epoch == second.epoch != other.epoch
        assert second.open_alerts() == [alert("open")]


def test_a_second_agent_on_the_same_folder_is_refused(outbox):
    with pytest.raises(InputError, match="in use by another Shoalwatch"):
        Outbox(outbox.path.parent)


def test_a_newer_edge_database_is_refused(tmp_path):
    Outbox(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "edge.db", isolation_level=None)) as connection:
        connection.execute("UPDATE _sqlite_migrations SET name = '9999'")
    with pytest.raises(InputError, match="newer Shoalwatch"):
        Outbox(tmp_path)


def test_what_is_remembered_comes_back_as_its_type_until_it_is_forgotten(outbox):
    family = Key("sizes", TypeAdapter(tuple[float, float]))
    first = family.member("cam1")
    outbox.put([], first.note((1, math.inf)) | family.member("cam10").note((2, 3)))
    assert outbox.recall(first) == (1, math.inf)
    assert outbox.recall_members(family) == {"cam1": (1, math.inf), "cam10": (2, 3)}
    outbox.put([], first.forgotten())
    assert outbox.recall(first) is None


def test_a_damaged_epoch_is_replaced_for_good(tmp_path):
    with closing(Outbox(tmp_path)) as outbox:
        outbox.db.execute("UPDATE meta SET value = 'not JSON' WHERE key = 'epoch'")
        outbox.put([clip("unsent")])
    with closing(Outbox(tmp_path)) as outbox:
        epoch = outbox.epoch
        assert epoch
        assert waiting(outbox, "id") == [("unsent",)]
    with closing(Outbox(tmp_path)) as outbox:
        assert outbox.epoch == epoch
