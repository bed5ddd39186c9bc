import re

import pytest
import requests
from argon2 import PasswordHasher

from harness.records import alert, clip, deliver, place_of, query
from harness.support import ROOT, shoalwatch
from shoalwatch_explorer import accounts
from shoalwatch_sync.fleet.folder import Fleet
from shoalwatch_sync.master.database import writing
from shoalwatch_sync.notifications.wording import reference
from shoalwatch_sync.wire.link import is_loopback

ALERT = f"/alerts/{reference('reef', 'x')}"
ACK = {"action": "acknowledge", "by": "someone else"}
PASSWORD = "correct horse"


def sign_in(client, name, password=PASSWORD, **options):
    return client.post("/session", json={"name": name, "password": password}, **options)


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture
def staffed(master):
    """A master with an alert, and an account named after each role."""
    deliver(master, alert())
    with writing(master) as connection:
        for role in ("viewer", "staff", "admin"):
            accounts.put(connection, role, role, PASSWORD)
    return master


def test_only_loopback_is_private():
    for host in ("127.0.0.1", "::1", "localhost"):
        assert is_loopback(host)
    for host in ("0.0.0.0", "::", "", "192.0.2.1", "127.example.org"):
        assert not is_loopback(host)


def test_without_signing_in_a_public_server_gives_nothing_and_takes_nothing(master, serve):
    deliver(master, alert(), clip())
    client = serve(master, public=True)
    methods_by_route = client.json("/openapi.json")["paths"]
    del methods_by_route["/api/v1/session"]
    tried = 0
    for route, methods in methods_by_route.items():
        path = re.sub(r"\{\w+\}", "reef", route.removeprefix("/api/v1"))
        for method in methods:
            for headers in ({}, {**bearing("guess"), "Cookie": "shoalwatch="}):
                assert client.request(method, path, json=ACK, headers=headers).status_code == 401, route
                tried += 1
    assert tried > 50
    assert client.json("/session") == {"account": None, "signed_in": False}


@pytest.mark.parametrize("headers", [{"Host": "rebound.example.org"}, {"X-Forwarded-For": "192.0.2.1"}])
def test_loopback_is_not_open_through_a_proxy_or_a_foreign_name(master, serve, headers):
    client = serve(master)
    assert client.get("/fleet").status_code == 200
    assert client.get("/fleet", headers=headers).status_code == 401


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_another_site_cannot_make_a_change(master, serve, headers):
    deliver(master, alert())
    assert serve(master).post(ALERT, json=ACK, headers=headers).status_code == 403
    assert query(master, "SELECT acknowledged FROM handling") == [(None,)]


def test_each_role_may_do_more_than_the_last(staffed, serve):
    client = serve(staffed)
    assert client.get("/fleet").status_code == 401  # Loopback too, now that there are accounts.
    for role, answering, managing in (("viewer", 403, 403), ("staff", 204, 403), ("admin", 204, 200)):
        assert "HttpOnly" in sign_in(client, role).headers["Set-Cookie"]
        assert client.get(ALERT).status_code == 200
        assert client.post(ALERT, json=ACK).status_code == answering
        assert client.get("/accounts").status_code == managing
    assert query(staffed, "SELECT acknowledged_by FROM handling") == [("staff",)]
    assert client.delete("/accounts/admin").status_code == 400


def test_tokens_and_sessions_are_not_stored_and_can_be_ended(staffed, serve):
    client = serve(staffed)
    sign_in(client, "admin")
    cookie = client.cookies["shoalwatch"]
    token = client.post("/accounts/viewer/token").json()["token"]
    assert client.get("/accounts", headers=bearing(token)).status_code == 403
    for row in query(staffed, "SELECT * FROM tokens") + query(staffed, "SELECT * FROM accounts"):
        assert {token, cookie, PASSWORD}.isdisjoint(row)

    client.delete("/accounts/viewer")
    client.delete("/session")
    assert client.get("/fleet", headers=bearing(token)).status_code == 401
    assert client.get("/fleet", headers=bearing(cookie)).status_code == 401


def test_guessing_is_stopped_and_an_error_repeats_no_password(master, serve):
    db = ("--db", place_of(master))
    assert "10 characters" in shoalwatch("users", "add", "a", *db, input="short\n", code=1).stderr
    shoalwatch("users", "add", "Central", *db, input=f"{PASSWORD}\r\n")
    token = shoalwatch("users", "token", "central", *db).stdout.strip()
    client = serve(master)
    assert client.get("/fleet", headers=bearing(token)).status_code == 200
    assert sign_in(client, "central").status_code == 204
    assert "hunter2" not in client.post("/session", json={"password": "hunter2"}).text
    for _ in range(10):
        assert sign_in(client, "central", "x").status_code == 401
    assert sign_in(client, "central", "x").status_code == 429
    assert client.post("/session", data=b" " * 1_000_001).status_code == 413


@pytest.mark.parametrize("proxy_names_clients", [True, False])
def test_one_guesser_behind_a_proxy_locks_nobody_else_out(sqlite, serve, proxy_names_clients, monkeypatch):
    quick_hasher = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)
    monkeypatch.setattr(accounts, "_HASHER", quick_hasher)
    monkeypatch.setattr(accounts, "_decoy", lambda: quick_hasher.hash("decoy"))
    with writing(sqlite) as connection:
        accounts.put(connection, "staff", "staff", PASSWORD)
    client = serve(sqlite)

    def status_from(address, name, password):
        headers = {"X-Forwarded-For": f"203.0.113.9, {address}"} if proxy_names_clients else {"Via": "p"}
        return sign_in(client, name, password, headers=headers).status_code

    statuses = [status_from("192.0.2.1", f"guess{k}", "x") for k in range(60)]
    assert (429 in statuses) == proxy_names_clients
    assert status_from("192.0.2.2", "staff", PASSWORD) == 204


def test_it_serves_https_with_a_secure_cookie(master, serve, tmp_path):
    keys = Fleet.create(tmp_path / "fleet", ["127.0.0.1"], 1, ROOT / "firmware_config").folder / "broker"
    with writing(master) as connection:
        accounts.put(connection, "a", "admin", PASSWORD)
    client = serve(master, public=True, certificate=keys / "broker.pem", key=keys / "broker.key")
    with pytest.raises(requests.exceptions.SSLError):
        client.get("/session")
    assert "Secure" in sign_in(client, "a", verify=keys / "ca.pem").headers["Set-Cookie"]
