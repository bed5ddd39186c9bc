from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from shoalwatch import options

app = Typer(name="master", help="Look after the master database.")


@app.command()
def backup(file: Annotated[Path, Argument(help="The file to write.")], db: options.Database) -> None:
    """Copy the whole master into one SQLite file, while the collector keeps running."""
    from shoalwatch_sync.master.backup import back_up
    from shoalwatch_sync.master.database import open_master

    back_up(open_master(db, write=False), file)
    print(f"Wrote {file}, {file.stat().st_size / 1e6:.1f} MB.")


@app.command()
def restore(file: Annotated[Path, Argument(help="A file from `master backup`.")], db: options.Database) -> None:
    """Put a backup in the master's place. Devices then send again what came after it."""
    from shoalwatch_sync.master import backup

    before = backup.restore(file, db)
    if before:
        print(f"What was there before is kept as {before}.")
    print("Restored. Start or restart the collector; each device will replay what the backup lacks.")


@app.command()
def move(db: options.Database, to: Annotated[str, Option(metavar="URL", help="An empty PostgreSQL database.")]) -> None:
    """Copy the whole master into PostgreSQL. The old one is left as it was."""
    from shoalwatch_sync.master import backup
    from shoalwatch_sync.master.database import open_master

    count = backup.move(open_master(db, write=False), open_master(to, write=True))
    print(f"Moved {count:,} records. Start the collector and the explorer on the new master.")
