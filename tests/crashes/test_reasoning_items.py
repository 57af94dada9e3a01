"""A reasoning model's step moves to another worker with its reasoning items."""

import signal

from goalq.model.calls import RESPONSE_ITEMS
from goalq.testing import call
from goalq.transcript import Replied
from tests.crashes import tripwire, tripwired_tools
from tests.crashes.harness import open_site
from tests.model.strict_openai import StrictOpenAI


def test_a_worker_killed_between_a_reasoning_reply_and_its_tool_call_resumes_with_the_same_items(tmp_path):
    openai = StrictOpenAI(lambda request: "Sent." if request.turn else call("send", topic="b"))
    with open_site(tmp_path, tripwired_tools, openai) as site:
        (site.fleet.folder / "goalq.toml").write_text('[models.scripted]\napi = "responses"\n')
        handle = site.submit({"id": "task", "task": "Send it"})
        tripwire.order_file(site.fleet.folder, handle.id).write_text("s:task: record_prompt+model_replied #1")
        assert site.fleet.start(wait=False).wait() == -signal.SIGKILL
        (recorded,) = (entry for entry in handle.transcript("task") if isinstance(entry, Replied))
        assert site.tools_called(handle) == []

        site.fleet.start()
        assert (handle.wait(60).answer, site.tools_called(handle)) == ("Sent.", ["send"])
        _, resumed = site.model.requests
    items = recorded.reply.message[RESPONSE_ITEMS]["items"]
    assert [item["type"] for item in items] == ["reasoning", "function_call"]
    assert (resumed.body["input"][-3:-1], openai.refusals) == (items, [])
