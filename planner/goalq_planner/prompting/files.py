"""Describes a goal's attachments in the prompts of planners and answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from goalq.files.attachments import Attachment
from goalq.serialization.json_codec import dumps
from goalq_planner.prompting.truncate import clip


@dataclass(frozen=True)
class GoalFile:
    """An attachment, and the function that gives its text."""

    about: Attachment
    text: Callable[[], str]

    @property
    def heading(self) -> str:
        """The file's line in a list."""
        return f"- {dumps(self.about.name)} ({self.about.content_type}, {self.about.size:,} bytes)"


def previews(files: Sequence[GoalFile], max_chars: int) -> str:
    """List the files with a sample of each text, for a model that cannot page."""
    return "\n".join(
        file.heading
        if file.about.is_image
        else f"{file.heading}:\n{clip(file.text(), max_chars // len(files))}"
        for file in files
    )
