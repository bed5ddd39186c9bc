"""What each release stored opens whole."""

import json
import shutil
import zlib
from contextlib import closing
from pathlib import Path
from typing import get_args

import pytest

from rig import rows
from shoalwatch_sync.master.database import open_master
from shoalwatch_sync.outbox import Outbox
from shoalwatch_sync.records import RECORD, Record, content_hash
from support import deliver, exported_text, query, table


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def counts(path):
    names = [name for (name,) in rows(path, "SELECT name FROM sqlite_schema WHERE type = 'table'")]
    return {name: rows(path, f'SELECT count(*) FROM "{name}"') for name in names}


def test_a_master_keeps_every_row_record_and_export(stored):
    before, master = counts(stored / "master.db"), open_master(str(stored / "master.db"), write=True)
    assert before.items() <= counts(stored / "master.db").items()
    records = [RECORD.validate_json(zlib.decompress(body)) for (body,) in query(master, "SELECT body FROM records")]
    assert set(map(type, records)) == set(get_args(Record))
    for name, text in json.loads((stored / "expected.json").read_text())["exports"].items():
        then, now = table(text), table(exported_text(master, name))
        assert then
        assert all(old.items() <= new.items() for old, new in zip(then, now, strict=True)), name


def test_a_record_keeps_its_hash_so_that_sending_it_again_changes_nothing(stored):
    for body, stored_hash in rows(stored / "master.db", "SELECT body, content_hash FROM records"):
        assert content_hash(RECORD.validate_json(zlib.decompress(body))) == stored_hash


def test_an_edge_database_still_sends_what_was_waiting(stored, master):
    with closing(Outbox(stored, check=True)) as outbox:
        assert (outbox.damaged, outbox.recalled("camera cam1")) == (None, {"learned": 1.5})
        numbers, bodies = zip(*outbox.waiting(1000), strict=True)
        assert [alert.id for alert in outbox.open_alerts()] == ["x"]
    assert list(numbers) == json.loads((stored / "expected.json").read_text())["waiting"]
    assert deliver(master, *map(json.loads, bodies)).stored == [(1, len(numbers))]
