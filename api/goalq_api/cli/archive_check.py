"""What `goalq doctor` says about the archive."""

from collections.abc import Iterator
from uuid import uuid4

from goalq.client import Client
from goalq.errors import ArchiveUnavailable
from goalq.model.diagnostics import Finding
from goalq.settings import Settings
from goalq.store.archive import location, status
from goalq.store.archive.objects import objects_at

_MEANWHILE = "Until then ended goals and large values stay in Redis, and archived goals cannot be read."


def check_archive(settings: Settings) -> Iterator[Finding]:
    """Write, read and delete an object, and pass on what the workers report. Silent with no archive."""
    with Client(settings=settings) as client:
        known = status.read(client.store)
        if url := settings.archive_url or known.url:
            try:
                # Pairing is left to the workers, so that trying a URL out commits to nothing.
                objects = location.verified(client.store) if known.url else objects_at(url)
                folder = f"checks/{uuid4().hex}"
                objects.put(f"{folder}/check", b"ok")
                objects.get(f"{folder}/check")
                objects.delete_folder(folder)
            except ArchiveUnavailable as error:
                yield Finding("archive", False, str(error), f"Mend it. {_MEANWHILE}")
                return
            if not known.error:
                yield Finding("archive", True, f"{objects.url} can be written, read and erased.")
    if known.error:
        yield Finding("archive", False, f"A worker reports: {known.error}", f"Mend it there. {_MEANWHILE}")
