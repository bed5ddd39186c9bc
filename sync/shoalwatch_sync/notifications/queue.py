"""The queue of notices. It is the same table in the master and on a device, so its SQL is what both engines take."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.notifications.wording import Notice

Execute = Callable[[str, dict[str, Any]], Sequence[Any]]
"""Runs a statement with `:named` values within a transaction, and gives its rows."""

_REMEMBERED = 20_000  # How many sent notices are kept. It is a count, which no jump of the clock can cut short.
_LEASE_S = 20.0
_FIRST_RETRY_S = 1.0
_LONGEST_RETRY_S = 120.0
_MOST_DOUBLINGS = 10

_ONE_NOTICE = "target = :target AND key = :key"
_NOTICE_COLUMNS = tuple(name for name in Notice._fields if name != "snapshot")
_COPIED_COLUMNS = (*Notice._fields, "target", "target_name", "queued_s", "sent_s")


def doubled(first_s: float, *, times: int, at_most_s: float) -> float:
    """A wait that doubles with each failure."""
    return min(first_s * 2.0 ** min(times, _MOST_DOUBLINGS), at_most_s)


class Waiting(NamedTuple):
    """A notice that a target has not yet taken. Its picture is left in the table."""

    target: str
    target_name: str
    queued_s: float
    failures: int
    leased_until_s: float
    """A notice is leased while this process or another sends it, and after a failure until it is tried again."""
    sending: bool
    reported: bool
    """The other targets have been told that it is undelivered."""
    notice: Notice

    def is_leased(self, now_s: float) -> bool:
        """A lease that ends too far ahead is from before the clock jumped back."""
        return now_s < self.leased_until_s <= now_s + max(_LEASE_S, _LONGEST_RETRY_S)

    def is_on_its_way(self, now_s: float) -> bool:
        return self.sending and self.is_leased(now_s)


_STATE_COLUMNS = tuple(name for name in Waiting._fields if name != "notice")


class NoticeQueue:
    def __init__(self, execute: Execute) -> None:
        self._execute = execute

    def add(self, target: Target, notice: Notice, now_s: float) -> None:
        """News that the target has already had is passed over."""
        address = {"target": target.key, "target_name": target.shown, "queued_s": now_s, "sent_s": None}
        self._insert(notice._asdict() | address)

    def take_over(self, other: "NoticeQueue") -> None:
        """Copy all of another queue, so that what it has sent is not sent again."""
        for row in other._select(_COPIED_COLUMNS, "ORDER BY number"):
            self._insert(row)

    def waiting(self) -> list[Waiting]:
        """The oldest comes first."""
        entries = []
        for row in self._select(_STATE_COLUMNS + _NOTICE_COLUMNS, "WHERE sent_s IS NULL ORDER BY number"):
            state = {name: row[name] for name in _STATE_COLUMNS}
            notice = Notice(**{name: row[name] for name in _NOTICE_COLUMNS})
            entries.append(Waiting(**state, notice=notice))
        return entries

    def with_snapshot(self, target: str, notice: Notice) -> Notice:
        snapshot = self._value(f"SELECT snapshot FROM notices WHERE {_ONE_NOTICE}", target=target, key=notice.key)
        return notice._replace(snapshot=bytes(snapshot) if snapshot else None)

    def targets_told(self, reference: str) -> set[str]:
        """The keys of those that have, or will have, a notice about an alert."""
        rows = self._execute("SELECT target FROM notices WHERE reference = :reference", {"reference": reference})
        return {target for (target,) in rows}

    def was_a_warning(self, reference: str) -> bool:
        query = "SELECT 1 FROM notices WHERE reference = :reference AND kind = 'warning'"
        return bool(self._execute(query, {"reference": reference}))

    def has_reached_anyone(self, reference: str) -> bool:
        query = "SELECT 1 FROM notices WHERE reference = :reference AND kind = 'critical' AND sent_s IS NOT NULL"
        return bool(self._execute(query, {"reference": reference}))

    def messages_between(self, target: str, first_s: float, last_s: float) -> int:
        """The parts of a digest count as one."""
        query = "SELECT count(DISTINCT sent_s) FROM notices WHERE target = :target AND sent_s BETWEEN :first AND :last"
        return int(self._value(query, target=target, first=first_s, last=last_s))

    def lease(self, target: str, notices: Collection[Notice], now_s: float) -> None:
        self._change(target, notices, "sending = true, leased_until_s = :until", until=now_s + _LEASE_S)

    def end_leases(self) -> None:
        """Make everything that waits due at once."""
        self._execute("UPDATE notices SET leased_until_s = 0 WHERE sent_s IS NULL", {})

    def note_failure(self, target: str, notices: Collection[Notice], failures: int, now_s: float) -> None:
        """`failures` includes this one."""
        retry_s = doubled(_FIRST_RETRY_S, times=failures - 1, at_most_s=_LONGEST_RETRY_S)
        changes = "sending = false, failures = :failures, leased_until_s = :until"
        self._change(target, notices, changes, failures=failures, until=now_s + retry_s)

    def note_reported(self, target: str, notice: Notice) -> None:
        self._change(target, [notice], "reported = true")

    def note_sent(self, target: str, notices: Collection[Notice], now_s: float) -> None:
        """Earlier news of the same alerts is given up, since it would now arrive out of order."""
        for notice in notices:
            self._execute(
                f"""UPDATE notices SET sent_s = :now, snapshot = NULL, sending = false
                WHERE target = :target AND reference = :reference AND sent_s IS NULL
                AND number <= (SELECT number FROM notices WHERE {_ONE_NOTICE})""",
                {"now": now_s, "target": target, "key": notice.key, "reference": notice.reference},
            )
        newest = "SELECT max(number) FROM notices"
        self._execute(f"DELETE FROM notices WHERE sent_s IS NOT NULL AND number < ({newest}) - {_REMEMBERED}", {})

    def _insert(self, row: dict[str, Any]) -> None:
        number = self._value("SELECT coalesce(max(number), 0) + 1 FROM notices")
        row = row | {"number": number, "leased_until_s": 0}
        columns = ", ".join(row)
        placeholders = ", ".join(f":{name}" for name in row)
        self._execute(
            f"INSERT INTO notices ({columns}) VALUES ({placeholders}) ON CONFLICT (target, key) DO NOTHING", row
        )

    def _change(self, target: str, notices: Collection[Notice], changes: str, **values: Any) -> None:
        statement = f"UPDATE notices SET {changes} WHERE {_ONE_NOTICE}"
        for notice in notices:
            self._execute(statement, {"target": target, "key": notice.key, **values})

    def _select(self, columns: Sequence[str], clauses: str) -> list[dict[str, Any]]:
        rows = self._execute(f"SELECT {', '.join(columns)} FROM notices {clauses}", {})
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def _value(self, query: str, **values: Any) -> Any:
        """The answer to a query that gives one row of one column."""
        (row,) = self._execute(query, values)
        return row[0]
