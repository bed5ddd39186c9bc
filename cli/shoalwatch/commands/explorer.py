from pathlib import Path
from typing import Annotated

from typer import Option

from shoalwatch import options
from shoalwatch.console import report, stop_signal
from shoalwatch_sync.errors import InputError


def explorer(
    db: options.ServedDatabase,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The port to listen on.")] = 8080,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Beyond loopback, all must sign in.")
    ] = "127.0.0.1",
    certificate: Annotated[Path | None, Option(metavar="FILE", help="A certificate chain, to serve HTTPS.")] = None,
    key: Annotated[Path | None, Option(metavar="FILE", help="The certificate's key.")] = None,
) -> None:
    """Serve the web pages and the API over a master database."""
    from shoalwatch_explorer import accounts
    from shoalwatch_explorer.web.context import Explorer
    from shoalwatch_explorer.web.server import serving
    from shoalwatch_sync.wire.link import is_loopback

    if key and not certificate:
        raise InputError("--key needs --certificate")
    site = Explorer(db, public=not is_loopback(host))
    stop = stop_signal()
    with site.reading() as connection:
        if site.public and not accounts.listed(connection):
            report("nobody can sign in until you run: shoalwatch users add NAME --role admin", "Warning")
    if site.public and not certificate:
        report("passwords will cross the network unencrypted, unless a proxy adds TLS; see --certificate", "Warning")
    with serving(site, host, port, certificate, key) as address:
        print(f"The explorer is at {address}", flush=True)
        stop.wait()
