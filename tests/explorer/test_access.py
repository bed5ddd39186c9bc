import re

import pytest
import requests
from argon2 import PasswordHasher

from harness.support import ROOT, alert, clip, deliver, place_of, query, shoalwatch
from shoalwatch_explorer import accounts
from shoalwatch_sync.fleet.folder import Fleet
from shoalwatch_sync.master.database import writing
from shoalwatch_sync.notifications.wording import reference
from shoalwatch_sync.wire.link import is_loopback

ALERT, ACK, PASSWORD = (
    f"/alerts/{reference('reef', 'x')}",
    {"action": "acknowledge", "by": "someone else"},
    "correct horse",
)


def test_only_loopback_is_private():
    assert [
        host
        for host in ("127.0.0.1", "::1", "localhost", "0.0.0.0", "::", "", "192.0.2.1", "127.example.org")
        if is_loopback(host)
    ] == ["127.0.0.1", "::1", "localhost"]


def test_without_signing_in_a_public_server_gives_nothing_and_takes_nothing(master, serve):
    deliver(master, alert(), clip())
    client, tried = serve(master, public=True), 0
    for path, methods in client.json("/openapi.json")["paths"].items():
        for method in methods if path != "/api/v1/session" else ():
            filled = re.sub(r"\{\w+\}", "reef", path.removeprefix("/api/v1"))
            for headers in ({}, {"Authorization": "Bearer guess", "Cookie": "shoalwatch="}):
                assert client.request(method, filled, json=ACK, headers=headers).status_code == 401, path
                tried += 1
    assert tried > 50
    assert client.json("/session") == {"account": None, "signed_in": False}


@pytest.mark.parametrize("headers", [{"Host": "rebound.example.org"}, {"X-Forwarded-For": "192.0.2.1"}])
def test_loopback_is_not_open_through_a_proxy_or_a_foreign_name(master, serve, headers):
    client = serve(master)
    assert (client.get("/fleet").status_code, client.get("/fleet", headers=headers).status_code) == (200, 401)


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_another_site_cannot_make_a_change(master, serve, headers):
    deliver(master, alert())
    assert serve(master).post(ALERT, json=ACK, headers=headers).status_code == 403
    assert query(master, "SELECT acknowledged FROM handling") == [(None,)]


def test_roles_tokens_and_sessions(master, serve):
    deliver(master, alert())
    with writing(master) as connection:
        for role in ("viewer", "staff", "admin"):
            accounts.put(connection, role, role, PASSWORD)
    client = serve(master)
    assert client.get("/fleet").status_code == 401  # Loopback too, now that there are accounts.
    for role, allowed in (("viewer", (200, 403, 403)), ("staff", (200, 204, 403)), ("admin", (200, 204, 200))):
        assert "HttpOnly" in client.post("/session", json={"name": role, "password": PASSWORD}).headers["Set-Cookie"]
        assert (
            tuple(r.status_code for r in (client.get(ALERT), client.post(ALERT, json=ACK), client.get("/accounts")))
            == allowed
        )
    assert query(master, "SELECT acknowledged_by FROM handling") == [("staff",)]

    token, cookie = client.post("/accounts/viewer/token").json()["token"], client.cookies["shoalwatch"]
    assert client.delete("/accounts/admin").status_code == 400
    assert client.get("/accounts", headers={"Authorization": f"Bearer {token}"}).status_code == 403
    assert not {token, cookie, PASSWORD} & {
        value for name in ("tokens", "accounts") for row in query(master, f"SELECT * FROM {name}") for value in row
    }
    client.delete("/accounts/viewer")
    client.delete("/session")
    assert [
        client.get("/fleet", headers={"Authorization": f"Bearer {old}"}).status_code for old in (token, cookie)
    ] == [401, 401]


def test_guessing_is_stopped_and_an_error_repeats_no_password(master, serve):
    db = "--db", place_of(master)
    assert "10 characters" in shoalwatch("users", "add", "a", *db, input="short\n", code=1).stderr
    shoalwatch("users", "add", "Central", *db, input=f"{PASSWORD}\r\n")
    client, token = serve(master), shoalwatch("users", "token", "central", *db).stdout.strip()
    assert client.get("/fleet", headers={"Authorization": f"Bearer {token}"}).status_code == 200
    assert client.post("/session", json={"name": "central", "password": PASSWORD}).status_code == 204
    assert "hunter2" not in client.post("/session", json={"password": "hunter2"}).text
    assert [client.post("/session", json={"name": "central", "password": "x"}).status_code for _ in range(11)] == [
        401
    ] * 10 + [429]
    assert client.post("/session", data=b" " * 1_000_001).status_code == 413


@pytest.mark.parametrize(
    "proxy", [lambda client: {"X-Forwarded-For": f"203.0.113.9, {client}"}, lambda _: {"Via": "p"}]
)
def test_one_guesser_behind_a_proxy_locks_nobody_else_out(sqlite, serve, proxy, monkeypatch):
    monkeypatch.setattr(accounts, "_HASHER", PasswordHasher(1, 8, 1))
    monkeypatch.setattr(accounts, "_decoy", lambda: accounts._HASHER.hash("decoy"))
    with writing(sqlite) as connection:
        accounts.put(connection, "staff", "staff", PASSWORD)
    client = serve(sqlite)

    def signing_in(name, password, address):
        return client.post("/session", json={"name": name, "password": password}, headers=proxy(address)).status_code

    tries = [signing_in(f"guess{k}", "x", "192.0.2.1") for k in range(60)]
    assert (429 in tries) == ("Via" not in proxy(""))
    assert signing_in("staff", PASSWORD, "192.0.2.2") == 204


def test_it_serves_https_with_a_secure_cookie(master, serve, tmp_path):
    keys = Fleet.create(tmp_path / "fleet", ["127.0.0.1"], 1, ROOT / "firmware_config").folder / "broker"
    with writing(master) as connection:
        accounts.put(connection, "a", "admin", PASSWORD)
    client = serve(master, public=True, certificate=keys / "broker.pem", key=keys / "broker.key")
    with pytest.raises(requests.exceptions.SSLError):
        client.get("/session")
    assert (
        "Secure"
        in client.post("/session", json={"name": "a", "password": PASSWORD}, verify=keys / "ca.pem").headers[
            "Set-Cookie"
        ]
    )
