"""Checks what a model wrote. A fault makes it unrunnable, and a doubt is a guess that it is wrong."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from goalq.errors import Fault
from goalq.goal.doubts import Doubt
from goalq.plan import Step, StoredStep
from goalq.plan.models import CheckedStep
from goalq.plan.references import is_literal
from goalq.serialization.json_codec import dumps
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.argument_types import fitted
from goalq_planner.checks.branches import Branches
from goalq_planner.checks.doubts import ArgumentCheck, repeats, step_doubts
from goalq_planner.checks.results import ResultShapes, reference_faults
from goalq_planner.parsing.plans import Written
from goalq_planner.parsing.steps import unknown_keys
from goalq_planner.prompting.plain_schema import plain


@dataclass
class Findings:
    """A model's steps, each marked with its doubted arguments, and what the checks found in them."""

    steps: list[Step] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)


def examine(
    written: Written, toolbox: Toolbox, arguments: ArgumentCheck, known: Mapping[str, Step]
) -> Findings:
    """Check a model's steps beside the `known` ones. The checks that any plan gets are left to the caller."""
    shapes = ResultShapes({**known, **{step.id: step for step in written.steps}}, toolbox)
    found, new = Findings(), []
    for draft, step in zip(written.drafts, written.steps, strict=True):
        old, doubts = known.get(step.id), []
        # What a stored step holds has been checked already, or was written by a person.
        if not (isinstance(old, StoredStep) and old.same_work(step)):
            if tool := toolbox.tools.get(step.tool or ""):
                step, faults = fitted(step, plain(tool.parameters), shapes)
                found.faults += faults
            new.append(step)
            doubts = list(step_doubts(step, shapes, arguments))
        for finding in _key_findings(step, unknown_keys(draft), toolbox):
            found.faults.append(finding) if isinstance(finding, Fault) else doubts.append(finding)
        found.doubts += doubts
        found.steps.append(_marked(step, [doubt.argument for doubt in doubts if doubt.argument]))
    found.steps = _with_standing_doubts(found.steps, known)
    found.faults += reference_faults(new, shapes)
    found.doubts += [*repeats(new, shapes), *Branches(shapes.steps).doubts(new)]
    found.doubts += (
        Doubt(kind="ask", ask=ask, message=f"No step provides the ask {name!r}: {ask}")
        for name, ask in written.unserved().items()
    )
    if written.needs:
        message = f'The reply has steps, but also "needs": {written.needs}'
        found.doubts.append(Doubt(kind="key", message=message))
    return found


def _key_findings(step: Step, keys: Mapping[str, object], toolbox: Toolbox) -> Iterator[Fault | Doubt]:
    """An unknown key may be a condition under another name, so it is not dropped in silence."""
    tool = toolbox.tools.get(step.tool or "")
    for key, value in keys.items():
        message = (
            f'Step {step.id!r} has the unknown key {key!r}, which does nothing. A condition goes in "when".'
        )
        if not is_literal(value):
            yield Fault("unknown_key", step.id, message)
        elif tool and tool.effect != "read":
            yield Doubt(kind="key", step=step.id, message=message)


def _with_standing_doubts(steps: list[Step], known: Mapping[str, Step]) -> list[Step]:
    """A doubted value stays doubted when a model copies it from an earlier step."""
    standing = {
        dumps(old.args.get(name))
        for old in known.values()
        if isinstance(old, CheckedStep)
        for name in old.doubted
    }
    if not standing:
        return steps
    return [_marked(s, [name for name, value in s.args.items() if dumps(value) in standing]) for s in steps]


def _marked(step: Step, names: list[str]) -> Step:
    if not names:
        return step
    doubted = sorted({*names, *(step.doubted if isinstance(step, CheckedStep) else ())})
    fields: dict[str, Any] = {**dict(step), "doubted": doubted}
    return CheckedStep.model_construct(step.model_fields_set, **fields)
