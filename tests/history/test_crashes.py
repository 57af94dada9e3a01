"""A worker that is killed at any point of archiving loses nothing."""

from pathlib import Path

from goalq import Client
from goalq.settings import Settings
from goalq.store import archiving
from tests.history.harness import places_of
from tests.support.fleet import Fleet
from tests.support.waiting import until
from tests.workers.harness import step

# Each worker dies just after one write: the large value, the document, the summary, then the script.
POINTS = ("value", ".json.gz", ".summary.json", "archive_goal")


def test_a_goal_stays_whole_through_a_kill_after_each_write(redis_server, tmp_path):
    folder = tmp_path / "archive"
    env = {"GOALQ_ARCHIVE_URL": folder, "GOALQ_ARCHIVE_AFTER_SECONDS": 0, "GOALQ_LEASE_SECONDS": 2}
    tools = Path(__file__).with_name("dying_tools.py")
    with (
        Fleet(redis_server.url, tmp_path / "fleet", env, tools, forked=True) as fleet,
        Client(redis_server.url, settings=Settings()) as client,
    ):
        handle, exports = client.submit(plan=[step("big", "large", args={"text": "MARK"})]), []
        for point in POINTS:
            assert fleet.start(env={"DIE_AFTER": point}, wait=False).wait() == -9
            if point != "value":
                exports.append(handle.export())
                assert bool(archiving.stub_of(client.store, handle.id)) == (point == "archive_goal")
        assert exports[0]["goal"]["answer"] == {"text": "MARK" * 25_000}
        assert exports[0] == exports[1] == exports[2]

        redis_server.kill()
        redis_server.start()
        assert until(handle.export) == exports[0]
        client.delete(handle.id)
    assert places_of("MARK", redis_server.url, folder) == []
