import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("browser")
NEVER_EMPTY = ("/data", "/accounts")
PATHS = ("/", "/alerts", "/explore", "/clips", "/events", "/review", "/tanks", *NEVER_EMPTY)


@pytest.mark.parametrize("filled", [True, False])
def test_every_page_fits_a_phone_and_has_something_to_say(visit, master, request, filled):
    page = visit(request.getfixturevalue("seeded") if filled else master, "/")
    page.act_as_a_phone()
    for path in PATHS:
        page.open(path, wait_until="networkidle")
        expect(page.locator("main .card:visible").first).to_be_visible()
        empty_cards = 0 if filled or path in NEVER_EMPTY else 1
        assert page.locator(".empty:visible").count() == empty_cards, path
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"], path
        expect(page.errors()).to_have_count(0)


def test_an_account_is_added_given_a_token_and_removed(visit, sqlite):
    def add(name, role):
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill("correct horse")
        page.get_by_label("Role").select_option(role)
        page.button("Save").click()

    page = visit(sqlite, "/accounts")
    add("first", "admin")
    page.get_by_role("heading", name="Sign in").wait_for()
    page.get_by_label("Name").fill("first")
    page.get_by_label("Password").fill("wrong horse")
    page.button("Sign in").click()
    expect(page.errors()).to_contain_text("Could not sign in. That name and password do not match.")
    page.get_by_label("Password").fill("correct horse")
    page.button("Sign in").click()
    page.get_by_role("heading", name="Accounts").wait_for()

    add("second", "staff")
    second = page.get_by_role("row", name="second")
    second.get_by_role("button", name="New API token").click()
    expect(page.get_by_role("status")).to_contain_text("The token for second")
    page.on("dialog", lambda dialog: dialog.accept())
    second.get_by_role("button", name="Remove").click()
    expect(second).to_have_count(0)
    page.button("Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
