"""The zip archive that an xlsx or docx file is: its size once unpacked, and its parts that are not text."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from goalq.errors import InvalidInput, LimitExceeded, describe_error

_OLD_OR_LOCKED = b"\xd0\xcf\x11\xe0"
_NOT_TEXT = {
    "image": r"/media/[^/]+$",
    "chart": r"/charts/chart[^/]*\.xml$",
    "diagram": r"/diagrams/data[^/]*\.xml$",
    "embedded file": r"/embeddings/[^/]+$|/afchunk[^/]*$",
}


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Raise InvalidInput for whatever a library raises, since a damaged file causes errors of many kinds."""
    try:
        yield
    except InvalidInput:
        raise
    except Exception as error:
        raise InvalidInput(f"{name} is damaged ({describe_error(error)}).") from None


def holds(name: str, data: bytes, folder: str, suffixes: tuple[str, ...]) -> bool:
    """Whether a file is an archive with this folder, or is named so and cannot be opened."""
    if not data.startswith((b"PK\x03\x04", _OLD_OR_LOCKED)):
        return False
    with suppress(InvalidInput), reading(name), zipfile.ZipFile(io.BytesIO(data)) as archive:
        return any(path.startswith(folder) for path in archive.namelist())
    return name.lower().endswith(suffixes)


def unpack(name: str, data: bytes, max_bytes: int) -> dict[str, bytes]:
    """Return the archive's parts by path. Those that are not XML are left empty. Raises InvalidInput."""
    if data.startswith(_OLD_OR_LOCKED):
        raise InvalidInput(
            f"{name} needs a password, or is in a format from before 2007. Save it as plain xlsx or docx."
        )
    with reading(name), zipfile.ZipFile(io.BytesIO(data)) as archive:
        xml = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
        check_size(name, sum(part.file_size for part in xml), max_bytes)
        # With no size, `read` would inflate all of a part that understates its own.
        read = {part.filename: archive.open(part).read(part.file_size) for part in xml}
        return dict.fromkeys(archive.namelist(), b"") | read


def check_size(name: str, size: int, max_bytes: int) -> None:
    """Raise LimitExceeded if a file unpacks to more than `max_bytes`."""
    if size > max_bytes:
        raise LimitExceeded(
            f"{name} unpacks to {size / 10**6:,.0f} MB; the limit is {max_bytes // 10**6} MB."
        )


def pack(parts: Mapping[str, bytes]) -> io.BytesIO:
    """Return an archive of the parts, so that a library reads only what has been measured."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for path, content in parts.items():
            archive.writestr(path, content)
    file.seek(0)
    return file


def not_text(paths: Iterable[str]) -> list[str]:
    """Say which parts hold content that is not read."""
    listed = "\n".join(paths)
    counts = {kind: len(re.findall(pattern, listed, re.MULTILINE)) for kind, pattern in _NOT_TEXT.items()}
    return [f"{n} {kind}{' was' if n == 1 else 's were'} not read." for kind, n in counts.items() if n]
