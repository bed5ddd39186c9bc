"""Each member's configuration is the commented example with its own settings."""

import tomllib

import pytest

from harness.support import ROOT
from shoalwatch_sync.fleet.folder import Fleet

EXAMPLES = ROOT / "firmware_config"


@pytest.mark.parametrize(
    ("host", "url", "listener"),
    [
        ("centre.example.org", "mqtts://centre.example.org:1234", "listener 1234"),
        ("127.0.0.1", "mqtts://127.0.0.1:1234", "listener 1234 127.0.0.1"),
        ("::1", "mqtts://[::1]:1234", "listener 1234 ::1"),
    ],
)
def test_every_member_is_pointed_at_the_broker(tmp_path, host, url, listener):
    Fleet.create(tmp_path, [host], 1234, EXAMPLES)
    with Fleet.opened(tmp_path) as fleet:
        agent = tomllib.loads((fleet.add_device("pond", EXAMPLES, days=9) / "agent.toml").read_text())
        collector = tomllib.loads((fleet.add_collector("b") / "collector.toml").read_text())
    broker = (tmp_path / "broker/mosquitto.conf").read_text().splitlines()

    assert agent["device"]["id"] == "pond"
    assert agent["uplink"]["url"] == url
    assert collector["share_as"] == "b"
    assert collector["broker"]["url"] == url
    assert listener in broker
    assert f"acl_file {tmp_path.resolve()}/broker/mosquitto.acl" in broker
    assert not any("/etc/mosquitto/shoalwatch/" in line for line in broker if not line.startswith("#"))
