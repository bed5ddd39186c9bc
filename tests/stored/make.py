"""Writes this version's edge database and master, with SIMULATED records of every kind, and what they export."""

import json
import sqlite3
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from harness.support import NOON, alert, analysis, deliver, exported_text
from shoalwatch.demo.history import farm, reef
from shoalwatch_explorer import accounts
from shoalwatch_explorer.exports.tables import TABLES
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.master import handling, jobs
from shoalwatch_sync.master.database import open_master, writing
from shoalwatch_sync.master.escalation import review
from shoalwatch_sync.master.evidence import request
from shoalwatch_sync.master.judging import judge
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.notifications.wording import reference
from shoalwatch_sync.records import Loss, Report

(folder := Path(__file__).parent / version("shoalwatch")).mkdir()
history, now = [*reef.reef_records(NOON), *farm.farm_records(NOON)], NOON.replace(tzinfo=None)
busy = next(r for r in history if r.kind == "clip" and r.behaviour and r.behaviour.events)
last_of_each_kind = {record.kind: record for record in history}
records = [
    *(record for record in history if record.kind in ("deployment", "analysis")),
    *(last_of_each_kind[kind] for kind in ("clip", "outage", "thumbnail")),
    busy,
    alert(simulated=True),
    Loss(id="l", simulated=True, what="windows", epoch="e", ranges=[(1, 4)], start=NOON, end=NOON),
    Report(id="r", simulated=True, state="applied", detail=""),
]
master = open_master(str(folder / "master.db"), write=True)
with closing(Outbox(folder)) as outbox:
    outbox.put(records, {"camera cam1": {"learned": 1.5}})
    entries = [json.loads(body) for _, body in outbox.waiting(1000)]
    ack = deliver(master, *entries, {"schema": 99, "kind": "tide"}, "not a record")
    outbox.acknowledge(ack.model_copy(update={"epoch": outbox.epoch, "stored": [(1, 3)], "set_aside": []}))
    waiting = [number for number, _ in outbox.waiting(1000)]
review(master, [Target(url="json://127.0.0.1:9")], 900, now)
with writing(master) as connection:
    judge(connection, ("reef", busy.id, busy.analysis), [busy.sightings[0].track], "rejected", None, "tester", now)
    handling.acknowledge(connection, reference("reef", "x"), "tester", now)
    request(connection, "reef", busy.id, "crops", now)
    accounts.put(connection, "tester", "staff", "only for this test")
    jobs.enlist(connection, analysis(), {"archive/a.mp4": "stamp"})
expected = {"waiting": waiting, "exports": {name: exported_text(master, name) for name in TABLES}}
(folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
master.dispose()
for name in ("edge.db", "master.db"):
    with closing(sqlite3.connect(folder / name)) as file:
        file.executescript("PRAGMA journal_mode = DELETE; PRAGMA page_size = 1024; VACUUM")
for lock in folder.glob("*.lock"):
    lock.unlink()
