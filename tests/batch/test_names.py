"""The list of batches: names and pages."""

import pytest

import goalq
from goalq.errors import InvalidInput
from goalq.settings import Settings
from tests.history.harness import places_of


@pytest.fixture
def client(redis_url):
    with goalq.Client(redis_url, settings=Settings()) as client:
        yield client


def test_a_batch_is_named_and_listed_in_pages(client, tmp_path):
    (tmp_path / "三月.csv").write_text("order\nA-1\n")
    plan = {"goal": "Check ${params.n}", "params": {"n": "integer"}, "steps": [{"id": "a", "task": "Look"}]}
    client.submit_batch("三月.csv", "Refund\n${params.order}")
    client.submit_batch([{"n": 1}], plan=plan)
    client.submit_batch([{"n": 2}], plan=plan, name="Spring")
    first = client.list_batches(2)
    names = [batch.name for batch in (*first, *client.list_batches(2, after=first[-1].id))]
    assert names == ["Spring", "Check ${params.n}", "三月.csv: Refund ${params.order}"]
    with pytest.raises(InvalidInput, match="name"):
        client.submit_batch([{"n": 3}], plan=plan, name=" ")


def test_the_name_is_erased_with_the_last_row(client, redis_url):
    batch = client.submit_batch([{"n": 1}, {"n": 2}], "Tell MARK of ${params.n}")
    client.delete(f"{batch.id}-1")
    assert batch.get().name == "Tell MARK of ${params.n}"
    client.delete(f"{batch.id}-2")
    assert places_of("MARK", redis_url) == []
