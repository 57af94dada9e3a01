from pathlib import Path
from tempfile import TemporaryDirectory

from goalq import embedded, redis_keys
from goalq.client import Client
from goalq.connection import locate
from goalq.goal.spec import GoalSpec
from goalq.settings import Settings
from goalq.store import submit
from goalq_api.cli import demo_scenario, exit_codes, terminal
from goalq_api.cli.graceful_shutdown import GracefulWorker, interruptible
from goalq_api.cli.inline_worker import private_worker
from goalq_api.cli.views.result import conclude
from goalq_api.cli.watch import Follower


def demo() -> None:
    """Run a goal that branches, fails and replans. It needs no key, reads no settings and keeps nothing."""
    with (
        interruptible(),
        TemporaryDirectory(prefix="goalq-") as home,
        demo_scenario.scripted_model() as model,
    ):
        try:
            _play(Settings(home=Path(home), base_url=model.url, model=model.name))
        finally:
            embedded.detach()


def _play(settings: Settings) -> None:
    store = "An in-memory store stands in for Redis;" if locate(settings).mode == "memory" else "Redis,"
    terminal.say(f"The model is scripted. {store} Celery and the tool calls are real.\n")
    if not terminal.is_live():
        terminal.say(demo_scenario.GOAL)
    goal_id = submit.new_goal_id()
    with (
        Client(settings=settings) as client,
        private_worker(settings, goal_id, {}, *demo_scenario.TOOLS) as worker,
        GracefulWorker(worker, exit_codes.NOT_ENDED) as graceful,
    ):
        worker.open().gateway.warm()  # Or loading the SDK would look like slow planning.
        client.enqueue(
            GoalSpec(goal=demo_scenario.GOAL, queue=redis_keys.private_queue(goal_id)), goal_id=goal_id
        )
        goal = Follower(client, goal_id, watch_workers=False).follow(until=lambda: graceful.stopping)
        if not goal.ended:  # Its store is about to go, so there is nothing to resume.
            client.handle(goal_id).cancel()
        conclude(client.get(goal_id), {})
