from hypothesis import given
from hypothesis import strategies as st

from harness.records import alert, analysis, clip, deliver, place_of, sighted
from harness.support import shoalwatch
from shoalwatch_explorer.queries.cursors import from_cursor, to_cursor
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.notifications.wording import reference


class Follower:
    """A program that keeps a copy, and asks for two changes at a time."""

    def __init__(self, client):
        self._client = client
        self._cursor = None

    def news(self):
        changes = []
        while True:
            page = self._client.json("/changes", limit=2, since=self._cursor)
            changes += page["changes"]
            self._cursor = page["cursor"]
            if not page["more"]:
                return changes


def test_changes_come_once_and_again_when_something_is_revised_answered_or_outranked(surveyed, serve):
    client = serve(surveyed)
    follower = Follower(client)
    assert len(follower.news()) == 9

    deliver(surveyed, alert())
    assert follower.news() == []

    deliver(surveyed, analysis("b", 1), sighted("c1", [], minute=10, analysis="b"))
    client.post(f"/alerts/{reference('reef', 'x')}", json={"action": "acknowledge", "by": "day shift"})
    news = follower.news()
    by_identity = {change["identity"]: change for change in news}
    assert len(news) == 4
    assert by_identity["clip/c1/a"]["current"] is False
    assert by_identity["clip/c1/b"]["current"] is True
    assert by_identity["alert/x/"]["handling"]["acknowledged_by"] == "day shift"


def test_a_cursor_from_before_a_restore_is_refused(surveyed, serve, tmp_path):
    client = serve(surveyed)
    shoalwatch("master", "backup", tmp_path / "backup.db", "--db", place_of(surveyed))
    deliver(surveyed, clip("lost", 90))
    cursor = client.json("/changes")["cursor"]
    assert client.json("/explore")["total"]["clips"] == 6

    shoalwatch("master", "restore", tmp_path / "backup.db", "--db", place_of(surveyed))
    assert client.get("/changes", params={"since": cursor}).status_code == 410
    assert client.json("/explore")["total"]["clips"] == 5


@given(st.text() | st.lists(st.integers() | st.text() | st.none(), max_size=3).map(to_cursor))
def test_any_cursor_is_read_or_refused(text):
    try:
        values = from_cursor(text, (int, str))
    except InputError as error:
        assert "cursor" in str(error)
    else:
        assert from_cursor(to_cursor(values), (int, str)) == values
