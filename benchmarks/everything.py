"""Time and peak memory of every command, export, route and page, on a small input and on a large one.

    everything.py [video] [files] [training] [master] [FOLDER]

A FOLDER keeps the two masters, of one day and of three years, which are SIMULATED. All of it takes half an hour.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path

from common import data_folder

sys.path.insert(0, str(Path(__file__).parent.parent))

import psutil
import requests
import typer

import explorer
import inputs
from harness.rig import QUIET, MjpegCamera, Mosquitto, Processes, Site, rows
from harness.support import SHOALWATCH, Webhook, commands, program
from shoalwatch.commands.export import What
from shoalwatch.demo.history.seeding import seed_history
from shoalwatch.main import build_app
from shoalwatch_explorer.web.app import PAGES
from shoalwatch_models.bundle import SHIPPED
from shoalwatch_sync.master.database import open_master

DATA = data_folder()
REEF = sorted((DATA / "reef/train").glob("*.flv"))[3]
figures: defaultdict[str, list[tuple[float, float | None]]] = defaultdict(list)


def run(*arguments: object, about: str = "", typed: str = "") -> None:
    """In a process of its own. GNU time starts it, or its peak would count this process's memory too."""
    began_s, words = time.monotonic(), list(map(str, arguments))
    done = subprocess.run(
        [program("time"), "-f", "%M", *SHOALWATCH, *words], input=typed, capture_output=True, text=True
    )
    assert done.returncode == 0, (words, done.stdout, done.stderr)
    name = " ".join(words[: 2 if " ".join(words[:2]) in NAMES or words[0] == "export" else 1])
    figures[f"{name} {about}".strip()].append((time.monotonic() - began_s, int(done.stderr.split()[-1]) / 1000))


def video(folder: Path, _: Path) -> None:
    """Large is ten times as long."""
    cases = {}
    for size, codec in (
        ("320x240", "H.264"),
        *(("1920x1080", codec) for codec in inputs.CODECS),
        ("3840x2160", "H.265"),
    ):
        cases[f"{size} {codec}"] = inputs.encoded(REEF, folder / f"{size} {codec}.mkv", size, codec), ()
    empty = next((DATA / "coast/train").glob("*NF*.mp4"))
    cases["no fish"] = inputs.encoded(empty, folder / "empty.mkv", "640x360", "H.264"), ()
    cases["300 fish"] = inputs.school(folder / "school.mp4"), ()
    tank = inputs.encoded(next((DATA / "tank").glob("zebrafish-14.*[4i]")), folder / "tank.mkv", "1024x1024", "H.264")
    cases |= {"tank": (tank, ("--profile", "tank")), "with an overlay": (cases["320x240 H.264"][0], ("--overlay",))}
    for about, (path, more) in cases.items():
        for times in (3, 30):
            run("analyse", inputs.repeated(path, times), "--out", folder / "out", *more, about=about)
    short = cases["320x240 H.264"][0]
    for times in (15, 150):
        run("demo", long := inputs.repeated(short, times), "--db", folder / f"demo{times}.db", "--exit")
        run("reprocess", long, "--db", folder / f"reprocessed{times}.db")
    with ExitStack() as stack:
        spawn = stack.enter_context(closing(Processes()))
        site = stack.enter_context(Site(folder, Mosquitto(folder, spawn), open_master(str(folder / "master.db"), True)))
        site.centre()
        for cameras in (1, 8):
            shutil.rmtree(site.edge, ignore_errors=True)
            run(
                "agent",
                "run",
                "--config",
                site.configure(*[inputs.repeated(short, 15)] * cameras, camera=""),
                "--exit",
                about="1 and 8 cameras",
            )
            run("agent", "check", "--config", site.config, "--out", folder)
        for cameras in (1, 8):
            site.configure(*[site.keep(MjpegCamera()).url] * cameras)
            began_s, agent = (
                time.monotonic(),
                spawn([*SHOALWATCH, "agent", "run", "--config", site.config], stderr=subprocess.PIPE, text=True),
            )
            for _ in range(cameras):
                next(line for line in agent.stderr if "receiving" in line)
            took_s = time.monotonic() - began_s
            time.sleep(20)
            figures["agent run, to the first frame of 1 and 8 live cameras"].append(
                (took_s, psutil.Process(agent.pid).memory_info().rss / 1e6)
            )
            run("agent", "status", "--config", site.config)
            agent.terminate()
            agent.wait()


def files(folder: Path, _: Path) -> None:
    """Large is ten times as many rows, pictures or videos."""
    coast = next((DATA / "coast/train").glob("*_F1.mp4"))
    for times in (1, 10):
        (own := folder / str(times)).mkdir()
        run("--help")
        run("track", boxes := inputs.boxes(own / "boxes.csv", 3000 * times), "--fps", 25, "--out", own / "linked.txt")
        run("evaluate", "tracking", boxes, own / "linked.txt")
        run("evaluate", "detection", boxes, own / "linked.txt")
        run("home-range", inputs.points(own / "points.csv", 9000 * times), "--fps", 25, "--circle", "500,500,450")
        run("study", "asca", table := inputs.observations(own / "study.csv", 500 * times), "--factors", "a,b,c")
        run("study", "correlations", table)
        run("evaluate", "species", inputs.crops(own / "crops", 100 * times))
        run("evaluate", "single-object", inputs.labelled(own / "videos", coast, times), "--trackers", "covariance")


def training(folder: Path, _: Path) -> None:
    """Large is ten times as many steps, or as many crops for BGOT."""
    salmon, nests = next((DATA / "keypoints").glob("*.zip")), [DATA / f"behaviour/nest-{n}.mp4" for n in (1, 3)]
    for times in (1, 10):
        (own := folder / str(times)).mkdir()
        steps, crops = ("--steps", 10 * times), inputs.crops(own / "crops", 40 * times)
        run("train", "detector", REEF, "--fine-tune", "--out", own / "detector", *steps)
        run("train", "species", crops, "--from-scratch", "--out", own / "species", *steps)
        run("train", "species", crops, "--method", "bgot", "--out", own / "bgot", about="by BGOT")
        run("train", "keypoints", salmon, "--out", own / "points", *steps)
        run("train", "behaviour", nests[0], "--behaviour", "FAN", "--out", own / "fanning", *steps)
        run("evaluate", "behaviour", inputs.labelled(own / "nests", nests[1], times), "--model", own / "fanning")
    run("evaluate", "keypoints", salmon, "--model", own / "points")


def master(folder: Path, kept: Path) -> None:
    for days in (1, explorer.DAYS):
        (own := folder / str(days)).mkdir()
        if not (built := kept / f"{days}-days.db").exists():
            explorer.build(built, days)
            seed_history(engine := open_master(str(built), write=True), datetime.now(UTC))
            engine.dispose()
        run("master", "backup", own / "backup.db", "--db", built)
        run("master", "restore", own / "backup.db", "--db", own / "master.db")
        run("master", "move", "--db", own / "backup.db", "--to", own / "moved.db")
        for name in ("backup.db", "moved.db"):
            (own / name).unlink()
        with (
            closing(Processes()) as spawn,
            Site(own, Mosquitto(own, spawn), open_master(str(own / "master.db"), True)) as site,
        ):
            site.mosquitto.start()
            began_s = time.monotonic()
            collector = spawn(
                [*SHOALWATCH, "collector", "--db", site.db, "--broker", site.mosquitto.url],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
            )
            collector.stderr.readline()
            figures["collector"].append(
                (time.monotonic() - began_s, psutil.Process(collector.pid).memory_info().rss / 1e6)
            )
            site.configure(REEF, camera="").write_text(site.config.read_text().replace('"reef"', '"box"'))
            spawn([*SHOALWATCH, "agent", "run", "--config", site.config], **QUIET)
            (key,) = site.until("SELECT device, id, analysis FROM clips WHERE device = 'box'")
            reference = rows(site.db, "SELECT reference FROM handling")[0][0]
            _commands(site, key[1], reference)
            _web(site, spawn, "/".join(key), reference)
            run("users", "add", "someone", "--db", site.db, typed="a long enough password")
            for command in (("token", "someone"), ("list",), ("remove", "someone")):
                run("users", *command, "--db", site.db)


def _commands(site: Site, clip: str, reference: str) -> None:
    db, fleet = ("--db", site.db), ("--fleet", site.folder / "fleet")
    for what in ("video", "boxes", "crops"):
        run("fleet", "fetch", "box", clip, what, *db, "--out", site.folder, about=what)
    for command in (("init", "--host", "127.0.0.1"), ("add-device", "box"), ("add-collector", "b"), ("renew", "box")):
        run("fleet", *command, *fleet)
    run("fleet", "push-config", "box", site.config, *fleet, *db)
    run("fleet", "push-model", "box", SHIPPED / "species", *fleet, *db)
    run("fleet", "revoke", "box", *fleet)
    run("fleet", "status", *db)
    for command in (("list",), ("ack", reference), ("shelve", reference), ("accept-normal", "farm/tank1")):
        run("alerts", *command, *db)
    with closing(Webhook()) as hook:
        (targets := site.folder / "targets.toml").write_text(f'[[notify]]\nurl = "{hook.url}"\n')
        run("alerts", "test", "--config", targets)
    _judge(site, clip)
    for what in What:
        more = {"viame": ("--clip", clip), "dwca": ("--camera", "reef/cam1"), "camtrap-dp": ("--camera", "reef/cam1")}
        run("export", what, *db, "--out", site.folder / "export.out", *more.get(what, ()))
    run("export", "counts", *db, "--out", site.folder / "export.parquet", about="as Parquet")
    run("study", "tanks", *db, "--out", site.folder / "study.html", "--camera", "farm/tank1")


def _judge(site: Site, clip: str) -> None:
    from shoalwatch_sync.master.database import utc_now, writing
    from shoalwatch_sync.master.judging import judge
    from shoalwatch_sync.master.rows import stored_record
    from shoalwatch_sync.records import Clip

    ((analysis,),) = site.rows(f"SELECT analysis FROM clips WHERE device = 'box' AND id = '{clip}'")
    with writing(site.master) as connection:
        tracks = [seen.track for seen in stored_record(connection, "box", Clip, clip, analysis).sightings]
        judge(connection, ("box", clip, analysis), tracks, "corrected", "Amphiprion clarkii", "benchmark", utc_now())


def _web(site: Site, spawn: Processes, clip: str, reference: str) -> None:
    from playwright.sync_api import sync_playwright

    began_s = time.monotonic()
    server = spawn([*SHOALWATCH, "explorer", "--db", site.db, "--port", 0], stdout=subprocess.PIPE, text=True)
    address, session = server.stdout.readline().split()[-1], requests.Session()
    session.get(f"{address}/api/v1/explore").raise_for_status()
    figures["explorer, to its first chart"].append(
        (time.monotonic() - began_s, psutil.Process(server.pid).memory_info().rss / 1e6)
    )
    ((device, thumbnail),) = site.rows("SELECT device, id FROM thumbnails LIMIT 1")
    days, (_, name, analysis) = "start=2010-10-01&end=2010-10-07", clip.split("/")
    filled = {
        "{device}/{clip}/{analysis}": clip, "{reference}": reference, "{device}/{camera}": "farm/tank1",
        "thumbnails/{device}/{name}": f"thumbnails/{device}/{thumbnail}", "{name}.{form}": "alerts.csv",
        "tables/{name}": "tables/counts", "series": f"series?metric=speed_bl_s&{days}", "maps": f"maps?{days}",
        "study.html": f"study.html?camera=farm/tank1&{days}",
    }  # fmt: skip
    track = {
        "device": "box",
        "clip": name,
        "analysis": analysis,
        "track": site.rows("SELECT track FROM verdicts")[0][0],
    }
    bodies = {"evidence": ["crops"], "{reference}": {"action": "comment", "text": "x"}, "crops": {}}
    bodies["verdicts"] = {"tracks": [track], "verdict": "confirmed"}
    for route, methods in session.get(f"{address}/api/v1/openapi.json").json()["paths"].items():
        path = re.sub("|".join(map(re.escape, filled)), lambda match: filled[match[0]], route)
        for method in methods:  # Changes to accounts take as long as `users` does, and would shut this client out.
            if (body := bodies.get(route.rpartition("/")[2])) is not None or method == "get":
                began_s = time.monotonic()
                session.request(method, address + path, json=None if method == "get" else body).raise_for_status()
                figures[f"{method.upper()} {route}"].append((time.monotonic() - began_s, None))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.goto(f"{address}/explore")
        for route in PAGES:
            began_s, query = time.monotonic(), f"?device=box&clip={name}&analysis={analysis}" * (route == "clip")
            page.goto(f"{address}/{route.format(reference=reference)}{query}")
            page.wait_for_selector("main:not([aria-busy]) h1")
            figures[f"page /{route}"].append((time.monotonic() - began_s, None))


NAMES = {name for name, _ in commands(typer.main.get_command(build_app()))}
PARTS = {"video": video, "files": files, "training": training, "master": master}

if __name__ == "__main__":
    chosen, seen = [name for name in sys.argv[1:] if name in PARTS] or list(PARTS), set()
    print("| What | Small s | MB | Large s | MB |\n|---|---|---|---|---|")
    for part in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch), Path(next((word for word in sys.argv[1:] if word not in PARTS), scratch)))
        for name, pairs in figures.items():
            print(
                f"| {name} |",
                *(f"{took_s:.2f} | {f'{peak:.0f}' if peak else ''} |" for took_s, peak in pairs),
                flush=True,
            )
        seen |= {name for name in NAMES if any(row.startswith(name) for row in figures)}
        figures.clear()
    assert len(chosen) < len(PARTS) or seen == NAMES, f"not timed: {NAMES - seen}"
