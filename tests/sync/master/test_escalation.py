"""Who is told what about an alert at the centre, and when."""

from datetime import timedelta
from functools import partial

import pytest

from harness.records import NOON, alert, deliver, place_of, query
from harness.support import shoalwatch, wait_for
from shoalwatch_sync.master import handling
from shoalwatch_sync.master.database import utc_now, writing
from shoalwatch_sync.master.escalation import queue_due_notices
from shoalwatch_sync.master.intake import receive
from shoalwatch_sync.master.notices import opened_queue
from shoalwatch_sync.notifications.dispatcher import Dispatcher
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.notifications.wording import reference
from shoalwatch_sync.records import Deployment
from shoalwatch_sync.wire.protocol import Batch

ESCALATE_AFTER_S = 15 * 60
NORTH = Deployment(
    id="d", camera="cam1", profile="tank", site="North", timezone="Asia/Taipei", latitude=None, longitude=None
)
THE_ALERT = reference("reef", "x")
ITS_CAMERA = "reef/cam1"
ITS_END = alert(complete=True, cleared=NOON + timedelta(hours=1))


class Escalation:
    """The centre's handling of alerts, by a clock that the test moves on. Each target is a path of one webhook."""

    def __init__(self, master, webhook):
        self.now = utc_now()
        self._master = master
        self._webhook = webhook
        self.notify(day={})

    def notify(self, **settings_by_name):
        self._targets = [
            Target(url=self._webhook.url + name, **settings) for name, settings in settings_by_name.items()
        ]
        open_queue = partial(opened_queue, self._master)
        self._dispatcher = Dispatcher(open_queue, self._targets, wake=lambda: None, flood_s=0)

    def told_after(self, minutes):
        """Who is told what, as the target's name and the notice's heading, once that much more time has passed."""
        self.now += timedelta(minutes=minutes)
        self._webhook.received.clear()
        self.send_until(lambda: not query(self._master, "SELECT 1 FROM notices WHERE sent_s IS NULL"))
        told = []
        for message in self._webhook.received:
            heading, _, _ = message["title"].partition(":")
            told.append(f"{message['path'].strip('/')}: {heading}")
        return sorted(told)

    def send_until(self, condition):
        def holds_after_a_turn():
            self._dispatcher.turn()
            return condition()

        queue_due_notices(self._master, self._targets, ESCALATE_AFTER_S, self.now)
        wait_for(holds_after_a_turn)

    def states(self):
        with self._master.connect() as connection:
            return [row.state for row in connection.execute(handling.alert_list(self.now))]


@pytest.fixture
def escalation(master, webhook):
    deliver(master, NORTH)
    return Escalation(master, webhook)


def test_an_unanswered_alert_escalates_once_and_everyone_told_hears_it_clear(escalation, master):
    escalation.notify(day={}, boss={"escalation": True})
    deliver(master, alert())
    assert escalation.told_after(minutes=0) == ["day: WARNING"]
    assert escalation.told_after(minutes=14) == []
    assert escalation.states() == ["raised"]

    assert escalation.told_after(minutes=2) == ["boss: NOBODY HAS ANSWERED", "day: NOBODY HAS ANSWERED"]
    assert escalation.told_after(minutes=60) == []
    assert escalation.states() == ["escalated"]

    deliver(master, ITS_END)
    assert escalation.told_after(minutes=0) == ["boss: Cleared", "day: Cleared"]
    assert escalation.told_after(minutes=60) == []
    assert escalation.states() == ["cleared"]


def test_an_acknowledged_alert_does_not_escalate_and_keeps_who_answered(escalation, master):
    deliver(master, alert())
    escalation.told_after(minutes=0)
    with writing(master) as connection:
        handling.acknowledge(connection, THE_ALERT, "night shift", escalation.now)
        handled = handling.acknowledge(connection, THE_ALERT, "day shift", escalation.now)
    assert handled.acknowledged_by == "night shift"
    deliver(master, alert(revision=1))
    assert escalation.told_after(minutes=60) == []
    assert escalation.states() == ["acknowledged"]


@pytest.mark.parametrize("what", [THE_ALERT, ITS_CAMERA])
def test_a_shelved_alert_is_silent_and_then_told_again(escalation, master, what):
    deliver(master, alert())
    escalation.told_after(minutes=0)
    with writing(master) as connection:
        handling.shelve(connection, what, escalation.now + timedelta(hours=1), "night shift", escalation.now)
    assert escalation.told_after(minutes=59) == []
    assert escalation.states() == ["shelved"]
    assert escalation.told_after(minutes=2) == ["day: STILL OPEN"]
    assert escalation.told_after(minutes=1) == []
    assert escalation.states() == ["raised"]


@pytest.mark.parametrize("answer", ["acknowledged", THE_ALERT, ITS_CAMERA])
def test_an_alert_that_gets_worse_is_told_again_and_escalates_whatever_was_said_before(escalation, master, answer):
    escalation.notify(day={}, sms={"severity": "critical"}, boss={"escalation": True})
    deliver(master, alert())
    assert escalation.told_after(minutes=0) == ["day: WARNING"]
    with writing(master) as connection:
        if answer == "acknowledged":
            handling.acknowledge(connection, THE_ALERT, "night shift", escalation.now)
        else:
            handling.shelve(connection, answer, escalation.now + timedelta(days=1), "night shift", escalation.now)
    for _ in range(2):
        deliver(master, alert(revision=1, severity="critical"))
    assert escalation.told_after(minutes=1) == ["day: NOW CRITICAL", "sms: NOW CRITICAL"]
    assert escalation.states() == ["raised"]
    assert len(escalation.told_after(minutes=16)) == 3


def test_a_critical_alert_that_is_nobodys_concern_goes_to_everybody(escalation, master):
    escalation.notify(east={"sites": ["East"]}, south={"sites": ["South"]})
    deliver(master, alert("w"), alert("c", severity="critical"))
    assert escalation.told_after(minutes=0) == ["east: CRITICAL", "south: CRITICAL"]


def test_an_undelivered_notice_is_shown_beside_its_alert(escalation, master, webhook):
    webhook.status = 500
    deliver(master, alert())
    escalation.send_until(lambda: query(master, "SELECT 1 FROM notices WHERE failures > 0"))
    assert "NOT DELIVERED to 1" in shoalwatch("alerts", "list", "--db", place_of(master)).stdout


def test_alerts_are_routed_by_site_and_severity(escalation, master):
    escalation.notify(north={"sites": ["north"]}, south={"sites": ["South"]}, sms={"severity": "critical"})
    deliver(master, alert("w"), alert("c", severity="critical"))
    assert escalation.told_after(minutes=0) == ["north: CRITICAL", "north: WARNING", "sms: CRITICAL"]


def test_an_alert_that_arrives_after_it_ended_is_told_once_in_site_time(escalation, master, webhook):
    deliver(master, alert(), ITS_END)
    assert escalation.told_after(minutes=0) == ["day: Cleared"]
    assert "Began Sat 01 Jun 20:00 CST, ended Sat 01 Jun 21:00 CST" in webhook.received[0]["message"]


def test_alerts_of_an_outbox_that_is_gone_are_closed(escalation, master):
    deliver(master, alert())
    escalation.told_after(minutes=0)
    receive(master, "reef", Batch(epoch="new", batch="b", records=[]))
    assert escalation.told_after(minutes=60) == []
    assert escalation.states() == ["cleared"]
    assert query(master, "SELECT cleared FROM alerts") == [(None,)]
