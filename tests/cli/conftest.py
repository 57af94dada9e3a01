import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from goalq import embedded
from goalq_api.cli import main
from tests.support.waiting import until


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Process:
    """`python -m ARGS`, with its output in files so that it can be read while it runs."""

    def __init__(self, folder, args):
        folder.mkdir()
        self._out, self._err = folder / "out", folder / "err"
        with self._out.open("wb") as out, self._err.open("wb") as err:
            command = [sys.executable, "-m", *map(str, args)]
            self.popen = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err)

    @property
    def err(self):
        return self._err.read_text(encoding="utf-8", errors="replace")

    def said(self, text):
        until(lambda: self.popen.poll() is not None or text in self.err, repr(text), timeout=60)
        assert text in self.err

    def end(self):
        return Ran(self.popen.wait(60), self._out.read_text(encoding="utf-8"), self.err)


@pytest.fixture
def goalq(capsys):
    """Run a command in this process."""

    def run(*args):
        with pytest.raises(SystemExit) as ended:
            main([str(arg) for arg in args])
        return Ran(ended.value.code, *capsys.readouterr())

    yield run
    embedded.detach()


@pytest.fixture
def spawn(tmp_path):
    started = []

    def start(*args, module="goalq_api"):
        started.append(Process(tmp_path / f"process{len(started)}", [module, *args]))
        return started[-1]

    yield start
    for process in started:
        process.popen.kill()
        process.popen.wait()


@pytest.fixture
def store(redis_url, monkeypatch):
    monkeypatch.setenv("GOALQ_REDIS_URL", redis_url)
    return redis_url


@pytest.fixture
def tools():
    return str(Path(__file__).with_name("shop.py"))


@pytest.fixture
def plan_file(tmp_path):
    def write(*steps):
        (tmp_path / "plan.json").write_text(json.dumps({"steps": steps}), encoding="utf-8")
        return "plan.json"

    return write


@pytest.fixture
def use_model(monkeypatch):
    def use(model):
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)

    return use
