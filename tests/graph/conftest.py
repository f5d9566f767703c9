import pytest

from tests import script


@pytest.fixture(params=[script.invoke, script.ainvoke])
def run(request):
    """Runs a graph: a test that takes this holds for both `invoke` and `ainvoke`."""
    return request.param
