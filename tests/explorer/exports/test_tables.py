import io

import pyarrow.parquet
import pytest

from harness.records import place_of
from harness.support import shoalwatch, table
from shoalwatch_explorer.exports.tables import TABLES

EMPTY_TABLES = ("outages", "losses", "set-aside", "events", "event-rates", "skipped", "jobs")


def rows_of_all_pages(client, name):
    page = client.json(f"/tables/{name}", limit=2)
    rows = page["rows"]
    while page["next"]:
        page = client.json(f"/tables/{name}", limit=2, cursor=page["next"])
        rows += page["rows"]
    return rows


def filled_columns(rows):
    return [[column for column, value in row.items() if value not in (None, "")] for row in rows]


def test_pages_of_any_size_make_up_each_export_and_so_does_parquet(surveyed, serve):
    client = serve(surveyed)
    for name in TABLES:
        from_csv = table(client.get(f"/exports/{name}.csv").text)
        parquet = io.BytesIO(client.get(f"/exports/{name}.parquet").content)
        from_parquet = pyarrow.parquet.read_table(parquet).to_pylist()
        assert bool(from_csv) == (name not in EMPTY_TABLES)
        assert filled_columns(rows_of_all_pages(client, name)) == filled_columns(from_csv)
        assert filled_columns(from_parquet) == filled_columns(from_csv)


def test_a_windows_row_has_its_own_start_and_values(surveyed, serve):
    first = serve(surveyed).json("/tables/windows")["rows"][0]
    assert first["start"] == "2024-06-01T12:00:10Z"
    assert first["fish"] == 1.5


def test_a_request_that_does_not_fit_its_table_is_refused(surveyed, serve):
    client = serve(surveyed)
    assert client.get("/tables/windows?species=x").status_code == 400
    assert client.get("/tables/clips?cursor=x").status_code == 400
    assert client.get("/tables/clips?hours=7").status_code == 422


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--camera", "reef/cam2"], "the nearest is 'reef/cam1'"),
        (["--species", "amphiprion clarki"], "the nearest is 'Amphiprion clarkii'"),
        (["--start", "01/06/2024"], "--start: Input should be a valid date"),
        (["--format", "parquet"], "give --out"),
    ],
)
def test_a_wrong_filter_is_named(surveyed, options, message):
    assert message in shoalwatch("export", "counts", "--db", place_of(surveyed), *options, code=1).stderr
