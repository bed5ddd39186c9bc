"""Notices suit the limits and the priorities of real services."""

import base64
import email
import email.policy
import json

import pytest
import requests
from aiosmtpd.controller import Controller
from apprise.plugins.pushover import NotifyPushover

from harness.ports import free_port
from harness.records import NOON, alert
from harness.rig import QUIET, listening
from harness.support import program, shoalwatch, wait_for
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.notifications.wording import Place, reference

PICTURE = base64.b64encode(b"jpeg").decode()
PUSHOVER_CHARACTERS = 1024
NTFY_USUAL_PRIORITY = 3  # It leaves this one out of its messages.
LARGEST_MAIL_BYTES = 8000


def critical(name, **changes):
    return alert(name, severity="critical", type="lethargy", **changes)


class Mailbox:
    """The handler of a mail server, which keeps what it is sent."""

    def __init__(self):
        self.port = free_port()
        self.mails = []

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@pytest.fixture
def mailbox():
    handler = Mailbox()
    server = Controller(handler, "127.0.0.1", handler.port, data_size_limit=LARGEST_MAIL_BYTES, ready_timeout=60)
    server.start()
    yield handler
    server.stop()


@pytest.fixture
def ntfy_port(tmp_path, spawn):
    """That of a real ntfy server, which is not set up to take pictures."""
    port = free_port()
    (tmp_path / "server.yml").write_text(f"listen-http: 127.0.0.1:{port}\n")
    spawn([program("ntfy"), "serve", "--config", tmp_path / "server.yml"], **QUIET)
    wait_for(lambda: listening(port))
    return port


def test_many_critical_alerts_are_split_to_pushovers_limit_and_keep_their_priority(sending_to, webhook, monkeypatch):
    monkeypatch.setattr(NotifyPushover, "notify_url", webhook.url.replace("json", "http"))
    webhook.answer = lambda message: 200 if len(message["message"]) <= PUSHOVER_CHARACTERS else 400
    alerts = [critical(str(number), message="The fish have slowed. " * 4) for number in range(8)]
    with sending_to(Target(url=f"pover://{'u' * 30}@{'t' * 30}")) as sender:
        sender.tell_at_once(alerts)
        sender.wait_until_all_is_sent()

    assert webhook.refused == 0
    assert len(webhook.received) == 2
    told = "".join(message["message"] for message in webhook.received)
    for each in alerts:
        assert told.count(reference("reef", each.id)) == 1
    assert {message["priority"] for message in webhook.received} == {"1"}


def test_a_real_ntfy_server_that_takes_no_pictures_gets_every_alert_with_its_priority(sending_to, ntfy_port, tmp_path):
    url = f"ntfy://127.0.0.1:{ntfy_port}/tanks?mode=private"
    place = Place("reef", site="Bodø")
    with sending_to(Target(url=url)) as sender:
        sender.tell_and_wait(alert("w", snapshot=PICTURE), place)
        sender.tell_and_wait(critical("c", snapshot=PICTURE), place)
        sender.tell_and_wait(alert("w", complete=True, cleared=NOON), place)
    (tmp_path / "targets.toml").write_text(f'[[notify]]\nurl = "{url}"')
    assert "only without its picture" in shoalwatch("alerts", "test", "--config", tmp_path / "targets.toml").stdout

    with requests.Session() as session:
        session.trust_env = False
        lines = session.get(f"http://127.0.0.1:{ntfy_port}/tanks/json?poll=1").text.splitlines()
    messages = [json.loads(line) for line in lines]
    assert [(message["title"], message.get("priority", NTFY_USUAL_PRIORITY)) for message in messages] == [
        ("WARNING: cannot see at Bodø, cam1", 3),
        ("CRITICAL: lethargy at Bodø, cam1", 5),
        ("Cleared: cannot see at Bodø, cam1", 2),
        ("Shoalwatch test", 3),
    ]


def test_a_real_mail_server_gets_a_small_picture_and_the_text_of_one_that_is_too_large(sending_to, mailbox):
    url = f"mailto://127.0.0.1:{mailbox.port}?from=centre@example.org&to=staff@example.org"
    with sending_to(Target(url=url)) as sender:
        sender.tell_and_wait(alert("w", snapshot=PICTURE))
        sender.tell_and_wait(critical("c", snapshot="A" * 2 * LARGEST_MAIL_BYTES))

    small, too_large = mailbox.mails
    assert small["Subject"] == "WARNING: cannot see at reef, cam1"
    assert small["X-Priority"] is None
    assert len(list(small.iter_attachments())) == 1
    assert too_large["Subject"] == "CRITICAL: lethargy at reef, cam1"
    assert too_large["X-Priority"] == "1"
    assert list(too_large.iter_attachments()) == []
