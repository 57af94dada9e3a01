import asyncio
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

import pytest

from goalq.errors import GoalqError, NoJsonForm
from goalq.tools import context
from goalq.tools.context import current_call, load_artifact, save_artifact
from goalq.tools.errors import NothingHappened, ToolRaised, ToolTimedOut
from goalq.tools.hooks import around_tool_call
from goalq.tools.tool import tool
from goalq.tools.toolbox import Toolbox
from goalq_workers.tools.invoke import Invoker
from tests.tools.calls import MemoryFiles, invoke

session = ContextVar("session")


def sync_tool(body):
    return tool(lambda: body(), name="subject")


def async_tool(body):
    async def subject():
        await asyncio.sleep(0)
        return body()

    return tool(subject)


either = pytest.mark.parametrize("make", [sync_tool, async_tool])


def raising(error):
    def body(*_):
        raise error

    return body


def transaction(log):
    @around_tool_call
    def hook(call):
        session.set(call.step_id)
        try:
            yield
            log.append("commit")
        except Exception:
            log.append("rollback")

    return hook


@either
def test_a_tool_sees_its_call_and_what_its_hook_set(make):
    log = []
    subject = make(lambda: [current_call().metadata, session.get()])
    assert invoke(subject, hooks=[transaction(log)]) == [{"customer": 7}, "s1"]
    assert log == ["commit"]
    assert invoke(make(lambda: session.get(None))) is None
    with pytest.raises(GoalqError, match="no current call"):
        current_call()


def test_hooks_share_a_sync_tools_thread():
    threads = []

    @around_tool_call
    def hook(call):
        threads.append(threading.get_ident())
        yield

    assert [invoke(sync_tool(threading.get_ident), hooks=[hook])] == threads != [threading.get_ident()]


@either
def test_a_hook_cannot_swallow_a_failure(make):
    log, error = [], ValueError("no stock")
    with pytest.raises(ToolRaised, match=r"^ValueError: no stock$") as raised:
        invoke(make(raising(error)), hooks=[transaction(log)])
    assert (raised.value.__cause__, log) == (error, ["rollback"])


@either
def test_an_exit_fails_only_that_call(make):
    with pytest.raises(ToolRaised, match="SystemExit: 3"):
        invoke(make(lambda: sys.exit(3)))
    assert invoke(make(lambda: 1)) == 1


@either
def test_a_tool_can_say_that_nothing_happened(make):
    with pytest.raises(NothingHappened, match="busy"):
        invoke(make(raising(NothingHappened("busy"))))


def test_a_failing_hook_says_whether_the_tool_ran():
    ran = []
    subject = sync_tool(lambda: ran.append(1))

    @around_tool_call
    def commit(call):
        yield
        raise NothingHappened("commit failed")

    with pytest.raises(NothingHappened, match="OSError: no database"):
        invoke(subject, hooks=[around_tool_call(raising(OSError("no database")))])
    assert not ran
    with pytest.raises(ToolRaised, match="commit failed"):
        invoke(subject, hooks=[commit])


def test_a_result_with_no_json_form_is_still_committed():
    log = []
    with pytest.raises(NoJsonForm, match="'subject' ran"):
        invoke(sync_tool(object), hooks=[transaction(log)])
    assert log == ["commit"]


def test_a_hung_tool_lets_its_caller_go():
    release = threading.Event()
    with pytest.raises(ToolTimedOut, match=r"0\.5 s"):
        invoke(sync_tool(release.wait), timeout=0.5)
    assert invoke(sync_tool(lambda: "next")) == "next"
    release.set()


def test_an_async_tool_is_cancelled_when_its_time_is_up():
    cancelled = threading.Event()

    @tool
    async def hang():
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    with pytest.raises(ToolTimedOut):
        invoke(hang, timeout=0.5)
    assert cancelled.wait(30)


def test_a_tool_never_starts_after_its_time_is_up():
    release, left, ran = threading.Event(), threading.Event(), []

    @around_tool_call
    def slow(call):
        release.wait()
        try:
            yield
        finally:
            left.set()

    with pytest.raises(NothingHappened, match="did not start"):
        invoke(sync_tool(lambda: ran.append(1)), hooks=[slow], timeout=0.05)
    release.set()
    assert left.wait(30)
    assert not ran


def test_calls_run_side_by_side():
    meeting = sync_tool(threading.Barrier(20, timeout=20).wait)
    with ThreadPoolExecutor(20) as pool:
        assert sorted(pool.map(invoke, [meeting] * 20)) == list(range(20))


def test_artifacts(tmp_path, monkeypatch):
    files = MemoryFiles()
    (tmp_path / "chart").write_bytes(b"\x89PNG")
    invoke(
        sync_tool(lambda: [save_artifact("报告.csv", "茶"), save_artifact("a.png", tmp_path / "chart")]),
        files=files,
    )
    assert files == {
        "报告.csv": ("茶".encode(), "text/csv; charset=utf-8"),
        "a.png": (b"\x89PNG", "image/png"),
    }
    assert invoke(sync_tool(lambda: load_artifact("报告.csv")), files=files) == "茶"
    monkeypatch.setattr(context, "MAX_ARTIFACT_BYTES", 3)
    with pytest.raises(ToolRaised, match="larger than the limit"):
        invoke(sync_tool(lambda: save_artifact("a.png", tmp_path / "chart")))


@pytest.mark.parametrize("name", ["", "..", "a/b", "a\\b", "a\nb", "名" * 100])
def test_bad_artifact_names(name):
    with pytest.raises(ToolRaised, match="cannot name an artifact"):
        invoke(sync_tool(lambda: save_artifact(name, b"")))


def test_no_hook_runs_for_a_call_whose_lease_is_already_lost():
    entered = []

    @around_tool_call
    def hook(call):
        entered.append(call)
        yield

    def lost():
        raise GoalqError("The lease has ended.")

    call = context.Call("goal", "step", "subject", {}, "key", MemoryFiles())
    with pytest.raises(NothingHappened):
        Invoker(Toolbox.of(hook)).invoke(
            sync_tool(lambda: entered.append("tool")), {}, call, 5, before_start=lost
        )
    assert entered == []
