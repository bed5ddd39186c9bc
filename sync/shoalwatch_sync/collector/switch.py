"""Calling the dead man's switch: an outside service that raises the alarm when the calls stop."""

import logging
from threading import Thread

import requests

from shoalwatch_sync.collector.config import SwitchSettings
from shoalwatch_sync.support.supervision import Every

log = logging.getLogger(__name__)

_FAILURES_THAT_COUNT = 3
_PATIENCE_S = 20


class DeadMansSwitch:
    def __init__(self, settings: SwitchSettings | None) -> None:
        self._settings = settings
        self._due = Every(settings.every_s if settings else 0)
        self._failures = 0

    @property
    def is_unreachable(self) -> bool:
        return self._failures >= _FAILURES_THAT_COUNT

    def call_if_due(self) -> None:
        """Call this only while all is well."""
        if self._settings and self._due():
            url = self._settings.url.get_secret_value()
            Thread(target=self._call, args=(url,), daemon=True).start()

    def _call(self, url: str) -> None:
        try:
            with requests.get(url, timeout=_PATIENCE_S, stream=True) as response:
                response.raise_for_status()
        except (requests.RequestException, ValueError) as error:  # Its text would give the URL away.
            log.warning("The dead man's switch did not take a call (%s)", type(error).__name__)
            self._failures += 1
        else:
            self._failures = 0
