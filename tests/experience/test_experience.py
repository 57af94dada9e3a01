import json
from types import SimpleNamespace

import pytest

import goalq
from goalq.experience import experience
from goalq.model.gateway import Gateway
from goalq.settings import Settings
from goalq.store import experience as kept
from goalq.store.goals import queries
from goalq.testing import Raw
from goalq.testing.scripted_model.server import LoopbackServer
from goalq.tools.toolbox import Toolbox
from goalq_workers.job.context.retrieve_experience import closest
from tests.workers.harness import step


@goalq.tool(effect="read", retries=0)
def account(who: str = ""):
    """Fail, naming the customer."""
    metadata = goalq.current_call().metadata
    raise LookupError(f"no account for {metadata['customer']!r}, card {metadata['cards'][0]}")


@goalq.tool(effect="read")
def whoami():
    """Name the customer."""
    return goalq.current_call().metadata["customer"]


MORE_TOOLS = (account, whoami)
PLAN = {"steps": [step("a", args={"value": 1})]}


def told(stage, client, text, **fields):
    """What the planner reads for a new goal, besides its tools."""
    stage.script(planner=PLAN)
    goal = client.submit(text, **{"experience": True, **fields}).wait(60)
    return stage.calls(goal, "planner")[0].messages[-1]["content"]


def test_a_repair_becomes_a_lesson_and_a_plan_for_the_next_goal(stage, client):
    broken, mended = step("fare", "fail", args={"times": 99}), step("fare", args={"value": "coach"})
    stage.script(planner={"steps": [broken]}, replanner={"steps": [mended]})
    goal = client.submit("查询上海到杭州的火车票价", experience=True).wait(60)
    assert [request.role for request in stage.calls(goal)] == ["planner", "replanner"]
    lesson, plan = sorted(client.list_experience(), key=lambda entry: entry.kind)
    assert lesson.text == (
        'fail({"times":99}) failed: ValueError: the source is down. This worked: echo({"value":"coach"})'
    )
    assert json.loads(plan.text) == {"steps": [{"id": "fare", "tool": "echo", "args": {"value": "coach"}}]}
    client.add_lesson("Quote return fares.", "火车票价")
    prompt = told(stage, client, "北京到南京的火车票价是多少")
    assert "Quote return fares." in prompt
    assert lesson.text in prompt and plan.text in prompt
    assert "earlier goals" not in told(stage, client, "写一首关于秋天的诗")
    assert "earlier goals" not in told(stage, client.for_tenant("another"), goal.goal)


def test_a_failed_goal_leaves_a_lesson_which_the_replanner_reads(stage, client):
    stage.script(planner={"steps": [step("a", "fail")]}, replanner={"give_up": "no way"})
    goals = [client.submit("Fetch the rates", experience=True).wait(60) for _ in range(2)]
    (lesson,) = client.list_experience()
    assert "failed, and the goal with it" in lesson.text and lesson.goal_id == goals[1].id
    assert [lesson.text in stage.calls(goal, "replanner")[0].text for goal in goals] == [False, True]


def test_metadata_reaches_no_prompt_through_experience(stage, client):
    steps = [step("me", "whoami"), step("a", "account", args={"who": "${me}"})]
    stage.script(
        planner={"steps": steps}, replanner={"steps": [step("a", args={"value": ['O"Neil 张', 4111]})]}
    )
    metadata = {"customer": 'O"Neil 张', "cards": [4111]}
    assert client.submit("Close the account", experience=True, metadata=metadata).wait(60).replans == 1
    prompt = told(stage, client, "Close my account")
    assert "no account for '[hidden]', card [hidden]" in prompt and "A plan that worked" in prompt
    assert not any(secret in prompt for secret in ("Neil", "张", "4111"))


def test_a_plan_is_not_shown_to_a_goal_that_lacks_its_tools(stage, client):
    client.submit("Mail the invoice", plan=[step("a", "email", args={"to": "x"})], experience=True).wait(60)
    assert "A plan that worked" not in told(stage, client, "Mail the new invoice", tools=["echo"])
    assert '"tool":"email"' in told(stage, client, "Mail the old invoice")


def test_with_experience_off_redis_is_not_asked_for_it(stage, client):
    client.add_lesson("Use the coach.", "Find the fare")

    def commands(**fields):
        with stage.redis.client.monitor() as monitor:
            prompt = told(stage, client, "Find the fare", **fields)
            stage.redis.client.echo("the end")
            seen = iter(lambda: monitor.next_command()["command"], "ECHO the end")
            return prompt, [line for line in seen if ":experience:" in line or '"name":"experience"' in line]

    prompt, asked = commands(experience=None)
    assert "coach" not in prompt and asked == [] and len(client.list_experience()) == 1
    prompt, asked = commands(experience=True)
    assert "coach" in prompt and asked


def test_experience_is_bounded_and_keeps_what_a_person_wrote(stage, client):
    own = client.add_lesson("Never mail at night.")
    # Entries need a goal that exists. It is another tenant's, so that it leaves this tenant no keys.
    source = stage.client.submit("Teach", queue="idle").id
    for number in range(kept.PER_TENANT + 5):
        kept.put(client.store, client.tenant, [experience("plan", f"goal {number}", "{}", source)])
    goals = {entry.goal for entry in client.list_experience()}
    assert goals == {own.goal, *(f"goal {n}" for n in range(6, kept.PER_TENANT + 5))}
    client.remove_experience(own.id)
    with pytest.raises(goalq.NotFound):
        client.remove_experience(own.id)
    assert client.clear_experience() == kept.PER_TENANT - 1
    assert stage.redis.client.keys(f"*{client.tenant}*") == []


PAIRS = {
    "Compare the prices of tea and coffee": "comparing coffee's price with milk",
    "Refund the customer's broken teapot": "A customer wants refunds for two teapots",
    "Plan a four-week running schedule": "make me a schedule for running",
    "整理本周的销售数据并生成周报": "请帮我生成上周的销售周报",
    "分析竞品的定价策略": "做一份竞品定价分析",
    "用Python给项目添加日志": "给 python 项目加上日志",
}


def test_the_closest_entry_comes_first_in_both_languages(client):
    for goal in PAIRS:
        client.add_lesson("A lesson.", goal)
    assert [client.list_experience(asked)[0].goal for asked in PAIRS.values()] == list(PAIRS)
    assert client.list_experience("what is the weather") == client.list_experience("今天的天气") == []


class Embeddings:
    """An endpoint that knows that 火车 is a train."""

    def __init__(self):
        self.inputs, self.reply = [], None

    def __call__(self, route, headers, body):
        assert route == "POST /v1/embeddings"
        self.inputs.append(json.loads(body)["input"])
        vectors = ([0.9, 0.1] if "火车" in t or "train" in t else [-0.1, 0.7] for t in self.inputs[-1])
        return self.reply or Raw(body={"data": [{"index": i, "embedding": v} for i, v in enumerate(vectors)]})


def test_embeddings_match_by_meaning_and_fall_back_to_words(stage, client, caplog):
    endpoint = Embeddings()
    server = LoopbackServer(endpoint)
    settings = Settings(base_url=f"http://127.0.0.1:{server.port}/v1", embedding_model="vectors")
    runtime = SimpleNamespace(settings=settings, store=client.store, gateway=Gateway(settings))
    goal = queries.record(client.store, client.submit(plan=PLAN).id)

    def found(text):
        return [entry.goal for entry in closest(runtime, goal, text, Toolbox())]

    try:
        assert found("Book a train") == [] and endpoint.inputs == []
        for about in ("订火车票", "Book a table"):
            client.add_lesson("A lesson.", about)
        assert found("Book a train") == found("A train, please") == ["订火车票"]
        assert [len(texts) for texts in endpoint.inputs] == [3, 1]
        for endpoint.reply in (Raw(500), Raw(body="<html>"), Raw(body={"data": [{"embedding": [0, 0]}]})):
            assert found("Book a train") == ["Book a table"]
        assert caplog.text.count("matched by words") == 3
    finally:
        runtime.gateway.close()
        server.stop()
