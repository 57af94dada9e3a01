"""Describes a goal's attachments to a step, whose model can page through them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from goalq.serialization.json_codec import dumps
from goalq_planner.prompting.files import GoalFile
from goalq_planner.prompting.paging import PARTIAL, excerpt
from goalq_planner.prompting.truncate import fair_share

_PREFIX = "$file:"
_SAMPLES_SHARE = 12


def named_in(task: str, files: Sequence[GoalFile]) -> Sequence[GoalFile]:
    """Return the files that a task names, or all if it names none."""
    return [file for file in files if _is_named(file, task)] or files


def _is_named(file: GoalFile, task: str) -> bool:
    return file.about.name.casefold() in task.casefold()


def for_task(files: Sequence[GoalFile], task: str, max_chars: int, *, only_step: bool) -> str:
    """List the files, with as much of the texts that the task needs as fits in `max_chars` characters.

    A task that names none of several files gets a sample of each, unless it is the plan's `only_step`.
    """
    shown = named_in(task, files)
    if len(files) > 1 and not only_step and not any(_is_named(file, task) for file in files):
        max_chars //= _SAMPLES_SHARE
    texts = {file.about.name: file.text() for file in shown if not file.about.is_image}
    share = fair_share([len(text) for text in texts.values()], max_chars) if texts else max_chars

    def entry(file: GoalFile) -> str:
        name = _PREFIX + file.about.name
        more = f" {PARTIAL}read_result({dumps(name)})]"
        if file.about.name in texts:
            return file.entry(share, partial(excerpt, name), more)
        return file.heading if file in shown else file.heading + more

    return "\n".join(map(entry, files))


class Readable(Mapping[str, str]):
    """The files by their names in `read_result`. An image reads as its name, which has it shown."""

    def __init__(self, files: Sequence[GoalFile]) -> None:
        self._files = {_PREFIX + file.about.name: file for file in files}

    def __getitem__(self, name: str) -> str:
        file = self._files[name]
        return dumps({"artifact": file.about.name}) if file.about.is_image else file.text()

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)
