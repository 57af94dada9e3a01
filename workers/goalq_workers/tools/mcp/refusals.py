"""`failed` in goalq.toml: the condition under which an MCP tool's reply means that nothing happened."""

import re
from contextlib import suppress
from typing import Any

from goalq.errors import JobFailed
from goalq.plan.conditions import BadCondition, Condition
from goalq.plan.references import REFERENCE, resolve

_KNOWN = re.compile(r"(?:result|error)(?:[.\[].*)?")


class RefusalRule:
    """A condition like a step's `when`, over `${result}` and `${error}`. Raises ValueError if it is bad."""

    def __init__(self, text: str) -> None:
        self._references = list(dict.fromkeys(REFERENCE.findall(text)))
        if not self._references or not all(map(_KNOWN.fullmatch, self._references)):
            raise ValueError('it must refer to ${result} or ${error} only, as in "${result.ok} == false"')
        try:
            Condition(text)
        except BadCondition as error:
            raise ValueError(str(error)) from None
        self._condition = Condition(REFERENCE.sub(lambda m: f"${{{self._references.index(m[1])}}}", text))

    def holds(self, result: Any, error: str | None) -> bool:
        """Whether the reply is a refusal. A field that it lacks is null. Raises BadCondition."""
        values = dict.fromkeys(map(str, range(len(self._references))))
        for index, reference in enumerate(self._references):
            with suppress(JobFailed):
                values[str(index)] = resolve(f"${{{reference}}}", {"result": result, "error": error})
        return self._condition.holds(values)
