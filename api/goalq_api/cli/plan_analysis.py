"""What `plan`, `check` and `run --dry-run` share: model calls with no worker, a price and a dry run."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from goalq.errors import JobFailed, SetupError
from goalq.files.tables import is_table
from goalq.files.text import shown_text
from goalq.goal.spec import GoalSpec
from goalq.model.calls import ModelCall, ModelReply, ModelRequest
from goalq.model.errors import Outage, Throttled
from goalq.model.steering import steered
from goalq.plan import Plan
from goalq.settings import Settings
from goalq.tools.toolbox import Toolbox
from goalq_api.cli import exit_codes, terminal
from goalq_api.cli.views import formatting
from goalq_planner.analysis.critical_path import PlanAnalysis, analyse
from goalq_planner.prompting.files import GoalFile
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.prompting.tables import outline

if TYPE_CHECKING:
    from goalq.model.gateway import Gateway

DryRunFlag = Annotated[
    bool, typer.Option("--dry-run", help="Have a model walk through the plan, with no tool called.")
]
Mermaid = Annotated[bool, typer.Option("--mermaid", help="Print the graph as a Mermaid flowchart.")]

_TRIES = 4
_LONGEST_PAUSE_SECONDS = 60


@contextmanager
def model_caller(configured: Settings, spec: GoalSpec | None = None) -> Iterator[ModelCall]:
    """Yield a function that calls the model directly, with no worker."""
    from goalq.model.gateway import Gateway
    from goalq_api.cli.graceful_shutdown import interruptible
    from goalq_api.local_model import serve_local

    with interruptible(), serve_local(configured) as settings, closing(Gateway(settings)) as gateway:
        if trouble := gateway.reachable():
            raise SetupError(trouble)
        yield lambda request: _call_model(
            gateway, steered(request, spec, gateway.routes) if spec else request
        )


@contextmanager
def failing_with(verdict: str) -> Iterator[None]:
    """End the command with `verdict` and the cause, if the model gives nothing usable."""
    try:
        yield
    except JobFailed as failure:
        terminal.say(f"{verdict} {failure}")
        raise typer.Exit(exit_codes.FAILED) from None


def goal_context_of(spec: GoalSpec, toolbox: Toolbox) -> GoalContext:
    """Return what the planner is told about a goal."""
    files = [
        GoalFile(
            file,
            partial(shown_text, file.name, file.data or b"", file.content_type, file.options),
            partial(outline, file, file.data or b"") if is_table(file.name) else None,
        )
        for file in spec.files
    ]
    about = spec.context, spec.strategy, spec.output_schema
    return GoalContext(spec.goal, toolbox, *about, files=files, instructions=spec.instructions)


def priced(plan: Plan, settings: Settings) -> PlanAnalysis:
    """The plan's analysis, with its estimate in money too if the price of the steps' model is known."""
    analysis = analyse(plan)
    guess = analysis.estimate
    if guess.model_calls and settings.model:
        from goalq.model.gateway import Gateway

        with closing(Gateway(settings)) as gateway:
            quote = gateway.quote(ModelRequest("step", []))
        if quote.prompt_price is not None and quote.completion_price is not None:
            cost = guess.prompt_tokens * quote.prompt_price + guess.completion_tokens * quote.completion_price
            guess.cost, guess.currency = round(cost, 6), quote.currency
    return analysis


def _call_model(gateway: "Gateway", request: ModelRequest) -> ModelReply:
    """No worker is here to wait out a rate limit or an outage, so this does, a few times."""
    from goalq_workers.job.interrupts import backoff

    for tried in range(_TRIES - 1):
        try:
            return gateway.complete(request).unless_refused()
        except (Throttled, Outage) as error:
            pause = error.seconds if isinstance(error, Throttled) else backoff(tried)
            if pause > _LONGEST_PAUSE_SECONDS:
                raise
            terminal.say(f"{formatting.one_line(str(error), 200)} Trying again in {pause:.1f} s.")
            time.sleep(pause)
    return gateway.complete(request).unless_refused()
