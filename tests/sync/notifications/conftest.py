import pytest

from harness.support import wait_for
from shoalwatch_sync.notifications.local import NoticeSender
from shoalwatch_sync.notifications.wording import Place

REEF = Place("reef")


class WatchedSender(NoticeSender):
    """A sender that a test can wait for. It closes at the end of a `with` block, and its alerts are from `reef`."""

    def __init__(self, *targets, folder=None, **timing):
        super().__init__(folder, targets, **timing)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def tell(self, alert, place=REEF, explorer_url=None):
        super().tell(alert, place, explorer_url)

    def tell_at_once(self, alerts):
        with self.queue.opened():  # This keeps the sending thread waiting.
            for alert in alerts:
                self.tell(alert)

    def tell_and_wait(self, alert, place=REEF):
        self.tell(alert, place)
        self.wait_until_all_is_sent()

    def wait_until_all_is_sent(self):
        wait_for(lambda: not self.waiting())

    def waiting(self):
        with self.queue.opened() as queue:
            return queue.waiting()

    def hurry(self):
        """Have it take its next turn now."""
        self._woken.set()


@pytest.fixture
def sending_to():
    return WatchedSender
