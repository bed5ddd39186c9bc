"""Writes this version's edge database and master, with SIMULATED records of every kind, and what they export.

Run it from the repository's root, as `python -m tests.stored.make`.
"""

import json
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from harness.records import NOON, alert, analysis, deliver, exported_text
from shoalwatch.demo.history import farm, reef
from shoalwatch_explorer import accounts
from shoalwatch_explorer.exports.tables import TABLES
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.master import handling, jobs
from shoalwatch_sync.master.database import open_master, writing
from shoalwatch_sync.master.escalation import queue_due_notices
from shoalwatch_sync.master.evidence import request
from shoalwatch_sync.master.judging import judge
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.notifications.wording import reference
from shoalwatch_sync.records import Loss, Report

_NOW = NOON.replace(tzinfo=None)


def clip_with_events(history):
    return next(record for record in history if record.kind == "clip" and record.behaviour and record.behaviour.events)


def records_of_every_kind(history):
    last_of_each_kind = {record.kind: record for record in history}
    return [
        *(record for record in history if record.kind in ("deployment", "analysis")),
        *(last_of_each_kind[kind] for kind in ("clip", "outage", "thumbnail")),
        clip_with_events(history),
        alert(simulated=True),
        Loss(id="l", simulated=True, what="windows", epoch="e", ranges=[(1, 4)], start=NOON, end=NOON),
        Report(id="r", simulated=True, state="applied", detail=""),
    ]


def send(records, folder, master):
    """The master gets them all, but only the first three are acknowledged. Gives the numbers of those that wait."""
    with closing(Outbox(folder)) as outbox:
        outbox.put(records, {"camera cam1": {"learned": 1.5}})
        entries = [json.loads(body) for _, body in outbox.waiting(1000)]
        ack = deliver(master, *entries, {"schema": 99, "kind": "tide"}, "not a record")
        outbox.acknowledge(ack.model_copy(update={"epoch": outbox.epoch, "stored": [(1, 3)], "set_aside": []}))
        return [number for number, _ in outbox.waiting(1000)]


def use(master, clip):
    """Fill the tables that people and the centre's own services write."""
    queue_due_notices(master, [Target(url="json://127.0.0.1:9")], 900, _NOW)
    with writing(master) as connection:
        key = ("reef", clip.id, clip.analysis)
        judge(connection, key, [clip.sightings[0].track], "rejected", None, "tester", _NOW)
        handling.acknowledge(connection, reference("reef", "x"), "tester", _NOW)
        request(connection, "reef", clip.id, "crops", _NOW)
        accounts.put(connection, "tester", "staff", "only for this test")
        jobs.enlist(connection, analysis(), {"archive/a.mp4": "stamp"})


def shrink(folder):
    """Each database becomes one small file, fit to be committed."""
    for name in ("edge.db", "master.db"):
        with closing(sqlite3.connect(folder / name)) as file:
            file.executescript("PRAGMA journal_mode = DELETE; PRAGMA page_size = 1024; VACUUM")
    for lock in folder.glob("*.lock"):
        lock.unlink()


def make(folder):
    folder.mkdir()
    history = [*reef.reef_records(NOON), *farm.farm_records(NOON)]
    master = open_master(str(folder / "master.db"), write=True)
    waiting = send(records_of_every_kind(history), folder, master)
    use(master, clip_with_events(history))
    expected = {"waiting": waiting, "exports": {name: exported_text(master, name) for name in TABLES}}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    master.dispose()
    shrink(folder)


if __name__ == "__main__":
    make(Path(__file__).parent / version("shoalwatch"))
