"""A link between a device and its broker that can be measured, slowed and cut."""

import socket
import time
from contextlib import closing, suppress
from queue import Queue
from threading import Thread

_SEGMENT_BYTES = 1400


class Relay:
    """A TCP relay to a port on loopback. `delay_s` is in each direction."""

    def __init__(self, target_port, bytes_s=None, delay_s=0.0):
        self.bytes = 0
        self.segments = 0
        self.connections = 0
        self._target_port = target_port
        self._bytes_s = bytes_s
        self._delay_s = delay_s
        self._open = []
        self._server = socket.create_server(("127.0.0.1", 0))
        _, self.port = self._server.getsockname()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        Thread(target=self._accept, daemon=True).start()

    def cut(self):
        while self._open:
            with suppress(OSError), closing(self._open.pop()) as end:
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._open.append(self._server)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._server.accept()
                try:
                    far = socket.create_connection(("127.0.0.1", self._target_port))
                except OSError:
                    near.close()
                    continue
                self._carry(near, far)
                self._carry(far, near)
                self._open += [near, far]  # Only now may it be cut.
                self.connections += 1

    def _carry(self, source, sink):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        under_way = Queue()
        Thread(target=self._read, args=(source, under_way), daemon=True).start()
        Thread(target=self._write, args=(under_way, sink), daemon=True).start()

    def _read(self, source, under_way):
        with suppress(OSError):
            for data in iter(lambda: source.recv(_SEGMENT_BYTES), b""):
                self.bytes += len(data)
                self.segments += 1
                if self._bytes_s:
                    time.sleep(len(data) / self._bytes_s)
                under_way.put((time.monotonic() + self._delay_s, data))
        under_way.put(None)

    def _write(self, under_way, sink):
        with suppress(OSError):
            for due_s, data in iter(under_way.get, None):
                time.sleep(max(due_s - time.monotonic(), 0))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
