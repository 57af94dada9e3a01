"""Fetch a program from conda-forge into the user's cache, once.

The download runs in a process of its own. That works under a running event loop, can be interrupted
at any point, and keeps rattler's threads out of a long-lived worker.
"""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from goalq.errors import SetupError

CHANNEL = "conda-forge"
# Packages have their own path written into them, so a finished folder cannot be renamed into place.
COMPLETE = ".complete"


def cache_folder() -> Path:
    """Return the user's cache folder for goalq."""
    return user_cache_path("goalq").absolute()


def fetched(program: str) -> Path | None:
    """Return the path of a program whose download is complete, or None."""
    prefix = cache_folder() / program
    path = prefix / "bin" / program
    return path if (prefix / COMPLETE).exists() and path.exists() else None


def fetch(program: str, spec: str, *, timeout: float, progress: bool = False) -> Path:
    """Download the package that `spec` matches, unless it is cached, and return the path of `program`."""
    if path := fetched(program):
        return path
    print(f"Fetching {program} from {CHANNEL} into {cache_folder()} (once only)...", file=sys.stderr)
    problem = _run_installer([program, spec, "progress" if progress else "quiet"], timeout)
    if path := fetched(program):
        return path
    raise SetupError(f"Could not fetch {program} from {CHANNEL}: {problem}.")


def _run_installer(arguments: list[str], timeout: float) -> str:
    # -P: a file in the user's folder must not be taken for one of our imports.
    command = [sys.executable, "-P", "-m", __name__, *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, timeout=timeout)
    except subprocess.TimeoutExpired:
        return f"it took more than {timeout:g} s"
    return " ".join(done.stdout.decode(errors="replace").split()) or "the installer gave no reason"


def _install_once(program: str, spec: str, progress: bool) -> None:
    prefix = cache_folder() / program
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.with_name(f"{program}.lock")):
        if not fetched(program):
            shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted fetch left.
            asyncio.run(_install(spec, prefix, progress))
            (prefix / COMPLETE).touch()


async def _install(spec: str, prefix: Path, progress: bool) -> None:
    import rattler

    downloads = cache_folder() / "conda"
    records = await rattler.solve(
        [os.environ.get("GOALQ_CONDA_CHANNEL") or CHANNEL],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=progress)


if __name__ == "__main__":
    # Not `sys.exit`: rattler's threads can still call into Python while it shuts down, and crash it.
    try:
        _install_once(sys.argv[1], sys.argv[2], sys.argv[3] == "progress")
    except (Exception, KeyboardInterrupt) as error:
        print(error, flush=True)
        os._exit(1)
    os._exit(0)
