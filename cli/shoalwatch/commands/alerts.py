import getpass
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from typer import Argument, Exit, Option, Typer

from shoalwatch import options
from shoalwatch.changing import changing
from shoalwatch.console import marked, print_table, report
from shoalwatch_sync.errors import InputError

app = Typer(name="alerts", help="See and answer alerts.")

By = Annotated[str | None, Option(metavar="NAME", help="Who is answering; else the login name.")]

_DURATION = re.compile(r"(?P<number>\d{1,6}(?:\.\d+)?) *(?P<unit>s|m|min|minutes?|h|hours?|d|days?)")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


@app.command("list")
def list_alerts(
    db: options.Database, everything: Annotated[bool, Option("--all", help="Cleared ones too.")] = False
) -> None:
    """Show the open alerts, in their sites' time."""
    from shoalwatch_sync.master.database import open_master, utc_now
    from shoalwatch_sync.master.handling import ENDED, alert_list

    query = alert_list(utc_now())
    if not everything:
        query = query.where(ENDED.is_(None))
    with open_master(db, write=False).connect() as connection:
        alerts = connection.execute(query).all()
    if not alerts:
        print("No alerts." if everything else "No open alerts.")
        return
    header = ["Alert", "Raised", "Camera", "Severity", "State", "What"]
    print_table(header, [_alert_row(alert) for alert in alerts], text_columns=range(len(header)))


def _alert_row(alert: Any) -> list[str]:
    state = alert.state
    if alert.state == "acknowledged":
        state += f" by {alert.acknowledged_by}"
    elif alert.state == "shelved":
        state += f" until {_site_time(alert.shelved_until, alert.timezone)}"
    if alert.undelivered:
        state += f"; NOT DELIVERED to {alert.undelivered} of its targets"
    raised = _site_time(alert.raised, alert.timezone)
    place = f"{alert.device}/{alert.camera}" if alert.camera else alert.device
    return [alert.reference, raised, place, alert.severity, state, marked(alert.message, alert.simulated)]


def _site_time(utc: datetime, zone: str | None) -> str:
    local = utc.replace(tzinfo=UTC).astimezone(ZoneInfo(zone or "UTC"))
    return f"{local:%Y-%m-%d %H:%M %Z}"


@app.command()
def ack(
    alert: Annotated[str, Argument(help="The reference in its notification.")], db: options.Database, by: By = None
) -> None:
    """Say that someone is looking into an alert, which stops it escalating."""
    from shoalwatch_sync.master.database import utc_now
    from shoalwatch_sync.master.handling import acknowledge

    with changing(db) as connection:
        handled = acknowledge(connection, alert, by or getpass.getuser(), utc_now())
    print(f"Acknowledged by {handled.acknowledged_by} at {handled.acknowledged:%Y-%m-%d %H:%M} UTC.")


@app.command()
def shelve(
    what: Annotated[str, Argument(help="An alert's reference, or DEVICE/CAMERA for all of a camera's alerts.")],
    db: options.Database,
    duration: Annotated[
        str, Option("--for", metavar="TIME", help="As 30m, 2h or 1d, up to 7d. 0m ends a shelf.")
    ] = "1h",
    by: By = None,
) -> None:
    """Send no notifications for a while. An alert that is still open afterwards is told again."""
    from shoalwatch_sync.master import handling
    from shoalwatch_sync.master.database import utc_now

    length = _parse_duration(duration)
    if length is None or length > handling.LONGEST_SHELF:
        raise InputError(f"--for {duration!r} should be a time such as 30m, 2h or 1d, up to the limit of 7d")
    with changing(db) as connection:
        now = utc_now()
        until = now + length
        handling.shelve(connection, what, until, by or getpass.getuser(), now)
    print(f"Shelved until {until:%Y-%m-%d %H:%M} UTC.")


def _parse_duration(text: str) -> timedelta | None:
    match = _DURATION.fullmatch(text.strip().lower())
    if not match:
        return None
    initial = match["unit"][0]
    return timedelta(seconds=float(match["number"]) * _UNIT_SECONDS[initial])


@app.command()
def accept_normal(
    camera: Annotated[str, Argument(metavar="DEVICE/CAMERA", help="The tank's camera.")],
    db: options.Database,
    by: By = None,
) -> None:
    """After restocking or grading, take the tank as it is now for normal."""
    from shoalwatch_sync.master import handling
    from shoalwatch_sync.master.database import utc_now

    with changing(db) as connection:
        handling.accept_normal(connection, camera, by or getpass.getuser(), utc_now())
    print("Noted. A connected device hears with its next heartbeat, and then clears the tank's learned alerts.")


@app.command()
def test(config: Annotated[Path, Option(metavar="FILE", help="A collector's or a device's configuration.")]) -> None:
    """Send a test notification, with a picture, to every target in a configuration."""
    from shoalwatch_sync.notifications.targets import OnlyTargets
    from shoalwatch_sync.notifications.trial import try_target
    from shoalwatch_sync.support.config import read_config

    failed = False
    for number, target in enumerate(read_config(config, OnlyTargets).notify, 1):
        name = f"notify[{number}], the {target.shown}"
        form = try_target(target)
        if form is None:
            report(f"{name}: not delivered; check its url and the network")
            failed = True
        elif form == "whole":
            print(f"{name}: sent")
        else:
            print(f"{name}: sent, but only {form}. Alerts will go there in the same way.")
    raise Exit(failed)
