"""Processes forked from one that has already imported goalq, which saves each about two seconds."""

import multiprocessing
import os
import signal
import subprocess
from contextlib import suppress

_IMPORTED = [
    "goalq_api.cli.commands.worker",
    "goalq.client",
    "goalq.testing",
    "goalq_workers.app.consumer",
    "celery.worker.components",
    "celery.concurrency.thread",
    "kombu.transport.redis",
    "openai",
    "openai.resources.chat",
    "genai_prices.data",
]


class Forked:
    """Runs `function(*args)`, and is controlled as a `subprocess.Popen` is."""

    def __init__(self, function, args, folder, env, log_path):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_IMPORTED)
        log_path.touch()
        self._process = context.Process(target=_enter, args=(function, args, folder, env, log_path))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(f"process {self.pid}", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def terminate(self):
        self.send_signal(signal.SIGTERM)


def _enter(function, args, folder, env, log_path):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    with log_path.open("ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    function(*args)
