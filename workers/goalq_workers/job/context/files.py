"""A goal's attachments and images, as a job's prompts show them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from goalq.errors import NotFound
from goalq.files.attachments import Attachment
from goalq.files.images import MAX_IMAGE_BYTES
from goalq.files.kinds import IMAGE_TYPES
from goalq.files.tables import is_table
from goalq.files.text import shown_text
from goalq.goal import Artifact
from goalq.model.calls import IMAGES, ChatMessage
from goalq.model.messages import text_of
from goalq.store.goals import results
from goalq.store.store import Store
from goalq_planner.prompting.files import GoalFile
from goalq_planner.prompting.goal_context import EarlierFile
from goalq_planner.prompting.tables import outline
from goalq_workers.job.interrupts import Delay

MOST_TOOL_IMAGES = 8
"""A conversation shows the latest this many of the images that tools made."""

_SUFFIX = re.compile(r"\.(?:png|jpe?g|gif|webp)(?![A-Za-z0-9])", re.IGNORECASE)
_NAME_STARTS = (re.compile(r"[^\s\"'`/\\\[(:：，]*\Z"), re.compile(r'[^"\n]*\Z'), re.compile(r"[^:\n]*\Z"))
_ARTIFACT = re.compile(r'"artifact": ?("(?:[^"\\]|\\.){1,255}")')
_LONGEST_NAME = 255


def goal_files(store: Store, goal_id: str, attachments: Sequence[Attachment]) -> list[GoalFile]:
    """Return the attachments for a prompt. Each is read only when its text is wanted."""
    return [
        GoalFile(
            file,
            partial(_read, _text, store, goal_id, file.model_dump_json()),
            partial(_read, outline, store, goal_id, file.model_dump_json()) if is_table(file.name) else None,
        )
        for file in attachments
    ]


def earlier_files(
    store: Store, files: Iterable[EarlierFile], note: Callable[[EarlierFile, list[str]], None]
) -> list[GoalFile]:
    """Return the files of earlier goals, for a step to read. Their goals can go at any time.

    `note` gets what a file's text says is left out of it.
    """

    def text(file: EarlierFile) -> str:
        try:
            shown = goal_files(store, file.goal_id, [file.about])[0].text()
        except NotFound:
            return "Error: this file's goal has expired or been erased."
        if left_out := [sentence for sentence in file.about.left_out if sentence in shown]:
            note(file, left_out)
        return shown

    return [GoalFile(file.about, partial(text, file)) for file in files]


@lru_cache(maxsize=32)
def _read(reader: Callable[[Attachment, bytes], Any], store: Store, goal_id: str, about: str) -> Any:
    """The file's digest is in the cache's key because a goal's id can be used again."""
    file = Attachment.model_validate_json(about)
    return reader(file, results.artifact(store, goal_id, file.name)[1])


def _text(file: Attachment, data: bytes) -> str:
    return shown_text(file.name, data, file.content_type, file.options)


class Images:
    """Adds to a step's messages the attached images, and those that the results in them name."""

    def __init__(
        self,
        store: Store,
        goal_id: str,
        attached: Sequence[Attachment],
        shown: Sequence[str],
        earlier: Mapping[str, EarlierFile],
    ) -> None:
        self._store, self._goal_id, self._earlier = store, goal_id, earlier
        files = (*(file.about for file in earlier.values()), *attached)
        self._attached = {file.name: file for file in files if file.is_image}
        self._opening = [name for name in shown if name in self._attached]

    def read(self, name: str) -> bytes:
        """Return an image's bytes."""
        try:
            return results.artifact(self._store, self._goal_id, name)[1]
        except NotFound:
            if name not in self._earlier:
                raise
        try:
            return results.artifact(self._store, self._earlier[name].goal_id, name)[1]
        except NotFound:
            raise Delay(0, "An earlier goal has gone, so its prompt is written anew.") from None

    def added_to(self, messages: list[ChatMessage]) -> list[ChatMessage]:
        """Return the messages with their images. Those of tools follow in a user's turn, as APIs require."""
        placed = self._placed(messages)
        with_images: list[ChatMessage] = []
        waiting: list[dict[str, Any]] = []
        for index, message in enumerate(messages):
            waiting += [image for at, image in placed if at == index]
            if not waiting or [later["role"] for later in messages[index + 1 : index + 2]] == ["tool"]:
                with_images.append(message)
                continue
            caption = f"Images, in order: {', '.join(image['name'] for image in waiting)}"
            if message["role"] == "user":
                with_images.append(
                    message | {"content": f"{message['content']}\n\n{caption}", IMAGES: waiting}
                )
            else:
                with_images += [message, {"role": "user", "content": caption, IMAGES: waiting}]
            waiting = []
        return with_images

    def _placed(self, messages: list[ChatMessage]) -> list[tuple[int, dict[str, Any]]]:
        """Return each image with its message's index. A name can be reused, so its last mention counts."""
        opening = next(index for index, message in enumerate(messages) if message["role"] == "user")
        attached, made = dict.fromkeys(self._opening, opening), {}
        for index, message in enumerate(messages):
            is_tool = message["role"] == "tool"
            for name in _names_in(text_of(message["content"])) if is_tool or index == opening else ():
                if name not in self._attached:
                    made[name] = index
                elif is_tool:
                    attached.setdefault(name, index)
        stored = results.descriptions(self._store, self._goal_id, list(made)) if made else []
        latest = sorted(filter(_can_be_shown, stored), key=lambda file: made[file.name])[-MOST_TOOL_IMAGES:]
        return [
            *((index, _image(self._attached[name], attached=True)) for name, index in attached.items()),
            *((made[file.name], _image(file, attached=False)) for file in latest),
        ]


def _image(file: Attachment | Artifact, *, attached: bool) -> dict[str, Any]:
    return {"name": file.name, "content_type": file.content_type, "attached": attached}


def _can_be_shown(file: Artifact) -> bool:
    return file.content_type in IMAGE_TYPES and 0 < file.size <= MAX_IMAGE_BYTES


def _names_in(text: str) -> Iterator[str]:
    """Yield what may be the name of an image. A name can hold spaces, so each gives a few guesses."""
    for suffix in _SUFFIX.finditer(text):
        before = text[max(suffix.start() - _LONGEST_NAME, 0) : suffix.start()]
        for start in _NAME_STARTS:
            if stem := start.search(before):
                yield stem[0].lstrip() + suffix[0]
    for quoted in _ARTIFACT.findall(text):
        with suppress(ValueError):
            yield json.loads(quoted)
