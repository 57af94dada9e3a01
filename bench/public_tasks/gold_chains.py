"""Give each gold chain as a scripted planner's reply, and check that the tools get exactly its calls.

The scripted model dismisses every doubt, and the plans that raise any are counted. A chain that does not
fit the data's own tools is refused, and listed with the reason. The exit status is 1 if any other chain
did not reach its tools as it is written.
"""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from bench.public_tasks import acebench, nestful, systems, tau_retail
from bench.public_tasks.tasks import Recorder, Task
from goalq.settings import Settings, load_settings
from goalq.testing import ScriptedModel
from goalq.tools.errors import BadArguments
from goalq_api.evaluation.results import Outcome

SETS = {"nestful": nestful.load, "acebench": acebench.load, "tau_retail": tau_retail.load}
VERDICTS = ("exact", "in a list", "refused", "changed")
"""`in a list`: a result went to a parameter that takes a list of such values, as a list of one."""

_REFERENCE = re.compile(r"\$\{([^{}]+)\}")


def run(task: Task, settings: Settings) -> tuple[str, bool, str]:
    """Return the verdict on a task's chain, whether it raised a doubt, and the goal's error."""
    plan = {"asks": {step["id"]: step["tool"] for step in task.chain}, "steps": task.chain}
    with ScriptedModel(planner=plan, doubt={}, answer="Done.", replanner={"give_up": "no repair"}) as model:
        endpoint = {"base_url": model.url, "model": model.name}
        (outcome,) = systems.run("plan", [task], settings.model_copy(update=endpoint), systems.Caps(30, 4096))
    return verdict(task, outcome), bool(model.calls("doubt")), outcome.error or ""


def verdict(task: Task, outcome: Outcome) -> str:
    """Pair each gold call with one that was made. Only the tool's own conversions are allowed."""
    tools = {tool.name: tool for tool in Recorder(task, []).tools}
    calls, results, found = list(outcome.calls), {}, {"exact"}
    for step in task.chain:
        tool = tools[step["tool"]]
        try:
            gold = _filled(step["args"], results)
            listed = {
                name: _listed(value, step["args"][name], tool.parameters, name)
                for name, value in gold.items()
            }
            wanted = tool.typed(listed)
        except (LookupError, TypeError, ValueError, BadArguments):
            found.add("refused")
            continue
        made = next((call for call in calls if (call.tool, call.args) == (tool.name, wanted)), None)
        if made is None:
            found.add("not made")
        else:
            calls.remove(made)
        results[step["id"]] = made.result if made else tool.run(wanted)
        found.add("exact" if listed == gold else "in a list")
    # A chain that does not fit is refused whole, and that alone excuses a call that was not made.
    if calls or ("not made" in found and "refused" not in found):
        return "changed"
    return max(found - {"not made"}, key=VERDICTS.index)


def _listed(value: Any, written: Any, parameters: dict[str, Any], name: str) -> Any:
    takes_list = parameters.get("properties", {}).get(name, {}).get("type") == "array"
    return [value] if takes_list and written != value and not isinstance(value, list) else value


def _filled(value: Any, results: dict[str, Any]) -> Any:
    """Fill in references without goalq's own code for that."""

    def look_up(match: re.Match[str]) -> Any:
        found: Any = results
        for key in re.findall(r"[^.\[\]]+", match[1]):
            found = found[int(key) if isinstance(found, list) else key]
        return found

    def as_text(match: re.Match[str]) -> str:
        found = look_up(match)
        return found if isinstance(found, str) else json.dumps(found, separators=(",", ":"))

    if isinstance(value, dict):
        return {key: _filled(part, results) for key, part in value.items()}
    if isinstance(value, list):
        return [_filled(part, results) for part in value]
    if not isinstance(value, str):
        return value
    return look_up(whole) if (whole := _REFERENCE.fullmatch(value)) else _REFERENCE.sub(as_text, value)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.public_tasks.gold_chains", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    args, settings, changed = parser.parse_args(argv), load_settings(), 0
    for name in args.sets:
        counts: Counter[str] = Counter()
        for task in (tasks := [task for task in SETS[name](args.data) if task.chain]):
            found, doubted, error = run(task, settings)
            counts.update([found, *["doubted"] * doubted])
            if found != "exact":
                print(f"  {task.id}: {found}. {error[:300]}", flush=True)
        verdicts = ", ".join(f"{counts[each]} {each}" for each in VERDICTS)
        doubts = f"{counts['doubted']} ({counts['doubted'] / len(tasks):.0%})"
        print(f"{name}: {len(tasks)} chains: {verdicts}. With a doubt: {doubts}.", flush=True)
        changed += counts["changed"]
    return int(changed > 0)


if __name__ == "__main__":
    sys.exit(main())
