"""Asks the planner for just the steps that its `asks` list and its plan lacks.

Told to correct the whole plan, a small model copies it unchanged, and any model pays for it twice.
"""

from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

from goalq.model.calls import ChatMessage, ModelCall, ModelReply, ModelRequest
from goalq.model.errors import ContextOverflow
from goalq.serialization.json_codec import dumps
from goalq_planner.parsing.extract_json import BrokenJson, json_values
from goalq_planner.parsing.plans import ask_served_by, read_asks
from goalq_planner.prompting.sections import instructions
from goalq_planner.prompting.structured_output import echoed

Written = dict[str, Any]


class WithMissingSteps:
    """A planner's `ModelCall` that makes at most one more call, and adds its steps to the reply."""

    def __init__(self, call_model: ModelCall) -> None:
        self._call_model, self._asked = call_model, False

    def __call__(self, request: ModelRequest) -> ModelReply:
        """Return the planner's reply, with the steps that it left out if the model could write them."""
        reply = self._call_model(request)
        plan = _written_plan(reply)
        if self._asked or not (missing := _unserved(plan)):
            return reply
        self._asked = True
        try:
            more = _written_plan(self._call_model(_request_for(missing, request, reply)))
        except ContextOverflow:
            return reply
        added = {step["id"]: step for step in more["steps"] if step["id"] in missing}
        return reply.model_copy(update={"content": dumps(_joined(plan, added))}) if added else reply


def _joined(plan: Written, added: dict[str, Written]) -> Written:
    """A call that the plan has already serves two of its `asks`, and is not made twice."""
    calls = [_call(step) for step in plan["steps"] if "tool" in step]
    repeats = {name for name, step in added.items() if _call(step) in calls}
    return {
        "asks": {name: thing for name, thing in plan["asks"].items() if name not in repeats},
        "steps": [*plan["steps"], *(step for name, step in added.items() if name not in repeats)],
    }


def _call(step: Written) -> list[Any]:
    return [step.get(field) for field in ("tool", "args", "for_each", "when")]


def _written_plan(reply: ModelReply) -> Written:
    """Return the plan of a reply that keeps to the schema, or else a plan with no steps."""
    with suppress(BrokenJson):
        match json_values(reply.content)[-1:]:
            case [{"steps": list(steps)} as plan] if all(map(_has_id, steps)) and not reply.cut_off:
                return dict(plan)
    return {"steps": []}


def _has_id(step: Any) -> bool:
    return isinstance(step, dict) and isinstance(step.get("id"), str)


def _unserved(plan: Written) -> dict[str, str]:
    """A step whose id is not in `asks` may be the missing one under another id, so none is asked for then."""
    asks = read_asks(plan)
    served = {ask_served_by(step["id"], asks) for step in plan["steps"]}
    if not served or None in served:
        return {}
    return {name: thing for name, thing in asks.items() if name not in served}


def _request_for(missing: dict[str, str], request: ModelRequest, reply: ModelReply) -> ModelRequest:
    listed = "\n".join(f"- {dumps(name)}: {thing}" for name, thing in missing.items())
    note: ChatMessage = {"role": "user", "content": f"{instructions('missing_steps')}\n{listed}"}
    messages = [*request.messages, echoed(reply, reply.content), note]
    schema = request.schema and _only(missing, request.schema)
    return replace(request, messages=messages, schema=schema, amends_plan=True)


def _only(missing: dict[str, str], plan_schema: dict[str, Any]) -> dict[str, Any]:
    """Narrow a plan's schema to steps with these ids, which keeps the model from copying its others."""
    schema = deepcopy(plan_schema)
    steps = schema["properties"]["steps"] | {"maxItems": len(missing)}
    for kind in steps["items"].get("anyOf", [steps["items"]]):
        kind["properties"]["id"] = {"type": "string", "enum": list(missing)}
    return schema | {"properties": {"steps": steps}, "required": ["steps"]}
