"""What tests share: footage, records, and the command line."""

import csv
import importlib.util
import io
import json
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import parse_qsl

import numpy as np
import pytest

from shoalwatch.demo.reef import Reef
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.video.frames import Frame, Picture
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.video.start_time import StartTime
from shoalwatch_agent.video.writer import VideoWriter
from shoalwatch_explorer.exports.formats import as_csv
from shoalwatch_explorer.exports.tables import TABLES
from shoalwatch_explorer.filters import Filters
from shoalwatch_sync.master.intake import receive
from shoalwatch_sync.records import ALL_FISH, Alert, Analysis, Clip, Sighting, SpeciesCount, ViewMeasures
from shoalwatch_sync.wire.protocol import Batch

ROOT = Path(__file__).parent.parent
SHOALWATCH = [sys.executable, "-m", "shoalwatch"]
NOON = datetime(2024, 6, 1, 12, tzinfo=UTC)
AT_NOON = StartTime(NOON, "option", False, UTC)

_ORIGIN = {"analysis": "a", "deployment": "d", "camera": "cam1", "time_source": "name", "time_in_doubt": False}
_SIGHTED_WITHIN_S = 20
_POLL_S = 0.02


def lacking(reason):
    """Skip the test. CI installs everything, so there it fails."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    """The path of a program that the test cannot do without."""
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:{ROOT}/build/servers/bin")
    if not path:
        lacking(f"install {name} to run this test")
    return path


def needs_training():
    if not importlib.util.find_spec("torch"):
        lacking("run `make train-setup` to test training")


def wait_for(condition, seconds=90):
    """Gives the first true value that `condition` returns."""
    deadline = time.monotonic() + seconds
    while True:
        result = condition()
        if result:
            return result
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(_POLL_S)


def shoalwatch(*arguments, code=0, **options):
    """Run a command in a process of its own. It must end with the status `code`, and without a traceback."""
    done = subprocess.run([*SHOALWATCH, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def commands(group, path=()):
    """Each command below a group, with its whole name, such as `fleet status`."""
    for name, command in group.commands.items():
        words = (*path, name)
        if hasattr(command, "commands"):
            yield from commands(command, words)
        else:
            yield " ".join(words), command


def table(text):
    """The rows of CSV text."""
    return list(csv.DictReader(io.StringIO(text)))


def film(path, seconds=2, fps=10, seed=0):
    """Write a video of the simulated reef."""
    reef = Reef(seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(VideoWriter(path, fps)) as writer:
        for time_s in np.arange(seconds * fps) / fps:
            writer.write(reef.picture(reef.fish_at(time_s)), time_s)
    return path


def frames_of(picture_at, seconds=None, fps=10, times=None):
    """Frames from a function of time that gives a BGR picture."""
    if times is None:
        times = np.arange(round(seconds * fps)) / fps
    for number, time_s in enumerate(times, 1):
        image = picture_at(time_s)
        height, width = image.shape[:2]
        yield Frame(number, float(time_s), Picture.from_bgr(image), (width, height))


def analysed(frames, start=AT_NOON, site=None, lookout=None, **camera):
    """The clips, the alerts and every reported box."""
    pipeline = Pipeline(CameraSettings(**camera), site or Site(), simulated=True)
    origin = Origin("source", "scene", start, pipeline.analysis, pipeline.deployment)
    results = list(pipeline.run(frames, origin, lookout, keep="boxes"))
    clips = [result for result in results if isinstance(result, ClipBoxes)]
    alerts = [result for result in results if isinstance(result, Alert)]
    return [result.clip for result in clips], alerts, np.vstack([result.rows for result in clips])


def clip(name="c", minute=0, max_n=2, mean_count=0.5, observed_s=600, species="Amphiprion clarkii", **changes):
    """Ten minutes with one species, beginning `minute` minutes after noon. It has no sightings or windows."""
    all_fish = SpeciesCount(
        species=ALL_FISH,
        rank=None,
        max_n=max_n,
        max_n_at_s=1,
        mean_count=mean_count,
        tracks=max_n,
        tracks_by_certainty=(0, 0, max_n),
    )
    of_the_species = SpeciesCount(**dict(all_fish) | {"species": species})
    fields = {
        **_ORIGIN,
        "id": name,
        "source": name,
        "file": f"{name}.mp4",
        "start": NOON + timedelta(minutes=minute),
        "timezone": None,
        "offset_s": 0,
        "duration_s": 600,
        "observed_s": observed_s,
        "view": "clear",
        "view_s": {},
        "losses": [],
        "first_frame": 1,
        "frames_analysed": 6000,
        "frames_dropped": 0,
        "sightings": [],
        "windows": [],
        "measures": ViewMeasures(**dict.fromkeys(ViewMeasures.model_fields, 0)),
        "all_fish": all_fish if observed_s else None,
        "species": [of_the_species] if observed_s else [],
    }
    return Clip(**fields | changes)


def sighted(name, seen, minute=0, observed_s=600, **changes):
    """A clip at one frame a second. `seen` has each track's species if sure, certainty, first second and length."""
    sightings = [_sighting(track, *row) for track, row in enumerate(seen)] if observed_s else []
    by_label = defaultdict(list)
    for sighting in sightings:
        by_label[sighting.species if sighting.sure else "unidentified fish"].append(sighting)
    counts = [_plain_count(label, by_label[label], observed_s) for label in sorted(by_label)]
    all_fish = _plain_count(ALL_FISH, sightings, observed_s) if observed_s else None
    record = clip(name, minute, observed_s=observed_s, sightings=sightings, frames_analysed=600, **changes)
    return record.model_copy(update={"species": counts, "all_fish": all_fish})


def _sighting(track, species, certainty, first_s, length_s):
    return Sighting(
        track=track,
        certainty=certainty,
        link_certainty=1,
        present=[(first_s, first_s + length_s - 1)],
        species=species or "B b",
        species_certainty=0.9,
        sure=bool(species),
    )


def _plain_count(label, sightings, observed_s):
    """Worked out here, second by second, so that tests can hold the product's counting against it."""
    stays = [sighting.present[0] for sighting in sightings]
    max_n = 0
    for second in range(_SIGHTED_WITHIN_S):
        in_view = [(first_s, last_s) for first_s, last_s in stays if first_s <= second <= last_s]
        max_n = max(max_n, len(in_view))
    fish_s = sum(last_s - first_s + 1 for first_s, last_s in stays)
    return SpeciesCount(
        species=label,
        rank=None,
        max_n=max_n,
        max_n_at_s=0,
        mean_count=fish_s / observed_s,
        tracks=len(stays),
        tracks_by_certainty=(0, 0, 0),
    )


def alert(name="x", **changes):
    """One that was raised at noon, and is still open."""
    fields = {
        **_ORIGIN,
        "id": name,
        "source": "s",
        "type": "cannot-see",
        "severity": "warning",
        "message": "dark",
        "raised": NOON,
        "cleared": None,
        "complete": False,
    }
    return Alert(**fields | changes)


def analysis(name="a", revision=0):
    return Analysis(id=name, revision=revision, software="0", models={}, settings={})


def deliver(master, *entries, device="reef"):
    """Hand records, or raw JSON values, to the master as one batch, and give its acknowledgement."""
    values = [entry.model_dump(mode="json") if hasattr(entry, "model_dump") else entry for entry in entries]
    batch = Batch(epoch="e", batch="b", records=list(enumerate(values, 1)))
    return receive(master, device, batch)[0]


def exported_text(master, name, **filters):
    if isinstance(filters.get("species"), str):
        filters["species"] = [filters["species"]]
    chosen = TABLES[name](Filters(**filters))
    with master.connect() as connection:
        return "".join(as_csv(chosen.columns, chosen.rows(connection)))


def place_of(master):
    """What to give as --db."""
    return master.url.database if master.name == "sqlite" else str(master.url)


def query(master, sql):
    with master.connect() as connection:
        return [tuple(row) for row in connection.exec_driver_sql(sql)]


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
        Thread(target=self._server.serve_forever, args=(_POLL_S,), daemon=True).start()

    def titles(self, count):
        """Waits until there are at least `count`."""
        wait_for(lambda: len(self.received) >= count)
        return [message["title"] for message in self.received]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
