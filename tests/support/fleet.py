"""Real `goalq worker` processes, for a test to kill, pause and drain."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from goalq_api.cli import main
from tests.support.forking import Forked
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
_GOALQ = [sys.executable, "-m", "goalq_api"]
_SETTINGS = ("GOALQ_", "OPENAI_", "CELERY_", "OTEL_")


class WorkerProcess:
    def __init__(self, command, folder, env, log_path):
        self._log_path = log_path
        self.process = self._launch(command, folder, env)
        self.pid = self.process.pid

    def _launch(self, command, folder, env):
        with self._log_path.open("wb") as log:
            return subprocess.Popen(
                command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    @property
    def alive(self):
        return self.process.poll() is None

    @property
    def ready(self):
        return " is ready on " in self.log()

    def wait_until_ready(self):
        until(lambda: self.ready or not self.alive, "a worker to start", timeout=120)
        assert self.ready, f"The worker ended before it was ready:\n{self.log()}"
        return self

    def wait(self, timeout=60):
        """The exit status."""
        return self.process.wait(timeout)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def terminate(self):
        """Send SIGTERM, without waiting for the drain."""
        self.process.terminate()

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def log(self):
        return self._log_path.read_text(encoding="utf-8", errors="replace")


class _ForkedWorker(WorkerProcess):
    def _launch(self, command, folder, env):
        return Forked(main, (command[len(_GOALQ) :],), folder, env, self._log_path)


class Fleet:
    """Ends every worker that it started. They see `env` and none of this process's own settings.

    With `forked`, a worker is the same command in a process of its own, but starts with its imports done.
    """

    def __init__(self, redis_url, folder, env=None, tools=None, *, forked=False):
        self._kind = _ForkedWorker if forked else WorkerProcess
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.workers = []
        self._tools = tools
        self._env = {
            **{name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)},
            # Lets a tools file import from tests/ and bench/.
            "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
            "GOALQ_REDIS_URL": redis_url,
            "GOALQ_HOME": str(self.folder / "home"),
            **(env or {}),
        }

    def start(self, concurrency=4, queues=(), env=None, *, wait=True, forked=True):
        """With `wait=False` several can start at once; call `wait_until_ready` on each.

        With `forked=False` the worker makes its own imports, whatever the fleet's others do.
        """
        command = [*_GOALQ, "worker", "--concurrency", str(concurrency)]
        command += ["--tools", str(self._tools)] if self._tools else []
        command += [part for queue in queues for part in ("--queue", queue)]
        variables = {name: str(value) for name, value in {**self._env, **(env or {})}.items()}
        log_path = self.folder / f"worker-{len(self.workers) + 1}.log"
        worker = (self._kind if forked else WorkerProcess)(command, self.folder, variables, log_path)
        self.workers.append(worker)
        return worker.wait_until_ready() if wait else worker

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
