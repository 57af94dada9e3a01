from urllib.parse import quote

from tests.http.harness import OTHER, ok, problem
from tests.support.waiting import until


def test_a_signal_wakes_a_step_of_its_own_tenant_only(site):
    name, payload = "parcel/包裹 1?", {"id": 5, "steps": [{"id": 1.5, "task": True}]}
    goal = site.submit({"id": "a", "tool": "wait_for", "args": {"signal": name, "timeout_seconds": 600}})

    def waiting():
        return [step for step in ok(site.get(f"/v1/goals/{goal['id']}"))["steps"] if step["waits_for"]]

    (step,) = until(waiting)
    assert (step["status"], step["wait_type"], step["waits_for"]) == ("pending", "signal", name)
    assert step["waits_until"] > step["started_at"]
    path = f"/v1/signals/{quote(name)}"
    assert ok(site.post(path, headers=OTHER))["woken"] == 0
    receipt = ok(site.post(path, json={"payload": payload}))
    assert receipt == {"name": name, "duplicate": False, "woken": 1}
    assert site.settled(goal)["answer"] == payload


def test_a_bad_signal_is_refused(site):
    assert "signal's name" in problem(site.post("/v1/signals/a%0Ab"), 422)
    assert "found" in problem(site.post("/v1/signals/a", json={"found": True}), 422)
    assert "1 MB" in problem(site.post("/v1/signals/a", json={"payload": "x" * 1_000_000}), 422)


def test_a_bad_payload_is_replaced_or_withdrawn_and_a_redo_gets_the_next(site):
    path = "/v1/signals/paid"
    ok(site.post(path, json={"payload": "bad"}))
    goal = site.run({"id": "a", "tool": "wait_for", "args": {"signal": "paid"}})

    def redo():
        ok(site.post(f"/v1/goals/{goal['id']}/retry", json={"step": "a"}))

    assert not ok(site.put(path, json={"payload": "good"}))["duplicate"]
    redo()
    assert (goal["answer"], site.settled(goal)["answer"]) == ("bad", "good")
    assert site.delete(path).status_code == 204
    assert "no signal 'paid'" in problem(site.delete(path), 404)
    redo()
    ok(site.post(path, json={"payload": "best"}))
    assert site.settled(goal)["answer"] == "best"
