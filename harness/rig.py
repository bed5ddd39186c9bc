"""A real broker, collector and agent on loopback, and ways to break them. The benchmarks use them too."""

import random
import signal
import socket
import sqlite3
import subprocess
import time
import tomllib
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from queue import Empty, Queue
from threading import Event, Thread

import tomli_w

from harness.ports import free_port
from harness.support import SHOALWATCH, program, wait_for
from shoalwatch_sync.collector.config import CollectorConfig
from shoalwatch_sync.collector.loop import collect
from shoalwatch_sync.edge.uplink import Uplink
from shoalwatch_sync.wire.link import Link, Message
from shoalwatch_sync.wire.protocol import down_topic

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Processes(list):
    """Call it to start a process that `close` will end."""

    def __call__(self, command, **options):
        process = subprocess.Popen(list(map(str, command)), **options)
        self.append(process)
        return process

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
    """Write to a file until its disk is full."""
    with suppress(OSError), path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def rows(path, sql):
    """There are none while the database or its table does not exist yet."""
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as connection:
        return connection.execute(sql).fetchall()
    return []


def write_toml(path, settings):
    path.write_text(tomli_w.dumps(settings))
    return path


@contextmanager
def editing_toml(path):
    """Gives the file's settings, and writes them back."""
    settings = tomllib.loads(path.read_text())
    yield settings
    write_toml(path, settings)


class Mosquitto:
    def __init__(self, folder, spawn):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.log = folder / "mosquitto.log"
        self._program = program("mosquitto")
        self._config = folder / "mosquitto.conf"
        self._spawn = spawn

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
        self.error = None
        self._stop = Event()
        self._thread = Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def close(self):
        self._stop.set()
        self._thread.join(60)
        assert self.error is None
        assert not self._thread.is_alive()

    def _run(self, work):
        try:
            work(self._stop)
        except Exception as error:
            self.error = error
            raise


class Collecting(Running):
    """`merged` has the ids of the records merged, in order."""

    def __init__(self, broker, master, **settings):
        self.merged = []
        config = CollectorConfig(broker=broker, **settings)
        ready = Event()
        super().__init__(lambda stop: collect(config, master, stop, self._note_merged, ready))
        assert ready.wait(30)

    def _note_merged(self, _device, records):
        self.merged.extend(record.id for record in records)


class Device:
    """An outbox and its uplink, with no cameras. It can lose a share of its acknowledgements."""

    def __init__(self, broker, outbox, loss=0.0, name="reef", **options):
        self.events = Queue()
        self.lost_acks = 0
        self.link = Link(broker, name, down_topic(name), self.events)
        self.uplink = Uplink(name, outbox, self.link, **options)
        self._loss = loss
        self._chance = random.Random(0)

    def run_until(self, condition, seconds=90):
        deadline_s = time.monotonic() + seconds
        while True:
            self.uplink.send()
            if condition():
                return
            assert time.monotonic() < deadline_s, "waited in vain"
            with suppress(Empty):
                self._hear(self.events.get(timeout=0.005))

    def sync(self, seconds=90):
        self.run_until(lambda: self.uplink.synced, seconds)

    def close(self):
        self.link.close()

    def _hear(self, event):
        if isinstance(event, Message) and self._chance.random() < self._loss:
            self.lost_acks += 1
        else:
            self.uplink.handle(event)


class Site(ExitStack):
    """A broker, a collector and a folder for one device called `reef`."""

    def __init__(self, folder: Path, mosquitto, master):
        super().__init__()
        self.folder = folder
        self.mosquitto = mosquitto
        self.master = master
        self.url = mosquitto.url
        self.db = folder / "master.db"
        self.config = folder / "agent.toml"
        self.edge = folder / "edge"

    def keep(self, thing):
        """It is closed with the site."""
        return self.enter_context(closing(thing))

    def centre(self, **settings):
        self.mosquitto.start()
        self.collector = self.keep(Collecting({"url": self.mosquitto.url}, self.master, **settings))

    def settings(self, *sources, camera=None, device=None, url=None, **sections):
        """The device's configuration. Its cameras are cam1, cam2 and so on, and each has the settings in `camera`."""
        if camera is None:
            camera = {"clip_s": 10}
        cameras = [{"id": f"cam{number}", "source": str(source), **camera} for number, source in enumerate(sources, 1)]
        return {
            "device": {"id": "reef", "data_dir": str(self.edge), **(device or {})},
            "uplink": {"url": url or self.url},
            "cameras": cameras,
            **sections,
        }

    def configure(self, *sources, **settings):
        return write_toml(self.config, self.settings(*sources, **settings))

    def agent(self):
        from shoalwatch_agent.service.running import serve

        return self.keep(Running(lambda stop: serve(self.config, stop, once=False)))

    def agent_command(self):
        """For an agent in a process of its own."""
        return [*SHOALWATCH, "agent", "run", "--config", self.config]

    def status(self):
        from shoalwatch_agent.service.health.status import read_status

        return wait_for(lambda: read_status(self.edge))

    def first_camera(self):
        """As the agent's status gives it."""
        return self.status().heartbeat.cameras[0]

    def rows(self, sql):
        return rows(self.db, sql)

    def until(self, sql, count=1, seconds=90):
        """Wait until the master answers with at least `count` rows, and give them."""

        def enough_rows():
            found = self.rows(sql)
            return found if len(found) >= count else None

        return wait_for(enough_rows, seconds)

    def first_value(self, sql):
        """Wait until the master answers with a row, and give its first value."""
        return self.until(sql)[0][0]

    def stores(self, text):
        """Searched by another process, because closing a database's file here would drop this one's locks on it."""
        files = [*self.edge.glob("*.*"), *self.folder.glob("master.db*")]
        return subprocess.run(["grep", "-q", text, *files]).returncode == 0
