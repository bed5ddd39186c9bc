"""A web server on loopback that stands for a target of notifications."""

import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl

from harness.support import wait_for

_STOP_POLL_S = 0.02


class Webhook:
    """A real HTTP server on loopback, which keeps what it is sent.

    Set `status` to make it fail, or `answer` to a function that gives the status for each message.
    """

    def __init__(self):
        self.calls = []
        """The path of each GET."""
        self.received = []
        """Each POST that it accepted."""
        self.refused = 0
        self.status = 200
        self.answer = None
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                text = self.rfile.read(int(self.headers["Content-Length"])).decode()
                body = json.loads(text) if text.startswith("{") else dict(parse_qsl(text))
                status = hook.answer(body) if hook.answer else hook.status
                if status == 200:
                    hook.received.append(body | {"at": time.monotonic(), "path": self.path})
                else:
                    hook.refused += 1
                self.send_response(status)
                self.end_headers()

            def do_GET(self):
                hook.calls.append(self.path)
                self.send_response(hook.status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"json://127.0.0.1:{self._server.server_port}/"
        Thread(target=self._server.serve_forever, args=(_STOP_POLL_S,), daemon=True).start()

    def titles(self, count):
        """Waits until there are at least `count`."""
        wait_for(lambda: len(self.received) >= count)
        return [message["title"] for message in self.received]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
