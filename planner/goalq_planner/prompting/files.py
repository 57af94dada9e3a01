"""Describes a goal's attachments in the prompts of planners and answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from goalq.files.attachments import Attachment
from goalq.serialization.json_codec import dumps
from goalq_planner.prompting.tables import Outline
from goalq_planner.prompting.truncate import clip


@dataclass(frozen=True)
class GoalFile:
    """An attachment, and the function that gives its text."""

    about: Attachment
    text: Callable[[], str]
    outline: Callable[[], Outline] | None = None
    """Set if the file is a table."""

    @property
    def heading(self) -> str:
        """The file's line in a list."""
        return f"- {dumps(self.about.name)} ({self.about.content_type}, {self.about.size:,} bytes)"

    def entry(self, max_chars: int, cut: Callable[[str, int], str], more: str = "") -> str:
        """Return the heading, and the text as `cut` fits it. A table that is too long shows a few rows."""
        if self.outline is None:
            return f"{self.heading}:\n{cut(self.text(), max_chars)}"
        table = self.outline()
        if len(self.text()) <= max_chars or not table.first_rows:
            return f"{self.heading} {table.columns}\n{cut(self.text(), max_chars)}"
        return f"{self.heading} {table.columns} The first rows:\n{table.first_rows}{more}"


def previews(files: Sequence[GoalFile], max_chars: int) -> str:
    """List the files with a sample of each text, for a model that cannot page."""
    return "\n".join(
        file.heading if file.about.is_image else file.entry(max_chars // len(files), clip) for file in files
    )
