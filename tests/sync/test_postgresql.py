"""The master on PostgreSQL gives the same answers as on SQLite."""

import io
import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from shoalwatch_explorer.exports import export_table
from shoalwatch_sync.broker import free_port
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master import handling
from shoalwatch_sync.master.database import open_master, writing
from shoalwatch_sync.notifications.wording import reference
from support import NOON, alert, analysis, clip, deliver, lacking, query, wait_for


@pytest.fixture
def postgresql():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None) or lacking("install postgresql")
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()  # It refuses to run as root.

    def opened():
        with suppress(InputError):
            return open_master(f"postgresql://test@127.0.0.1:{port}/postgres", write=True)

    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        quietly = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(
            [programs / "initdb", "-D", "data", "-U", "test", "-E", "UTF8", "--no-sync"], check=True, **quietly
        )
        with subprocess.Popen(
            [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", folder], **quietly
        ) as server:
            try:
                yield (engine := wait_for(opened, 30))
                engine.dispose()
            finally:
                server.send_signal(2)


def test_both_databases_give_the_same_exports(master, postgresql):
    def answers(engine):
        deliver(
            engine, analysis("a"), clip("p"), clip("q", 10, observed_s=0), alert(), {"schema": 2, "kind": "tide"}, 7
        )
        deliver(engine, clip("p", max_n=5, analysis="b"), analysis("b", 1), clip("q", 70, revision=1))
        with writing(engine) as connection:
            handling.acknowledge(connection, reference("reef", "x"), "night shift", NOON.replace(tzinfo=None))
        for name in ("clips", "counts", "windows", "alerts"):
            export_table(engine, name, out := io.StringIO())
            yield out.getvalue()
        yield query(engine, "SELECT species, max_n, fish_s FROM hourly_counts ORDER BY hour, max_n, lower(species)")

    assert list(answers(postgresql)) == list(answers(master))
