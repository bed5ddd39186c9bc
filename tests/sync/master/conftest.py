import pytest

from harness.records import exported_text
from harness.support import table
from shoalwatch_sync.master import tables


@pytest.fixture
def exported(master):
    """A function that gives the rows of one of the master's exports, with every value as text."""
    return lambda name, **filters: table(exported_text(master, name, **filters))


@pytest.fixture
def empty_master(master):
    """A function that empties the master, which all the examples of one property share."""

    def empty():
        with master.begin() as connection:
            for each in tables.metadata.sorted_tables:
                if each is not tables.meta:
                    connection.execute(each.delete())

    return empty
