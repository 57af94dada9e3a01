"""Reading, writing and deleting objects in a folder or an object store, through obstore."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from goalq.errors import ArchiveUnavailable, SetupError
from goalq.settings import read_variable

TIMEOUT_SECONDS = 30
_CONNECT_SECONDS = 3
_SCHEMES = ("s3", "gs", "az")
# Each is a variable after GOALQ_ARCHIVE_, or else after AWS_. obstore reads the environment, but not `.env`.
_S3_LOGIN = {
    "access_key_id": "ACCESS_KEY_ID",
    "secret_access_key": "SECRET_ACCESS_KEY",
    "token": "SESSION_TOKEN",
}
_S3_SERVER = {"region": "REGION", "endpoint": "ENDPOINT_URL"}
_OWN = "GOALQ_ARCHIVE_"


class Objects:
    """Named objects in a bucket. Every method raises ArchiveUnavailable if the request fails."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._store: Any = None

    def get(self, name: str) -> bytes | None:
        """Return the object, or None if there is none of that name."""
        with self._request() as store, suppress(FileNotFoundError):
            return bytes(store.get(name).bytes())
        return None

    def put(self, name: str, data: bytes) -> None:
        """Write the object. It appears whole or not at all."""
        with self._request() as store:
            # The parts of an interrupted multipart upload would outlive an erasure.
            store.put(name, data, use_multipart=False)

    def names(self, folder: str) -> list[str]:
        """Return the names that start with `folder/`."""
        with self._request() as store:
            return [found["path"] for page in store.list(folder) for found in page]

    def delete(self, name: str) -> None:
        """Delete the object, if there is one."""
        with self._request() as store, suppress(FileNotFoundError):
            store.delete(name)

    def delete_folder(self, folder: str) -> None:
        """Delete every object whose name starts with `folder/`."""
        if names := self.names(folder):
            with self._request() as store:
                store.delete(names)

    @contextmanager
    def _request(self) -> Iterator[Any]:
        from obstore.exceptions import BaseError

        try:
            self._store = self._store or self._open()
            yield self._store
        except (BaseError, OSError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise ArchiveUnavailable(f"Cannot use the archive at {self.url}: {cause}.") from None

    def _open(self) -> Any:
        from obstore.store import from_url

        s3 = _s3_options() if self.url.startswith("s3:") else {"config": {}}
        options: Any = {
            "timeout": timedelta(seconds=TIMEOUT_SECONDS),
            "connect_timeout": timedelta(seconds=_CONNECT_SECONDS),
        } | ({"allow_http": True} if s3["config"].get("endpoint", "").startswith("http:") else {})
        retries: Any = {"max_retries": 2, "retry_timeout": timedelta(seconds=_CONNECT_SECONDS)}
        return from_url(self.url, client_options=options, retry_config=retries, **s3)


def _s3_options() -> dict[str, Any]:
    """A login is taken whole from one set of variables, since a token of another would be refused."""
    server = {
        name: read_variable(_OWN + var) or read_variable(f"AWS_{var}") for name, var in _S3_SERVER.items()
    }
    options: dict[str, Any] = {"config": {name: value for name, value in server.items() if value}}
    for prefix in _OWN, "AWS_":
        login = {name: read_variable(prefix + var) for name, var in _S3_LOGIN.items()}
        if login["access_key_id"] and login["secret_access_key"]:
            return options | {"credential_provider": (login | {"expires_at": None}).copy}
        if prefix == _OWN and any(login.values()):
            raise ArchiveUnavailable(f"Set both {_OWN}ACCESS_KEY_ID and {_OWN}SECRET_ACCESS_KEY, or neither.")
    return options


class _Folder(Objects):
    """Objects as files."""

    def get(self, name: str) -> bytes | None:
        return super().get(name) if os.path.lexists(self.url) else None

    def put(self, name: str, data: bytes) -> None:
        super().put(name, data)
        # obstore does not flush, and Redis is about to drop its copy.
        with self._request():
            for part in (Path(name), *Path(name).parents) if os.name == "posix" else ():
                descriptor = os.open(self.url / part, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)

    def delete_folder(self, folder: str) -> None:
        # obstore does not list the temporary file of a write that was interrupted.
        with self._request(), suppress(FileNotFoundError):
            shutil.rmtree(Path(self.url, folder))

    def _open(self) -> Any:
        from obstore.store import LocalStore

        return LocalStore(self.url, mkdir=True)


def objects_at(url: str) -> Objects:
    """Return the objects at a value of GOALQ_ARCHIVE_URL. Raises SetupError if it is not one."""
    if "://" not in url:
        return _opened(str(Path(url).expanduser().absolute()), os.getpid())
    parts = urlsplit(url)
    if parts.scheme == "file" and parts.netloc in ("", "localhost"):
        from urllib.request import url2pathname  # It loads all of http.client.

        return objects_at(url2pathname(parts.path))
    if parts.scheme not in _SCHEMES or not parts.netloc or "@" in url or parts.query:
        # Not quoted: it may hold a password.
        raise SetupError(
            "GOALQ_ARCHIVE_URL must be a folder, or s3://, gs:// or az:// and a bucket. For S3, the server "
            f"and the keys go in {_OWN}ENDPOINT_URL, {_OWN}ACCESS_KEY_ID and {_OWN}SECRET_ACCESS_KEY."
        )
    return _opened(url, os.getpid())


@lru_cache(maxsize=8)
def _opened(url: str, _process: int) -> Objects:
    """A forked child must not share its parent's connections."""
    return Objects(url) if "://" in url else _Folder(url)
