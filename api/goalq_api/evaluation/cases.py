"""Reading a file of cases. Each line has a goal's fields, and what to `expect` of it."""

import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from goalq.errors import GoalqError, InvalidInput
from goalq.files.attachments import read_local
from goalq.goal.parse import parse_spec
from goalq.goal.spec import GoalSpec
from goalq.serialization.decoding import decode
from goalq.serialization.json_lines import read_objects
from goalq_api.evaluation.expectations import Expect
from goalq_api.evaluation.exports import Export, is_export, load_export
from goalq_api.evaluation.results import Outcome
from goalq_workers.tools.discovery import import_source

MAX_FILE_BYTES = 50_000_000
_ERRORS_SHOWN = 10


@dataclass(frozen=True)
class Case:
    """A goal, and what it must do."""

    id: str
    spec: GoalSpec
    expect: Expect
    function: Callable[..., Any] | None = None
    """The function that `expect` names."""
    export: Export | None = None
    """The recording that answers its tool calls, if it is an exported goal."""

    def miss(self, outcome: Outcome) -> str | None:
        """Say why the outcome is wrong, or return None if it is right."""
        return self.expect.miss(outcome, self.function)


def load_cases(path: Path, overrides: Mapping[str, Any]) -> list[Case]:
    """Read and check every case. `overrides` replace goal fields. Raises InvalidInput, which names lines."""
    cases: dict[str, Case] = {}
    errors = []
    for line, fields in _lines(path):
        try:
            case = _case(fields, overrides, str(line), path.parent)
            if cases.setdefault(case.id, case) is not case:
                raise InvalidInput(f"An earlier case has the id {case.id!r} too.")
        except GoalqError as error:
            errors.append(f"{path}, line {line}: {error}")
    if errors:
        more = [f"And {len(errors) - _ERRORS_SHOWN} more."] if len(errors) > _ERRORS_SHOWN else []
        raise InvalidInput("\n".join([*errors[:_ERRORS_SHOWN], *more]))
    if not cases:
        raise InvalidInput(f"{path} has no cases.")
    return list(cases.values())


def _lines(path: Path) -> Iterable[tuple[int, dict[str, Any]]]:
    """An export is a case by itself, whether it is the whole file or one line."""
    text = _read_text(path)
    with suppress(ValueError, RecursionError):
        if is_export(whole := json.loads(text)):
            return [(1, {"export": whole})]
    return ((n, {"export": line} if is_export(line) else line) for n, line in read_objects(text, str(path)))


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
    if len(raw) > MAX_FILE_BYTES:
        raise InvalidInput(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
    return decode(raw, str(path))


def _case(fields: dict[str, Any], overrides: Mapping[str, Any], default_id: str, folder: Path) -> Case:
    case_id, expected = fields.pop("id", default_id), fields.pop("expect", None)
    if not isinstance(case_id, str | int) or case_id == "":
        raise InvalidInput("The id must be text or a whole number.")
    source, fields = fields.pop("export", None), fields | dict(overrides)
    if isinstance(files := fields.get("files"), list):
        fields["files"] = read_local(folder / file if isinstance(file, str) else file for file in files)
    if not isinstance(source, str | dict | None):
        raise InvalidInput("`export` must be the path of a file that goalq export wrote.")
    export = (
        None
        if source is None
        else load_export(folder / source if isinstance(source, str) else source, fields)
    )
    if export and expected is None:
        expected = export.recorded_outcome()
    if not isinstance(expected, dict):
        raise InvalidInput('The case needs an object to check against, such as "expect": {"answer": 42}.')
    try:
        expect = Expect.model_validate(expected)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, ('expect', *e['loc'])))}: {e['msg']}." for e in error.errors())
        raise InvalidInput(" ".join(problems).replace("Value error, ", "")) from None
    function = _import_function(expect.function, expect.args, folder) if expect.function else None
    return Case(str(case_id), export.spec if export else parse_spec(fields), expect, function, export)


def _import_function(reference: str, args: dict[str, Any], folder: Path) -> Callable[..., Any]:
    source, _, name = reference.rpartition(":")
    if not source:
        raise InvalidInput(f"expect.function must be FILE.py:NAME or MODULE:NAME, not {reference!r}.")
    beside_cases = folder / source
    module = import_source(str(beside_cases) if beside_cases.is_file() else source, "a check")
    function: Callable[..., Any] | None = getattr(module, name, None)
    # An async function would return a coroutine, which is always true.
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise InvalidInput(f"{source} has no plain function named {name!r}.")
    try:
        inspect.signature(function).bind(None, **args)
    except TypeError as error:
        raise InvalidInput(
            f"{reference} cannot be called with an outcome and expect.args: {error}."
        ) from None
    return function
