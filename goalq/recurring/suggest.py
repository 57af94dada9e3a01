"""Suggests a template for each kind of goal that recurs and was planned alike."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from goalq.errors import InvalidInput
from goalq.experience.similarity import whole_word_pattern
from goalq.goal import Usage
from goalq.plan import Step
from goalq.plan.graph import dependency_graph
from goalq.plan.models import Mark
from goalq.plan.references import REFERENCE, split_reference, strings_in, with_strings
from goalq.recurring.matching import plan_for
from goalq.recurring.recorded import PlannedGoal, reproduces
from goalq.serialization.data_model import DataModel
from goalq.serialization.json_codec import as_text, dumps
from goalq.template.models import PARAMS, Template
from goalq.template.parameterise import parameterise
from goalq.template.parse import is_name, parse_template
from goalq.template.slots import DATE, EMAIL, LETTER, tokens
from goalq.template.wordings import Wordings, wording_problem

LEAST_GOALS = 3
LEAST_IN_A_WORDING = 2
LEAST_AGREEMENT = 0.9

_LONGEST_GOAL = 1000
_MOST_STEPS = 50
_YEAR_SECONDS = 366 * 86_400
# What may be a value though only a task holds it: a quotation, a word with a digit, or a name.
_VALUE = re.compile(
    rf"(?<=[\"“「])[^\"”」]+(?=[\"”」])|{EMAIL.pattern}|(?=[{LETTER}_-]*[0-9])[{LETTER}]+(?:[-_.][{LETTER}]+)*"
    r"|(?<=[a-z] )[A-Z][a-z]+(?: [A-Z][a-z]+)*"
)
_RUNS = (("[0-9]", "[0-9]+"), ("[A-Z]", "[A-Z]+"), ("[a-z]", "[a-z]+"))


class Suggestion(DataModel):
    """A template for a kind of goal, which matches nothing until a person saves it."""

    template: Template
    """Its name ends in a digest of its content."""
    goals: list[str]
    """The ids of the goals that fit it, and whose recorded calls it would have made."""
    differing: list[str]
    """The ids of those that fit it, and did something else or were refused."""
    examples: list[str]
    """The texts of a few of `goals`."""
    saved: Usage
    """What `goals` would not have spent."""


@dataclass(frozen=True)
class _Planned:
    """A goal with the values that its text and its plan share. `shape` is what is left without them."""

    goal: PlannedGoal
    steps: list[Step]
    values: dict[str, Any]
    shape: str


def suggest(planned: Iterable[PlannedGoal]) -> list[Suggestion]:
    """Return the suggestions, with the one that would save most tokens first. No model or tool is called."""
    goals, kinds = list(planned), defaultdict(list)
    for goal in goals:
        if 0 < len(goal.steps) <= _MOST_STEPS and len(goal.spec.goal) <= _LONGEST_GOAL:
            with suppress(InvalidInput):  # Its values overlap, so that they cannot all be parameters.
                each = _generalised(goal)
                kinds[each.shape].append(each)
    found: list[Suggestion] = []
    for kind in sorted(kinds.values(), key=len, reverse=True):
        taken = {goal for suggestion in found for goal in (*suggestion.goals, *suggestion.differing)}
        kind = [each for each in reversed(kind) if each.goal.summary.id not in taken]
        template = _template(kind) if len(kind) >= LEAST_GOALS else None
        if suggestion := template and _checked(template, goals):
            found.append(suggestion)
    return sorted(found, key=lambda each: -each.saved.prompt_tokens - each.saved.completion_tokens)


def _generalised(goal: PlannedGoal) -> _Planned:
    text, steps = goal.spec.goal, _renamed(goal.steps)
    named = [pair for step in steps for pair in _leaves("items", [step.args, step.for_each])]
    whole = {as_text(value) for _, value in named}
    named += [("value", found[0]) for found in _VALUE.finditer(text)]
    first = {as_text(value): (name, value) for name, value in reversed(named)}
    in_text = whole_word_pattern(first).findall(text)
    work = "\n".join(strings_in([[step.task, step.when, step.args] for step in steps]))
    in_plan = whole.union(whole_word_pattern(in_text).findall(REFERENCE.sub(" ", work)))
    values: dict[str, Any] = {}
    for shown in dict.fromkeys(as_text(value) for _, value in named):
        if shown in in_text and shown in in_plan:
            name, value = first[shown]
            name = name if is_name(name) else "value"
            values[f"{name}{len(values) + 1}" if name in values else name] = value
    general = parameterise(text, steps, values)["steps"]
    return _Planned(
        goal, steps, values, dumps([general, goal.spec.instructions, goal.spec.tools], sort_keys=True)
    )


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield each text and number in a value, after the key that it stands under."""
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else ((name, part) for part in value):
            yield from _leaves(key, part)
    elif isinstance(value, str | int | float) and not isinstance(value, bool) and as_text(value).strip():
        yield name, value


def _renamed(steps: Sequence[Step]) -> list[Step]:
    """Name each step after its work, and drop its prose, since planners vary in both."""
    names: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for step in steps:
        counts[name := re.sub(r"\W", "_", step.tool or step.kind)] += 1
        names[step.id] = name if counts[name] == 1 else f"{name}_{counts[name]}"

    def reference(found: re.Match[str]) -> str:
        head, path = split_reference(found[1], names)
        return f"${{{'.'.join([names[head], *path])}}}" if head in names else found[0]

    def renamed(step: Step) -> Step:
        fields = step.written(Mark.WORK | Mark.LIMIT)
        for name in fields.keys() & Step.fields(Mark.REFERENCES):
            fields[name] = with_strings(fields[name], lambda text: REFERENCE.sub(reference, text))
        soft = sorted(names[name] for name in step.soft_depends_on)
        hard = sorted({names[name] for name in graph[step.id] if name in names}.difference(soft))
        return Step(id=names[step.id], depends_on=hard, soft_depends_on=soft, **fields)

    graph = dependency_graph(steps)
    return list(map(renamed, steps))


def _template(kind: Sequence[_Planned]) -> Template | None:
    """Only what varies among the goals becomes a parameter."""
    seen = {name: [each.values[name] for each in kind] for name in kind[0].values}
    params = {name: _schema(values) for name, values in seen.items() if len(set(map(as_text, values))) > 1}
    written = [
        parameterise(each.goal.spec.goal, each.steps, {name: each.values[name] for name in params})
        for each in kind
    ]
    alike = defaultdict(list)
    for each in written:
        alike[tokens(each["goal"])].append(each["goal"].strip())
    common = [texts[0] for texts in alike.values() if len(texts) >= LEAST_IN_A_WORDING]
    matches = [text for text in common if not wording_problem(text, params)]
    steps, spec = written[0]["steps"], kind[0].goal.spec
    # A planner that read "yesterday" wrote a date, which would be wrong tomorrow.
    times = _times(dumps(steps), kind[0].goal.summary.created_at)
    if not matches or any(time not in text for time in times for text in matches):
        return None
    data = {"matches": matches, PARAMS: params, "instructions": spec.instructions, "tools": spec.tools}
    digest = hashlib.sha256(dumps([data, steps], sort_keys=True).encode()).hexdigest()[:6]
    name = next((step.id for step in reversed(kind[0].steps) if step.tool), "goal")
    try:
        return parse_template(data | {"steps": steps}, f"{name[:90]}-{digest}")
    except InvalidInput:
        return None


def _times(text: str, now: datetime) -> list[str]:
    """Find ISO dates, and the years, months, days and Unix times that are near `now`."""
    years = "|".join(str(now.year + shift) for shift in (-1, 0, 1))
    dated = re.findall(rf"(?<![0-9])(?:{years})(?:[-/.年月]?[0-9]{{1,2}})*", text)
    stamps = re.findall(r"(?<![0-9])[0-9]{10}(?=(?:[0-9]{3})?(?![0-9]))", text)
    near = [stamp for stamp in stamps if abs(int(stamp) - now.timestamp()) < _YEAR_SECONDS]
    return [*DATE.findall(text), *dated, *near]


def _schema(values: Sequence[Any]) -> dict[str, Any]:
    """Return a narrow schema that all the values fit."""
    if not any(isinstance(value, str) for value in values):
        return {"type": "integer" if all(isinstance(value, int) for value in values) else "number"}
    texts = list(map(as_text, values))
    for name, pattern in (("date", DATE), ("email", EMAIL)):
        if all(map(pattern.fullmatch, texts)):
            return {"type": "string", "format": name}
    shapes = set(map(_shape, texts))
    if len(shapes) == 1 and all(map(str.isascii, texts)):
        return {"type": "string", "pattern": f"^{shapes.pop()}$"}
    if all(re.fullmatch(r"(?=.*[0-9])[A-Za-z0-9_-]+", text) for text in texts):
        return {"type": "string", "pattern": "^(?=.*[0-9])[A-Za-z0-9_-]+$"}
    return {"type": "string"}


def _shape(text: str) -> str:
    """`[A-Z]+-[0-9]+` for A-17."""
    runs = re.findall("[0-9]+|[A-Z]+|[a-z]+|.", text, re.DOTALL)
    general = (next((many for one, many in _RUNS if re.match(one, run)), None) for run in runs)
    return "".join(
        many or (run if run in " -_#@/:" else re.escape(run)) for run, many in zip(runs, general, strict=True)
    )


def _checked(template: Template, goals: Sequence[PlannedGoal]) -> Suggestion | None:
    """Try the template on every goal that fits it, including those that were planned otherwise."""
    wordings = Wordings([template])
    same: list[PlannedGoal] = []
    differing: list[PlannedGoal] = []
    for goal in goals:
        match = wordings.match(goal.spec.goal)
        if plan := match and plan_for(match, goal.spec):
            (same if reproduces(plan.steps, goal.record()) else differing).append(goal)
    if len(same) < max(LEAST_GOALS, LEAST_AGREEMENT * (len(same) + len(differing))):
        return None
    has_task = any(step.task for step in template.steps)
    return Suggestion(
        template=template,
        goals=[goal.summary.id for goal in same],
        differing=[goal.summary.id for goal in differing],
        examples=list(dict.fromkeys(goal.spec.goal for goal in same))[:3],
        saved=_total([goal.planning if has_task else goal.summary.usage for goal in same]),
    )


def _total(usages: Sequence[Usage]) -> Usage:
    counted = ("model_calls", "prompt_tokens", "completion_tokens", "cached_tokens")
    counts: dict[str, Any] = {name: sum(getattr(usage, name) for usage in usages) for name in counted}
    costs = [
        usage.cost for usage in usages if usage.cost is not None and usage.currency == usages[0].currency
    ]
    return Usage(
        **counts, cost=sum(costs) if len(costs) == len(usages) else None, currency=usages[0].currency
    )
