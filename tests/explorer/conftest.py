from contextlib import ExitStack

import pytest
import requests

from harness.records import alert, analysis, clip, deliver, place_of, sighted
from shoalwatch_explorer.web.context import Explorer
from shoalwatch_explorer.web.server import serving
from shoalwatch_sync.master.database import utc_now, writing
from shoalwatch_sync.master.judging import judge
from shoalwatch_sync.records import Deployment, Window


class Client(requests.Session):
    """Its paths are those of the API, without the prefix."""

    def __init__(self, address):
        super().__init__()
        self.address = address
        self.trust_env = False

    def request(self, method, path, **options):
        return super().request(method, f"{self.address}/api/v1{path}", **options)

    def json(self, path, **parameters):
        response = self.get(path, params=parameters)
        assert response.status_code == 200, response.text
        return response.json()


@pytest.fixture
def serve():
    """Gives a client of a real server. It is always on loopback; `public` makes it act as if it were not."""
    with ExitStack() as stack:

        def start(master, public=False, **tls):
            explorer = Explorer(place_of(master), public)
            address = stack.enter_context(serving(explorer, "127.0.0.1", 0, **tls))
            return stack.enter_context(Client(address))

        yield start


@pytest.fixture
def position():
    """The latitude and longitude of the `surveyed` camera."""
    return 21.9, -120.7


@pytest.fixture
def surveyed(master, position):
    """A master with an alert, three clips of four fish, one of which is corrected, and three clips that are odd."""
    latitude, longitude = position
    deployment = Deployment(
        id="d",
        camera="cam1",
        profile="reef",
        site='Reef, "north"\n& <far>',
        timezone="Asia/Taipei",
        latitude=latitude,
        longitude=longitude,
    )
    deliver(master, deployment, analysis(), alert())

    seen = [
        ("Amphiprion clarkii", 0.9, 0, 3),
        ("Amphiprion clarkii", 0.9, 1, 3),
        ("Scaridae", 0.9, 0, 1),
        (None, 0.6, 5, 1),
    ]
    window = Window(start_s=10, end_s=20, observed_s=10, view="clear", fish=1.5, max_n=2, activity=None, measures=None)
    with_fish = [sighted(f"c{k}", seen, minute=10 * k, timezone="Asia/Taipei", windows=[window]) for k in range(3)]
    deliver(master, *with_fish)
    deliver(
        master,
        sighted("empty", [], minute=30),
        clip("blind", 40, observed_s=0),
        sighted("made-up", seen, minute=50, simulated=True),
    )
    with writing(master) as connection:
        judge(connection, ("reef", "c0", "a"), [2], "corrected", "Scarus ghobban", "ecology", utc_now())
    return master
