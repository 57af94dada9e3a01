"""Real commands for tests to start, and a way to see what they leave behind."""

import os
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def command(code, **variables):
    """A Python process that talks in lines. It is killed afterwards if it still runs."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    with subprocess.Popen([sys.executable, "-c", code], env=env, encoding="utf-8", **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def next_line(process):
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return line.strip()


def status(pid, column):
    listing = subprocess.run(["ps", "-o", f"{column}=", "-p", str(pid)], capture_output=True, text=True)
    return listing.stdout.strip()


def is_running(pid):
    return status(pid, "stat")[:1] not in ("", "Z")


def parent(pid):
    return int(status(pid, "ppid"))
