"""The part of `everything` that needs a master: the collector, and each command, route and page that reads one."""

import re
import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import requests

from benchmarks.large_master import build
from benchmarks.timings import Timings
from harness.rig import QUIET, Mosquitto, Processes, Site, write_toml
from harness.support import SHOALWATCH, program
from harness.webhook import Webhook
from shoalwatch.commands.export import What
from shoalwatch.demo.history.seeding import seed_history
from shoalwatch_explorer.web.app import PAGES
from shoalwatch_models.bundle import SHIPPED
from shoalwatch_sync.master.database import open_master, utc_now, writing
from shoalwatch_sync.master.judging import judge
from shoalwatch_sync.master.rows import stored_record
from shoalwatch_sync.records import Clip

DEVICE = "box"
"""A real agent, whose evidence can be fetched."""
A_WEEK = "start=2010-10-01&end=2010-10-07"


class Subjects(NamedTuple):
    """A clip of the real agent's, and an alert, for the commands and routes that need one."""

    clip: str
    analysis: str
    alert: str


def time_master(timings: Timings, folder: Path, built: Path, days: int, video: Path) -> None:
    """`built` is made if it does not exist, and is left unchanged."""
    if not built.exists():
        _build_with_history(built, days)
    _time_copying(timings, built, folder)
    master = open_master(str(folder / "master.db"), write=True)
    with closing(Processes()) as spawn, Site(folder, Mosquitto(folder, spawn), master) as site:
        site.mosquitto.start()
        _start_collector(timings, site, spawn)
        site.configure(video, camera={}, device={"id": DEVICE})
        spawn(site.agent_command(), **QUIET)
        ((clip, analysis),) = site.until(f"SELECT id, analysis FROM clips WHERE device = '{DEVICE}'")
        subjects = Subjects(clip, analysis, alert=site.first_value("SELECT reference FROM handling"))
        _time_fleet(timings, site, subjects)
        _time_alerts(timings, site, subjects)
        _judge_every_track(site, subjects)
        _time_exports(timings, site, subjects)
        address = _start_explorer(timings, site, spawn)
        _time_routes(timings, site, address, subjects)
        _time_pages(timings, address, subjects)
        _time_users(timings, site)


def _build_with_history(db: Path, days: int) -> None:
    build(db, days)
    master = open_master(str(db), write=True)
    seed_history(master, datetime.now(UTC))
    master.dispose()


def _time_copying(timings: Timings, built: Path, folder: Path) -> None:
    """This leaves a copy as the folder's master.db."""
    backup = folder / "backup.db"
    moved = folder / "moved.db"
    timings.run("master", "backup", backup, "--db", built)
    timings.run("master", "restore", backup, "--db", folder / "master.db")
    timings.run("master", "move", "--db", backup, "--to", moved)
    backup.unlink()
    moved.unlink()


def _start_collector(timings: Timings, site: Site, spawn: Processes) -> None:
    began_s = time.monotonic()
    command = [*SHOALWATCH, "collector", "--db", site.db, "--broker", site.mosquitto.url]
    collector = spawn(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    collector.stderr.readline()
    timings.add("collector", time.monotonic() - began_s, collector)


def _time_fleet(timings: Timings, site: Site, subjects: Subjects) -> None:
    db = ["--db", site.db]
    fleet = ["--fleet", site.folder / "fleet"]
    for what in ("video", "boxes", "crops"):
        timings.run("fleet", "fetch", DEVICE, subjects.clip, what, *db, "--out", site.folder, about=what)
    timings.run("fleet", "init", "--host", "127.0.0.1", *fleet)
    timings.run("fleet", "add-device", DEVICE, *fleet)
    timings.run("fleet", "add-collector", "b", *fleet)
    timings.run("fleet", "renew", DEVICE, *fleet)
    timings.run("fleet", "push-config", DEVICE, site.config, *fleet, *db)
    timings.run("fleet", "push-model", DEVICE, SHIPPED / "species", *fleet, *db)
    timings.run("fleet", "revoke", DEVICE, *fleet)
    timings.run("fleet", "status", *db)


def _time_alerts(timings: Timings, site: Site, subjects: Subjects) -> None:
    db = ["--db", site.db]
    timings.run("alerts", "list", *db)
    timings.run("alerts", "ack", subjects.alert, *db)
    timings.run("alerts", "shelve", subjects.alert, *db)
    timings.run("alerts", "accept-normal", "farm/tank1", *db)
    with closing(Webhook()) as webhook:
        targets = write_toml(site.folder / "targets.toml", {"notify": [{"url": webhook.url}]})
        timings.run("alerts", "test", "--config", targets)


def _judge_every_track(site: Site, subjects: Subjects) -> None:
    key = (DEVICE, subjects.clip, subjects.analysis)
    with writing(site.master) as connection:
        clip = stored_record(connection, DEVICE, Clip, subjects.clip, subjects.analysis)
        tracks = [sighting.track for sighting in clip.sightings]
        judge(connection, key, tracks, "corrected", "Amphiprion clarkii", "benchmark", utc_now())


def _time_exports(timings: Timings, site: Site, subjects: Subjects) -> None:
    db = ["--db", site.db]
    one_camera = ["--camera", "reef/cam1"]
    filters = {"viame": ["--clip", subjects.clip], "dwca": one_camera, "camtrap-dp": one_camera}
    for what in What:
        timings.run("export", what, *db, "--out", site.folder / "export.out", *filters.get(what, []))
    timings.run("export", "counts", *db, "--out", site.folder / "export.parquet", about="as Parquet")
    timings.run("study", "tanks", *db, "--out", site.folder / "study.html", "--camera", "farm/tank1")


def _time_users(timings: Timings, site: Site) -> None:
    db = ["--db", site.db]
    timings.run("users", "add", "someone", *db, typed="a long enough password")
    timings.run("users", "token", "someone", *db)
    timings.run("users", "list", *db)
    timings.run("users", "remove", "someone", *db)


def _start_explorer(timings: Timings, site: Site, spawn: Processes) -> str:
    began_s = time.monotonic()
    server = spawn([*SHOALWATCH, "explorer", "--db", site.db, "--port", 0], stdout=subprocess.PIPE, text=True)
    address = server.stdout.readline().split()[-1]
    requests.get(f"{address}/api/v1/explore").raise_for_status()
    timings.add("explorer, to its first chart", time.monotonic() - began_s, server)
    return address


def _filled_in(route: str, site: Site, subjects: Subjects) -> str:
    ((device, thumbnail),) = site.rows("SELECT device, id FROM thumbnails LIMIT 1")
    values = {
        "{device}/{clip}/{analysis}": f"{DEVICE}/{subjects.clip}/{subjects.analysis}",
        "{reference}": subjects.alert,
        "{device}/{camera}": "farm/tank1",
        "thumbnails/{device}/{name}": f"thumbnails/{device}/{thumbnail}",
        "{name}.{form}": "alerts.csv",
        "tables/{name}": "tables/counts",
        "series": f"series?metric=speed_bl_s&{A_WEEK}",
        "maps": f"maps?{A_WEEK}",
        "study.html": f"study.html?camera=farm/tank1&{A_WEEK}",
    }
    return re.sub("|".join(map(re.escape, values)), lambda match: values[match[0]], route)


def _time_routes(timings: Timings, site: Site, address: str, subjects: Subjects) -> None:
    """Changes to accounts are left out. They take as long as `users` does, and would shut this client out."""
    track = {
        "device": DEVICE,
        "clip": subjects.clip,
        "analysis": subjects.analysis,
        "track": site.first_value("SELECT track FROM verdicts"),
    }
    bodies_by_ending = {
        "evidence": ["crops"],
        "{reference}": {"action": "comment", "text": "x"},
        "crops": {},
        "verdicts": {"tracks": [track], "verdict": "confirmed"},
    }
    session = requests.Session()
    for route, methods in session.get(f"{address}/api/v1/openapi.json").json()["paths"].items():
        url = address + _filled_in(route, site, subjects)
        ending = route.split("/")[-1]
        for method in methods:
            if method != "get" and ending not in bodies_by_ending:
                continue
            body = None if method == "get" else bodies_by_ending[ending]
            began_s = time.monotonic()
            session.request(method, url, json=body).raise_for_status()
            timings.add(f"{method.upper()} {route}", time.monotonic() - began_s)


def _time_pages(timings: Timings, address: str, subjects: Subjects) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.goto(f"{address}/explore")
        for route in PAGES:
            url = f"{address}/{route.format(reference=subjects.alert)}"
            if route == "clip":
                url += f"?device={DEVICE}&clip={subjects.clip}&analysis={subjects.analysis}"
            began_s = time.monotonic()
            page.goto(url)
            page.wait_for_selector("main:not([aria-busy]) h1")
            timings.add(f"page /{route}", time.monotonic() - began_s)
