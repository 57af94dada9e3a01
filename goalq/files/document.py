"""What is read from a file."""

from typing import NamedTuple


class Document(NamedTuple):
    """A file's text, and a sentence on each part of the file that is not in it."""

    text: str
    left_out: list[str]

    def shown(self) -> str:
        """Return the text for a model. What is left out comes first, where no cut can lose it."""
        return f"[{' '.join(self.left_out)}]\n{self.text}".rstrip() if self.left_out else self.text
