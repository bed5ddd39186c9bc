"""What each release stored opens whole."""

import json
import shutil
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from harness.records import deliver, exported_text, query
from harness.rig import rows
from harness.support import table
from shoalwatch_agent.service.cameras.context import work_of
from shoalwatch_agent.service.cameras.file_memory import Entry
from shoalwatch_agent.service.cameras.ways import ways_of_0_1_0
from shoalwatch_agent.service.config import AgentConfig
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.identities import content_hash
from shoalwatch_sync.master.database import open_master
from shoalwatch_sync.notifications.local import LocalQueue
from shoalwatch_sync.records import RECORD
from shoalwatch_sync.support.config import read_config


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def counts(path):
    names = [name for (name,) in rows(path, "SELECT name FROM sqlite_schema WHERE type = 'table'")]
    return {name: rows(path, f'SELECT count(*) FROM "{name}"') for name in names}


def test_a_master_keeps_every_row_record_and_export(stored):
    before = counts(stored / "master.db")
    master = open_master(str(stored / "master.db"), write=True)
    assert before.items() <= counts(stored / "master.db").items()
    assert rows(stored / "master.db", "PRAGMA integrity_check") == [("ok",)]
    records = [RECORD.validate_json(zlib.decompress(body)) for (body,) in query(master, "SELECT body FROM records")]
    assert len({record.kind for record in records}) >= 4
    for name, text in json.loads((stored / "expected.json").read_text())["exports"].items():
        then = table(text)
        now = table(exported_text(master, name))
        assert then
        assert all(old.items() <= new.items() for old, new in zip(then, now, strict=True)), name


def test_a_record_keeps_its_hash_so_that_sending_it_again_changes_nothing(stored):
    for body, stored_hash in rows(stored / "master.db", "SELECT body, content_hash FROM records"):
        assert content_hash(RECORD.validate_json(zlib.decompress(body))) == stored_hash


def test_an_edge_database_still_sends_what_was_waiting(stored, master):
    with closing(Outbox(stored, check=True)) as outbox:
        assert outbox.damaged is None
        assert outbox.recalled("camera cam1") == {"learned": 1.5}
        numbers, bodies = zip(*outbox.waiting(1000), strict=True)
        assert [alert.id for alert in outbox.open_alerts()] == ["x"]
    assert list(numbers) == json.loads((stored / "expected.json").read_text())["waiting"]
    assert deliver(master, *map(json.loads, bodies)).stored == [(1, len(numbers))]


def test_a_devices_unsent_notice_still_waits(stored):
    with closing(LocalQueue(stored)) as local, local.opened() as queue:
        assert [entry.notice.title for entry in queue.waiting()] == ["WARNING: camera silent at reef, dead"]


@pytest.mark.parametrize(("setting", "is_done"), [("", True), ("clip_s = 60", False)])
def test_a_file_that_the_first_release_analysed_is_done_until_a_setting_changes(tmp_path, setting, is_done):
    then = json.loads((Path(__file__).parent / "watched-0.1.0.json").read_text())
    (tmp_path / "agent.toml").write_text(
        '[device]\nid = "reef"\n[site]\ntimezone = "Asia/Taipei"\n[uplink]\nurl = "mqtt://127.0.0.1"\n'
        f'[[cameras]]\nid = "c"\nsource = "footage"\n{setting}'
    )
    (work,) = work_of(read_config(tmp_path / "agent.toml", AgentConfig))
    ways = ways_of_0_1_0(work, [RECORD.validate_python(then["analysis"])])
    assert (Entry.model_validate(then["file"]).way in ways) == is_done
