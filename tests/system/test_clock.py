"""Only the device's system clock is faked. The collector's is true."""

import json
import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import pytest

from harness.cameras import MjpegCamera
from harness.records import alert, clip
from harness.rig import rows
from harness.support import wait_for
from shoalwatch_agent.service import clock
from shoalwatch_sync.edge.clock_reading import Reading
from shoalwatch_sync.edge.uplink import Answer
from shoalwatch_sync.wire.protocol import Ack

DAY_S = 86400


@pytest.fixture
def system(monkeypatch):
    """Set `system.error_s` to make the clock wrong."""

    class System:
        error_s = 0

    true_offset_s = clock._system_offset_s
    monkeypatch.setattr(clock, "_system_offset_s", lambda: true_offset_s() + System.error_s)
    monkeypatch.setattr("shoalwatch_agent.service.ntp.SET_BY_TIMESYNCD", Path("/no/ntp"))
    monkeypatch.setattr("shoalwatch_agent.service.ntp.ASK_THE_KERNEL", ["echo", "no"])
    return System


def test_clips_from_a_wrong_and_jumping_clock_are_flagged_and_then_corrected(site, system):
    def queued():
        bodies = rows(site.edge / "edge.db", "SELECT body FROM outbox WHERE identity GLOB 'clip/*' ORDER BY identity")
        return [json.loads(body) for (body,) in bodies]

    system.error_s = -14 * DAY_S
    began = datetime.now(UTC)
    site.configure(site.keep(MjpegCamera()).url)
    site.agent()
    (first,) = wait_for(queued)
    assert first["time_in_doubt"]
    assert (began - datetime.fromisoformat(first["start"])).days in (13, 14)
    system.error_s = -13 * DAY_S
    time.sleep(3)
    system.error_s = -20 * DAY_S
    wait_for(lambda: len(queued()) > 1)
    starts = [datetime.fromisoformat(record["start"]) for record in queued()]
    assert (starts[1] - starts[0]).total_seconds() == pytest.approx(10, abs=0.01)
    assert all(record["time_in_doubt"] for record in queued())

    site.centre()
    clips = site.until("SELECT start, duration_s, time_in_doubt, time_source FROM clips ORDER BY offset_s", 3)
    starts = [datetime.fromisoformat(f"{row[0]}Z") for row in clips]
    assert timedelta(0) < starts[0] - began < timedelta(seconds=8)
    assert all(abs((later - earlier).total_seconds() - 10) < 0.01 for earlier, later in pairwise(starts))
    assert {row[1:] for row in clips} == {(10, False, "collector")}
    assert site.until("SELECT type FROM alerts") == [("clock-wrong",)]
    system.error_s = 0
    site.until("SELECT type FROM alerts WHERE cleared IS NOT NULL")


def test_after_a_reboot_an_unchecked_clock_does_not_go_back(system):
    before = clock.Clock(None).saved()
    system.error_s = -14 * DAY_S
    after = clock.Clock(before.model_copy(update={"reading": Reading("another", 0, "confirmed")}))
    assert after.reading.state == "unconfirmed"
    assert after.reading.offset_s + time.monotonic() >= before.now_s - 0.001


def test_the_clock_is_stored_as_the_first_release_stored_it(outbox):
    stored = {"reading": ["boot", 5.0, "confirmed"], "system_s": 6.0, "now_s": 7.0}
    outbox.put([], {"clock": stored})
    saved = outbox.recall(clock.SAVED_CLOCK)
    assert saved.reading == Reading("boot", 5.0, "confirmed")
    assert clock.SAVED_CLOCK.note(saved) == {"clock": stored}


def test_chrony_confirms_the_clock_as_systemds_own_client_does(system, monkeypatch):
    assert clock.Clock(None).reading.state == "unconfirmed"
    monkeypatch.setattr("shoalwatch_agent.service.ntp.ASK_THE_KERNEL", ["echo", "yes"])
    own = clock.Clock(None)

    def is_confirmed():
        own.check()
        return own.reading.state != "unconfirmed"

    wait_for(is_confirmed)
    assert own.reading.state == "synchronised"


def test_a_slow_answer_does_not_move_a_good_clock(system):
    device = clock.Clock(None)
    now_s = time.monotonic()
    device.hear(Answer(sent_s=now_s - 40, heard_s=now_s, now_s=time.time() - 39))
    assert device.reading.state == "confirmed"
    assert device.error_s == 0


def test_a_record_from_an_earlier_boot_stays_in_doubt():
    record = clip(**Reading("old", 1e9, "unconfirmed").stamped("start"))
    assert Reading("new", 2e9, "confirmed").retimed(record) == record


def test_only_the_times_read_from_the_doubtful_clock_are_corrected():
    sure = Reading("b", 1e9, "confirmed")
    wrong = Reading("b", 1e9 + 3600, "unconfirmed")
    raised = alert(raised=sure.at(5000), **sure.stamped("raised"))
    ended = sure.retimed(wrong.ended(raised, wrong.at(5060)))
    assert ended.raised == sure.at(5000)
    assert ended.cleared == sure.at(5060)
    assert not ended.time_in_doubt


def test_no_jump_of_the_clock_purges_early(outbox, monkeypatch):
    outbox.put([clip()])
    outbox.acknowledge(Ack(epoch=outbox.epoch, batch="b", generation="g", now_s=1, stored=[(1, 1)]))
    monkeypatch.setattr(time, "time", lambda: 1e10)
    outbox.purge(DAY_S)
    assert outbox.db["outbox"].count == 1
