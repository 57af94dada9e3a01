"""Validates the fields of a submitted goal."""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from goalq import limits
from goalq.errors import InvalidInput
from goalq.files.attachments import read_sent
from goalq.goal.secrets import check_kept_apart, parse_secrets
from goalq.goal.spec import GoalSpec
from goalq.plan import Plan
from goalq.plan.parse import parse_plan
from goalq.serialization.json_schema import schema_fault
from goalq.template.parse import is_name, is_template, parse_template
from goalq.template.render import fill
from goalq.validation import describe_value, validate_fields

UNNAMED_GOAL = "Carry out the plan."

_SUBJECT = "The request"


def parse_spec(fields: Mapping[str, Any]) -> GoalSpec:
    """Validate all that can be checked without the tools. Raises InvalidInput or InvalidPlan."""
    if not isinstance(fields, Mapping):
        raise InvalidInput(f"{_SUBJECT} should be an object with a goal, but is {describe_value(fields)}.")
    given = dict(fields)
    secrets = parse_secrets(given.pop("secrets", None))
    sent = given.pop("files", None)
    files = read_sent([] if sent is None else sent, given.pop("read_options", None))
    _check_limits(given)
    data = given.pop("plan", None)
    plan = None if data is None else _plan(data, given)
    if given.get("goal") is None and plan is not None:
        given["goal"] = plan.goal if plan.goal and plan.goal.strip() else UNNAMED_GOAL
    elif given.get("goal") is None and given.get("template") is not None:
        given["goal"] = unnamed_goal(str(given["template"]))
    if isinstance(given.get("tools"), str):
        given["tools"] = [given["tools"]]
    fitting, field_errors = validate_fields(GoalSpec, given)
    problems = [*(f"{_SUBJECT} {field_error.problem}" for field_error in field_errors), *_problems(fitting)]
    if problems:
        raise InvalidInput("\n".join(problems))
    # Models and dataclasses can be measured only now that they are JSON.
    steps = plan.model_dump(exclude_unset=True)["steps"] if plan else []
    limits.check_value({**fitting, "steps": steps}, _SUBJECT)
    check_kept_apart(secrets, {**fitting, "plan": steps})
    return GoalSpec(**fitting, plan=plan, files=files, secrets=secrets)


def unnamed_goal(template: str) -> str:
    """Return the text that a goal has until its template gives it one."""
    return f"Run the template {template[:100]}."


def _plan(data: Any, given: dict[str, Any]) -> Plan:
    """A plan with `params` is a template of the goal's own, and uses up the goal's `params`."""
    if given.get("template") is not None:
        raise InvalidInput(f"{_SUBJECT} has both a plan and a template; give one of them.")
    if not is_template(data):
        return parse_plan(data)
    values, field_errors = validate_fields(GoalSpec, {"goal": "", "params": given.pop("params", None)})
    if field_errors:
        raise InvalidInput(f"{_SUBJECT} {field_errors[0].problem}")
    template = parse_template(data)
    given |= {name: rule for name, rule in template.rules.items() if given.get(name) is None}
    return fill(template, values.get("params", {}))


def _check_limits(given: dict[str, Any]) -> None:
    if isinstance(given.get("goal"), str):
        limits.check_goal_text(given["goal"])
    limits.check_value({key: value for key, value in given.items() if key != "plan"}, _SUBJECT)


def _problems(fields: Mapping[str, Any]) -> Iterator[str]:
    if "goal" in fields and not fields["goal"].strip():
        yield "The goal is empty; say what should be done."
    if "template" in fields and not is_name(fields["template"]):
        yield f"The template should be a template's name, but is {describe_value(fields['template'])}."
    if fields.get("params") and "template" not in fields:
        yield "There are params, but no template and no plan that declares any."
    if "output_schema" in fields and (fault := schema_fault(fields["output_schema"])):
        yield f"The output_schema is not a usable JSON schema: {fault}."
    if "webhook" in fields and not _is_web_url(fields["webhook"]):
        # Not quoted: such a URL often holds a secret.
        yield "The webhook should be an http:// or https:// URL with a host."


def _is_web_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        reachable = bool(url.hostname) and url.port != 0
    except ValueError:
        return False
    return reachable and url.scheme in ("http", "https") and text.isprintable() and " " not in text
