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

_TICKS_PER_WATCHDOG_CALL = 50
_SHUTDOWN_S = 3


class _Server(uvicorn.Server):
    async def on_tick(self, counter: int) -> bool:
        """The event loop calls this ten times a second, for as long as it is taking requests."""
        if counter % _TICKS_PER_WATCHDOG_CALL == 0:
            tell_systemd("READY=1\nWATCHDOG=1")
        return await super().on_tick(counter)


@contextmanager
def serving(
    explorer: Explorer, host: str, port: int, certificate: Path | None = None, key: Path | None = None
) -> Iterator[str]:
    """In a thread, and closes `explorer` afterwards. Gives its address. Port 0 takes any that is free."""
    server = _Server(_config(explorer, certificate, key))
    listener = _listen(host, port)
    with closing(explorer), listener:
        thread = Thread(target=server.run, args=([listener],), name="explorer", daemon=True)
        thread.start()
        Thread(target=_load_cube, args=(explorer,), daemon=True).start()
        try:
            yield _address(host, listener, is_secure=bool(certificate))
        finally:
            server.should_exit = True
            thread.join()


def _config(explorer: Explorer, certificate: Path | None, key: Path | None) -> uvicorn.Config:
    config = uvicorn.Config(
        build(explorer),
        log_config=None,
        access_log=False,
        ws="none",
        proxy_headers=False,
        server_header=False,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        timeout_graceful_shutdown=_SHUTDOWN_S,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise InputError(f"cannot load {certificate} and its key: {error.strerror}") from None
    return config


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}, port {port} ({error.strerror}); choose another with --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(host: str, listener: socket.socket, is_secure: bool) -> str:
    scheme = "https" if is_secure else "http"
    if listener.family == socket.AF_INET6:
        host = f"[{host}]"
    _, port, *_ = listener.getsockname()
    return f"{scheme}://{host}:{port}"


def _load_cube(explorer: Explorer) -> None:
    """So that the first page does not have to wait for it."""
    with explorer.reading() as connection:
        explorer.cubes.current(connection)
