"""Real commands for tests to start, and a way to see what they leave behind."""

import os
import subprocess
import sys
from contextlib import contextmanager

import psutil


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


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def parent(pid):
    return psutil.Process(int(pid)).ppid()
