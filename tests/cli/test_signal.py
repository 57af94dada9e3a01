import shlex

from goalq_workers.testing import local_goalq
from tests.support.waiting import until


def test_show_says_what_each_step_waits_for_and_its_command_sends_the_signal(goalq, store, plan_file):
    paid = {"id": "paid", "tool": "wait_for", "args": {"signal": "已付 'A-1'"}}
    nap = {"id": "nap", "tool": "sleep", "args": {"until": "2090-06-15T12:00:00Z"}}
    with local_goalq(redis_url=store) as client:
        goal_id = goalq("submit", "--plan", plan_file(paid, nap)).out.strip()
        until(lambda: sum(bool(step.wait_type) for step in client.get(goal_id).steps) == 2)
        shown = goalq("show", goal_id).out
        assert "Step 'nap' sleeps until 2090-06-1" in shown and "Step 'paid' waits for the signal" in shown
        _, *command, _ = shlex.split(next(line for line in shown.splitlines() if "goalq signal" in line))

        refused = goalq(*command, "{paid}")
        assert refused.status == 2 and "not valid JSON" in refused.err
        assert "It woke 1 step" in goalq(*command, '{"amount": 12}').err
        assert goalq(*command, "2", "--json").json["duplicate"]
        assert until(lambda: client.get(goal_id).step("paid").result) == {"amount": 12}


def test_check_names_the_step_with_a_bad_time_or_condition(goalq, plan_file):
    nap = {"id": "nap", "tool": "sleep", "args": {"until": "Friday"}}
    ran = goalq("check", plan_file(nap, {"id": "b", "task": "Reply", "when": "${nap} = 1"}))
    said = ran.out + ran.err
    assert ran.status and "'nap'" in said and "'Friday' is not an ISO time" in said and "Step 'b'" in said


def test_a_signal_is_replaced_and_withdrawn(goalq, store):
    goalq("signal", "paid", "1")
    assert "--replace" in goalq("signal", "paid", "2").err
    assert not goalq("signal", "paid", "2", "--replace", "--json").json["duplicate"]
    assert "only the signal's name" in goalq("signal", "paid", "2", "--withdraw").err
    assert [goalq("signal", "paid", "--withdraw").status for _ in range(2)] == [0, 2]
