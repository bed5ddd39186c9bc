from contextlib import ExitStack

import pytest
import requests

from harness.support import place_of
from shoalwatch_explorer.web.context import Explorer
from shoalwatch_explorer.web.server import serving


class Client(requests.Session):
    def __init__(self, address):
        super().__init__()
        self.address, self.trust_env = address, False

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
            return stack.enter_context(
                Client(stack.enter_context(serving(Explorer(place_of(master), public), "127.0.0.1", 0, **tls)))
            )

        yield start
