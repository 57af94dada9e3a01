"""What becomes of the jobs of a worker that dies, freezes or is merely slow."""

import signal

import pytest

from goalq import redis_keys
from tests.crashes.harness import LEASE_SECONDS, TURNS, open_site
from tests.crashes.tools import DAWDLE_VARIABLE
from tests.support.waiting import until

TASK = {"id": "task", "task": "Do it"}


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    """One kill cuts off a call of each goal. The gates are open when another worker takes over."""
    with open_site(tmp_path_factory.mktemp("crashed")) as site:
        worker = site.fleet.start(concurrency=8)
        site.goals = {
            "read": site.submit(
                "slow_read", {"id": "next", "tool": "look", "args": {"topic": "${slow_read}"}}
            ),
            "idempotent": site.submit("slow_write"),
            "task": site.submit(TASK),
            **{name: site.submit("slow_payment") for name in ("undone", "done", "rejected")},
        }
        for name, handle in site.goals.items():
            site.until_calls(handle, 3 if name == "task" else 1)
        worker.kill()
        for handle in site.goals.values():
            site.open_gate(handle.id)
        site.heir = site.fleet.start()
        yield site


def test_a_dead_workers_steps_go_on_elsewhere(crashed):
    goal = crashed.goals["read"].wait(60)
    assert goal.status == "completed"
    assert goal.step("slow_read").worker.startswith(f"goalq-{crashed.heir.pid}-")
    assert crashed.tools_called(crashed.goals["read"]) == ["slow_read", "slow_read", "look"]


def test_a_resumed_step_repeats_no_recorded_call(crashed):
    handle = crashed.goals["task"]
    assert handle.wait(60).answer == "Done."
    assert crashed.tools_called(handle) == ["look", "send", "slow_read", "slow_read", "look"]
    assert [request.turn for request in crashed.model.requests] == list(range(len(TURNS)))


def test_an_idempotent_call_keeps_its_key_through_a_crash(crashed):
    handle = crashed.goals["idempotent"]
    assert handle.wait(60).status == "completed"
    first, second = crashed.calls(handle)
    assert first.key == second.key != crashed.calls(crashed.goals["read"])[0].key


def unknown_outcome(site, name):
    handle = site.goals[name]
    [wait] = handle.wait(60).waiting
    assert (wait.kind, wait.tool) == ("unknown_outcome", "slow_payment")
    assert len(site.calls(handle)) == 1
    return handle


def test_a_cut_off_unsafe_call_has_an_unknown_outcome_and_approval_runs_it_again(crashed):
    handle = unknown_outcome(crashed, "undone")
    handle.approve("slow_payment")
    assert (handle.wait(60).answer, len(crashed.calls(handle))) == ("through", 2)


def test_a_person_can_record_what_a_cut_off_unsafe_call_did(crashed):
    handle = unknown_outcome(crashed, "done")
    handle.approve("slow_payment", result={"paid": True})
    assert (handle.wait(60).answer, len(crashed.calls(handle))) == ({"paid": True}, 1)


def test_a_person_can_refuse_to_repeat_a_cut_off_unsafe_call(crashed):
    handle = unknown_outcome(crashed, "rejected")
    handle.reject("slow_payment")
    assert (handle.wait(60).status, len(crashed.calls(handle))) == ("failed", 1)


def test_a_long_tool_call_is_not_taken_for_dead_and_run_a_second_time(site):
    site.fleet.start(), site.fleet.start()
    handle = site.submit("slow_payment")
    site.until_calls(handle, 1)

    def lease_end():
        return site.redis.client.zscore(redis_keys.key("timers"), f"{handle.id}\ns:slow_payment") or 0

    first = lease_end()
    until(lambda: lease_end() > first + 3 * LEASE_SECONDS * 1000, "three leases to pass")
    site.open_gate(handle.id)
    goal = handle.wait(60)
    assert (goal.status, goal.steps[0].attempts, len(site.calls(handle))) == ("completed", 1, 1)


def test_a_worker_that_wakes_after_its_lease_can_write_nothing_and_works_on(site):
    sleeper = site.fleet.start()
    handle = site.submit(TASK)
    site.until_calls(handle, 3)
    sleeper.pause()
    site.open_gate(handle.id)
    heir = site.fleet.start()
    assert handle.wait(60).answer == "Done."
    transcript = handle.transcript("task")

    heir.kill()
    sleeper.resume()
    until(lambda: "The lease on s:task" in sleeper.log(), "the sleeper to be refused")
    assert handle.transcript("task") == transcript
    assert len(site.model.requests) == len(TURNS)
    assert site.submit({"id": "a", "tool": "look", "args": {"topic": "a"}}).wait(60).status == "completed"


def lose_the_lease_just_before_a_call(site, step):
    """The goal once another worker has taken its step as far as it goes, and the first has woken."""
    sleeper = site.fleet.start(env={DAWDLE_VARIABLE: 1})
    handle = site.submit(step)
    site.open_gate(handle.id)
    until((site.fleet.folder / "dawdling").exists, "the call to be cleared")
    sleeper.pause()
    site.fleet.start()
    goal = handle.wait(60)
    site.open_gate("dawdlers")
    sleeper.resume()
    until(lambda: f"The lease on s:{step['id']}" in sleeper.log(), "the sleeper to be refused")
    return goal


def test_a_model_call_that_was_cleared_under_a_lease_now_lost_is_not_sent(site):
    assert lose_the_lease_just_before_a_call(site, TASK).answer == "Done."
    assert len(site.model.requests) == len(TURNS)


def test_a_tool_call_that_was_cleared_under_a_lease_now_lost_does_not_start(site):
    goal = lose_the_lease_just_before_a_call(site, {"id": "a", "tool": "send", "args": {"topic": "a"}})
    assert [wait.kind for wait in goal.waiting] == ["unknown_outcome"]
    assert site.effects(goal) == []


def test_a_step_that_kills_its_worker_three_times_fails_and_its_neighbours_do_not(site):
    killer, neighbours = site.submit("poison"), [site.submit("slow_read") for _ in range(2)]
    for crash in (1, 2):
        worker = site.fleet.start()
        for handle in (killer, *neighbours):
            site.until_calls(handle, crash)
        site.open_gate(worker.pid)
        assert worker.wait() == -signal.SIGKILL

    for handle in neighbours:
        site.open_gate(handle.id)
    site.open_gate((worker := site.fleet.start()).pid)
    assert worker.wait() == -signal.SIGKILL

    site.open_gate((survivor := site.fleet.start()).pid)
    assert (killer.wait(60).step("poison").error_code, len(site.calls(killer))) == ("worker_lost", 3)
    assert [handle.wait(60).status for handle in neighbours] == ["completed", "completed"]
    assert survivor.alive


def test_a_hung_tool_uses_up_no_thread_and_does_not_hold_up_the_workers_exit(site):
    worker = site.fleet.start(concurrency=2)
    hung = [site.submit("hang") for _ in range(5)]
    assert {handle.wait(60).step("hang").status for handle in hung} == {"failed"}
    assert site.submit({"id": "a", "tool": "look", "args": {"topic": "a"}}).wait(60).status == "completed"
    worker.terminate()
    assert worker.wait() == 0
