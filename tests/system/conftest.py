import pytest

from harness.fleet_site import FleetSite


@pytest.fixture
def unmade_fleet(tmp_path, mosquitto, sqlite):
    with FleetSite(tmp_path, mosquitto, sqlite) as site:
        yield site


@pytest.fixture
def fleet(unmade_fleet):
    """With its centre running, and with the devices `reef` and `other`."""
    unmade_fleet.create("reef", "other")
    unmade_fleet.centre()
    return unmade_fleet
