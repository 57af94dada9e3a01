import time
from contextlib import closing
from typing import Annotated

import typer

from goalq.errors import JobFailed, SetupError
from goalq.model.calls import ModelReply, ModelRequest
from goalq.model.errors import Outage, Throttled
from goalq.model.gateway import Gateway
from goalq.plan import Plan
from goalq.settings import Settings
from goalq.spec import GoalSpec
from goalq_api.cli import exits, terminal
from goalq_api.cli.flags import Given, with_flags
from goalq_api.cli.goal_flags import BRIEF, read_spec
from goalq_api.cli.preflight import usable_tools
from goalq_api.cli.setting_flags import LOGS, MODEL, TOOLS, settings_from
from goalq_api.cli.shift import interruptible
from goalq_api.cli.views import words
from goalq_api.cli.views.judgement import judgement
from goalq_api.local_model import serve_local
from goalq_planner.analysis import analyse
from goalq_planner.brief import Brief
from goalq_planner.planning import make_plan
from goalq_workers.exits import backoff
from goalq_workers.tools.loading import load_toolbox

Wanted = Annotated[str, typer.Argument(metavar="GOAL", help="What to achieve, in plain language.")]

_TRIES = 4
_LONGEST_PAUSE_SECONDS = 60


@with_flags(fields=BRIEF, given=TOOLS | MODEL | LOGS)
def plan(goal: Wanted, *, fields: Given, given: Given) -> None:
    """Make a plan, with no Redis and no tool run. Save stdout, and give the file to --plan."""
    configured, spec = settings_from(given), read_spec(goal, fields)
    with interruptible(), terminal.stdout_reserved(), serve_local(configured) as settings:
        try:
            made = _make(settings, spec)
        except JobFailed as failure:
            terminal.say(f"No plan was made. {failure}")
            raise typer.Exit(exits.FAILED) from None
        terminal.emit_json(made.model_dump(mode="json", exclude_defaults=True))
        terminal.say("\n".join(judgement(made, analyse(made))))


def _make(settings: Settings, spec: GoalSpec) -> Plan:
    with closing(Gateway(settings)) as gateway, load_toolbox(settings) as loaded:
        if trouble := gateway.reachable():
            raise SetupError(trouble)
        toolbox = usable_tools(loaded, settings, spec.tools)
        brief = Brief(spec.goal, toolbox, spec.context, spec.strategy, spec.output_schema)
        steps = make_plan(brief, lambda request: _ask(gateway, request)).steps
    return Plan(goal=spec.goal, steps=steps)


def _ask(gateway: Gateway, request: ModelRequest) -> ModelReply:
    """No worker is here to wait out a rate limit or an outage, so this does, a few times."""
    for tried in range(_TRIES - 1):
        try:
            return gateway.complete(request)
        except (Throttled, Outage) as error:
            pause = error.seconds if isinstance(error, Throttled) else backoff(tried)
            if pause > _LONGEST_PAUSE_SECONDS:
                raise
            terminal.say(f"{words.one_line(str(error), 200)} Trying again in {pause:.1f} s.")
            time.sleep(pause)
    return gateway.complete(request)
