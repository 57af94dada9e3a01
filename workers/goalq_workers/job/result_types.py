"""Notes where the Decimals and dates are in a result that no schema describes: code's, or a table's rows."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from goalq.plan import StoredStep
from goalq.redis_keys import key
from goalq.serialization.typed_values import Schema, schema_of
from goalq.store.goals.queries import step_parts
from goalq.store.goals.reader import read_one
from goalq.store.history.quotes import TYPES
from goalq.store.records import JobRecord
from goalq_workers.job.job import Job
from goalq_workers.tools.builtin.tables import read_table


def is_noted(step: StoredStep) -> bool:
    """Whether the types of the step's result are in its transcript."""
    return step.code is not None or step.tool == read_table.name


def note_call(job: Job, call: str, result: Any) -> None:
    """Note the types of a call's result, before it becomes JSON."""
    kept(job, call, schema_of(result))


def of_call(job: Job, tool: str, call: str) -> Schema | None:
    """Return the schema of a call's result: the noted one, or else its tool's."""
    found = job.toolbox.tools.get(tool)
    return kept(job, call, None) or kept(job, tool, found.output_schema if found else None)


def kept(job: Job, name: str, schema: Schema | None) -> Schema | None:
    """Return the schema as the job first saw it, so that neither a deploy nor a replay changes a type."""
    journal, note = job.journal, f"{TYPES}:{name}"
    if journal.remembers(note) or note in journal.replayed or '"format"' in json.dumps(schema):
        schema = journal.remember(note, lambda: schema)
    return schema


def note_step(job: Job, schemas: Iterable[Schema | None]) -> None:
    """Note the types of the step's result, or of its items. Coming last, the note is quick to find."""
    distinct = list({json.dumps(schema): schema for schema in schemas if schema}.values())
    if distinct or job.journal.calls():
        job.journal.remember(TYPES, lambda: {"anyOf": distinct} if distinct else None)


def of_steps(job: Job, names: Sequence[str]) -> list[Schema | None]:
    """Read the notes of other steps, looking back from the ends of their transcripts."""
    store, goal_id, found = job.store, job.goal.id, []
    records = [
        JobRecord.model_validate_json(each) for each in step_parts(store, goal_id, names, "jobs")[0] if each
    ]
    back = 1
    while records := [record for record in records if record.length - back >= record.base]:
        fields = [f"{record.length - back}:{record.name}" for record in records]
        entries = read_one(store, goal_id, lambda redis: redis.hmget(key("transcript", goal_id), fields))  # noqa: B023
        read = [json.loads(entry or "{}") for entry in entries]
        found += [entry.get("value") for entry in read if entry.get("name") == TYPES]
        records = [record for record, entry in zip(records, read, strict=True) if entry.get("name") != TYPES]
        back += 1
    return found
