from functools import partial

import pytest
from playwright.sync_api import expect

from harness.records import alert, deliver, place_of, query
from harness.support import shoalwatch, table, wait_for
from shoalwatch_explorer import accounts
from shoalwatch_sync.master.database import utc_now, writing
from shoalwatch_sync.master.escalation import queue_due_notices
from shoalwatch_sync.master.notices import opened_queue
from shoalwatch_sync.notifications.dispatcher import Dispatcher
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.records import Deployment

pytestmark = pytest.mark.xdist_group("browser")
MARKUP = '<img src=x onerror="throw 1">'


def test_an_alert_goes_from_raised_to_acknowledged_on_a_phone_and_text_stays_text(visit, master):
    with writing(master) as connection:
        accounts.put(connection, "night shift", "staff", "correct horse")
    page = visit(master, "/alerts", public=True)
    page.act_as_a_phone()
    page.get_by_label("Name").fill("Night shift ")
    page.get_by_label("Password").fill("correct horse")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No open alerts")).to_be_visible()

    place = {"camera": "cam1", "profile": "tank", "timezone": "Australia/Brisbane", "latitude": None, "longitude": None}
    deliver(master, Deployment(id="d", site=MARKUP, **place), alert(message=MARKUP))
    page.get_by_role("link", name=f"Cannot see at {MARKUP}, cam1").click()
    expect(page.locator("dd").first).to_have_text("Sat 01 Jun 2024, 22:00 AEST")
    page.button("Acknowledge").click()
    expect(page.locator("[data-state]")).to_have_text("acknowledged by night shift")
    page.get_by_label("Comment").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.get_by_text(f"night shift commented: {MARKUP}")).to_be_visible()
    page.button("Shelve 8 h").click()
    expect(page.locator("[data-state]")).to_contain_text("shelved until")

    (row,) = table(shoalwatch("export", "alerts", "--db", place_of(master)).stdout)
    assert row["state"] == "shelved"
    assert row["acknowledged_by"] == "night shift"
    page.button("End the shelf").click()
    expect(page.locator("[data-state]")).to_have_text("acknowledged by night shift")


def test_a_notice_that_is_not_delivered_is_shown_beside_its_alert(visit, sqlite, webhook):
    webhook.status = 500
    targets = [Target(url=webhook.url)]
    deliver(sqlite, alert())
    queue_due_notices(sqlite, targets, 900, utc_now())
    dispatcher = Dispatcher(partial(opened_queue, sqlite), targets, lambda: None, undelivered_s=0)

    def has_failed():
        dispatcher.turn()
        return query(sqlite, "SELECT 1 FROM notices WHERE failures AND reported")

    wait_for(has_failed)
    page = visit(sqlite, "/alerts")
    expect(page.get_by_role("article")).to_contain_text("not delivered to 1 target")
    page.get_by_role("link", name="Cannot see").click()
    expect(page.get_by_role("row", name="WARNING: cannot see")).to_contain_text("not delivered, after")
