"""Tasks of a user's own Celery app as tools and as `notify`, on that app's own broker and worker."""

import importlib
import subprocess
import sys
from datetime import date
from decimal import Decimal
from types import SimpleNamespace

import pytest
from celery import Celery

import goalq
from goalq.errors import SetupError
from goalq.serialization.jsonable import to_json
from goalq.settings import Settings
from goalq.tools.toolbox import Toolbox
from goalq_workers.testing import local_goalq
from goalq_workers.user_apps import app_for_task, notify_app
from tests.support.fleet import ROOT
from tests.support.redis_server import RedisServer
from tests.support.waiting import free_port, until
from tests.tools.calls import invoke
from tests.workers.harness import echo, step

APP = "tests.workers.celery_shop"
DAY, AMOUNT = date(2030, 1, 1), Decimal("9.5")
KINDS = [
    ("nested", lambda _: {"days": [DAY], "amounts": {"a": [AMOUNT]}}),
    ("validated", lambda m: {"line": m.Line(due=DAY, amount=AMOUNT)}),
    ("single", lambda _: {"n": 1}),
    ("gives_up", lambda _: {"n": 1}),
    ("own_state", lambda _: {"state": "FAILURE", "meta": {"exc_type": "Stock", "exc_message": "no stock"}}),
]


def app_with_task(**options):
    app = Celery("other", set_as_current=False, **options)

    @app.task(name="other.add", shared=False)
    def add(a: int, b: int = 1) -> int:
        """Add two numbers."""
        return a + b

    return add


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """One goalq thread, so a call that held it would stop every other goal."""
    folder = tmp_path_factory.mktemp("shop")
    with (
        RedisServer(folder / "shop") as theirs,
        RedisServer(folder / "goalq") as ours,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("SHOP_REDIS", theirs.url.removesuffix("/0"))
        module = importlib.import_module(APP)
        nowhere = f"redis://127.0.0.1:{free_port()}/0"
        tools = [
            goalq.celery_tool(module.ship, failed=lambda result: not result["ok"]),
            goalq.celery_tool(module.ship, name="ship_for_now", undo=module.recall),
            goalq.celery_tool(module.ship, name="ship_later", queue="later"),
            goalq.celery_tool(module.ship, name="ship_never", queue="never", timeout=0.2),
            goalq.celery_tool(module.ship, name="start_shipping", wait=False),
            goalq.celery_tool(app_with_task(broker=nowhere, backend=nowhere)),
            goalq.celery_tool(module.terminated, retries=1),
            *(goalq.celery_tool(getattr(module, name)) for name in {kind for kind, _ in KINDS}),
        ]
        quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        command = [sys.executable, "-m", "celery", "-A", APP, "worker", "-P", "solo", "-Q", "shop", *quiet]
        with (
            subprocess.Popen(command, cwd=ROOT) as worker,
            local_goalq(echo, *tools, redis_url=ours.url, concurrency=1) as client,
        ):

            def submit(tool, notify=None, **args):
                return client.submit("Ship", plan=[step("a", tool, args=args)], notify=notify)

            try:
                yield SimpleNamespace(
                    submit=submit,
                    pid=worker.pid,
                    module=module,
                    log=module.log,
                    broker=theirs.client,
                    ours=ours.client,
                )
            finally:
                worker.kill()


def test_a_task_gets_typed_arguments_and_one_key_through_its_own_retry(shop):
    goal = shop.submit("ship", order="flaky-1", on="2030-01-01").wait(60)
    assert goal.answer == {"ok": True, "weekday": 1}
    first, second = shop.log.lrange("shipped:flaky-1", 0, -1)
    assert first == second


def test_a_task_that_is_an_undo_runs_on_its_own_apps_worker(shop):
    handle = shop.submit("ship_for_now", order="back-1")
    handle.wait(60)
    handle.undo()
    assert [effect.tool for effect in handle.wait(60).undone] == ["ship_for_now"]
    assert shop.log.lrange("shipped:back-1", 1, -1) == [f"recalled True by {shop.pid}"]


@pytest.mark.parametrize(("name", "arguments"), KINDS, ids=[name for name, _ in KINDS])
def test_each_kind_of_task_ends_as_it_does_at_home(shop, name, arguments):
    home = getattr(shop.module, name).delay(**arguments(shop.module))
    report = shop.submit(name, **to_json(arguments(shop.module))).wait(60).step("a")
    until(home.ready)
    assert (report.status == "completed") == home.successful()
    assert report.result == home.result if home.successful() else str(home.result) in report.error


@pytest.mark.parametrize("serializer", ["json", "pickle"])
def test_an_eager_task_retries_and_gets_what_its_serializer_gives(serializer):
    app = Celery("eager", set_as_current=False, broker="memory://", task_always_eager=True)

    @app.task(bind=True, shared=False, serializer=serializer)
    def again(self, pair: tuple[date, int]) -> str:
        if not self.request.retries:
            raise self.retry(countdown=0)
        return repr(pair)

    assert invoke(goalq.celery_tool(again), {"pair": ["2030-01-01", 2]}) == again.delay((DAY, 2)).result


def test_an_unsafe_task_that_was_terminated_is_not_sent_again(shop):
    (wait,) = shop.submit("terminated", order="A-9").wait(60).waiting
    assert wait.kind == "unknown_outcome" and "revoked" in wait.reason
    assert shop.log.llen("shipped:A-9") == 1


def test_a_queued_task_holds_no_thread_and_is_sent_once_through_a_cancel_and_a_retry(shop):
    handle = shop.submit("ship_later", order="A-2")
    report = until(lambda: next((s for s in handle.get().steps if s.wait_type == "celery_task"), None))
    assert report.status == "pending" and report.waits_for in shop.broker.lindex("later", 0)
    assert shop.submit("echo", value=1).wait(60).answer == 1
    handle.cancel()
    shop.broker.rpoplpush("later", "shop")
    until(lambda: not handle.get().stopping)
    handle.retry()
    assert handle.wait(60).answer["ok"]
    assert (shop.log.llen("shipped:A-2"), shop.broker.llen("later")) == (1, 0)


@pytest.mark.parametrize(
    ("tool", "args", "words", "outcomes"),
    [
        ("ship", {"order": "lost-3"}, "LookupError: no order lost-3", ["raised"]),
        ("ship", {"order": "closed-4"}, "refused", []),
        ("own_state", {"state": "FAILURE", "meta": {"why": "no stock"}}, "no stock", ["raised"]),
        ("own_state", {"state": "FAILURE", "meta": "no stock"}, "no stock", ["raised"]),
        ("own_state", {"state": "FAILURE"}, "ended as FAILURE", ["raised"]),
        ("add", {"a": 1}, "broker is unreachable", []),
    ],
)
def test_a_failure_names_its_cause_and_what_is_known_of_the_effect(shop, tool, args, words, outcomes):
    handle = shop.submit(tool, **args)
    assert words in handle.wait(60).step("a").error
    assert [effect.outcome for effect in handle.effects()] == outcomes


def test_an_unsafe_task_with_no_result_in_time_waits_for_a_person(shop):
    (wait,) = shop.submit("ship_never", order="A-5").wait(60).waiting
    assert wait.kind == "unknown_outcome" and "may still run" in wait.reason
    assert shop.broker.llen("never") == 1


def test_a_tool_that_does_not_wait_returns_the_tasks_id(shop):
    assert list(shop.submit("start_shipping", order="A-6").wait(60).answer) == ["task_id"]
    until(lambda: shop.log.llen("shipped:A-6"))


def test_notify_reaches_a_task_of_the_same_app_and_any_other_goes_to_goalqs_redis(shop):
    handle = shop.submit("echo", notify={"task": "shop.goal_ended"})
    assert until(lambda: shop.log.get(f"ended:{handle.id}")) == "completed"
    shop.submit("echo", notify={"task": "billing.goal_ended", "queue": "billing"})
    until(lambda: shop.ours.llen("billing"))


def test_notify_app_names_the_app_for_every_task(shop):
    assert app_for_task("any", Settings(notify_app=APP), Toolbox()).main == "shop"
    for path, words in [("no_such_module", "no_such_module"), (f"{APP}:URL", "is not one")]:
        with pytest.raises(SetupError, match=f"GOALQ_NOTIFY_APP.*{words}"):
            notify_app(Settings(notify_app=path))


@pytest.mark.parametrize(
    ("task", "options", "words"),
    [
        (print, {}, "takes a task"),
        (app_with_task(), {}, "no result backend"),
        (app_with_task(backend="rpc://"), {}, "no result backend"),
        (app_with_task(backend="cache+memory://", task_ignore_result=True), {}, "ignore_result=False"),
        (app_with_task(), {"wait": False, "max_concurrency": 2}, "Give the task a queue"),
    ],
    ids=["function", "no backend", "rpc", "ignore_result", "max_concurrency"],
)
def test_a_tool_that_could_not_work_is_refused_when_it_is_made(task, options, words):
    with pytest.raises(SetupError, match=words):
        goalq.celery_tool(task, **options)
