"""The master on PostgreSQL gives the same answers as on SQLite."""

from harness.support import NOON, alert, analysis, clip, deliver, exported_text, place_of, query, shoalwatch
from shoalwatch_explorer.exports.tables import TABLES
from shoalwatch_sync.master import handling
from shoalwatch_sync.master.database import writing
from shoalwatch_sync.notifications.wording import reference


def test_both_databases_give_the_same_exports(sqlite, postgresql):
    def answers(engine):
        deliver(
            engine, analysis("a"), clip("p"), clip("q", 10, observed_s=0), alert(), {"schema": 2, "kind": "tide"}, 7
        )
        deliver(engine, clip("p", max_n=5, analysis="b"), analysis("b", 1), clip("q", 70, revision=1))
        with writing(engine) as connection:
            handling.acknowledge(connection, reference("reef", "x"), "night shift", NOON.replace(tzinfo=None))
        for name in ("clips", "counts", "windows", "alerts"):
            yield exported_text(engine, name)
        yield query(
            engine, "SELECT species, max_n, fish_s FROM v_hourly_counts ORDER BY hour_utc, max_n, lower(species)"
        )

    assert list(answers(postgresql)) == list(answers(sqlite))


def test_one_command_moves_a_master_whole_and_never_into_one_in_use(sqlite, postgresql):
    deliver(sqlite, analysis(), clip("p"), clip("q", 10), alert(), 7)
    move = "master", "move", "--db", place_of(sqlite), "--to", place_of(postgresql)
    assert "Moved 4 records" in shoalwatch(*move).stdout
    for name in TABLES:
        assert exported_text(postgresql, name) == exported_text(sqlite, name)
    before, after = (deliver(engine, clip("r", 20)) for engine in (sqlite, postgresql))
    assert (after.generation, after.mark) == (before.generation, before.mark)
    assert "already holds" in shoalwatch(*move, code=1).stderr
    assert query(postgresql, "SELECT count(*) FROM clips") == [(3,)]
