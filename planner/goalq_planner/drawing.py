"""Pictures of a plan that has passed its checks."""

import re
from collections.abc import Iterator

from goalq.plan import Plan, Step
from goalq.plan.graph import topological_order
from goalq.serialization.json_codec import as_text
from goalq_planner.analysis.critical_path import inner_edges, levels
from goalq_planner.prompting.truncate import label

_LABEL_CHARS = 60
_MERMAID_SYNTAX = re.compile(r'["#&<>`%$\\]')


def mermaid(plan: Plan) -> str:
    """Draw a Mermaid flowchart. Tool steps have double sides, and soft dependencies are dotted."""
    # Ids can be anything, including Mermaid's keywords, so they appear only inside labels.
    node = {step.id: f"s{number}" for number, step in enumerate(plan.steps, 1)}
    edges = inner_edges(plan)
    lines = ["flowchart TD"]
    for step in plan.steps:
        text = _MERMAID_SYNTAX.sub(lambda match: f"#{ord(match[0])};", _caption(step))
        lines.append(f'    {node[step.id]}["{text}"]' if step.task else f'    {node[step.id]}[["{text}"]]')
    for step in plan.steps:
        soft = set(step.soft_depends_on)
        for needed in edges[step.id]:
            lines.append(f"    {node[needed]} {'-.->' if needed in soft else '-->'} {node[step.id]}")
    return "\n".join(lines)


def outline(plan: Plan) -> list[str]:
    """Return a line of text for each step. Steps under one number are equally far from the start."""
    edges = inner_edges(plan)
    level = levels(topological_order(edges), edges)
    stages: dict[int, list[Step]] = {}
    for step in plan.steps:
        stages.setdefault(level[step.id], []).append(step)
    digits = len(str(len(stages)))
    lines = []
    for number, steps in sorted(stages.items()):
        for index, (step, bracket) in enumerate(zip(steps, _bracket(len(steps)), strict=True)):
            margin = "" if index else str(number)
            lines.append(f"{margin:>{digits}} {bracket} {_caption(step)}{_after(step, edges[step.id])}")
    return lines


def _bracket(height: int) -> str:
    return "─" if height == 1 else f"┬{'├' * (height - 2)}└"


def _after(step: Step, dependencies: list[str]) -> str:
    soft = set(step.soft_depends_on)
    names = [f"{needed} (soft)" if needed in soft else needed for needed in dependencies]
    return f"  <- {_printable(', '.join(names))}" if names else ""


def _caption(step: Step) -> str:
    work = f"{step.tool}()" if step.tool else label(step.task or "", _LABEL_CHARS)
    work = f"template {step.template}" if step.template else work
    work = f"code {label(step.code, _LABEL_CHARS)}" if step.code else work
    notes = ", ".join(_notes(step))
    return _printable(f"{step.id}: {work} ({notes})" if notes else f"{step.id}: {work}")


def _notes(step: Step) -> Iterator[str]:
    if step.when:
        yield f"when {label(step.when, _LABEL_CHARS)}"
    if step.for_each:
        yield f"for each of {label(as_text(step.for_each), _LABEL_CHARS)}"
    if step.agent:
        yield f"by {step.agent}"
    if step.strategy:
        yield step.strategy
    yield from (flag for flag in ("expand", "optional", "approval") if getattr(step, flag))


def _printable(text: str) -> str:
    """A plan may come from a model or a stranger, and must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
