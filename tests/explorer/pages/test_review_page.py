import pytest
from playwright.sync_api import expect

from harness.records import place_of, query
from harness.support import shoalwatch, table
from shoalwatch_agent.evaluation.species_folders import read_pictures

pytestmark = pytest.mark.xdist_group("browser")
CLOWNFISH = "/review?species=Amphiprion+clarkii"


def exported_tracks(page, filters):
    page.open(f"/data?{filters}")
    with page.expect_download() as download:
        page.get_by_role("link", name="counts as CSV").click()
    rows = table(download.value.path().read_text())
    return [row["tracks"] for row in rows if row["tracks"] not in ("", "0")]


def crop_count(page):
    page.locator(".crop").first.wait_for()
    return page.locator(".crop").count()


def test_a_correction_reaches_the_exports_and_a_training_folder(visit, seeded, tmp_path):
    page = visit(seeded, CLOWNFISH)
    total = crop_count(page)
    captions = page.locator(".likeness").first.locator(".crop").all_inner_texts()
    certainties = [int(caption.partition("%")[0]) for caption in captions]
    assert certainties == sorted(certainties)
    page.get_by_label("Your name").fill("=ecology")
    page.locator(".crop").first.click()
    page.get_by_label("It is really").fill("amphiprion  OCELLARIS")
    page.button("Correct").click()
    expect(page.locator(".crop")).to_have_count(total - 1)
    page.button("Choose these").first.click()
    page.keyboard.press("c")
    expect(page.get_by_role("heading", name="Measured precision")).to_be_visible()
    expect(page.locator(".crop[aria-busy=true]")).to_have_count(0)

    assert exported_tracks(page, "species=Amphiprion+ocellaris") == []
    assert exported_tracks(page, "species=Amphiprion+ocellaris&reviewed=true") == ["1"]
    database = place_of(seeded)
    (row,) = table(shoalwatch("export", "verdicts", "--db", database, "--species", "Amphiprion ocellaris").stdout)
    assert row["machine_species"] == "Amphiprion clarkii"
    assert row["verdict"] == "corrected"
    assert row["by"] == "'=ecology"
    shoalwatch("export", "training", "--db", database, "--out", tmp_path / "judged")
    species = {picture.species for picture in read_pictures(tmp_path / "judged")}
    assert species == {"Amphiprion clarkii", "Amphiprion ocellaris"}


def test_a_name_is_asked_for_once_and_two_reviewers_who_disagree_are_both_shown(visit, seeded):
    page = visit(seeded, CLOWNFISH)
    total = crop_count(page)
    page.locator(".crop").first.click()
    page.keyboard.press("c")
    expect(page.errors()).to_contain_text("Type your name first")
    assert query(seeded, "SELECT * FROM judgements") == []
    page.keyboard.type("first")
    page.button("Confirm").click()
    expect(page.locator(".crop")).to_have_count(total - 1)
    expect(page.errors()).to_have_count(0)

    page.reload()
    expect(page.get_by_label("Your name")).to_have_value("first")
    page.get_by_label("Show judged tracks").check()
    page.locator(".crop", has_text="by first").click()
    page.get_by_label("Your name").fill("second")
    page.button("Not a fish").click()
    opinions = page.locator(".crop", has_text="disputed").locator(".opinion")
    expect(opinions).to_have_text(["Amphiprion clarkii, by first", "no fish, by second"])


def test_a_track_judged_before_the_last_is_saved_gets_only_its_own_verdict(visit, seeded_sqlite):
    page = visit(seeded_sqlite, CLOWNFISH)
    total = crop_count(page)
    page.get_by_label("Your name").fill("reviewer")
    first = page.locator(".crop").nth(0)
    second = page.locator(".crop").nth(1)
    expected = {first.get_attribute("data-key"): "Amphiprion clarkii", second.get_attribute("data-key"): None}
    with page.slow_link("POST"):
        first.click()
        page.keyboard.press("c")
        second.click()
        page.keyboard.press("r")
        expect(page.locator(".crop[aria-busy=true]")).to_have_count(2)
    expect(page.locator(".crop")).to_have_count(total - 2)
    rows = query(seeded_sqlite, "SELECT device, clip, analysis, track, species FROM judgements")
    assert {"/".join(map(str, key)): species for *key, species in rows} == expected


def test_a_verdict_that_was_not_saved_is_still_said_so_after_another_is(visit, seeded_sqlite):
    page = visit(seeded_sqlite, CLOWNFISH)
    total = crop_count(page)
    page.get_by_label("Your name").fill("reviewer")
    failure = page.errors().filter(has_text="Could not save the verdict on 1 track")
    with page.broken_link():
        page.locator(".crop").first.click()
        page.keyboard.press("c")
        expect(failure).to_be_visible()
    page.locator(".crop[aria-pressed=true]").click()
    page.locator(".crop").nth(1).click()
    page.keyboard.press("c")
    expect(page.locator(".crop")).to_have_count(total - 1)
    expect(failure).to_be_visible()
