"""The table of a queue of notices that is kept outside the master."""

from sqlite_utils import Database, Migrations

from shoalwatch_sync.notifications.wording import reference

NEWEST = "0002"
migrations = Migrations("notifications")


@migrations(name="0001")
def _create(db: Database) -> None:
    db.executescript("""
        CREATE TABLE notices (
            target TEXT NOT NULL, key TEXT NOT NULL, kind TEXT NOT NULL, title TEXT NOT NULL, body TEXT NOT NULL,
            happened_s REAL NOT NULL, snapshot BLOB, sent_s REAL, UNIQUE (target, key)
        ) STRICT;
        CREATE INDEX by_sending ON notices (target, sent_s);
    """)


@migrations(name="0002")
def _as_in_the_master(db: Database) -> None:
    db.executescript("""
        ALTER TABLE notices ADD number INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE notices ADD reference TEXT NOT NULL DEFAULT '';
        ALTER TABLE notices ADD link TEXT;
        ALTER TABLE notices ADD target_name TEXT NOT NULL DEFAULT 'earlier target';
        ALTER TABLE notices ADD queued_s REAL NOT NULL DEFAULT 0;
        ALTER TABLE notices ADD leased_until_s REAL NOT NULL DEFAULT 0;
        ALTER TABLE notices ADD failures INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE notices ADD sending INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE notices ADD reported INTEGER NOT NULL DEFAULT 0;
        UPDATE notices SET number = rowid;
        CREATE INDEX by_number ON notices (number);
        CREATE INDEX by_reference ON notices (reference);
        CREATE INDEX unsent ON notices (number) WHERE sent_s IS NULL;
    """)
    for key, row in db.execute("SELECT key, rowid FROM notices").fetchall():
        device, alert_id = key.split("/")[:2]
        db.conn.execute("UPDATE notices SET reference = ? WHERE rowid = ?", [reference(device, alert_id), row])
