import logging

import pytest

from shoalwatch_sync.support.logs import FewRepeats, Redacting


def entry(message, *values):
    return logging.LogRecord("x", logging.ERROR, "", 0, message, values, None)


def test_a_message_is_repeated_only_a_few_times_for_each_subject():
    few = FewRepeats()
    entries = [entry("Camera %s: down for %d s", "cam1", seconds) for seconds in range(1000)]
    assert len(list(filter(few.filter, entries))) == 20
    assert few.filter(entry("Camera %s: down for %d s", "cam2", 1))


@pytest.mark.parametrize("address", ["rtsp://admin:hun@ter2@cam/1", "http://cam/video?user=a&password=hunter2"])
def test_passwords_in_other_libraries_errors_are_hidden(address):
    assert "ter2" not in Redacting().format(entry(f"Connection refused: '{address}'"))
