"""A command as a child process that drains when its parent asks, or dies.

The child's stdin is a pipe that only the parent holds, and its end is the signal to stop.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence

from goalq.settings import Settings, variable
from goalq_api.cli import main
from goalq_api.cli.flags import Given
from goalq_api.cli.graceful_shutdown import on_signals


class ChildProcess:
    """A goalq command that runs as a child of this process."""

    def __init__(self, args: Sequence[str], env: Mapping[str, str]) -> None:
        self.command = f"goalq {args[0]}"
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *args],
            stdin=subprocess.PIPE,
            env={**os.environ, **env},
            # Ctrl-C reaches the parent alone. Hearing it twice, a worker would abandon its calls.
            start_new_session=True,
        )

    @property
    def running(self) -> bool:
        """Whether the process is still alive."""
        return self.process.poll() is None

    def request_stop(self) -> None:
        """Close the child's stdin, which tells it to drain and exit."""
        if self.process.stdin:
            self.process.stdin.close()


def handed_down(given: Given) -> tuple[dict[str, str], list[str]]:
    """The variables and flags that give a child this command's settings.

    Settings go by the environment, where `ps` does not show a URL's password.
    """
    fields = {name: value for name, value in given.items() if name in Settings.model_fields}
    env = {variable(name): ",".join(v) if isinstance(v, list) else str(v) for name, v in fields.items()}
    return env, [f"--log-level={given['log_level']}"] if "log_level" in given else []


def stop_all(children: Sequence[ChildProcess]) -> None:
    """Drain the children and wait for them. A signal meanwhile makes them abandon their calls."""

    def insist(*_: object) -> None:
        for child in children:
            child.process.terminate()

    with on_signals(insist):
        for child in children:
            child.request_stop()
        for child in children:
            child.process.wait()


def _stop_at_end_of(pipe: int) -> None:
    os.read(pipe, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_at_end_of, args=(os.dup(0),), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # A tool that read the pipe would wait for ever.
    main()
