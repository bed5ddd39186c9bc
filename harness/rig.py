"""Real servers on loopback, and ways to break them. The benchmarks use them too."""

import json
import random
import signal
import socket
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Empty, Queue
from threading import Event, Thread

import cv2

from harness.support import program, wait_for
from shoalwatch.demo.broker import free_port
from shoalwatch.demo.reef import Reef
from shoalwatch_sync.collector.config import CollectorConfig
from shoalwatch_sync.collector.loop import collect
from shoalwatch_sync.edge.uplink import Uplink
from shoalwatch_sync.wire.link import Link, Message
from shoalwatch_sync.wire.protocol import down_topic

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Processes(list):
    """Call it to start a process that `close` will end."""

    def __call__(self, command, **options):
        self.append(subprocess.Popen(list(map(str, command)), **options))
        return self[-1]

    def close(self):
        for process in self:
            kill(process)


def kill(process):
    process.send_signal(signal.SIGKILL)
    process.wait()


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def fill(path):
    """Until its disk is full."""
    with suppress(OSError), path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def rows(path, sql):
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as connection:
        return connection.execute(sql).fetchall()
    return []


class Mosquitto:
    def __init__(self, folder, spawn):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.log = folder / "mosquitto.log"
        self._program, self._config, self._spawn = program("mosquitto"), folder / "mosquitto.conf", spawn

    def start(self, extra="allow_anonymous true"):
        self.start_with(f"listener {self.port} 127.0.0.1\nset_tcp_nodelay true\n{extra}\n")

    def start_with(self, config):
        self._config.write_text(f"user root\n{config}")
        with self.log.open("a") as log:
            self.process = self._spawn([self._program, "-c", self._config], stderr=log)
        wait_for(lambda: listening(self.port))


class Running:
    """A service in a thread of this process. `work` takes the event that stops it."""

    def __init__(self, work):
        self._stop, self.error = Event(), None

        def run():
            try:
                work(self._stop)
            except Exception as error:
                self.error = error
                raise

        self._thread = Thread(target=run, daemon=True)
        self._thread.start()

    def close(self):
        self._stop.set()
        self._thread.join(60)
        assert self.error is None
        assert not self._thread.is_alive()


class Collecting(Running):
    """`merged` has the ids of the records merged, in order."""

    def __init__(self, broker, master, **settings):
        self.merged, ready, config = [], Event(), CollectorConfig(broker=broker, **settings)
        super().__init__(
            lambda stop: collect(config, master, stop, lambda _, new: self.merged.extend(r.id for r in new), ready)
        )
        assert ready.wait(30)


class Device:
    """An outbox and its uplink, with no cameras. It can lose a share of its acknowledgements."""

    def __init__(self, broker, outbox, loss=0.0, name="reef", **options):
        self.events, self.lost_acks, self.heard = Queue(), 0, []
        self.link = Link(broker, name, down_topic(name), self.events)
        self.uplink = Uplink(name, outbox, self.link, **options)
        self._loss, self._chance = loss, random.Random(0)

    def run_until(self, condition, seconds=90):
        deadline = time.monotonic() + seconds
        while self.uplink.send() or not condition():
            assert time.monotonic() < deadline, "waited in vain"
            with suppress(Empty):
                event = self.events.get(timeout=0.005)
                if isinstance(event, Message) and self._chance.random() < self._loss:
                    self.lost_acks += 1
                else:
                    self.uplink.handle(event)

    def sync(self, seconds=90):
        self.run_until(lambda: self.uplink.synced, seconds)

    def close(self):
        self.link.close()


class Wire:
    """A TCP relay to a port on loopback. It counts bytes, and can be slow or be cut."""

    def __init__(self, target, bytes_s=None, delay_s=0.0):
        self.bytes = self.segments = self.connections = 0
        self._target, self._bytes_s, self._delay_s, self._open = target, bytes_s, delay_s, []
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        Thread(target=self._accept, daemon=True).start()

    def cut(self):
        while self._open:
            with suppress(OSError), closing(end := self._open.pop()):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._open.append(self._server)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while near := self._server.accept()[0]:
                try:
                    far = socket.create_connection(("127.0.0.1", self._target))
                except OSError:
                    near.close()
                    continue
                for source, sink in ((near, far), (far, near)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    Thread(target=self._read, args=(source, flying := Queue()), daemon=True).start()
                    Thread(target=self._write, args=(flying, sink), daemon=True).start()
                self._open += near, far  # Only now may it be cut.
                self.connections += 1

    def _read(self, source, flying):
        with suppress(OSError):
            while data := source.recv(1400):
                self.bytes, self.segments = self.bytes + len(data), self.segments + 1
                if self._bytes_s:
                    time.sleep(len(data) / self._bytes_s)
                flying.put((time.monotonic() + self._delay_s, data))
        flying.put(None)

    def _write(self, flying, sink):
        with suppress(OSError):
            for due_s, data in iter(flying.get, None):
                time.sleep(max(due_s - time.monotonic(), 0))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


class RtspCamera:
    """mediamtx, fed by FFmpeg with a file in a loop. It asks for a password."""

    PASSWORD = "hunter2"

    def __init__(self, folder, spawn):
        self._port, self._spawn, self._config = free_port(), spawn, folder / "mediamtx.yml"
        self.url = f"rtsp://admin:{self.PASSWORD}@127.0.0.1:{self._port}/cam"
        user = {"user": "admin", "pass": self.PASSWORD, "permissions": [{"action": "publish"}, {"action": "read"}]}
        settings = {"rtspAddress": f"127.0.0.1:{self._port}", "rtspTransports": ["tcp"], "authInternalUsers": [user]}
        self._config.write_text(
            json.dumps(settings | dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {"paths": {"cam": {}}})
        )

    def start(self, video):
        self.server = self._spawn([program("mediamtx"), self._config], cwd=self._config.parent, **QUIET)
        wait_for(lambda: listening(self._port))
        self.play(video)

    def play(self, video):
        command = [program("ffmpeg"), "-nostdin", "-re", "-stream_loop", -1, "-i", video, "-c", "copy", "-f", "rtsp"]
        self.feed = self._spawn([*command, "-rtsp_transport", "tcp", self.url], **QUIET)

    def stop(self):
        kill(self.feed)
        kill(self.server)


class MjpegCamera:
    """A simulated reef over HTTP. Change `size`, `covered` or `busy` while it runs."""

    def __init__(self, fps=10):
        self.size, self.covered, self.sent, camera, reef = None, False, 0, self, Reef()
        self.busy = False
        self._closing = Event()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if camera.busy:
                    self.send_error(503)
                    return
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                due_s = time.monotonic()
                with suppress(OSError):
                    while not camera._closing.wait(max((due_s := due_s + 1 / fps) - time.monotonic(), 0)):
                        picture = reef.picture(reef.fish_at(due_s % 1000)) * (not camera.covered)
                        jpeg = cv2.imencode(".jpg", cv2.resize(picture, camera.size or picture.shape[1::-1]))[
                            1
                        ].tobytes()
                        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                        self.wfile.write(head.encode() + jpeg + b"\r\n")
                        camera.sent += 1

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/video"
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()


class Site(ExitStack):
    """A broker, a collector and a folder for one device called `reef`."""

    def __init__(self, folder: Path, mosquitto, master):
        super().__init__()
        self.folder, self.mosquitto, self.master = folder, mosquitto, master
        self.db, self.config, self.edge = folder / "master.db", folder / "agent.toml", folder / "edge"

    def keep(self, thing):
        return self.enter_context(closing(thing))

    def centre(self, **settings):
        self.mosquitto.start()
        self.collector = self.keep(Collecting({"url": self.mosquitto.url}, self.master, **settings))

    def configure(self, *sources, camera="clip_s = 10", device="", more="", url=None):
        cameras = "".join(f'[[cameras]]\nid = "cam{n}"\nsource = "{s}"\n{camera}\n' for n, s in enumerate(sources, 1))
        self.config.write_text(
            f'[device]\nid = "reef"\ndata_dir = "{self.edge}"\n{device}\n'
            f'[uplink]\nurl = "{url or self.mosquitto.url}"\n{more}\n{cameras}'
        )
        return self.config

    def agent(self):
        from shoalwatch_agent.service.running import serve

        return self.keep(Running(lambda stop: serve(self.config, stop, False)))

    def status(self):
        from shoalwatch_agent.service.health.status import read_status

        return wait_for(lambda: read_status(self.edge))

    def rows(self, sql):
        return rows(self.db, sql)

    def until(self, sql, count=1, seconds=90):
        return wait_for(lambda: len(found := self.rows(sql)) >= count and found, seconds)

    def stores(self, text):
        """Searched by another process, because closing a database's file here would drop this one's locks on it."""
        files = [*self.edge.glob("*.*"), *self.folder.glob("master.db*")]
        return subprocess.run(["grep", "-q", text, *files]).returncode == 0
