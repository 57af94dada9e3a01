from collections.abc import Callable
from typing import Annotated, NoReturn

import typer

from goalq.errors import InvalidInput, InvalidPlan
from goalq.goal.parse import UNNAMED_GOAL
from goalq.goal.spec import GoalSpec
from goalq.model.calls import ModelCall
from goalq.plan import Plan
from goalq.settings import Settings
from goalq_api.cli import exit_codes, terminal
from goalq_api.cli.flags import Given, with_flags
from goalq_api.cli.goal_flags import PLANNING, read_spec
from goalq_api.cli.plan_analysis import (
    DryRunFlag,
    Mermaid,
    failing_with,
    goal_context_of,
    model_caller,
    priced,
)
from goalq_api.cli.preflight import usable_tools
from goalq_api.cli.setting_flags import LOGS, MODEL, TOOLS, client_from, settings_from
from goalq_api.cli.views.analysis import describe_analysis, walk_through
from goalq_planner.analysis.dry_run import DryRun, dry_run
from goalq_planner.checks.plans import check_given_plan
from goalq_planner.drawing import mermaid
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.strategies.first_plan import first_plan
from goalq_workers.tools.loading import load_toolbox

Wanted = Annotated[str, typer.Argument(metavar="GOAL", help="What to achieve, in plain language.")]


@with_flags(fields=PLANNING, given=TOOLS | MODEL | LOGS)
def plan(
    goal: Wanted, as_mermaid: Mermaid = False, walk: DryRunFlag = False, *, fields: Given, given: Given
) -> None:
    """Make a plan, with no Redis and no tool run. Save stdout, and give the file to --plan.

    Exit status: 0 made, 1 not made, or the dry run found something that no step covers, 2 bad set-up.
    """

    def show(made: Plan) -> None:
        if as_mermaid:
            terminal.emit(mermaid(made))
        else:
            terminal.emit_json(made.model_dump(mode="json", exclude_defaults=True))

    settings = settings_from(given)
    _conclude(_judge(read_spec(goal, fields), settings, show, walk))


def run_dry(goal: str | None, fields: Given, given: Given, as_json: bool) -> NoReturn:
    """`goalq run --dry-run`, which submits nothing."""
    settings, spec = settings_from(given), read_spec(goal, fields)
    if spec.template is not None:
        with client_from(given, settings) as client:
            client.get_template(spec.template)  # No worker will have one that is unknown here.
            spec = client.with_plan(spec)
    if spec.goal == UNNAMED_GOAL:
        raise InvalidInput("--dry-run compares a plan with its goal. Give a GOAL too.")
    made: list[Plan] = []
    found = _judge(spec, settings, made.append, walk=True)
    if as_json and found:
        terminal.emit_json({"plan": made[0].model_dump(exclude_defaults=True), "dry_run": found.model_dump()})
    _conclude(found)


def _judge(spec: GoalSpec, settings: Settings, show: Callable[[Plan], None], walk: bool) -> DryRun | None:
    """The plan is shown first, so that a dry run that fails does not lose what was paid for."""
    with terminal.stdout_reserved(), load_toolbox(settings) as loaded:
        goal_context = goal_context_of(spec, usable_tools(loaded, settings, spec.tools))
        if spec.plan and (faults := check_given_plan(spec.plan, goal_context.toolbox)):
            raise InvalidPlan(faults)
        with model_caller(settings, spec) as call_model:
            with failing_with("No plan was made."):
                written = spec.plan or _make(goal_context, call_model, spec)
            made = Plan(goal=spec.goal, steps=written.steps)
            show(made)
            terminal.say("\n".join(describe_analysis(made, priced(made, settings))))
            with failing_with("The dry run failed."):
                return dry_run(goal_context, made, call_model) if walk else None


def _make(goal_context: GoalContext, call_model: ModelCall, spec: GoalSpec) -> Plan:
    return first_plan(goal_context, call_model, spec.strategy_options, spec.max_model_calls, spec)


def _conclude(found: DryRun | None) -> NoReturn:
    if found:
        terminal.say("\n".join(walk_through(found)))
    raise typer.Exit(exit_codes.FAILED if found and found.uncovered else exit_codes.OK)
