"""Running the application."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Thread

import uvicorn

from shoalwatch_explorer.web.app import build
from shoalwatch_explorer.web.context import Explorer
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.supervision import tell_systemd


class _Server(uvicorn.Server):
    async def on_tick(self, counter: int) -> bool:
        """The event loop calls this ten times a second, for as long as it is taking requests."""
        if counter % 50 == 0:
            tell_systemd("READY=1\nWATCHDOG=1")
        return await super().on_tick(counter)


@contextmanager
def serving(
    explorer: Explorer, host: str, port: int, certificate: Path | None = None, key: Path | None = None
) -> Iterator[str]:
    """In a thread, and closes `explorer` afterwards. Gives its address. Port 0 takes any that is free."""
    config = uvicorn.Config(
        build(explorer), log_config=None, access_log=False, ws="none", proxy_headers=False, server_header=False,
        ssl_certfile=certificate, ssl_keyfile=key, timeout_graceful_shutdown=3,
    )  # fmt: skip
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise InputError(f"cannot load {certificate} and its key: {error.strerror}") from None
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}, port {port} ({error.strerror}); choose another with --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = _Server(config)
    with closing(explorer), listener:
        (thread := Thread(target=server.run, args=([listener],), name="explorer", daemon=True)).start()
        Thread(target=_warm_up, args=(explorer,), daemon=True).start()
        try:
            yield f"http{'s' * bool(certificate)}://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def _warm_up(explorer: Explorer) -> None:
    with explorer.reading() as connection:
        explorer.cubes.current(connection)
