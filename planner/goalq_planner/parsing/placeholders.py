"""Turns other notations for a reference, such as `{{step_1.output}}` or `$a.id$`, into `${a.id}`."""

import re
from collections.abc import Callable, Container, Mapping
from functools import cached_property, partial

from goalq.plan import Step
from goalq.plan.references import (
    ITEM,
    outside_references,
    referenced,
    split_reference,
    strings_in,
    with_strings,
)
from goalq_planner.prompting.structured_output import InvalidReply

_NAME = r"[\w-]+(?:\.\w+|\[['\"]?\w+['\"]?\])*"
# Tags, indexes and links use these brackets too, so within text the name itself must speak of a step.
_STEP_LIKE = r"(?i:(?:step|步骤)[_-]?\d|(?:result|output)_(?:of|from)_|[\w-]+_(?:result|output)\b)"
# Chinese text has no space before a placeholder, so only ASCII counts as part of a longer word.
_PLACEHOLDER = re.compile(
    rf"\$?\{{\{{ *({_NAME}) *\}}\}}"
    rf"|(?<![A-Za-z0-9_\\^}}$])(?:\{{({_NAME})\}}|\$({_NAME})\$|\$((?a:{_NAME})))"
    rf"|\A<({_NAME})>\Z"
    rf"|(?<![A-Za-z0-9_\])])[<\[]((?={_STEP_LIKE}){_NAME})[>\]](?!\()"
)
_NUMBERED = re.compile(r"(?:step|task|var|node|步骤)[_-]?(\d+)", re.IGNORECASE)
_STANDS_FOR_A_STEP = re.compile(
    rf"(?:\A|_)(?:{_NUMBERED.pattern}|prev(?:ious)?_(?:step|result|output))", re.I
)
_AFFIXES = re.compile(r"\A(?:(?:result|output)s?_(?:of_|from_)?)?(?:step_)?|_(?:result|output)s?\Z")
_WHOLE_RESULT = re.compile(r"\A\.(?:result|output|response)s?\b")
# Code that assigns a variable, loops over it or takes it as a parameter. "total = {total}" does not.
_VARIABLES = re.compile(
    r"(?:^|;|<\?php|\b(?:let|var|const|export|local) )[ \t]*+\$?(\w++) *+=(?!=| *+['\"]?[$<{])"
    r"|\bfor (\w++(?:, ?\w++)?) in "
    r"|\b(?:def|function) \w++\(([^()]*+)\)",
    re.MULTILINE,
)
_DECIMALS = re.compile(r"\$\d++[.,]\d")
_INLINE_CALL = re.compile(r"(?:\{ *+|\$)([\w-]{1,64}+)\(")
_WHOLE_REFERENCE = re.compile(r"\$(\{\$\})?(\{(?!\$\})[^{}\n]++\})")

HasField = Callable[[str, str], bool]
"""Whether the step with this id is known to return a field of this name."""


def without_placeholders(step: Step, earlier: Mapping[str, Step], has_field: HasField, given: str) -> Step:
    """Return the step with each placeholder for an `earlier` step's result written as a reference.

    A placeholder is meant literally if it occurs in `given`, the user's own text, or names a variable of
    the code around it. Raises InvalidReply for one that stands for a step, but for none of `earlier`.
    """
    rewrite = _Rewriter(step, earlier, has_field, given).rewrite
    update = {name: with_strings(getattr(step, name), rewrite) for name in ("args", "task", "for_each")}
    if step.fallback:
        update["fallback"] = step.fallback.model_copy(
            update={"args": with_strings(step.fallback.args, rewrite)}
        )
    changed = {name: value for name, value in update.items() if value != getattr(step, name)}
    return step.model_copy(update=changed)


def check_arguments_are_values(step: Step, steps: Container[str], tools: Container[str], given: str) -> None:
    """Raise InvalidReply for an argument that stands for a result which no step produces.

    That is a call such as `{{find('x')}}`, or a whole reference to none of `steps`, escaped or not.
    """
    for text in strings_in([step.args, step.for_each, step.fallback and step.fallback.args]):
        for call in _INLINE_CALL.finditer(text):
            if call[1] in tools and call[0] not in given:
                raise InvalidReply(
                    f"Step {step.id!r} calls {call[1]!r} inside an argument. Give that call a step of its "
                    'own, and write "${x}" or "${x.field}", where x is that step\'s id.'
                )
        whole = _WHOLE_REFERENCE.fullmatch(text)
        if whole and whole[2] not in given and (whole[1] or _names_nothing(whole[2][1:-1], steps)):
            raise InvalidReply(
                f"Step {step.id!r} passes ${whole[2]}, which is no step's result. "
                "Write the value in plain words, or refer to a step that produces it."
            )


def _names_nothing(reference: str, steps: Container[str]) -> bool:
    head, _ = split_reference(reference, steps)
    return head != ITEM and head not in steps


class _Rewriter:
    def __init__(self, step: Step, earlier: Mapping[str, Step], has_field: HasField, given: str) -> None:
        self._step, self._earlier, self._has_field, self._given = step, earlier, has_field, given

    def rewrite(self, text: str) -> str:
        head, _, field = text.partition(".")
        if head in self._earlier and self._has_field(head, field) and text not in self._given:
            return f"${{{text}}}"
        defined = " ".join(names for found in _VARIABLES.findall(text) for names in found)
        variables = set(re.findall(r"\w+", defined))
        replace = partial(_PLACEHOLDER.sub, partial(self._reference, text, variables))
        return outside_references(text, replace)

    def _reference(self, text: str, variables: set[str], match: re.Match[str]) -> str:
        name = next(group for group in match.groups() if group)
        head = re.split(r"[.\[]", name)[0]
        if head in variables or self._is_given(match[0]):
            return match[0]
        if head == ITEM and self._step.for_each is not None:
            return f"${{{name}}}"
        if head.isdigit() and not self._number_is_a_step(head, text, match):
            return match[0]
        if (found := self._step_named(head)) is None:
            if self._step.tool and _STANDS_FOR_A_STEP.search(head):
                raise self._unknown(match[0])
            return match[0]
        path = name[len(head) :]
        if (wrapper := _WHOLE_RESULT.match(path)) and not self._has_field(found, wrapper[0][1:]):
            path = path[wrapper.end() :]
        return f"${{{found}{path}}}"

    def _is_given(self, placeholder: str) -> bool:
        """The user's `$amount` does not make `$a` text."""
        ends = "(?![A-Za-z0-9_])" if placeholder[-1].isalnum() else ""
        return placeholder in self._given and bool(re.search(re.escape(placeholder) + ends, self._given))

    @cached_property
    def _referenced(self) -> list[str]:
        return referenced(self._step, self._earlier)

    def _number_is_a_step(self, number: str, text: str, match: re.Match[str]) -> bool:
        """`$1` is more often a price or a query's parameter, and `{1}` a count in a pattern."""
        if _DECIMALS.match(match.string, match.start()) or match.string.endswith(
            (")", "]"), 0, match.start()
        ):
            return False
        unused = number in self._step.depends_on and number not in self._referenced
        return match[0] == text or unused

    def _step_named(self, head: str) -> str | None:
        for name in (head, _AFFIXES.sub("", head)):
            if name in self._earlier:
                return name
        if number := _NUMBERED.match(head):
            numbered = [name for name in self._earlier if re.sub(r"\A\D+", "", name) == number[1]]
            return numbered[0] if len(numbered) == 1 else None
        return None

    def _unknown(self, placeholder: str) -> InvalidReply:
        return InvalidReply(
            f"Step {self._step.id!r} has the placeholder {placeholder}, which names no earlier step. "
            'Write "${x}" or "${x.field}", where x is that step\'s id.'
        )
