"""Databases that have been damaged."""

import json
import random
import shutil
from contextlib import closing

import pytest

from harness.footage import film
from harness.records import clip, deliver, query
from harness.rig import rows
from harness.support import shoalwatch
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.records import Window

PAGE_BYTES = 4096
WINDOW = Window(start_s=0, end_s=10, observed_s=10, view="clear", fish=1, max_n=1, activity=1, measures=None)


def do_damage(kind, database):
    content = bytearray(database.read_bytes())
    middle = len(content) // PAGE_BYTES // 2 * PAGE_BYTES
    if kind == "cut":
        del content[middle:]
    else:
        start = 0 if kind == "header" else middle
        noise = random.Random(0).randbytes(10 * PAGE_BYTES)
        content[start : start + len(noise)] = noise
    database.write_bytes(content)


@pytest.mark.parametrize("damage", ["header", "pages", "cut", "card"])
def test_a_damaged_outbox_is_set_aside_and_new_records_are_not_taken_for_old_ones(site, damage):
    site.centre()
    film(site.folder / "footage/0.mp4")
    command = ["agent", "run", "--config", site.configure("footage"), "--exit"]
    shoalwatch(*command)
    with closing(Outbox(site.edge)) as outbox:
        outbox.put(clip(f"unsent{k}", k, windows=[WINDOW] * 60) for k in range(100))
    if damage == "card":
        shutil.rmtree(site.edge)
    else:
        do_damage(damage, site.edge / "edge.db")
    film(site.folder / "footage/1.mp4", seed=1)
    shoalwatch(*command)
    assert site.rows("SELECT file FROM clips WHERE id NOT GLOB 'unsent*' ORDER BY 1") == [("0.mp4",), ("1.mp4",)]
    if damage != "card":
        assert (site.edge / "edge.db.damaged-1").exists()
        assert site.rows("SELECT what FROM losses") == [("outbox",)]
        assert site.rows("SELECT type FROM alerts") == [("records-lost",)]
        fewest_clips = {"header": 2, "pages": 80, "cut": 30}
        assert len(site.rows("SELECT id FROM clips")) >= fewest_clips[damage]


def test_one_damaged_record_does_not_spoil_its_batch(outbox, master):
    outbox.put([clip("p"), clip("q", 10)])
    outbox.db.execute("UPDATE outbox SET body = CAST(x'7bff' AS TEXT) WHERE seq = 1")
    ack = deliver(master, *(json.loads(body) for _, body in outbox.waiting(9)))
    assert ack.stored == [(2, 2)]
    assert len(ack.set_aside) == 1


def test_a_damaged_master_is_restored_and_a_bad_backup_is_refused(sqlite, tmp_path):
    deliver(sqlite, clip())
    backup = tmp_path / "backup.db"
    other = tmp_path / "other.db"
    shoalwatch("master", "backup", backup, "--db", tmp_path / "master.db")
    other.write_text("no longer a database" * 99)
    assert "not a database" in shoalwatch("master", "backup", other, "--db", tmp_path / "master.db", code=1).stderr
    assert "not a database" in shoalwatch("master", "restore", other, "--db", tmp_path / "master.db", code=1).stderr
    assert "other.db.damaged-1" in shoalwatch("master", "restore", backup, "--db", other).stdout
    assert rows(other, "SELECT id FROM clips") == query(sqlite, "SELECT id FROM clips") == [("c",)]
