"""Resolves a step's references to values of the types that their tools declare."""

from collections import ChainMap
from functools import cached_property
from typing import Any

from goalq.plan import StoredStep
from goalq.plan.references import ITEM, is_reference, resolve, split_reference, with_strings
from goalq.serialization.typed_values import Schema, list_schema, part_schema, typed
from goalq.store.goals import ancestors
from goalq_workers.job import result_types
from goalq_workers.job.context.inputs import StoredResults, inputs_of
from goalq_workers.job.job import Job


class TypedReferences:
    """The values that one step's references name."""

    def __init__(self, job: Job, step: StoredStep, *, for_code: bool = False) -> None:
        self._job, self._step, self._for_code = job, step, for_code or step.code is not None
        self._notes: dict[str, list[Schema | None]] = {}
        self._values = ChainMap(step.bound, StoredResults(job.store, job.goal.id, step.dependencies))  # type: ignore[arg-type]

    def resolve(self, value: Any) -> Any:
        """Fill in the value's references. One that is a whole string gives Decimals, dates and times."""
        return with_strings(value, self._typed)

    def for_condition(self, text: str) -> Any:
        """Resolve a reference. Of a `for_each`, only the items that completed count."""
        value = self.resolve(text)
        source = self._sources.get(text[2:-1].strip())
        if source is None or source.for_each is None or None not in (value or ()):
            return value
        items = source.state.get("items", [])
        ended = inputs_of(self._job.store, self._job.goal.id, items)
        gaps = {*ended.errors, *ended.skipped}
        return [result for name, result in zip(items, value, strict=True) if name not in gaps]

    def _typed(self, text: str) -> Any:
        schema = self._schema(text)
        # A condition's verdict is noted, but code is run again.
        schema = result_types.kept(self._job, text, schema) if self._for_code else schema
        return typed(resolve(text, self._values), schema)

    def _schema(self, text: Any) -> Schema | None:
        if not (isinstance(text, str) and is_reference(text)):
            return None
        head, keys = split_reference(text[2:-1], self._sources)
        if head == ITEM and ITEM in self._step.bound and self._parent:
            return part_schema(self._schema(self._parent.for_each), ["0", *keys])
        source = self._sources.get(head)
        if source is None:
            return None
        tool = self._job.runtime.toolbox.tools.get(source.tool or "")
        schemas = source.output_schema, tool and tool.output_schema, *self._noted(head)
        declared = [schema for schema in schemas if schema]
        definitions = {name: part for schema in declared for name, part in schema.get("$defs", {}).items()}
        schema = {"allOf": declared, "$defs": definitions}
        return part_schema(schema if source.for_each is None else list_schema(schema), keys)

    def _noted(self, name: str) -> list[Schema | None]:
        if name not in self._notes and result_types.is_noted(self._sources[name]):
            self._notes[name] = result_types.of_steps(self._job, [name])
        return self._notes.get(name, [])

    @cached_property
    def _parent(self) -> StoredStep | None:
        name = self._step.parent
        return self._read([name])[name] if name and ITEM in self._step.bound else None

    @cached_property
    def _sources(self) -> dict[str, StoredStep]:
        """An item does not depend on its list's source, but its parent does."""
        parent = self._parent and (self._parent.original or self._parent)
        return self._read([*self._step.dependencies, *(parent.dependencies if parent else ())])

    def _read(self, names: list[str]) -> dict[str, StoredStep]:
        return ancestors.nearest(self._job.store, self._job.goal.id, names, 0)
