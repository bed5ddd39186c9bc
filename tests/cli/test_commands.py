import os
import subprocess
import sys

import pytest

from harness.support import shoalwatch
from shoalwatch.commands.export import read_worms_ids
from shoalwatch_sync.errors import InputError


def test_track_ignores_given_ids_and_says_what_it_passed_over(tmp_path):
    (tmp_path / "in.txt").write_text("1,7,0,0,20,10\n1,7,90,0,20,10\n2,3,95,0,20,10\n2,9,nan,0,20,10\n2,4,5,0,20,10\n")
    assert "1 boxes" in shoalwatch("track", tmp_path / "in.txt", "--fps", 5, "--out", tmp_path / "out.txt").stderr
    written = [line.split(",")[:3] for line in (tmp_path / "out.txt").read_text().splitlines()]
    assert written == [["1", "1", "0.00"], ["1", "2", "90.00"], ["2", "1", "5.00"], ["2", "2", "95.00"]]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("export counts --db none.db", "no such database"),
        ("export counts --db notes.txt", "not a database"),
        ("analyse . --out out", "holds no video files"),
        ("analyse x.mp4 --out out --timezone Mars", "not a time zone"),
        ("analyse x.mp4 --out out --start 1/2/24", "write it as 2024-06-01T09:30"),
        ("analyse x.mp4 --out out --fps 0", "fps"),
        ("demo footage", "footage: no such file or folder"),
        ("agent run --config none.toml", "none.toml: No such file"),
        ("collector --broker localhost --db m.db", "should look like"),
        ("track notes.txt --fps 5 --out notes.txt", "would overwrite"),
        ("evaluate species notes.txt --model .", "not a model bundle"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, command, message):
    (tmp_path / "notes.txt").write_text("some notes\n" * 20)
    (tmp_path / "notes.pdf").touch()
    (line,) = shoalwatch(*command.split(), code=1, cwd=tmp_path).stderr.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("modules", "allowed"),
    [
        ("shoalwatch.main; shoalwatch.main.build_app()", ""),
        ("shoalwatch_agent.service.health.status, shoalwatch_agent.service.device", "pydantic"),
        ("shoalwatch_sync.master.database, shoalwatch_sync.master.overview", "sqlalchemy"),
    ],
)
def test_help_and_status_import_nothing_heavy(modules, allowed):
    code = f"import sys, {modules}; print(*{{'numpy', 'pydantic', 'sqlalchemy', 'av', 'alembic'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == allowed


@pytest.mark.slow
def test_a_damaged_kernel_cache_does_not_stop_a_start(tmp_path):
    command = [sys.executable, "-c", "import shoalwatch_agent.detection.vibe"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(command, env=environment, check=True)
    indexes = list(tmp_path.rglob("*.nbi"))
    for index in indexes:
        index.write_bytes(b"")
    assert indexes
    assert subprocess.run(command, env=environment).returncode == 0


def test_a_row_that_is_passed_over_as_a_total_is_reported(tmp_path):
    boxes = tmp_path / "boxes.csv"
    boxes.write_text("frame,left,top,width,height\n1,2,3,4,5\nTotal,2,3,4,5\n")
    assert "total" in shoalwatch("track", boxes, "--fps", 10, "--out", tmp_path / "tracks.txt").stderr


def test_a_table_of_taxa_without_any_id_is_refused(tmp_path):
    taxa = tmp_path / "taxa.csv"
    taxa.write_text("ScientificName,AphiaID\nAmphiprion clarkii,\n")
    with pytest.raises(InputError, match="no row gives an AphiaID"):
        read_worms_ids(taxa)
