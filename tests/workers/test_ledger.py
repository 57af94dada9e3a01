import goalq
from goalq.testing import call
from tests.workers.harness import done, note, step, task


@goalq.tool(effect="idempotent", retries=1)
def charge(amount: int, declines: int = 0):
    """Charge a card."""
    if note(f"charge {amount}") <= declines:
        raise ValueError("card declined")
    return amount


@goalq.tool(failed=lambda result: result == "no")
def reserve(answer: str):
    """Reserve a seat."""
    return answer


MORE_TOOLS = (charge, reserve)


def test_every_write_is_listed_in_order_and_the_replanner_reads_them_so(stage):
    stage.script(replanner={"give_up": "No way."})
    names = [f"p{number}" for number in range(8)]
    mails = [step(to, "email", names[:place], args={"to": to}) for place, to in enumerate(names)]
    paid = step("pay", "charge", names, args={"amount": 5, "declines": 1})
    handle = stage.submit(*mails, paid, step("look", "fail", ["pay"]))
    handle.wait(60)
    effects = handle.effects()
    assert [effect.step for effect in effects] == [*names, "pay"]
    assert [effect.started_at for effect in effects] == sorted(effect.started_at for effect in effects)
    assert (effects[-1].effect, effects[-1].outcome, effects[-1].error) == ("idempotent", "returned", None)
    prompt = str(stage.calls(handle, "replanner")[0].messages)
    places = [prompt.index(f'"{to}"}}: done') for to in names] + [prompt.index("done (safe to repeat)")]
    assert places == sorted(places)
    assert "[side effect, safe to repeat]: Charge" in prompt


def test_a_repeat_has_an_entry_of_its_own_and_a_refusal_is_no_effect(stage):
    calls = [call("email", to="al"), call("reserve", answer="no")] * 2 + [call("email", to="al"), "Done"]
    stage.script(step=lambda request: calls[request.turn])
    handle = stage.submit(task("a"))
    handle.approve(handle.wait(60).waiting[0].id)
    handle.reject(handle.wait(60).waiting[0].id, by="kim")
    handle.wait(60)
    found = [(effect.tool, effect.outcome, effect.rejected_by) for effect in handle.effects()]
    assert found == [("email", "returned", None)] * 2 + [("email", "rejected", "kim")]
    assert done(handle) == ["email al"] * 2


def test_a_write_that_failed_keeps_its_error(stage):
    handle = stage.submit(step("a", "charge", args={"amount": 5, "declines": 9}), max_replans=0)
    handle.wait(60)
    (effect,) = handle.effects()
    assert (effect.outcome, effect.failed, "card declined" in effect.error) == ("raised", True, True)
