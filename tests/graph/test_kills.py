import random

import pytest

from benchmarks.kills import Job, measure
from tests.runs import children


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("is_async", [False, True])
def test_real_kills_repeat_nothing_and_lose_nothing(database, is_async, nested):
    job = Job(
        is_async=is_async, nested=nested, database=str(database) if is_async == nested else None
    )
    counts = measure(job, 2, random.Random(1), children.context)
    assert (counts["kills"], counts["repeats"], counts["lost"]) == (2, 0, 0)
