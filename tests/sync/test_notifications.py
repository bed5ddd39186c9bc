"""The one queue of notices, against targets that refuse, stall and recover."""

import base64
import email
import email.policy
import json
import time
from contextlib import closing
from threading import Event

import pytest
import requests
from aiosmtpd.controller import Controller
from apprise.plugins.pushover import NotifyPushover
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.rig import QUIET, listening
from harness.support import NOON, Webhook, alert, program, shoalwatch, wait_for
from shoalwatch.demo.broker import free_port
from shoalwatch_sync.notifications import queue as queue_module
from shoalwatch_sync.notifications.local import NoticeSender
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.notifications.wording import Place, reference

REEF = Place("reef")
PICTURE = base64.b64encode(b"jpeg").decode()


def critical(name, **changes):
    return alert(name, **{"severity": "critical", "type": "lethargy"} | changes)


def cleared(name):
    return alert(name, complete=True, cleared=NOON)


def tell_at_once(notifier, alerts, explorer_url=None):
    with notifier.queue.opened():  # It keeps the sending thread waiting.
        for one in alerts:
            notifier.tell(one, REEF, explorer_url)


def all_sent(notifier):
    with notifier.queue.opened() as queue:
        return not queue.waiting()


def test_a_notice_survives_a_dead_target_and_a_restart_and_is_sent_once(tmp_path, webhook, caplog):
    target = Target(url=webhook.url.replace("//", "//user:hunter2@"))
    webhook.status = 500
    with closing(NoticeSender(tmp_path, [target])) as first:
        first.tell(alert(snapshot=PICTURE), REEF)
        wait_for(lambda: webhook.refused >= 6)
    webhook.status = 200
    with closing(NoticeSender(tmp_path, [target])) as second:
        second.tell(alert(), REEF)
        wait_for(lambda: all_sent(second))
    (message,) = webhook.received
    assert base64.b64decode(message["attachments"][0]["base64"]) == b"jpeg"
    assert " days ago.\ndark\nBegan Sat 01 Jun 12:00 UTC" in message["message"].replace("\r", "")
    assert "hunter2" not in caplog.text
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.iterdir())


def test_a_flood_becomes_one_digest_with_a_link_for_each_alert_and_never_hides_a_critical_one(webhook):
    with closing(NoticeSender(None, [Target(url=webhook.url)], flood_s=3600)) as notifier:
        for k in range(5):
            notifier.tell(alert(f"first{k}"), REEF)
            wait_for(lambda: all_sent(notifier))
        for k in range(40):
            notifier.tell(alert(f"more{k}"), REEF, "https://centre.example.org")
        notifier.tell(critical("urgent"), REEF)
        assert webhook.titles(6)[5:] == ["CRITICAL: lethargy at reef, cam1"]
        notifier.dispatcher._flood_s = 0
        wait_for(lambda: all_sent(notifier))
    (digest,) = (message["message"] for message in webhook.received[6:])
    assert all(f"https://centre.example.org/alerts/{reference('reef', f'more{k}')}" in digest for k in range(40))
    assert "shoalwatch" not in digest


def test_a_target_that_answers_late_gets_each_alert_once_and_holds_none_up(webhook):
    release = Event()
    webhook.answer = lambda message: release.wait(60) and 200 if "cannot see" in message["title"] else 200
    with closing(NoticeSender(None, [Target(url=webhook.url)])) as notifier:
        notifier.tell(alert("slow"), REEF)
        notifier.tell(critical("quick"), REEF)
        assert webhook.titles(1) == ["CRITICAL: lethargy at reef, cam1"]
        time.sleep(5)  # Longer than Apprise waits unless it is told otherwise.
        release.set()
        wait_for(lambda: all_sent(notifier))
    assert len(webhook.received) == 2


def test_what_stays_undelivered_is_told_to_the_other_targets_once(webhook):
    with closing(Webhook()) as dead:
        dead.status = 500
        targets = [Target(url=dead.url), Target(url=webhook.url, sites=["elsewhere"])]
        with closing(NoticeSender(None, targets, undelivered_s=1)) as notifier:
            notifier.tell(critical("x"), REEF)
            assert webhook.titles(1) == ["NOT DELIVERED: CRITICAL: lethargy at reef, cam1"]
            wait_for(lambda: not notifier.dispatcher.is_cut_off)
            assert [entry.target for entry in notifier.dispatcher.undelivered] == [targets[0].key]
            dead.status = 200
            wait_for(lambda: all_sent(notifier))
    assert len(webhook.received) == len(dead.received) == 1


def test_an_alert_that_gets_worse_is_told_again(webhook):
    with closing(NoticeSender(None, [Target(url=webhook.url)])) as notifier:
        for revision in (alert(), critical("x"), critical("x")):
            notifier.tell(revision, REEF)
            wait_for(lambda: all_sent(notifier))
    assert [title.partition(":")[0] for title in webhook.titles(2)] == ["WARNING", "NOW CRITICAL"]


def test_many_critical_alerts_are_split_to_pushovers_limit_and_keep_their_priority(webhook, monkeypatch):
    monkeypatch.setattr(NotifyPushover, "notify_url", webhook.url.replace("json", "http"))
    webhook.answer = lambda message: 200 if len(message["message"]) <= 1024 else 400
    with closing(NoticeSender(None, [Target(url=f"pover://{'u' * 30}@{'t' * 30}")])) as notifier:
        tell_at_once(notifier, [critical(str(k), message="The fish have slowed. " * 4) for k in range(8)])
        wait_for(lambda: all_sent(notifier))
    told = "".join(message["message"] for message in webhook.received)
    assert (webhook.refused, len(webhook.received)) == (0, 2)
    assert [told.count(reference("reef", str(k))) for k in range(8)] == [1] * 8
    assert {message["priority"] for message in webhook.received} == {"1"}


def test_a_real_ntfy_server_that_takes_no_pictures_gets_every_alert_with_its_priority(tmp_path, spawn):
    port = free_port()
    (tmp_path / "server.yml").write_text(f"listen-http: 127.0.0.1:{port}\n")
    spawn([program("ntfy"), "serve", "--config", tmp_path / "server.yml"], **QUIET)
    wait_for(lambda: listening(port))
    url = f"ntfy://127.0.0.1:{port}/tanks?mode=private"
    with closing(NoticeSender(None, [Target(url=url)])) as notifier:
        for one in (alert("w", snapshot=PICTURE), critical("c", snapshot=PICTURE), cleared("w")):
            notifier.tell(one, Place("reef", "Bodø"))
            wait_for(lambda: all_sent(notifier))
    (tmp_path / "targets.toml").write_text(f'[[notify]]\nurl = "{url}"')
    assert "only without its picture" in shoalwatch("alerts", "test", "--config", tmp_path / "targets.toml").stdout
    with requests.Session() as session:
        session.trust_env = False
        lines = session.get(f"http://127.0.0.1:{port}/tanks/json?poll=1").text.splitlines()
    assert [(message["title"], message.get("priority", 3)) for message in map(json.loads, lines)] == [
        ("WARNING: cannot see at Bodø, cam1", 3),
        ("CRITICAL: lethargy at Bodø, cam1", 5),
        ("Cleared: cannot see at Bodø, cam1", 2),
        ("Shoalwatch test", 3),
    ]


def test_a_real_mail_server_gets_a_small_picture_and_the_text_of_one_that_is_too_large():
    mails = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    server = Controller(Handler(), "127.0.0.1", free_port(), data_size_limit=8000, ready_timeout=60)
    server.start()
    try:
        url = f"mailto://127.0.0.1:{server.port}?from=centre@example.org&to=staff@example.org"
        with closing(NoticeSender(None, [Target(url=url)])) as notifier:
            for one in (alert("w", snapshot=PICTURE), critical("c", snapshot="A" * 16000)):
                notifier.tell(one, REEF)
                wait_for(lambda: all_sent(notifier))
    finally:
        server.stop()
    assert [(mail["Subject"], mail["X-Priority"], len(list(mail.iter_attachments()))) for mail in mails] == [
        ("WARNING: cannot see at reef, cam1", None, 1),
        ("CRITICAL: lethargy at reef, cam1", "1", 0),
    ]


TEMPERS = st.sampled_from(["takes all", "no pictures", "short texts only", "down at first", "stalls once", "hates one"])


@settings(max_examples=25)
@given(TEMPERS, st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans()), min_size=1, max_size=9), st.booleans())
def test_every_critical_alert_gets_through_once_and_never_after_its_end(temper, alerts, at_once):
    tries, release = [], Event()
    hated = reference("reef", "0") if temper == "hates one" else None

    def answer(message):
        tries.append(message)
        if temper == "stalls once" and len(tries) == 1:
            release.wait(60)
        refuses = {
            "no pictures": bool(message["attachments"]),
            "short texts only": len(message["message"]) > 140,
            "down at first": len(tries) <= 7,
            "hates one": hated and hated in message["message"],
        }
        return 400 if refuses.get(temper) else 200

    records = []
    for k, (is_critical, has_picture, ends) in enumerate(alerts):
        severity = "critical" if is_critical else "warning"
        records += [alert(str(k), severity=severity, snapshot=PICTURE if has_picture else None)]
        records += [cleared(str(k))] * ends
    wanted = {reference("reef", str(k)) for k, (is_critical, _, _) in enumerate(alerts) if is_critical} - {hated}

    def told(name):
        return [text for m in webhook.received if name in (text := f"{m['title']} {m['message']}")]

    def only_hopeless_ones_wait():
        with notifier.queue.opened() as queue:
            return not {entry.notice.reference for entry in queue.waiting()} - {hated}

    with closing(Webhook()) as webhook, pytest.MonkeyPatch.context() as patch:
        patch.setattr(queue_module, "_LONGEST_RETRY_S", 0.05)
        patch.setattr("apprise.plugins.custom_json.NotifyJSON.request_rate_per_sec", 0)
        webhook.answer = answer
        notifier = NoticeSender(None, [Target(url=webhook.url)], flood_s=0)
        tell_at_once(notifier, records) if at_once else [notifier.tell(one, REEF) for one in records]
        if temper == "stalls once":
            wait_for(lambda: tries)
            notifier.tell(critical("meanwhile"), REEF)
            wait_for(lambda: told(reference("reef", "meanwhile")))
        release.set()
        wait_for(lambda: notifier._woken.set() or only_hopeless_ones_wait())
        notifier.close(0)
    for name in wanted:
        news = told(name)
        alone = [text for text in news if "alert notices" not in text]
        assert 1 <= len(news) <= 2
        assert sum("CRITICAL" in text for text in alone) <= 1
        assert ["Cleared" in text for text in alone] == sorted("Cleared" in text for text in alone)
