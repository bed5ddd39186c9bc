"""Ports for servers that a test starts later, or starts again."""

import os
import socket
from contextlib import suppress
from itertools import cycle

# Below the range from which the system gives out ports by itself, so that no other test's socket can take one
# before its server starts. Each of pytest-xdist's workers has a block of its own.
_FIRST_PORT = 20000
_PORTS_A_WORKER = 500
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_BLOCK_START = _FIRST_PORT + _WORKER * _PORTS_A_WORKER
_candidates = cycle(range(_BLOCK_START, _BLOCK_START + _PORTS_A_WORKER))


def free_port() -> int:
    for _ in range(_PORTS_A_WORKER):
        port = next(_candidates)
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError(f"no port is free in the {_PORTS_A_WORKER} from {_BLOCK_START}")
