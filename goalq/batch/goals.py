"""Turning a batch's fields and one of its rows into a goal."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from goalq import limits
from goalq.batch.cells import key, read_param
from goalq.batch.rows import Row, Rows, read_rows
from goalq.errors import InvalidInput, JobFailed
from goalq.files.options import parse_options
from goalq.goal.parse import UNNAMED_GOAL, parse_spec, unnamed_goal
from goalq.goal.spec import GoalSpec
from goalq.plan import Plan
from goalq.plan.references import fill_in, names_under, resolve_text, with_strings
from goalq.serialization.json_codec import as_text
from goalq.suggestions import Suggester
from goalq.template import Template
from goalq.template.models import PARAMS
from goalq.template.parse import is_template, parse_template
from goalq.template.render import fill

FILLED_FIELDS = {"goal", "context", "untrusted_input", "metadata", "concurrency_key"}
"""The goal's own fields in which `${params.COLUMN}` is filled in."""

_ERRORS_SHOWN = 10


class RowGoals:
    """The rows of a batch, each of which is known to make a valid goal. Raises InvalidInput otherwise."""

    def __init__(
        self,
        rows: Rows,
        fields: Mapping[str, Any],
        get_template: Callable[[str], Template],
        parse: Callable[[dict[str, Any]], GoalSpec] = parse_spec,
    ) -> None:
        """`fields` are a goal's. Their `params` stand in for empty cells and absent columns."""
        shared = {name: value for name, value in fields.items() if value is not None}
        plan, self._defaults = shared.pop("plan", None), shared.pop(PARAMS, {})
        options = parse_options(shared.pop("read_options", None), "`read_options`")
        self._has_goal = "goal" in shared
        if not isinstance(self._defaults, Mapping):
            raise InvalidInput("`params` must map each parameter's name to a value.")
        if shared.pop("files", None):
            raise InvalidInput(
                "A batch takes no files, since each row would store a copy. Have a tool read them."
            )
        if plan is not None and "template" in shared:
            raise InvalidInput("The batch has both a plan and a template; give one of them.")
        if plan is not None:
            shared.setdefault("goal", UNNAMED_GOAL)
        elif "template" in shared:
            shared.setdefault("goal", unnamed_goal(str(shared["template"])))
        self._base = parse(shared)
        self._template = get_template(self._base.template) if self._base.template else _as_template(plan)
        self._text = self._base.model_dump(include=FILLED_FIELDS, exclude_unset=True)
        self._declared = self._template.params if self._template else {}
        self._schemas: dict[str, dict[str, Any]] = {n: {} for n in names_under(PARAMS, self._text) if n}
        self._schemas |= self._declared
        self.rows = read_rows(rows, self._schemas, options)
        self._check_columns()
        for name, schema in self._schemas.items():
            read_param(self.rows, name, schema, options)
        self._check_rows()
        self.definition = [self._base.model_dump(exclude_defaults=True), dict(self._defaults)]
        """All that was submitted besides the rows. It leaves out a named template, which may change."""
        if self._template and not self._base.template:
            self.definition.append(self._template.as_data())
        # The other options show in the rows' columns. These change what the same columns mean.
        if meaning := options.model_dump(include={"decimal", "date_order"}, exclude_none=True):
            self.definition.append(meaning)

    @property
    def wording(self) -> str:
        """What every row does, with no row's values: the goal as it was written, or the template's name."""
        own = (
            None
            if self._has_goal or self._base.template or not self._template
            else self._template.as_data().get("goal")
        )
        return str(own or self._base.goal)

    def spec(self, row: Row) -> GoalSpec:
        """Make the goal for a row."""
        values = self._values(row)
        try:
            filled = fill_in(self._text, PARAMS, values if self._schemas else row.columns)
        except JobFailed as failure:
            raise InvalidInput(str(failure)) from None
        # Nothing resolves these fields later, so the escapes that `fill_in` adds are taken out again.
        own = with_strings(filled, lambda text: resolve_text(text, {}))
        own["goal"] = as_text(own["goal"])
        for name in ("concurrency_key", "untrusted_input"):
            if getattr(self._base, name) is not None:
                own[name] = as_text(own[name])
        if self._template:
            own["plan"] = plan = fill(self._template, {name: values[name] for name in self._declared})
            if not self._has_goal and plan.goal and plan.goal.strip():
                own["goal"] = plan.goal
        limits.check_goal_text(own["goal"])
        return self._base.model_copy(update=own).or_else(self._template.rules if self._template else {})

    def work(self, row: Row) -> list[Any]:
        """Return what tells the row's work from other work: no unused column, budget or other setting."""
        spec, values = self.spec(row), self._values(row)
        return [
            spec.model_dump(include=FILLED_FIELDS),
            spec.template or spec.model_dump(include={"plan"}),
            values,
        ]

    def _values(self, row: Row) -> dict[str, Any]:
        values = {}
        for name, schema in self._schemas.items():
            if name in row.params:
                values[name] = row.params[name]
            elif name in self._defaults or "default" in schema:
                values[name] = self._defaults.get(name, schema.get("default"))
            else:
                raise InvalidInput(f"{name!r} is empty. Fill it in, or give that param a default.")
        return values

    def _check_columns(self) -> None:
        if not self._schemas and not names_under(PARAMS, self._text):
            raise InvalidInput("Every row would make the same goal. Refer to a column as ${params.COLUMN}.")
        for name in self._defaults:
            if name not in self._schemas:
                raise InvalidInput(
                    f"Nothing uses the param {name!r}.{Suggester(self._schemas).hint(str(name))}"
                )
        columns = list(dict.fromkeys(column for row in self.rows for column in row.columns))
        for name, schema in self._schemas.items():
            matches = [name] if name in columns else [c for c in columns if key(c) == key(name)]
            if len(matches) > 1:
                raise InvalidInput(f"The columns {_listed(matches)} both match {name!r}. Rename one.")
            if not matches and name not in self._defaults and "default" not in schema:
                hint = Suggester(columns).hint(name)
                raise InvalidInput(f"There is no column {name!r}.{hint} The columns are {_listed(columns)}.")

    def _check_rows(self) -> None:
        errors = []
        for row in self.rows:
            try:
                self.spec(row)
            except InvalidInput as error:
                errors.append(f"{row.place}: {' '.join(str(error).splitlines())}")
        if errors:
            more = [f"And {len(errors) - _ERRORS_SHOWN:,} more."] if len(errors) > _ERRORS_SHOWN else []
            raise InvalidInput("\n".join(["Nothing was submitted.", *errors[:_ERRORS_SHOWN], *more]))


def _as_template(plan: Any) -> Template | None:
    """A plan that declares no `params` has those that it refers to."""
    if plan is None:
        return None
    data = plan.model_dump(exclude_defaults=True) if isinstance(plan, Plan) else plan
    data = {"steps": data} if isinstance(data, list) else data
    if isinstance(data, Mapping) and not is_template(data):
        limits.check_value(dict(data), "The plan")
        data = {**data, PARAMS: [name for name in names_under(PARAMS, dict(data)) if name]}
    return parse_template(data)


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(repr(column[:60]) for column in columns[:20]) + (", ..." if len(columns) > 20 else "")
