from dataclasses import asdict
from typing import Annotated

import typer

from goalq.errors import Fault, InvalidInput
from goalq.plan import Plan
from goalq.plan_file import read_plan_file
from goalq.settings import Settings
from goalq.tools.toolbox import Toolbox
from goalq_api.cli import exits, terminal
from goalq_api.cli.flags import AsJson, Given, with_flags
from goalq_api.cli.setting_flags import TOOLS, settings_from
from goalq_api.cli.views import words
from goalq_api.cli.views.judgement import judgement
from goalq_planner.analysis import PlanAnalysis, analyse
from goalq_planner.checks import check_data
from goalq_planner.drawing import mermaid

File = Annotated[str, typer.Argument(metavar="FILE", help="A plan in JSON or YAML; - is stdin.")]
Mermaid = Annotated[bool, typer.Option("--mermaid", help="Print the graph as a Mermaid flowchart.")]


@with_flags(given=TOOLS)
def check(file: File, as_json: AsJson = False, as_mermaid: Mermaid = False, *, given: Given) -> None:
    """Name every fault of a plan, or judge a sound one. Needs neither Redis nor a model.

    Exit status: 0 valid, 1 faults, 2 the file cannot be read or is past a limit.
    """
    settings, data = settings_from(given), read_plan_file(file)
    toolbox = _toolbox(settings)
    plan, faults = check_data(data, toolbox)
    if past := next((fault for fault in faults if fault.kind == "limit_exceeded"), None):
        raise InvalidInput(past.message)
    if toolbox is None:
        terminal.say("Tools and agents were not checked: give --tools for that.")
    sound = None if faults else plan
    if as_json:
        drawing = {"mermaid": mermaid(sound)} if sound and as_mermaid else {}
        terminal.emit_json(_as_data(sound, faults) | {"tools_checked": toolbox is not None} | drawing)
    elif sound:
        terminal.emit(mermaid(sound) if as_mermaid else _as_text(sound))
    else:
        listed = [f"The plan has {words.count(len(faults), 'fault')}.", *(f"  - {f.message}" for f in faults)]
        (terminal.say if as_mermaid else terminal.emit)("\n".join(listed))
    raise typer.Exit(exits.OK if sound else exits.FAILED)


def _toolbox(settings: Settings) -> Toolbox | None:
    if not settings.tools:
        return None
    from goalq_api.cli.preflight import usable_tools
    from goalq_workers.tools.loading import load_toolbox

    with terminal.stdout_reserved(), load_toolbox(settings) as toolbox:
        return usable_tools(toolbox, settings)


def _as_data(plan: Plan | None, faults: list[Fault]) -> dict[str, object]:
    analysis = analyse(plan).model_dump(mode="json") if plan else dict.fromkeys(PlanAnalysis.model_fields)
    return {"valid": plan is not None, "faults": [asdict(fault) for fault in faults], **analysis}


def _as_text(plan: Plan) -> str:
    return "\n".join(
        [f"The plan is valid: {words.count(len(plan.steps), 'step')}.\n", *judgement(plan, analyse(plan))]
    )
