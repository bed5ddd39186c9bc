"""The queue of notices, against targets that refuse, stall and recover."""

import base64
import time
from contextlib import closing
from threading import Event

from harness.records import alert
from harness.support import wait_for
from harness.webhook import Webhook
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.notifications.wording import reference

EXPLORER = "https://centre.example.org"


def critical(name):
    return alert(name, severity="critical", type="lethargy")


def test_a_notice_survives_a_dead_target_and_a_restart_and_is_sent_once(sending_to, tmp_path, webhook, caplog):
    target = Target(url=webhook.url.replace("//", "//user:hunter2@"))
    webhook.status = 500
    with sending_to(target, folder=tmp_path) as sender:
        sender.tell(alert(snapshot=base64.b64encode(b"jpeg").decode()))
        wait_for(lambda: webhook.refused >= 6)
    webhook.status = 200
    with sending_to(target, folder=tmp_path) as restarted:
        restarted.tell_and_wait(alert())

    (message,) = webhook.received
    assert base64.b64decode(message["attachments"][0]["base64"]) == b"jpeg"
    assert " days ago.\ndark\nBegan Sat 01 Jun 12:00 UTC" in message["message"].replace("\r", "")
    assert "hunter2" not in caplog.text
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.iterdir())


def test_a_flood_becomes_one_digest_with_a_link_for_each_alert_and_never_hides_a_critical_one(sending_to, webhook):
    flood = [alert(f"more{number}") for number in range(40)]
    with sending_to(Target(url=webhook.url), flood_s=3600) as sender:
        for number in range(5):
            sender.tell_and_wait(alert(f"first{number}"))
        for warning in flood:
            sender.tell(warning, explorer_url=EXPLORER)
        sender.tell(critical("urgent"))
        assert webhook.titles(6)[5:] == ["CRITICAL: lethargy at reef, cam1"]
        sender.dispatcher._flood_s = 0  # As if the hour had passed.
        sender.wait_until_all_is_sent()

    (digest,) = webhook.received[6:]
    for warning in flood:
        assert f"{EXPLORER}/alerts/{reference('reef', warning.id)}" in digest["message"]
    assert "shoalwatch" not in digest["message"]


def test_a_target_that_answers_late_gets_each_alert_once_and_holds_none_up(sending_to, webhook):
    release = Event()

    def answer(message):
        if "cannot see" in message["title"]:
            release.wait(60)
        return 200

    webhook.answer = answer
    with sending_to(Target(url=webhook.url)) as sender:
        sender.tell(alert("slow"))
        sender.tell(critical("quick"))
        assert webhook.titles(1) == ["CRITICAL: lethargy at reef, cam1"]
        time.sleep(5)  # Longer than Apprise waits unless it is told otherwise.
        release.set()
        sender.wait_until_all_is_sent()
    assert len(webhook.received) == 2


def test_what_stays_undelivered_is_told_to_the_other_targets_once(sending_to, webhook):
    with closing(Webhook()) as dead:
        dead.status = 500
        failing = Target(url=dead.url)
        with sending_to(failing, Target(url=webhook.url, sites=["elsewhere"]), undelivered_s=1) as sender:
            sender.tell(critical("x"))
            assert webhook.titles(1) == ["NOT DELIVERED: CRITICAL: lethargy at reef, cam1"]
            wait_for(lambda: not sender.dispatcher.is_cut_off)
            assert [entry.target for entry in sender.dispatcher.undelivered] == [failing.key]
            dead.status = 200
            sender.wait_until_all_is_sent()
    assert len(webhook.received) == 1
    assert len(dead.received) == 1


def test_an_alert_that_gets_worse_is_told_again(sending_to, webhook):
    with sending_to(Target(url=webhook.url)) as sender:
        for revision in (alert("x"), critical("x"), critical("x")):
            sender.tell_and_wait(revision)
    assert webhook.titles(2) == ["WARNING: cannot see at reef, cam1", "NOW CRITICAL: lethargy at reef, cam1"]
