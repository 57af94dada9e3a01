"""A goal's files, as one tool call reaches them."""

from dataclasses import dataclass, field
from typing import Any

from goalq.errors import NotFound
from goalq.files.options import NO_OPTIONS, ReadOptions
from goalq.files.tables import read_table
from goalq.store.goals import results
from goalq.store.history.quotes import LEFT_OUT
from goalq_workers.job import result_types, trust
from goalq_workers.job.job import Job


@dataclass
class GoalFiles:
    """The attachments and artifacts of the job's goal, and then of the goals that it follows."""

    job: Job
    call: str
    untrusted: bool = False
    """Whether a file was loaded that may hold untrusted text."""
    quoted: list[str] = field(default_factory=list)
    """The earlier goals whose tables were read."""

    def save(self, name: str, data: bytes, content_type: str) -> None:
        """Store a file with the goal."""
        self.job.lease.save_artifact(name, self.job.runtime.redact.in_file(data), content_type)

    def load(self, name: str) -> bytes:
        """Read a file of the goal."""
        try:
            about, data = results.artifact(self.job.store, self.job.goal.id, name)
        except NotFound:
            if (earlier := self.job.earlier_files.get(name)) is None:
                raise
            self.untrusted |= earlier.untrusted
            return results.artifact(self.job.store, earlier.goal_id, name)[1]
        self.untrusted |= trust.is_exposed(self.job, about.step)
        return data

    def rows(self, name: str, options: ReadOptions) -> list[dict[str, Any]]:
        """Read a table, with `options` laid over those that it was attached with, and note its types."""
        files = (*self.job.spec.files, *(file.about for file in self.job.earlier_files.values()))
        attached = next((file.options for file in files if file.name == name), None)
        stated = (attached or NO_OPTIONS).model_copy(update=options.model_dump(exclude_none=True))
        table = read_table(name, self.load(name), stated)
        rows = table.records()
        if table.left_out:
            self.job.lease.note_left_out(name, table.left_out)
            said = f"{name}: {' '.join(table.left_out)}"
            self.job.journal.remember(f"{LEFT_OUT}:{self.call}", lambda: said)
        if earlier := self.job.earlier_files.get(name):
            self.quoted.append(earlier.goal_id)
        result_types.note_call(self.job, self.call, rows)
        return rows


def remark_on_tables(job: Job, call: str) -> str:
    """Tell a model what its call, or the calls of its code, left out of the tables that they read."""
    journal = job.journal
    calls = sorted(history[0].call for history in journal.calls())
    notes = [f"{LEFT_OUT}:{each}" for each in calls if f"{each}-".startswith(f"{call}-")]
    made = [note for note in notes if journal.remembers(note) or note in journal.replayed]
    remarks = dict.fromkeys(journal.remember(note, str) for note in made)
    return "".join(f"\n[{remark}]" for remark in remarks if remark)
