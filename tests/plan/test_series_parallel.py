import random
from itertools import count

import pytest

from goalq.plan.series_parallel import Chain, Group, compile_window, steps_of


def predecessors(shape, before=frozenset()):
    """What the canvas makes each step wait for. Checks the normal form on the way."""
    if isinstance(shape, str):
        return {shape: before}
    assert len(shape.parts) > 1
    found = {}
    for part in shape.parts:
        assert type(part) is not type(shape)
        found |= predecessors(part, before | set(found) if isinstance(shape, Chain) else before)
    return found


def ancestors(window, step):
    seen, stack = set(), list(window[step])
    while stack:
        if (needed := stack.pop()) not in seen:
            seen.add(needed)
            stack += window[needed]
    return seen


def shuffled(rng, window):
    return dict(rng.sample(list(window.items()), len(window)))


def series_parallel(rng, size, names, needs=()):
    """A window, and its last steps."""
    if size == 1:
        name = f"s{next(names)}"
        return {name: list(needs)}, [name]
    split, in_series = rng.randint(1, size - 1), rng.random() < 0.5
    first, first_ends = series_parallel(rng, split, names, needs)
    second, ends = series_parallel(rng, size - split, names, first_ends if in_series else needs)
    return first | second, ends if in_series else first_ends + ends


@pytest.mark.parametrize(
    ("window", "shape"),
    [
        ({"a": ""}, "a"),
        ({"c": "ab", "b": "a", "a": ""}, Chain(("a", "b", "c"))),
        ({"a": "", "c": "a", "b": "a", "d": "bc"}, Chain(("a", Group(("c", "b")), "d"))),
        ({"a": "", "b": "", "c": "ab", "d": "b"}, Group(("a", Chain(("b", "d"))))),
        (
            {"s": "", "a": "s", "b": "s", "c": "ab", "d": "b", "e": "cd"},
            Chain(("s", Group(("a", Chain(("b", "d")))))),
        ),
    ],
)
def test_known_shapes(window, shape):
    assert compile_window(window) == shape


def test_a_series_parallel_window_compiles_whole():
    rng = random.Random(2)
    for _ in range(150):
        window = shuffled(rng, series_parallel(rng, rng.randint(1, 64), count())[0])
        assert predecessors(compile_window(window)) == {step: ancestors(window, step) for step in window}


def test_any_window_compiles_with_every_source_and_no_false_or_lost_dependency():
    rng = random.Random(3)
    partial = 0
    for _ in range(300):
        ids, density = [f"s{n}" for n in range(rng.randint(1, 40))], rng.choice([0.03, 0.1, 0.3, 0.7])
        window = shuffled(rng, {s: [t for t in ids[:n] if rng.random() < density] for n, s in enumerate(ids)})
        shape = compile_window(window)
        found = predecessors(shape)
        assert steps_of(shape) == list(found)
        assert found == {step: ancestors(window, step) for step in found}
        assert {step for step in window if not window[step]} <= set(found)
        partial += len(found) < len(window)
    assert partial > 100


def test_a_very_wide_or_very_long_window():
    ids = tuple(f"s{n}" for n in range(5000))
    assert compile_window(dict.fromkeys(ids, ())) == Group(ids)
    assert compile_window({step: ids[max(n - 1, 0) : n] for n, step in enumerate(ids)}) == Chain(ids)
