import pytest

from react_graph import open_checkpointer


@pytest.fixture
def saver(database):
    with open_checkpointer(database) as opened:
        yield opened
