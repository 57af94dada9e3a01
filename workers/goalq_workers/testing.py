"""A whole goalq in this process, for tests of tools and plans.

with ScriptedModel(planner=plan, step="done") as model, local_goalq(price, model=model) as client:
    goal = client.submit("Compare two prices").wait(timeout=10)
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from goalq.client import Client
from goalq.settings import DEFAULT_QUEUE, Settings
from goalq.testing import ScriptedModel, memory_redis
from goalq.tools.toolbox import Item
from goalq_workers.app.factory import DEFAULT_CONCURRENCY
from goalq_workers.worker import Worker


@contextmanager
def local_goalq(
    *items: Item,
    model: ScriptedModel | None = None,
    redis_url: str | None = None,
    concurrency: int = DEFAULT_CONCURRENCY,
    queues: tuple[str, ...] = (DEFAULT_QUEUE,),
    **settings: Any,
) -> Iterator[Client]:
    """Yield a client, with a running worker that has the tools, agents and hooks in `items`.

    The store is in memory unless `redis_url` is given. Other keywords are settings. The environment is
    not read, so a test cannot reach a real endpoint or a real Redis by accident.
    """
    if model is not None:
        endpoint = {"api_key": model.env["OPENAI_API_KEY"], "base_url": model.url, "model": model.name}
        settings = endpoint | {"check_answers": model.scripts_answers} | settings
    with ExitStack() as resources:
        chosen = Settings(redis_url=redis_url or resources.enter_context(memory_redis()), **settings)
        resources.enter_context(Worker(chosen, items, queues=queues, concurrency=concurrency))
        yield resources.enter_context(Client(settings=chosen))
