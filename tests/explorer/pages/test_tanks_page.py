import re

import pytest
from playwright.sync_api import expect

from harness.records import place_of
from harness.support import shoalwatch

pytestmark = pytest.mark.xdist_group("browser")
EFFECT_ROW = re.compile(r"<tr><td>([\w:]+)</td><td>(\d+)</td>.*?<td>([\d.]*)</td></tr>")


def test_a_tank_has_a_map_for_each_phase_and_day_and_a_band(visit, seeded):
    page = visit(seeded, "/tanks")
    band, measured = page.traces()
    expect(page.get_by_role("img", name=re.compile("feeding, Tue 15 Jul"))).to_have_count(3)
    assert 1.0 < min(filter(None, measured["y"])) < 1.25
    assert 0.7 < min(filter(None, band["y"])) < 1.1


def test_the_tank_page_gives_a_study_that_needs_nothing_else(visit, seeded, tmp_path):
    page = visit(seeded, "/tanks?start=2025-07-11&end=2025-07-15")
    with page.expect_download(timeout=120_000) as download:
        page.button("Download the report").click()
    report = download.value.path().read_text()
    assert "These data are simulated" in report
    assert all(address.startswith("data:") for address in re.findall(r'(?:src|href)="([^"]*)', report))
    effects = EFFECT_ROW.findall(report)
    degrees_of_freedom = {name: int(degrees) for name, degrees, _ in effects}
    assert list(degrees_of_freedom.values()) == [2, 1, 4, 2, 8, 4, 8]
    p_values = {name: p for name, _, p in effects}
    assert float(p_values["feeding"]) < 0.01

    out = tmp_path / "study.html"
    shoalwatch("study", "tanks", "--db", place_of(seeded), "--out", out, "--camera", "fjord-farm/tank1")
    assert "only one tank" in out.read_text()


def test_the_studys_ticks_outlast_a_new_date_and_a_reload(visit, seeded_sqlite):
    page = visit(seeded_sqlite, "/tanks")
    page.get_by_role("checkbox", name="fjord-farm/tank2").uncheck()
    page.get_by_label("From").fill("2025-07-10")
    expect(page.get_by_text("from 2025-07-10 to")).to_be_visible()
    page.reload()
    expect(page.get_by_role("checkbox", name="fjord-farm/tank1")).to_be_checked()
    expect(page.get_by_role("checkbox", name="fjord-farm/tank2")).not_to_be_checked()

    page.get_by_role("checkbox", name="fjord-farm/tank1").uncheck()
    page.button("Download the report").click()
    expect(page.errors()).to_contain_text("Tick at least one tank")
