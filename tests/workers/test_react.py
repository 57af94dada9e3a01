import asyncio
import datetime
import threading
from dataclasses import dataclass
from decimal import Decimal

import pytest
from pydantic import BaseModel

import goalq
from goalq.testing import Raw, call
from tests.workers.harness import done, note, step, task

both_reading = threading.Barrier(2)


@dataclass
class Line:
    price: Decimal
    day: datetime.date


class Total(BaseModel):
    amount: Decimal
    due: datetime.date


@goalq.tool(effect="read")
async def total(lines: list[Line]) -> Total:
    """Add up lines."""
    await asyncio.sleep(0)
    return Total(amount=sum(line.price for line in lines), due=max(line.day for line in lines))


@goalq.tool(effect="read")
def whose() -> str:
    """Whether the customer is known."""
    return "known" if goalq.current_call().metadata["customer"] == "c-7391" else "unknown"


@goalq.tool(effect="read")
def meet(name: str) -> str:
    """Returns only when another call of it runs too."""
    both_reading.wait(30)
    return name


@goalq.tool(effect="read")
def large(size: int) -> str:
    """A long text."""
    return "x" * (size - 3) + "END"


@goalq.tool(effect="read", retries=3)
def opaque() -> object:
    """Something with no JSON form."""
    note("opaque")
    return object()


@goalq.tool(effect="idempotent")
def files(save: bool) -> str:
    """Save or load a report."""
    return goalq.save_artifact("报告.txt", "内容") if save else goalq.load_artifact("报告.txt").decode()


MORE_TOOLS = (total, whose, meet, large, opaque, files)


def in_turn(*replies):
    return lambda request: replies[request.turn]


def test_a_goal_is_planned_run_and_answered_with_no_other_calls(stage):
    plan = {"steps": [step("a", args={"value": 4.5}), task("b"), task("c", "a")]}
    stage.script(planner=plan, step=lambda request: f"{request.step} is done", answer="Both are done")
    goal = stage.client.submit("比较价格", context={"city": "杭州"}).wait(60)
    assert (goal.status, goal.answer, goal.usage.model_calls) == ("completed", "Both are done", 4)
    assert sorted(request.role for request in stage.calls(goal)) == ["answer", "planner", "step", "step"]
    (seen,) = (request.text for request in stage.calls(goal) if request.step == "c")
    assert all(part in seen for part in ("比较价格", "杭州", "4.5", "Do c", "of 3 steps"))
    assert goal.usage.prompt_tokens > goal.step("b").usage.prompt_tokens > 0


def test_a_faulty_plan_goes_back_twice_at_most(stage):
    stage.script(planner={"steps": [task("a", "a")]})
    goal = stage.client.submit("Plan badly", strategy="plan").wait(60)
    assert (goal.status, goal.error_code, len(stage.calls(goal))) == ("failed", "invalid_plan", 3)


def test_the_react_strategy_skips_the_planner(stage):
    stage.script(step="42")
    goal = stage.client.submit("What is six times seven?", strategy="react").wait(60)
    assert (goal.answer, [request.role for request in stage.calls(goal)]) == ("42", ["step"])


def test_a_models_mistakes_go_back_to_it_as_observations(stage):
    calls = [call("nothing"), call("refund", amount="lots"), call("fail"), call("echo", value=[1])]
    stage.script(step=in_turn(calls, "done"))
    goal = stage.run(task("a"))
    unknown, unfit, raised, fine = stage.calls(goal)[1].observations
    assert "no tool 'nothing'" in unknown
    assert "amount" in unfit
    assert "the source is down" in raised
    assert (fine, goal.answer) == ("[1]", "done")


def test_the_reads_of_one_turn_run_at_once_and_effects_in_order(stage):
    calls = [call("email", to="a"), call("meet", name="x"), call("meet", name="y"), call("email", to="b")]
    stage.script(step=in_turn(calls, "done"))
    handle = stage.submit(task("a"))
    assert handle.wait(60).answer == "done"
    assert stage.calls(handle)[1].observations == ["sent to a", "x", "y", "sent to b"]
    assert [entry.type for entry in handle.transcript("a")] == [
        *["reply", "call", "result", "call", "call", "result", "result", "call", "result", "reply"]
    ]


@pytest.mark.parametrize(
    ("reply", "code", "calls"),
    [
        (lambda request: call("echo", value=request.turn), "max_iterations", 6),
        (lambda request: call("echo", value=1), "loop", 4),
        (call("give_up", reason="no data"), "gave_up", 1),
        ("", "bad_output", 3),
    ],
)
def test_a_loop_that_gets_nowhere_is_stopped(stage, reply, code, calls):
    stage.script(step=reply)
    goal = stage.run(task("a"), max_iterations=6, max_replans=0)
    assert (goal.status, goal.step("a").error_code, len(stage.calls(goal))) == ("failed", code, calls)


def test_a_model_that_repeats_an_unsafe_call_is_reminded_and_nothing_is_sent_twice(stage):
    stage.script(step=in_turn([call("email", to="a"), call("email", to="a")], call("email", to="a"), "done"))
    handle = stage.submit(task("a"))
    assert (handle.wait(60).answer, done(handle)) == ("done", ["email a"])
    assert all("not made again" in seen for seen in stage.calls(handle)[2].observations[1:])


def test_a_person_who_writes_one_call_in_two_steps_gets_both(stage):
    handle = stage.submit(*(step(name, "email", args={"to": "a"}) for name in "ab"))
    assert (handle.wait(60).status, done(handle)) == ("completed", ["email a", "email a"])


def test_a_goals_tool_list_is_enforced_at_the_call(stage):
    stage.script(step=in_turn(call("email", to="a"), "done"))
    handle = stage.submit(task("a"), tools=["echo"])
    assert (handle.wait(60).answer, done(handle)) == ("done", [])
    assert stage.calls(handle)[0].tools == ["run_code", "echo", "give_up"]
    assert stage.run(step("a", "email", args={"to": "a"}), tools=["echo"]).error_code == "invalid_plan"
    assert "'ecko'" in stage.run(step("a"), tools=["echo", "ecko"]).error


def test_metadata_reaches_tools_and_never_a_prompt(stage):
    plan = {"steps": [task("a"), step("x", "fail")]}
    replanner = {"steps": [step("x")]}
    stage.script(planner=plan, step=in_turn(call("whose"), "done"), replanner=replanner, answer="ok")
    goal = stage.client.submit("Who?", metadata={"customer": "c-7391"}).wait(60)
    assert stage.calls(goal, "step")[1].observations == ["known"]
    assert len(stage.calls(goal)) == 5
    assert not any("c-7391" in f"{request.body}{request.headers}" for request in stage.calls(goal))


def test_typed_values_work_as_arguments_and_results(stage):
    lines = [{"price": "0.10", "day": "2026-01-05"}, {"price": "0.20", "day": "2026-02-01"}]
    goal = stage.run(step("a", "total", args={"lines": lines}))
    assert goal.answer == {"amount": "0.30", "due": "2026-02-01"}


def test_json_passes_between_steps_unchanged(stage):
    value = {
        "big": 2**70 + 1,
        "empty": [[], {}],
        "float": 0.1 + 0.2,
        "whole": 2.0,
        "文本": "茶\n🍵",
        "none": None,
    }
    goal = stage.run(step("第 1 步/a", args={"value": value}), step("b", args={"value": "${第 1 步/a}"}))
    assert repr(goal.answer) == repr(value)


def test_a_result_is_checked_against_its_schema_and_corrected(stage):
    stage.script(step=in_turn('{"price": "cheap"}', '{"price": 3}'))
    schema = {"type": "object", "properties": {"price": {"type": "number"}}}
    assert stage.run(task("a", output_schema=schema)).answer == {"price": 3}
    assert stage.run(step("a", output_schema=schema), max_replans=0).step("a").error_code == "bad_output"


def test_a_pydantic_class_can_give_the_answers_shape(stage):
    stage.script(step="about three", answer=in_turn('{"amount": 3}', '{"amount": 3, "due": "2026-01-05"}'))
    goal = stage.run(task("a"), output_schema=Total)
    assert Total.model_validate(goal.answer) == Total(amount=3, due=datetime.date(2026, 1, 5))


def test_a_cut_off_reply_is_not_taken_for_a_result(stage):
    cut = Raw(
        body={
            "choices": [{"message": {"role": "assistant", "content": "The pri"}, "finish_reason": "length"}]
        }
    )
    stage.script(step=in_turn(cut, "The price is 3"))
    assert stage.run(task("a")).answer == "The price is 3"


def test_a_10_mb_result_passes_through_whole_and_the_model_can_page_through_it(stage):
    size = 10_000_000
    stage.script(step=in_turn(call("read_result", name="a", offset=size - 100), "read"))
    steps = [
        step("a", "large", args={"size": size}),
        task("b", "a"),
        step("c", after="b", args={"value": "${a}"}),
    ]
    goal = stage.run(*steps)
    assert (len(goal.answer), goal.answer[-4:]) == (size, "xEND")
    assert "xEND" in stage.calls(goal)[1].observations[0]
    assert all(len(request.text) < 40_000 for request in stage.calls(goal))


@pytest.mark.parametrize(
    "overflow",
    [
        Raw(
            400,
            {"error": {"message": "request (9031 tokens) exceeds the available context size (8192 tokens)"}},
        ),
        "",
    ],
)
def test_the_history_shrinks_when_the_model_overflows(stage, overflow):
    def model(request):
        return (
            overflow
            if len(request.text) > 5000
            else "fits"
            if request.turn
            else call("large", size=2_000_000)
        )

    stage.script(step=model)
    handle = stage.submit(task("a"))
    assert handle.wait(60).answer == "fits"
    assert [len(entry.result) for entry in handle.transcript("a") if entry.type == "result"] == [2_000_000]


def test_a_result_with_no_json_form_is_a_clear_error_and_its_tool_is_not_run_again(stage):
    handle = stage.submit(step("a", "opaque", retries=2), max_replans=0)
    report = handle.wait(60).step("a")
    assert (report.error_code, done(handle)) == ("no_json_form", ["opaque"])
    assert "'opaque' ran" in report.error
    patches = iter([{"steps": [step("a", "opaque")]}, {"steps": [step("a", args={"value": 1})]}])
    stage.script(replanner=lambda _: next(patches))
    handle = stage.submit(step("a", "opaque"))
    assert (handle.wait(60).answer, done(handle)) == (1, ["opaque", "echo"])


def test_a_step_can_have_a_large_result_summarised(stage):
    def model(request):
        if not request.tools:
            return "the gist"
        turns = [call("large", size=100_000), call("read_result", name="call-1-1", summarise="prices")]
        return turns[request.turn] if request.turn < 2 else request.observations[-1]

    stage.script(step=model)
    assert stage.run(task("a")).answer.startswith("the gist")


def test_a_step_with_250_dependencies_calls_the_model_in_no_other_role(stage):
    stage.script(step="notes")
    parts = [step(f"s{index}", args={"value": "x" * 1000}) for index in range(250)]
    goal = stage.run(*parts, task("sum", [part["id"] for part in parts]))
    assert goal.answer == "notes"
    assert len(stage.calls(goal)) == len(stage.calls(goal, "step")) > 1


def test_a_replys_own_fields_are_echoed_after_the_step_resumes_from_the_store(stage):
    asked = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": '{"amount": 500}'}}
    message = {"role": "assistant", "content": None, "reasoning_content": "想一想", "tool_calls": [asked]}
    first = Raw(body={"choices": [{"message": message, "finish_reason": "tool_calls"}]})
    stage.script(step=lambda request: request.messages[-2]["reasoning_content"] if request.turn else first)
    handle = stage.submit(task("a"))
    assert handle.wait(60).status == "waiting"
    handle.approve("a")
    assert handle.wait(60).answer == "想一想"


def test_an_artifact_passes_between_steps_and_can_be_downloaded(stage):
    handle = stage.submit(
        step("a", "files", args={"save": True}), step("b", "files", "a", args={"save": False})
    )
    goal = handle.wait(60)
    assert (goal.answer, [(file.name, file.step) for file in goal.artifacts]) == ("内容", [("报告.txt", "a")])
    assert handle.artifact("报告.txt") == "内容".encode()


def test_stored_history_grows_with_the_turns_and_not_with_their_square(stage):
    def stored_bytes(turns):
        stage.script(step=lambda r: call("large", size=500 + r.turn) if r.turn < turns else "done")
        goal = stage.run(task("a"), max_iterations=50)
        redis = stage.redis.client
        return sum(redis.memory_usage(name, samples=0) for name in redis.keys(f"*{goal.id}"))

    assert stored_bytes(40) < 4.5 * stored_bytes(10)


def test_plans_results_and_answers_are_asked_for_in_the_goals_language(stage):
    stage.script(planner={"steps": [task("a"), task("b")]}, step="好", answer="都好")
    goal = stage.client.submit("比较茶和咖啡").wait(60)
    told = {request.role for request in stage.calls(goal) if "language" in request.messages[0]["content"]}
    assert (told, goal.answer) == ({"planner", "step", "answer"}, "都好")
