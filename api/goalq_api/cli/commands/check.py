from dataclasses import asdict
from typing import Annotated

import typer

from goalq.errors import Fault, InvalidInput
from goalq.plan import Plan
from goalq.plan.load import read_plan_file
from goalq.settings import Settings
from goalq.tools.toolbox import Toolbox
from goalq_api.cli import exit_codes, terminal
from goalq_api.cli.flags import AsJson, Given, with_flags
from goalq_api.cli.plan_analysis import DryRunFlag, Mermaid, failing_with, model_caller, priced
from goalq_api.cli.setting_flags import MODEL, TOOLS, settings_from
from goalq_api.cli.views import formatting
from goalq_api.cli.views.analysis import describe_analysis, walk_through
from goalq_planner.analysis.critical_path import PlanAnalysis
from goalq_planner.analysis.dry_run import DryRun, dry_run
from goalq_planner.checks.files import check_file
from goalq_planner.drawing import mermaid
from goalq_planner.prompting.goal_context import GoalContext

File = Annotated[str, typer.Argument(metavar="FILE", help="A plan in JSON or YAML; - is stdin.")]


@with_flags(given=TOOLS | MODEL)
def check(
    file: File,
    as_json: AsJson = False,
    as_mermaid: Mermaid = False,
    walk: DryRunFlag = False,
    *,
    given: Given,
) -> None:
    """List every error in a plan or a template, or analyse a valid one. Only --dry-run needs a model.

    Exit status: 0 valid, 1 faults or something that no step covers, 2 bad input or set-up.
    """
    settings, data = settings_from(given), read_plan_file(file)
    toolbox = _toolbox(settings)
    plan, faults = check_file(data, toolbox)
    if past := next((fault for fault in faults if fault.kind == "limit_exceeded"), None):
        raise InvalidInput(past.message)
    if toolbox is None:
        terminal.say("Tools and agents were not checked: give --tools for that.")
    sound = None if faults else plan
    found = _dry_run(sound, toolbox, settings) if sound and walk else None
    if as_json:
        more = {"mermaid": mermaid(sound)} if sound and as_mermaid else {}
        walked = {"dry_run": found.model_dump()} if found else {}
        terminal.emit_json(
            _as_data(sound, faults, settings) | {"tools_checked": toolbox is not None} | more | walked
        )
    else:
        if sound and as_mermaid:
            terminal.emit(mermaid(sound))
        if lines := [*_as_text(sound, faults, settings, as_mermaid), *(walk_through(found) if found else ())]:
            (terminal.say if as_mermaid else terminal.emit)("\n".join(lines))
    raise typer.Exit(exit_codes.OK if sound and not (found and found.uncovered) else exit_codes.FAILED)


def _toolbox(settings: Settings) -> Toolbox | None:
    if not (settings.tools or settings.workspace or settings.tables.keys() & {"agents", "mcp", "mcpServers"}):
        return None
    from goalq_api.cli.preflight import usable_tools
    from goalq_workers.tools.loading import load_toolbox

    with terminal.stdout_reserved(), load_toolbox(settings) as toolbox:
        return usable_tools(toolbox, settings)


def _dry_run(plan: Plan, toolbox: Toolbox | None, settings: Settings) -> DryRun:
    if not (plan.goal and plan.goal.strip()):
        raise InvalidInput("--dry-run compares a plan with its goal. Add a `goal` to the file.")
    with model_caller(settings) as call_model, failing_with("The dry run failed."):
        return dry_run(GoalContext(plan.goal, toolbox or Toolbox()), plan, call_model)


def _as_data(plan: Plan | None, faults: list[Fault], settings: Settings) -> dict[str, object]:
    blank = dict.fromkeys(PlanAnalysis.model_fields)
    analysis = priced(plan, settings).model_dump(mode="json") if plan else blank
    return {"valid": plan is not None, "faults": [asdict(fault) for fault in faults], **analysis}


def _as_text(plan: Plan | None, faults: list[Fault], settings: Settings, drawn: bool) -> list[str]:
    if plan is None:
        return [
            f"The plan has {formatting.count(len(faults), 'fault')}.",
            *(f"  - {f.message}" for f in faults),
        ]
    if drawn:
        return []
    size = formatting.count(len(plan.steps), "step")
    return [f"The plan is valid: {size}.\n", *describe_analysis(plan, priced(plan, settings))]
