import io
import socket
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from shoalwatch import options
from shoalwatch.changing import changing
from shoalwatch.fleet_status import DeviceState, print_as_json, print_devices, print_updates
from shoalwatch_sync.errors import InputError

if TYPE_CHECKING:
    from shoalwatch_sync.fleet.folder import Fleet
    from shoalwatch_sync.wire.orders import Slot

app = Typer(name="fleet", help="Make, watch and update devices.")

Folder = Annotated[Path, Option("--fleet", metavar="DIR", help="The fleet's folder, which holds its keys.")]
Device = Annotated[str, Argument(help="The device's id.")]
Days = Annotated[int, Option(metavar="N", min=1, max=7300, help="How long the certificate lasts.")]
MaybeDatabase = Annotated[str | None, Option(metavar="PATH_OR_URL", help="The master database.")]
_EXAMPLES = Path(__file__).parent.parent / "firmware_config"
_HERE = Path("fleet")
_DAYS = 5 * 365
_POLL_S = 0.2


def _broker_step(folder: Path) -> str:
    return f"sudo systemd/install.sh broker {folder / 'broker'}"


@app.command()
def init(
    host: Annotated[
        list[str] | None, Option(metavar="NAME", help="How devices reach the broker; else by this computer's name.")
    ] = None,
    folder: Folder = _HERE,
    port: Annotated[int, Option(metavar="N", min=1, max=65535, help="The broker's port.")] = 8883,
) -> None:
    """Make a private certificate authority, a signing key, and the folders for the broker and the collector."""
    from shoalwatch_sync.fleet.folder import Fleet

    hosts = host or [socket.gethostname()]
    Fleet.create(folder, hosts, port, _EXAMPLES)
    print(f"Made {folder}, for a broker at {hosts[0]}, port {port}.")
    print("It holds the fleet's keys: keep it private, and keep a copy. At the centre, run:")
    print(f"  {_broker_step(folder)}")
    print(f"  sudo systemd/install.sh collector {folder / 'collector'}")


@app.command()
def add_device(device: Device, folder: Folder = _HERE, days: Days = _DAYS, db: MaybeDatabase = None) -> None:
    """Make the one folder that a device needs. With --db, a name that was revoked is let in at once."""
    from shoalwatch_sync.fleet.folder import Fleet

    with Fleet.opened(folder) as fleet:
        if db:
            fleet.check_name(device)
            _set_revoked(db, device, revoked=False)
        out = fleet.add_device(device, _EXAMPLES, days)
    print(f"Made {out}. Put the cameras into its agent.toml, and copy the folder to the device. Then run:")
    print(f"  at the centre:  {_broker_step(folder)}")
    print(f"  on the device:  sudo systemd/install.sh agent {device}")


@app.command()
def add_collector(name: Annotated[str, Argument(help="A name for it, such as b.")], folder: Folder = _HERE) -> None:
    """Make the folder for a further collector, which shares the load on a PostgreSQL master."""
    from shoalwatch_sync.fleet.folder import Fleet

    with Fleet.opened(folder) as fleet:
        out = fleet.add_collector(name)
    print(f"Made {out}. Set share_as for the first collector too. Then run:")
    print(f"  at the broker:    {_broker_step(folder)}")
    print(f"  on its computer:  sudo systemd/install.sh collector {out.name}")


@app.command()
def revoke(device: Device, folder: Folder = _HERE, db: MaybeDatabase = None) -> None:
    """Lock a device out. With --db, the collector refuses it at once."""
    from shoalwatch_sync.fleet.folder import Fleet

    with Fleet.opened(folder) as fleet:
        if db and device in fleet.devices:
            _set_revoked(db, device, revoked=True)
        fleet.revoke(device)
    print(f"Revoked {device}. The broker refuses it once you have run:\n  {_broker_step(folder)}")
    if not db:
        print("That tells a collector on the same computer too. For one elsewhere, install its folder again.")


def _set_revoked(db: str, device: str, revoked: bool) -> None:
    from shoalwatch_sync.master.database import utc_now
    from shoalwatch_sync.master.devices import set_revoked

    with changing(db) as connection:
        set_revoked(connection, device, utc_now() if revoked else None)


@app.command()
def renew(
    device: Annotated[str, Argument(help="A device's id, or `collector` for the collector and the broker.")],
    folder: Folder = _HERE,
    days: Days = _DAYS,
    db: MaybeDatabase = None,
) -> None:
    """Issue a new certificate. With --db it is sent to the device; without, it is only put in its folder."""
    from shoalwatch_sync.fleet.folder import Fleet
    from shoalwatch_sync.wire.protocol import COLLECTOR

    if device == COLLECTOR:
        with Fleet.opened(folder) as fleet:
            fleet.renew_centre(days)
        print("Renewed, but not yet in use: install the broker's and the collector's folders.")
    elif db:
        _push(folder, db, device, "certificate", lambda fleet: fleet.renew(device, days))
    else:
        with Fleet.opened(folder) as fleet:
            fleet.renew(device, days)
        print("Renewed, but not yet in use: install its folder, or run this with --db.")


@app.command()
def push_config(
    device: Device,
    file: Annotated[Path, Argument(help="The device's whole new configuration.")],
    db: options.Database,
    folder: Folder = _HERE,
) -> None:
    """Send a configuration. The device tries it, and goes back if it loses a camera or the link."""
    from shoalwatch_agent.service.config import AgentConfig
    from shoalwatch_sync.support.config import read_config

    named = read_config(file, AgentConfig).device.id
    if named != device:
        raise InputError(f"{file} is the configuration of {named}, not of {device}")
    _push(folder, db, device, "config", lambda _: file.read_bytes())


@app.command()
def push_model(
    device: Device,
    bundle: Annotated[Path, Argument(help="A bundle from `shoalwatch train` or `shoalwatch adapt`.")],
    db: options.Database,
    folder: Folder = _HERE,
) -> None:
    """Send a model. The device runs it beside the old one first, and keeps the old one if detections collapse."""
    from shoalwatch_models.bundle import MANIFEST, MODEL, load_bundle, read_manifest

    manifest, _ = load_bundle(bundle, type(read_manifest(bundle)))  # type: ignore[type-var]
    if manifest.task == "large":
        raise InputError(f"{bundle}: a large model cannot be pushed, since it is installed with Shoalwatch itself")
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in (MANIFEST, MODEL):
            archive.writestr(name, (bundle / name).read_bytes())
    _push(folder, db, device, manifest.task, lambda _: content.getvalue())


def _push(folder: Path, db: str, device: str, slot: "Slot", content: "Callable[[Fleet], bytes]") -> None:
    """`content` is called with the fleet's folder open, since a certificate is issued there."""
    from shoalwatch_sync.fleet.folder import Fleet
    from shoalwatch_sync.master.database import utc_now
    from shoalwatch_sync.master.orders import newest_version, queue_update

    with changing(db) as connection, Fleet.opened(folder) as fleet:
        version, order, file = fleet.sign(device, slot, content(fleet), newest_version(connection, device))
        queue_update(connection, order, file, utc_now())
    print(f"Version {version} waits for {device}. `shoalwatch fleet status` will show what became of it.")


@app.command()
def fetch(
    device: Device,
    clip: Annotated[str, Argument(help="The clip's id, as `export clips` gives it.")],
    what: Annotated[str, Argument(metavar="video|boxes|crops", help="Which evidence.")],
    db: options.Database,
    out: Annotated[Path, Option(metavar="DIR", help="Where it goes.")] = Path(),
    wait_s: Annotated[float, Option("--wait", metavar="SECONDS", help="How long to wait for it.")] = 600,
) -> None:
    """Ask a device for a clip's evidence. The request outlasts this command, so run it again to collect."""
    from shoalwatch_sync.master import evidence
    from shoalwatch_sync.master.database import open_master, utc_now
    from shoalwatch_sync.support.replacing import replacing

    with changing(db) as connection:
        order_id = evidence.request(connection, device, clip, what, utc_now())
    master = open_master(db, write=False)
    deadline_s = time.monotonic() + wait_s
    while True:
        with master.connect() as connection:
            order = evidence.progress(connection, device, order_id)
            if order.state == "fetched":
                path = out / evidence.file_name(connection, order)
                with replacing(path) as partial, partial.open("wb") as file:
                    file.writelines(evidence.file_of(connection, device, order_id))
                print(f"Wrote {path}")
                return
        if order.state == "unavailable":
            raise InputError(f"the {what} of {clip} cannot be had: {order.detail}")
        if time.monotonic() > deadline_s:
            raise InputError(f"{order.moved / 1e6:.1f} MB have come so far. The request stands; run this again later")
        time.sleep(_POLL_S)


@app.command()
def status(db: options.Database, as_json: options.Json = False) -> None:
    """Show every device, its cameras, and what became of its latest updates."""
    from shoalwatch_sync.master.database import open_master, utc_now
    from shoalwatch_sync.master.overview import device_states, update_outcomes

    now = utc_now()
    with open_master(db, write=False).connect() as connection:
        devices = [DeviceState(*row) for row in device_states(connection, now)]
        updates = update_outcomes(connection, {device.name: device.heartbeat for device in devices})
    if as_json:
        print_as_json(devices, updates)
    else:
        print_devices(devices, now)
        print_updates(updates)
