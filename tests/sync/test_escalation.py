"""Who is told what about an alert at the centre, and when."""

from datetime import timedelta
from functools import partial

import pytest

from harness.support import NOON, alert, deliver, place_of, query, shoalwatch, wait_for
from shoalwatch_sync.master import handling
from shoalwatch_sync.master.database import utc_now, writing
from shoalwatch_sync.master.escalation import review
from shoalwatch_sync.master.intake import receive
from shoalwatch_sync.master.notices import opened_queue
from shoalwatch_sync.notifications.dispatcher import Dispatcher
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.notifications.wording import reference
from shoalwatch_sync.records import Deployment
from shoalwatch_sync.wire.protocol import Batch

NORTH = Deployment(
    id="d", camera="cam1", profile="tank", site="North", timezone="Asia/Taipei", latitude=None, longitude=None
)


class Desk:
    def __init__(self, master, webhook, *targets):
        self.master, self.webhook, self.now = master, webhook, utc_now()
        self.targets = [Target(url=webhook.url + path, **options) for path, options in targets or [("", {})]]
        self.dispatcher = Dispatcher(partial(opened_queue, master), self.targets, lambda: None, flood_s=0)
        deliver(master, NORTH)

    def after(self, minutes):
        """What is sent, as path and first word, once that much more time has passed."""
        self.now += timedelta(minutes=minutes)
        self.webhook.received.clear()
        review(self.master, self.targets, 900, self.now)
        wait_for(lambda: self.dispatcher.turn() or not query(self.master, "SELECT 1 FROM notices WHERE sent_s IS NULL"))
        return sorted(message["path"].strip("/") + message["title"].split(":")[0] for message in self.webhook.received)

    def state(self):
        with self.master.connect() as connection:
            return [row.state for row in connection.execute(handling.alert_list(self.now))]


@pytest.fixture
def desk(master, webhook):
    return lambda *targets: Desk(master, webhook, *targets)


def test_an_unanswered_alert_escalates_once_and_everyone_told_hears_it_clear(desk, master):
    staff = desk(("day", {}), ("boss", {"escalation": True}))
    deliver(master, alert())
    assert (staff.after(0), staff.after(14), staff.state()) == (["dayWARNING"], [], ["raised"])
    assert (staff.after(2), staff.after(60), staff.state()) == (
        ["bossNOBODY HAS ANSWERED", "dayNOBODY HAS ANSWERED"],
        [],
        ["escalated"],
    )
    deliver(master, alert(complete=True, cleared=NOON + timedelta(hours=1)))
    assert (staff.after(0), staff.after(60), staff.state()) == (["bossCleared", "dayCleared"], [], ["cleared"])


def test_an_acknowledged_alert_does_not_escalate_and_keeps_who_answered(desk, master):
    staff = desk()
    deliver(master, alert())
    staff.after(0)
    with writing(master) as connection:
        for name in ("night shift", "day shift"):
            handled = handling.acknowledge(connection, reference("reef", "x"), name, staff.now)
    deliver(master, alert(revision=1))
    assert (handled.acknowledged_by, staff.after(60), staff.state()) == ("night shift", [], ["acknowledged"])


@pytest.mark.parametrize("what", [reference("reef", "x"), "reef/cam1"])
def test_a_shelved_alert_is_silent_and_then_told_again(desk, master, what):
    staff = desk()
    deliver(master, alert())
    staff.after(0)
    with writing(master) as connection:
        handling.shelve(connection, what, staff.now + timedelta(hours=1), "night shift", staff.now)
    assert (staff.after(59), staff.state()) == ([], ["shelved"])
    assert (staff.after(2), staff.after(1), staff.state()) == (["STILL OPEN"], [], ["raised"])


@pytest.mark.parametrize("answer", ["acknowledged", reference("reef", "x"), "reef/cam1"])
def test_an_alert_that_gets_worse_is_told_again_and_escalates_whatever_was_said_before(desk, master, answer):
    staff = desk(("day", {}), ("sms", {"severity": "critical"}), ("boss", {"escalation": True}))
    deliver(master, alert())
    assert staff.after(0) == ["dayWARNING"]
    with writing(master) as connection:
        if answer == "acknowledged":
            handling.acknowledge(connection, reference("reef", "x"), "night shift", staff.now)
        else:
            handling.shelve(connection, answer, staff.now + timedelta(days=1), "night shift", staff.now)
    for _ in range(2):
        deliver(master, alert(revision=1, severity="critical"))
    assert staff.after(1) == ["dayNOW CRITICAL", "smsNOW CRITICAL"]
    assert staff.state() == ["raised"]
    assert len(staff.after(16)) == 3


def test_a_critical_alert_that_is_nobodys_concern_goes_to_everybody(desk, master):
    staff = desk(("east", {"sites": ["East"]}), ("south", {"sites": ["South"]}))
    deliver(master, alert("w"), alert("c", severity="critical"))
    assert staff.after(0) == ["eastCRITICAL", "southCRITICAL"]


def test_an_undelivered_notice_is_shown_beside_its_alert(desk, master, webhook):
    staff = desk()
    webhook.status = 500
    deliver(master, alert())
    review(master, staff.targets, 900, staff.now)
    wait_for(lambda: staff.dispatcher.turn() or query(master, "SELECT 1 FROM notices WHERE failures > 0"))
    assert "NOT DELIVERED to 1" in shoalwatch("alerts", "list", "--db", place_of(master)).stdout


def test_alerts_are_routed_by_site_and_severity(desk, master):
    staff = desk(("north", {"sites": ["north"]}), ("south", {"sites": ["South"]}), ("sms", {"severity": "critical"}))
    deliver(master, alert("w"), alert("c", severity="critical"))
    assert staff.after(0) == ["northCRITICAL", "northWARNING", "smsCRITICAL"]


def test_an_alert_that_arrives_after_it_ended_is_told_once_in_site_time(desk, master):
    staff = desk()
    deliver(master, alert(), alert(complete=True, cleared=NOON + timedelta(hours=1)))
    assert staff.after(0) == ["Cleared"]
    assert "Began Sat 01 Jun 20:00 CST, ended Sat 01 Jun 21:00 CST" in staff.webhook.received[0]["message"]


def test_alerts_of_an_outbox_that_is_gone_are_closed(desk, master):
    staff = desk()
    deliver(master, alert())
    staff.after(0)
    receive(master, "reef", Batch(epoch="new", batch="b", records=[]))
    assert (staff.after(60), staff.state()) == ([], ["cleared"])
    assert query(master, "SELECT cleared FROM alerts") == [(None,)]
