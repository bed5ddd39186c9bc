"""Whatever is wrong with a target, critical alerts get through to it."""

import base64
from contextlib import closing
from threading import Event
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.records import NOON, alert
from harness.support import wait_for
from harness.webhook import Webhook
from shoalwatch_sync.notifications import queue
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.notifications.wording import reference

PICTURE = base64.b64encode(b"jpeg").decode()
FAULTS = ["none", "no pictures", "short texts only", "down at first", "stalls once", "refuses one alert"]


class Episode(NamedTuple):
    is_critical: bool
    has_picture: bool
    ends: bool

    def records(self, name):
        severity = "critical" if self.is_critical else "warning"
        raised = alert(name, severity=severity, snapshot=PICTURE if self.has_picture else None)
        return [raised, alert(name, complete=True, cleared=NOON)] if self.ends else [raised]


EPISODES = st.builds(Episode, is_critical=st.booleans(), has_picture=st.booleans(), ends=st.booleans())


class FaultyService:
    """It answers for a webhook. One that stalls does so until `release` is set."""

    def __init__(self, fault):
        self.fault = fault
        self.tries = 0
        self.release = Event()
        self.never_taken = {reference("reef", "0")} if fault == "refuses one alert" else set()

    def answer(self, message):
        self.tries += 1
        if self.fault == "stalls once" and self.tries == 1:
            self.release.wait(60)
        return 400 if self._refuses(message) else 200

    def _refuses(self, message):
        if self.fault == "no pictures":
            return bool(message["attachments"])
        if self.fault == "short texts only":
            return len(message["message"]) > 140
        if self.fault == "down at first":
            return self.tries <= 7
        return any(name in message["message"] for name in self.never_taken)


@pytest.fixture
def without_pauses(monkeypatch):
    monkeypatch.setattr(queue, "_LONGEST_RETRY_S", 0.05)
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.request_rate_per_sec", 0)


def texts_about(webhook, name):
    texts = [f"{message['title']} {message['message']}" for message in webhook.received]
    return [text for text in texts if name in text]


def send_all_that_can_be_taken(sender, service):
    def is_done():
        sender.hurry()
        return {entry.notice.reference for entry in sender.waiting()} <= service.never_taken

    service.release.set()
    wait_for(is_done)
    sender.close(patience_s=0)


@pytest.mark.usefixtures("without_pauses")
@settings(max_examples=25)
@given(fault=st.sampled_from(FAULTS), episodes=st.lists(EPISODES, min_size=1, max_size=9), at_once=st.booleans())
def test_every_critical_alert_gets_through_once_and_never_after_its_end(sending_to, fault, episodes, at_once):
    records = []
    for number, episode in enumerate(episodes):
        records += episode.records(str(number))
    service = FaultyService(fault)

    with closing(Webhook()) as webhook:
        webhook.answer = service.answer
        sender = sending_to(Target(url=webhook.url), flood_s=0)
        if at_once:
            sender.tell_at_once(records)
        else:
            for record in records:
                sender.tell(record)
        if fault == "stalls once":
            wait_for(lambda: service.tries)
            sender.tell(alert("meanwhile", severity="critical"))
            wait_for(lambda: texts_about(webhook, reference("reef", "meanwhile")))
        send_all_that_can_be_taken(sender, service)

    critical = {reference("reef", record.id) for record in records if record.severity == "critical"}
    for name in critical - service.never_taken:
        texts = texts_about(webhook, name)
        assert 1 <= len(texts) <= 2
        outside_digests = [text for text in texts if "alert notices" not in text]
        assert len([text for text in outside_digests if "CRITICAL" in text]) <= 1
        says_cleared = ["Cleared" in text for text in outside_digests]
        assert says_cleared == sorted(says_cleared)
