"""The collector tells of the records that it cannot count, and calls the dead man's switch only while all is well."""

import pytest

from harness.records import alert, clip, deliver
from harness.support import wait_for


@pytest.fixture
def switch(webhook):
    """Settings for a switch whose calls the webhook takes."""
    return {"url": webhook.url.replace("json", "http"), "every_s": 0.1}


def test_refused_records_newer_records_and_a_dead_switch_are_alerts(site, webhook, switch):
    invalid = clip().model_dump(mode="json") | {"observed_s": -1}
    deliver(site.master, invalid, {"schema": 99, "kind": "tide"})
    webhook.status = 500
    site.centre(dead_mans_switch=switch)
    assert site.until("SELECT type FROM alerts ORDER BY 1", 3) == [
        ("collector-outdated",),
        ("records-refused",),
        ("switch-unreachable",),
    ]


def test_the_dead_mans_switch_is_not_called_while_a_critical_alert_reaches_nobody(site, webhook, switch):
    webhook.answer = lambda _: 500  # This refuses notices, and not the switch's calls.
    site.centre(dead_mans_switch=switch, notify=[{"url": webhook.url}], alerts={"undelivered_s": 1})
    wait_for(lambda: webhook.calls)

    deliver(site.master, alert(severity="critical"))
    site.until("SELECT 1 FROM notices WHERE reported AND failures >= 2")
    calls = len(webhook.calls)
    site.until("SELECT 1 FROM notices WHERE failures >= 3")
    assert len(webhook.calls) == calls

    webhook.answer = None
    wait_for(lambda: len(webhook.calls) > calls)
