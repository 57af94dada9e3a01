"""The files that come with a goal, from what a caller gives."""

import base64
import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from goalq.errors import InvalidInput, LimitExceeded, NeedsReadOption
from goalq.files.kinds import IMAGE_TYPES, by_content, extension
from goalq.files.names import check_name, guess_type
from goalq.files.options import NO_OPTIONS, ReadOptions, parse_options
from goalq.serialization.data_model import DataModel
from goalq.validation import describe_value

MAX_FILES = 50
MAX_FILE_BYTES = 20_000_000
MAX_TOTAL_BYTES = 50_000_000

_BINARY = (bytes, bytearray, memoryview)
_AS_JSON = '{"name": ..., "base64": ...} or {"name": ..., "text": ...}'


class Attachment(DataModel):
    """A file that was submitted with a goal. Once the goal is stored, its bytes are an artifact."""

    name: str
    content_type: str
    size: int
    sha256: str
    options: ReadOptions = NO_OPTIONS
    data: bytes | None = Field(default=None, exclude=True, repr=False)
    left_out: list[str] = Field(default_factory=list, exclude=True)
    """What no model will be shown of it. Its artifact keeps this."""

    @property
    def is_image(self) -> bool:
        """Whether a model is shown it as an image."""
        return self.content_type in IMAGE_TYPES


def attach(name: str | None, data: bytes) -> Attachment:
    """Describe a file. Its content decides its type before its name does."""
    kind, digest = by_content(data), hashlib.sha256(data).hexdigest()
    name = f"file-{digest[:8]}.{extension(kind) if kind else 'txt'}" if name is None else name
    check_name(name)
    if len(data) > MAX_FILE_BYTES:
        raise LimitExceeded(f"{name} is too large; the limit on a file is {MAX_FILE_BYTES // 10**6} MB.")
    content_type = kind or guess_type(name)
    if not kind and content_type in IMAGE_TYPES:
        raise InvalidInput(f"{name} is named like an image, but is not a PNG, JPEG, GIF or WebP file.")
    return Attachment(name=name, content_type=content_type, size=len(data), sha256=digest, data=data)


def read_local(files: Any) -> list[Attachment]:
    """Read the `files` of a caller on this machine: paths, bytes, open files, or any of them by name."""
    if isinstance(files, Mapping):
        files = list(files.items())
    elif not isinstance(files, list | tuple | set | Iterator) or _is_named_content(files):
        files = [] if files is None else [files]
    return _checked(map(_local, sorted(files, key=str) if isinstance(files, set) else files))


def read_sent(files: Any, options: Any = None) -> list[Attachment]:
    """Read the `files` of a request. It may come from another machine, so it can name no path.

    `options` are for every file, under those that a file has of its own.
    """
    if not isinstance(files, list):
        raise InvalidInput(f"`files` should be a list of {_AS_JSON}, but is {describe_value(files)}.")
    shared = parse_options(options, "`read_options`")
    return [_examined(file, shared) for file in _checked(map(_sent, files))]


def _examined(file: Attachment, shared: ReadOptions) -> Attachment:
    """Read the file once, to refuse what its caller can cure, and to learn what will be left out."""
    if file.is_image or file.data is None:
        return file
    from goalq.files.text import read_file

    own = file.options.model_dump(exclude_defaults=True)
    # One encoding is given for all of the files, but is meant for those that need it.
    if (
        shared.encoding
        and b"\0" not in file.data
        and file.data.decode(errors="replace").encode() == file.data
    ):
        own.setdefault("encoding", None)
    options = shared.model_copy(update=own)
    try:
        left_out = read_file(file.name, file.data, file.content_type, options).left_out
    except (LimitExceeded, NeedsReadOption):
        raise
    except InvalidInput as error:
        left_out = [str(error)]
    return file.model_copy(update={"options": options, "left_out": left_out})


def _checked(files: Iterator[Attachment]) -> list[Attachment]:
    """Stops reading at the first limit that is passed."""
    read: list[Attachment] = []
    for file in files:
        read.append(file)
        if len(read) > MAX_FILES:
            raise LimitExceeded(f"There are too many files; the limit is {MAX_FILES} for a goal.")
        if sum(each.size for each in read) > MAX_TOTAL_BYTES:
            raise LimitExceeded(
                f"The files are too large; the limit is {MAX_TOTAL_BYTES // 10**6} MB in all."
            )
    for name, count in Counter(file.name for file in read).items():
        if count > 1:
            raise InvalidInput(f"{count} files are named {name!r}. Give each its own name.")
    return read


def _is_named_content(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], _BINARY)


def _local(file: Any) -> Attachment:
    if isinstance(file, Mapping) and file.keys() - {"name", "read_options"} == {"path"}:
        return _with_options(_local((file.get("name"), file["path"])), file.get("read_options"))
    if isinstance(file, Attachment | Mapping):
        return _sent(file)
    name, source = file if isinstance(file, tuple) and len(file) == 2 else (None, file)
    name = None if name is None else str(name)
    if isinstance(source, _BINARY):
        return attach(name, bytes(source))
    if isinstance(source, str | os.PathLike):
        return attach(name or Path(source).name, _read_path(Path(source)))
    if not hasattr(source, "read"):
        raise InvalidInput(f"A file is a path, bytes or an open file, not {type(source).__name__}.")
    content, path = source.read(MAX_FILE_BYTES + 1), getattr(source, "name", None)
    name = name or (Path(path).name if isinstance(path, str) else None)
    return attach(name, content.encode() if isinstance(content, str) else content)


def _with_options(file: Attachment, given: Any) -> Attachment:
    return file.model_copy(update={"options": parse_options(given, f"`read_options` of {file.name}")})


def _read_path(path: Path) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InvalidInput(f"Cannot read the file {str(path)[:200]!r}: {reason}.") from None


def _sent(file: Any) -> Attachment:
    if isinstance(file, Attachment):
        return file
    if isinstance(file, Mapping) and "read_options" in file:
        content = {key: value for key, value in file.items() if key != "read_options"}
        return _with_options(_sent(content), file["read_options"])
    return attach(*sent_content(file))


def sent_content(file: Any) -> tuple[str, bytes]:
    """Return the name and bytes of a file that is given as JSON. Raises InvalidInput."""
    fields = (
        {key: value for key, value in file.items() if value is not None} if isinstance(file, Mapping) else {}
    )
    texts = all(isinstance(value, str) for value in fields.values())
    if not texts or fields.keys() not in ({"name", "base64"}, {"name", "text"}):
        raise InvalidInput(f"A file should be {_AS_JSON}, but one is {describe_value(file)}.")
    if "text" in fields:
        return fields["name"], fields["text"].encode(errors="replace")
    try:
        return fields["name"], base64.b64decode("".join(fields["base64"].split()), validate=True)
    except ValueError:
        raise InvalidInput(f"The `base64` of the file {fields['name'][:80]!r} is not base64.") from None
