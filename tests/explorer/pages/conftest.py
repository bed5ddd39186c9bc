"""The pages in Chromium, over the demo's simulated history. The reef is at UTC+10, and the browser at UTC-7."""

from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.support import program
from shoalwatch.demo.history.seeding import seed_history
from shoalwatch_sync.master.backup import move
from shoalwatch_sync.master.database import open_master

PHONE = {"width": 360, "height": 740}
DOUBLE_TAP_MS = 250

expect.set_options(timeout=30_000)


class Tab:
    """Playwright's page, with what these tests often do on one."""

    def __init__(self, page, address):
        self._page = page
        self.address = address

    def __getattr__(self, name):
        return getattr(self._page, name)

    def open(self, path, **options):
        self.goto(self.address + path, **options)

    def act_as_a_phone(self):
        self.set_viewport_size(PHONE)

    def button(self, name):
        return self.get_by_role("button", name=name)

    def bar(self, facet, name):
        return self.get_by_role("region", name=facet).get_by_role("button", name=f"{name}:")

    def errors(self):
        return self.get_by_role("alert")

    def wait_for_chart(self):
        self.locator("main:not([aria-busy]) .js-plotly-plot").wait_for()

    def traces(self):
        self.wait_for_chart()
        return self.evaluate("document.querySelector('.js-plotly-plot').data.map(({name, x, y}) => ({name, x, y}))")

    def curve(self, place=0):
        trace = self.traces()[place]
        return dict(zip(trace["x"], trace["y"], strict=True))

    def point_at(self, control):
        """Gives where the control is."""
        control.hover()
        return control.bounding_box()

    def tap_twice(self, control):
        """On one spot of the screen, whatever has come to lie there by the second tap."""
        self.point_at(control)
        for _ in range(2):
            self.mouse.down()
            self.mouse.up()
            self.wait_for_timeout(DOUBLE_TAP_MS)

    @contextmanager
    def slow_link(self, method):
        """Requests with this method reach the server only at the end of the block. Gives those that are waiting."""
        waiting = []
        is_slow = True

        def hold(route):
            if is_slow and route.request.method == method:
                waiting.append(route)
            else:
                route.fallback()

        self.route("**/api/v1/**", hold)
        yield waiting
        is_slow = False
        for route in waiting:
            route.continue_()

    @contextmanager
    def broken_link(self):
        self.context.set_offline(True)
        yield
        self.context.set_offline(False)


@pytest.fixture(scope="session")
def end_of_history():
    return datetime(2025, 7, 16, 3, 5, tzinfo=UTC)


@pytest.fixture(scope="session")
def history(tmp_path_factory, end_of_history):
    path = tmp_path_factory.mktemp("history") / "master.db"
    master = open_master(str(path), write=True)
    seed_history(master, end_of_history)
    master.dispose()
    return path


def filled_from(history, master):
    source = open_master(str(history), write=False)
    move(source, master)
    source.dispose()
    return master


@pytest.fixture
def seeded(history, master):
    return filled_from(history, master)


@pytest.fixture
def seeded_sqlite(history, sqlite):
    """For what happens in the browser alone, whichever the database."""
    return filled_from(history, sqlite)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=["--disable-background-networking"])


@pytest.fixture
def visit(browser, serve):
    """No page may throw, break its content policy, or ask anything of another host."""
    faults = []
    context = browser.new_context(timezone_id="America/Phoenix", locale="en-US")

    def opened(master, path, **options):
        tab = Tab(context.new_page(), serve(master, **options).address)

        def check_message(message):
            if "Content Security" in message.text:
                faults.append(message.text)

        def check_request(request):
            if not request.url.startswith((tab.address, "data:", "blob:")):
                faults.append(request.url)

        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", check_message)
        tab.on("request", check_request)
        tab.open(path)
        return tab

    yield opened
    context.close()
    assert faults == []
