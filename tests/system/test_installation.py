"""What `install.sh` makes, below a folder that stands for `/`, and the services run from there as their units say."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
import requests

from harness.footage import film
from harness.ports import free_port
from harness.rig import editing_toml, kill, listening, rows, write_toml
from harness.support import ROOT, shoalwatch, wait_for
from shoalwatch_sync.fleet.folder import Fleet

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="it gives files to other users")

ROLES = ("agent", "collector", "explorer")
MOSQUITTO_ID = 150
PASSWORD = "correct horse"
COMPILING_S = 900  # An agent under a new user compiles every kernel before it sends anything.
PACKAGES = {"PYTHONPATH": os.pathsep.join(path for path in sys.path if not path.startswith(sys.base_prefix + "/lib/"))}


@cache
def for_any_user():
    """The command `shoalwatch`. This Python may be in root's home, and then the system's is lent its packages."""
    for python in (sys.executable, f"/usr/bin/python3.{sys.version_info.minor}"):
        with suppress(OSError):
            if not subprocess.run(
                [python, "-c", "import shoalwatch, numpy"], env=PACKAGES, user=MOSQUITTO_ID
            ).returncode:
                return [python, "-m", "shoalwatch"]
    pytest.skip("other users cannot read this checkout or its Python")


class Image:
    def __init__(self, folder, port):
        self.root = folder / "root"
        self.fleet = Fleet.create(folder / "fleet", ["127.0.0.1"], port, ROOT / "firmware_config")
        with Fleet.opened(self.fleet.folder) as fleet:
            self.device = fleet.add_device("reef", ROOT / "firmware_config", 999)
        self._scripts = shutil.copytree(ROOT / "systemd", folder / "systemd")  # As in a wheel: no source to install.
        programs = self.root / "opt/shoalwatch/bin"
        programs.mkdir(parents=True)
        (programs / "shoalwatch").write_text(f"#!{programs}/python")
        (programs / "python").write_text(f'#!/bin/sh\nexec {sys.executable} "$@"')
        for path in programs.iterdir():
            path.chmod(0o755)
        (self.root / "etc").mkdir()
        (self.root / "etc/passwd").write_text(f"mosquitto:x:{MOSQUITTO_ID}:{MOSQUITTO_ID}::/:/bin/false\n")

    def install(self, *roles):
        for role in roles:
            folder = {"agent": self.device, "explorer": ""}.get(role, self.fleet.folder / role)
            command = [self._scripts / "install.sh", role, folder]
            subprocess.run(command, env=os.environ | {"ROOT": str(self.root)}, check=True)

    def ids(self, file):
        """By name, from `passwd` or `group`."""
        ids = {}
        for line in (self.root / "etc" / file).read_text().splitlines():
            name, _password, number, *_ = line.split(":")
            ids[name] = int(number)
        return ids

    def inside(self, text):
        """An installed file as it reads from outside the image, where its absolute paths begin with the image's."""
        return re.sub(r"(?<![\w/])/(etc|var)/", rf"{self.root}/\1/", text)

    def as_its_unit(self, role, options=()):
        """The command, and the user, group, umask and environment to run it with."""
        text = (self.root / f"etc/systemd/system/shoalwatch-{role}.service").read_text()
        unit = dict(re.findall(r"^(\w+)=(.*)", self.inside(text), re.MULTILINE))
        user = self.ids("passwd")[unit["User"]]
        group = self.ids("group")[unit.get("Group", unit["User"])]
        for setting, parent in (("StateDirectory", "var/lib"), ("CacheDirectory", "var/cache")):
            if setting in unit:
                folder = self.root / parent / unit[setting]
                folder.mkdir(parents=True, exist_ok=True)
                os.chown(folder, user, group)
                folder.chmod(int(unit.get(f"{setting}Mode", "755"), 8))
        environment = dict(pair.split("=") for pair in unit["Environment"].split())
        _program, *words = unit["ExecStart"].split()
        arguments = []
        for word in words:
            arguments += options if word == "$OPTIONS" else [word]
        identity = {"user": user, "group": group, "extra_groups": [], "umask": int(unit["UMask"], 8)}
        return [*for_any_user(), *arguments], identity | {"env": environment | PACKAGES, "cwd": "/"}


@pytest.fixture
def image(mosquitto):
    with tempfile.TemporaryDirectory() as folder:  # Other users cannot enter pytest's own.
        Path(folder).chmod(0o755)
        yield Image(Path(folder), mosquitto.port)


def test_one_command_installs_each_role(image):
    etc = image.root / "etc"
    with editing_toml(image.device / "agent.toml") as settings:
        settings["device"]["data_dir"] = "/mnt/100% fish"
    image.install(*ROLES, "broker", "agent")
    users = image.ids("passwd")
    keys = {"shoalwatch-agent": "shoalwatch/agent/device.key", "mosquitto": "mosquitto/conf.d/shoalwatch-broker.key"}
    for user, key in keys.items():
        stat = (etc / key).stat()
        assert stat.st_uid == users[user]
        assert stat.st_mode & 0o77 == 0
    assert len(set(users.values())) == 4
    assert len(list((etc / "systemd/system/multi-user.target.wants").iterdir())) == 3
    named = re.findall(r"file (/.*)", image.inside((etc / "mosquitto/conf.d/shoalwatch.conf").read_text()))
    assert len(named) == 5
    for path in map(Path, named):
        assert path.is_file()
        assert path.parent == etc / "mosquitto/conf.d"
    assert (image.root / "opt/shoalwatch/bin/shoalwatch").read_text() == "#!/opt/shoalwatch/bin/python"
    assert (image.root / "mnt/100% fish").stat().st_uid == users["shoalwatch-agent"]
    granted = etc / "systemd/system/shoalwatch-agent.service.d/paths.conf"
    assert 'ReadWritePaths="/mnt/100%% fish"' in granted.read_text()


def test_as_their_own_users_the_services_carry_an_alert_to_a_person_who_answers_it(image, mosquitto, spawn):
    footage = image.root / "srv/footage"
    footage.mkdir(parents=True)
    footage.chmod(0o700)
    agent_settings = {
        "device": {"id": "reef", "data_dir": f"{image.root}/var/lib/shoalwatch"},
        "uplink": {"url": f"mqtts://127.0.0.1:{mosquitto.port}"},
        "cameras": [{"id": "cam1", "source": str(footage), "silent_after_s": 1}],
    }
    write_toml(image.device / "agent.toml", agent_settings)
    image.install(*ROLES, "broker")
    mosquitto.start_with(image.inside((image.root / "etc/mosquitto/conf.d/shoalwatch.conf").read_text()))

    def start(role, *options):
        command, settings = image.as_its_unit(role, options)
        return spawn(command, **settings)

    master = image.root / "var/lib/shoalwatch-master/master.db"
    port = free_port()

    def open_the_centre():
        collector = start("collector")
        wait_for(lambda: rows(master, "SELECT 1 FROM deployments"), COMPILING_S)
        explorer = start("explorer", "--port", port)
        wait_for(lambda: listening(port))
        return collector, explorer

    def answer_the_alert():
        with requests.Session() as session:
            session.trust_env = False
            api = f"http://127.0.0.1:{port}/api/v1"
            assert session.post(f"{api}/session", json={"name": "staff", "password": PASSWORD}).status_code == 204
            ((reference,),) = wait_for(lambda: rows(master, "SELECT reference FROM handling"))
            assert session.post(f"{api}/alerts/{reference}", json={"action": "acknowledge"}).status_code == 204
        assert rows(master, "SELECT acknowledged_by FROM handling") == [("staff",)]

    start("agent")
    centre = open_the_centre()
    assert "Permission denied" in wait_for(lambda: rows(master, "SELECT message FROM alerts"))[0][0]
    checking = ["agent", "check", "--config", image.root / "etc/shoalwatch/agent/agent.toml", "--out", image.root]
    checked = subprocess.run([*for_any_user(), *checking], env=PACKAGES, capture_output=True, text=True)
    assert re.search("FAIL service: user .* cannot read .*footage", checked.stdout), checked.stdout + checked.stderr
    shoalwatch("users", "add", "staff", "--role", "staff", "--db", master, input=f"{PASSWORD}\n" * 2)
    shoalwatch("master", "backup", image.root / "backup.db", "--db", master)
    answer_the_alert()

    for service in centre:
        kill(service)
    shoalwatch("master", "restore", image.root / "backup.db", "--db", master)
    open_the_centre()
    answer_the_alert()
    film(footage / "202406010930.mp4")
    footage.chmod(0o755)
    assert wait_for(lambda: rows(master, "SELECT camera FROM clips"), COMPILING_S) == [("cam1",)]
