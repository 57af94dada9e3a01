"""References to results: `${id}`, `${id.key}`, `${id.0}` or `${id[0]}`, and `${item}`.

`${$}` is a dollar sign, so `${$}{HOME}` is the literal text `${HOME}`. The usual escapes would
misread "costs $${price}" or a Windows path, silently.
"""

import json
import re
from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any, TypeVar

from goalq.errors import JobFailed
from goalq.plan.models import Step
from goalq.serialization.json_codec import as_text

ITEM = "item"

_DOLLAR = "$"
REFERENCE = re.compile(r"\$\{([^{}\n]{1,1000})\}")
_BOUNDARY = re.compile(r"[.\[]")
_BRACKETS = re.compile(r"""\[["']?([^\[\]]*?)["']?\]""")
_INDEX = re.compile(r"-?[0-9]{1,18}")
_KEYS_SHOWN = 20

S = TypeVar("S", bound=Step)


def referenced(step: Step, known: Container[str]) -> list[str]:
    """Return the ids that a step refers to. Unknown ones count too, except in its task, which is prose."""
    in_work = [_split(name, known)[0] for name in names_in([step.when, step.args])]
    in_work += [head for name in names_in(step.task) if (head := _split(name, known)[0]) in known]
    if step.for_each is not None:
        source = [_split(name, known)[0] for name in names_in(step.for_each)]
        in_work = source + [head for head in in_work if head != ITEM]
    return list(dict.fromkeys(in_work))


def paths_into(step: Step, ids: Container[str], known: Container[str]) -> list[str]:
    """The references of the step's work that name a part of the result of one of `ids`, such as `a.key`."""
    names = dict.fromkeys(names_in([step.when, step.args, step.task]))
    return [name for name in names for head, path in [_split(name, known)] if head in ids and path]


def with_implied(step: S, known: Container[str]) -> S:
    """Return the step with its references added as dependencies, each once. A soft one stays soft."""
    soft = dict.fromkeys(step.soft_depends_on)
    hard = dict.fromkeys([*step.depends_on, *referenced(step, known)])
    return step.model_copy(
        update={"depends_on": [name for name in hard if name not in soft], "soft_depends_on": list(soft)}
    )


def is_reference(text: str) -> bool:
    """Whether the whole text is one reference."""
    match = REFERENCE.fullmatch(text)
    return match is not None and match[1] != _DOLLAR


def is_literal(value: Any) -> bool:
    """Whether `resolve` would leave the value as it is."""
    return not any(REFERENCE.search(text) for text in strings_in(value))


def resolve(value: Any, results: Mapping[str, Any]) -> Any:
    """Return a copy of the value with its references filled in. Filled-in values are not scanned again."""
    root = [value]
    slots: list[tuple[Any, Any]] = [(root, 0)]
    while slots:
        parent, key = slots.pop()
        part = parent[key]
        if isinstance(part, str):
            parent[key] = _resolve_string(part, results)
        elif isinstance(part, dict):
            parent[key] = dict(part)
            slots.extend((parent[key], name) for name in reversed(part))
        elif isinstance(part, list):
            parent[key] = list(part)
            slots.extend((parent[key], index) for index in reversed(range(len(part))))
    return root[0]


def nulls_in_text(value: Any, results: Mapping[str, Any]) -> list[str]:
    """Return the references that `resolve` would write as "null" inside a longer text."""
    texts = [text for text in strings_in(value) if not is_reference(text)]
    return [name for name in names_in(texts) if _look_up(name, results) is None]


def resolve_text(text: str, results: Mapping[str, Any]) -> str:
    """A task's text with its references filled in.

    One that leads nowhere stays as it is written, since the model sees its dependencies' results
    anyway. A key that the item lacks fails the step: the model would have nothing to work on.
    """

    def fill(match: re.Match[str]) -> str:
        try:
            return as_text(_look_up(match[1], results))
        except JobFailed:
            if ITEM in results and _split(match[1], results)[0] == ITEM:
                raise
            return match[0]

    return REFERENCE.sub(fill, text)


def names_under(head: str, value: Any) -> list[str]:
    """What follows `head` in each reference to it: "city" for `${head.city.0}`, and "" for `${head}`."""
    paths = (path for name in names_in(value) for found, path in [_split(name, ())] if found == head)
    return list(dict.fromkeys(_split(_BRACKETS.sub(r".\1", path)[1:], ())[0] for path in paths))


def fill_in(value: Any, head: str, data: Any) -> Any:
    """The value with its references to `head` filled from `data`, and the others left for later.

    What is filled in is escaped, so that it can form no reference, alone or with its neighbours.
    """

    def is_filled(name: str) -> bool:
        return _split(name, ())[0] == head

    def fill(text: str) -> Any:
        if (whole := REFERENCE.fullmatch(text)) and is_filled(whole[1]):
            return with_strings(_look_up(whole[1], {head: data}), escaped)
        done, plain = "", ""
        for index, piece in enumerate(REFERENCE.split(text)):
            if index % 2 == 0:
                plain += piece
            elif is_filled(piece):
                plain += as_text(_look_up(piece, {head: data}))
            else:
                done, plain = f"{done}{escaped(plain)}${{{piece}}}", ""
        return done + escaped(plain)

    return with_strings(value, fill)


def escaped(text: str) -> str:
    """Escape text so that it resolves to itself."""
    return text.replace("${", "${$}{")


def outside_references(text: str, change: Callable[[str], str]) -> str:
    """Apply `change` to the text between references."""
    pieces = enumerate(REFERENCE.split(text))
    return "".join(f"${{{piece}}}" if index % 2 else change(piece) for index, piece in pieces)


def with_strings(value: Any, change: Callable[[str], Any]) -> Any:
    """Return a copy of the value with `change` applied to each string but the keys.

    Its depth must be checked first.
    """
    if isinstance(value, dict):
        return {key: with_strings(part, change) for key, part in value.items()}
    if isinstance(value, list):
        return [with_strings(part, change) for part in value]
    return change(value) if isinstance(value, str) else value


def _resolve_string(text: str, results: Mapping[str, Any]) -> Any:
    if whole := REFERENCE.fullmatch(text):
        return _look_up(whole[1], results)
    return REFERENCE.sub(lambda match: as_text(_look_up(match[1], results)), text)


def strings_in(value: Any) -> Iterator[str]:
    """Yield each string in the value but the keys."""
    stack = [value]
    while stack:
        part = stack.pop()
        if isinstance(part, str):
            yield part
        elif isinstance(part, dict):
            stack.extend(reversed(part.values()))
        elif isinstance(part, list):
            stack.extend(reversed(part))


def names_in(value: Any) -> Iterator[str]:
    """Yield what stands between the braces of each reference in the value."""
    return (name for text in strings_in(value) for name in REFERENCE.findall(text) if name != _DOLLAR)


def split_reference(name: str, known: Container[str]) -> tuple[str, list[str]]:
    """Return the step that a reference such as `a.rows[0]` names, and the keys that follow it."""
    head, path = _split(name, known)
    return head, _BRACKETS.sub(r".\1", path).split(".")[1:]


def _split(name: str, known: Container[str]) -> tuple[str, str]:
    """The longest known start of a dotted name, or else its first part; and the rest."""
    if name in known:
        return name, ""
    name = name.strip()
    cuts = [*(match.start() for match in _BOUNDARY.finditer(name, 1)), len(name)]
    cut = next((cut for cut in reversed(cuts) if name[:cut] in known), cuts[0])
    return name[:cut], name[cut:]


def _look_up(name: str, results: Mapping[str, Any]) -> Any:
    if name == _DOLLAR:
        return _DOLLAR
    head, path = _split(name, results)
    if head not in results:
        raise _bad_reference(name, f"there is no result named {head!r}. {_keys(results, 'The results')}")
    value, path = results[head], _BRACKETS.sub(r".\1", path)
    while path and value is not None:
        value = _structured(value)
        key, path = _split(path[1:], value if isinstance(value, dict) else ())
        value = _part(value, key, name)
    return value


def _structured(value: Any) -> Any:
    """A task's result is text, even when the model was asked for JSON and wrote it."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            parsed = json.loads(value)
            as_text(parsed)  # Refuses NaN and infinities, which the parser lets through.
        except (ValueError, RecursionError):
            return value
        return parsed
    return value


def _part(value: Any, key: str, name: str) -> Any:
    if isinstance(value, dict):
        if key in value:
            return value[key]
        raise _bad_reference(name, f"there is no key {key!r}. {_keys(value, 'The keys')}")
    if isinstance(value, list):
        if _INDEX.fullmatch(key) and -len(value) <= int(key) < len(value):
            return value[int(key)]
        raise _bad_reference(name, f"{key!r} is not an index of a list of {len(value)}, counted from 0.")
    raise _bad_reference(name, f"there is no key {key!r} in the plain value {as_text(value)[:80]!r}.")


def _keys(mapping: Mapping[str, Any], noun: str) -> str:
    shown = ", ".join(map(repr, list(mapping)[:_KEYS_SHOWN]))
    more = f" and {len(mapping) - _KEYS_SHOWN:,} more" if len(mapping) > _KEYS_SHOWN else ""
    return f"{noun} there are: {shown or 'none'}{more}."


def _bad_reference(name: str, cause: str) -> JobFailed:
    return JobFailed("bad_reference", f"The reference ${{{name}}} leads nowhere: {cause}")
