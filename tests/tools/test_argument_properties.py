"""For generated signatures and arguments, a tool gets what was written, under one rule for all tools."""

import inspect
import json
import random
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import partial
from itertools import combinations
from typing import Any, Literal

import pytest
from pydantic import BaseModel, create_model

import goalq
from goalq.serialization.json_codec import dumps
from goalq.tools.errors import BadArguments
from goalq_workers.job.tool_calls.call_record import idempotency_key

LEFT_OUT = object()
SCALARS = [
    (int, [0, 7, -3, 10**20]),
    (float, [0.5, -2.25]),
    (bool, [True, False]),
    (str, ["", "80412", "007", "true", "null", '["a"]', "退款"]),
    (Literal["1", "a", 2], ["1", "a", 2]),
    (int | str, [5, "5"]),
    (Any, [1, "1", True, None, [], "[]"]),
]


def generate_type(rng, depth):
    """Return an annotation, and a function that draws a JSON value of it."""
    kind = rng.choice(["scalar", "list", "dict", "optional", "model"]) if depth else "scalar"
    if kind == "scalar":
        annotation, values = rng.choice(SCALARS)
        return annotation, lambda: rng.choice(values)
    if kind == "model":
        return generate_model(rng, depth - 1)
    inner, draw = generate_type(rng, depth - 1)
    return {
        "list": (list[inner], lambda: [draw() for _ in range(rng.randrange(3))]),
        "dict": (dict[str, inner], lambda: {key: draw() for key in "ab"[: rng.randrange(3)]}),
        "optional": (inner | None, lambda: rng.choice([None, draw()])),
    }[kind]


def generate_model(rng, depth):
    types = {name: generate_type(rng, depth) for name in "xyz"[: rng.randint(1, 3)]}
    fields = {name: (annotation | None, None) for name, (annotation, _) in types.items()}

    def draw():
        values = {name: rng.choice([LEFT_OUT, None, one(), one()]) for name, (_, one) in types.items()}
        return {name: value for name, value in values.items() if value is not LEFT_OUT}

    return create_model(f"Model{rng.getrandbits(32)}", **fields), draw


def both_tools(model):
    """A Python tool and a schema tool with the model's fields. Each returns what it can see."""

    def seen(**arguments):
        return observe(arguments)

    seen.__signature__ = inspect.Signature(
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=field.annotation)
        for name, field in model.model_fields.items()
    )
    return goalq.tool(seen), goalq.tool_from_schema("seen", "", model.model_json_schema(), seen)


def observe(value):
    if isinstance(value, BaseModel):
        return {name: observe(getattr(value, name)) for name in value.model_fields_set}
    if isinstance(value, dict):
        return {key: observe(item) for key, item in value.items()}
    return [observe(item) for item in value] if isinstance(value, list) else value


def respell(rng, value):
    """The value as a careless model might write it, which may or may not still be valid."""
    if isinstance(value, dict):
        value = {key: respell(rng, item) for key, item in value.items()}
    elif isinstance(value, list):
        value = [respell(rng, item) for item in value]
    if value is None or rng.random() < 0.6:
        return value
    return int(value) if isinstance(value, str) and value.isdigit() else json.dumps(value)


def received(tool, args):
    try:
        return dumps(tool.run(tool.typed(args)), sort_keys=True)
    except BadArguments:
        return None


@pytest.mark.parametrize("seed", range(40))
def test_a_tool_gets_what_was_written_and_only_equal_calls_share_a_key(seed):
    rng = random.Random(seed)
    model, draw = generate_model(rng, 2)
    python, schema = both_tools(model)
    defaults = dict.fromkeys(model.model_fields)
    seen_by_form = defaultdict(set)
    for _ in range(15):
        written = draw()
        assert received(schema, written) == dumps(written, sort_keys=True)
        assert received(python, written) == dumps(defaults | written, sort_keys=True)

        careless = {name: respell(rng, value) for name, value in written.items()}
        assert received(python, careless) == received(schema, defaults | careless)

        for tool in python, schema:
            for args in filter(lambda args: received(tool, args), (written, careless)):
                form = tool.canonical(args)
                assert received(tool, form) == received(tool, args)
                assert dumps(tool.canonical(form)) == dumps(form)
                seen_by_form[tool, dumps(form, sort_keys=True)].add(received(tool, args))
    assert {len(seen) for seen in seen_by_form.values()} == {1}


Speed = Enum("Speed", {"slow": "slow", "fast": "fast"})


@dataclass
class Line:
    item: str
    count: int = 1


# For each type: the values that a tool can tell apart, each with the ways to write it.
SPELLINGS = [
    (
        Decimal,
        [(Decimal("19.9"), ["19.90", 19.9]), (Decimal("19.09"), ["19.09"]), (Decimal(100), [100, "1e2"])],
    ),
    (set[int], [({1, 2}, [[1, 2], [2, "1", 2], "[2, 1]"]), (set(), [[]])]),
    (tuple[str, ...], [(("1", "2"), [[1, 2], ["1", "2"]]), (("2", "1"), [[2, 1]])]),
    (date, [(date(2027, 1, 2), ["2027-01-02"]), (date(2027, 2, 1), ["2027-02-01"])]),
    (Speed, [(Speed.slow, ["slow"]), (Speed.fast, ["fast"])]),
    (float, [(5.0, [5, 5.0, "5"]), (0.1, [0.1]), (0.1 + 1e-16, [0.1 + 1e-16])]),
    (str | None, [(None, [None]), ("", [""]), ("null", ["null"]), ("7", [7, "7"])]),
    (
        Line,
        [
            (Line("7"), [{"item": 7}, {"count": "1", "item": "7"}]),
            (Line("7", 2), [{"item": "7", "count": 2}]),
        ],
    ),
]


@pytest.mark.parametrize("seed", range(25))
def test_calls_share_a_key_exactly_if_the_tool_gets_equal_values(seed):
    """Each parameter is required, has a default, or is bound by a partial."""
    rng = random.Random(seed)
    types = dict(zip("abc", rng.sample(SPELLINGS, 3), strict=True))
    preset = {name: rng.choice(values)[0] for name, (_, values) in types.items() if rng.random() < 0.6}
    bound = {name: value for name, value in preset.items() if rng.random() < 0.3}

    def seen(**arguments):
        return arguments

    keyword, required = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.empty
    seen.__signature__ = inspect.Signature(
        inspect.Parameter(name, keyword, annotation=annotation, default=preset.get(name, required))
        for name, (annotation, _) in types.items()
    )
    tool = goalq.tool(partial(seen, **bound))
    calls = []
    for _ in range(20):
        given = [name for name in types if name not in bound and (name not in preset or rng.random() < 0.7)]
        chosen = {name: rng.choice(types[name][1]) for name in rng.sample(given, len(given))}
        args = {name: rng.choice(spellings) for name, (_, spellings) in chosen.items()}
        meant = preset | {name: value for name, (value, _) in chosen.items()}
        assert tool.run(tool.typed(args)) == meant
        calls.append((idempotency_key("goal", tool.name, tool.canonical(args)), meant))
    for (key, meant), (other_key, other) in combinations(calls, 2):
        assert (key == other_key) == (meant == other)
