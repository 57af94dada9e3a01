"""Of the steps that become ready together, the one with the longest path after it starts first."""

import pytest

from goalq.plan import Step
from goalq.plan.remaining_paths import longest_first
from goalq_workers.testing import local_goalq
from tests.workers.harness import TOOLS, done, step


@pytest.mark.parametrize(
    ("seconds", "order"),
    [((None, None, None), "bac"), ((5, 1, 1), "abc"), ((None, 0, 0), "abc"), ((3, None, 1), "abc")],
)
def test_length_comes_from_estimates_or_else_from_depth(seconds, order):
    fields = [step("a"), step("b"), step("c", after="b")]
    steps = [Step(**each, estimated_seconds=time) for each, time in zip(fields, seconds, strict=True)]
    assert "".join(steps[position].id for position in longest_first(steps)) == order


def test_a_fan_out_wider_than_its_lane_starts_longest_first(redis_url):
    def branches(after):
        return [step(f"b{n}", after=after, estimated_seconds=n + 1) for n in range(70)]

    with local_goalq(*TOOLS, redis_url=redis_url, concurrency=1) as client:
        for first in ([], ["first"]):
            handle = client.submit("Go", plan=[*map(step, first), *branches(first)])
            assert handle.wait(60).status == "completed"
            assert done(handle, "echo") == [*first, *(f"b{n}" for n in reversed(range(70)))]
