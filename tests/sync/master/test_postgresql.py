"""The master on PostgreSQL gives the same answers as on SQLite."""

from harness.records import NOON, alert, analysis, clip, deliver, exported_text, place_of, query
from harness.support import shoalwatch
from shoalwatch_explorer.exports.tables import TABLES
from shoalwatch_sync.master import handling
from shoalwatch_sync.master.database import writing
from shoalwatch_sync.notifications.wording import reference


def fill(master):
    """Give it rival analyses, a revised clip, an answered alert, and things to keep and to set aside."""
    blind = clip("q", minute=10, observed_s=0)
    deliver(master, analysis("a"), clip("p"), blind, alert(), {"schema": 2, "kind": "tide"}, 7)
    deliver(master, clip("p", max_n=5, analysis="b"), analysis("b", revision=1), clip("q", minute=70, revision=1))
    with writing(master) as connection:
        handling.acknowledge(connection, reference("reef", "x"), "night shift", NOON.replace(tzinfo=None))


def test_both_databases_give_the_same_exports(sqlite, postgresql):
    fill(sqlite)
    fill(postgresql)
    for name in ("clips", "counts", "windows", "alerts"):
        assert exported_text(postgresql, name) == exported_text(sqlite, name)
    hours = "SELECT species, max_n, fish_s FROM v_hourly_counts ORDER BY hour_utc, max_n, lower(species)"
    assert query(postgresql, hours) == query(sqlite, hours)


def test_one_command_moves_a_master_whole_and_never_into_one_in_use(sqlite, postgresql):
    deliver(sqlite, analysis(), clip("p"), clip("q", minute=10), alert(), 7)
    move = ["master", "move", "--db", place_of(sqlite), "--to", place_of(postgresql)]
    assert "Moved 4 records" in shoalwatch(*move).stdout
    for name in TABLES:
        assert exported_text(postgresql, name) == exported_text(sqlite, name)

    from_the_old = deliver(sqlite, clip("r", minute=20))
    from_the_new = deliver(postgresql, clip("r", minute=20))
    assert from_the_new.generation == from_the_old.generation
    assert from_the_new.mark == from_the_old.mark

    assert "already holds" in shoalwatch(*move, code=1).stderr
    assert query(postgresql, "SELECT count(*) FROM clips") == [(3,)]
