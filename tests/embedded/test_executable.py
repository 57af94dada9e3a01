"""Finding and fetching a server, from a channel made here."""

import hashlib
import io
import json
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from goalq.embedded.conda import cache_folder
from goalq.embedded.executable import find_server

find_afresh = find_server.__wrapped__


def banner(version):
    return f"#!/bin/sh\necho Redis server v={version} sha=0\n"


@pytest.fixture(autouse=True)
def bare_machine(monkeypatch, tmp_path):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "缓存 folder"))
    monkeypatch.setenv("GOALQ_CONDA_CHANNEL", (tmp_path / "channel").as_uri())


def install(tmp_path, name, version):
    program = tmp_path / "bin" / name
    program.write_text(banner(version))
    program.chmod(0o755)
    return program


def publish(channel):
    record = {"name": "redis-server", "version": "8.0", "build": "0", "build_number": 0, "subdir": "noarch"}
    paths = {"paths": [{"_path": "bin/redis-server", "path_type": "hardlink"}], "paths_version": 1}
    files = {"info/index.json": json.dumps(record), "info/paths.json": json.dumps(paths)}
    package = channel / "noarch" / "redis-server-8.0-0.tar.bz2"
    package.parent.mkdir(parents=True)
    with tarfile.open(package, "w:bz2") as archive:
        for name, text in (files | {"bin/redis-server": banner("8.0.0")}).items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(text), 0o755
            archive.addfile(entry, io.BytesIO(text.encode()))
    listed = record | {"depends": [], "sha256": hashlib.sha256(package.read_bytes()).hexdigest()}
    (package.parent / "repodata.json").write_text(json.dumps({"packages": {package.name: listed}}))


def test_a_server_that_is_too_old_is_passed_over(tmp_path):
    install(tmp_path, "redis-server", "6.0.16")
    valkey = install(tmp_path, "valkey-server", "10.0.1")
    assert find_afresh() == valkey


def test_two_fetch_at_once_over_an_interrupted_fetch_and_a_third_need_not(tmp_path, capsys):
    publish(tmp_path / "channel")
    program = cache_folder() / "redis-server" / "bin" / "redis-server"
    program.parent.mkdir(parents=True)
    program.write_text("half a prog")
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: find_afresh(), range(2))) == [program, program]
    assert program.read_text() == banner("8.0.0")
    assert "Fetching redis-server" in capsys.readouterr().err
    assert (find_afresh(), capsys.readouterr().err) == (program, "")


def test_a_failed_fetch_says_why(capsys):
    assert find_afresh() is None
    assert "Could not fetch redis-server" in (said := capsys.readouterr().err)
    assert "noarch" in said


@pytest.mark.parametrize(("published", "status"), [(True, 0), (False, 1)])
def test_the_installer_ends_without_shutting_python_down_under_rattlers_threads(tmp_path, published, status):
    if published:
        publish(tmp_path / "channel")
    script = (
        "import atexit, runpy; atexit.register(print, 'Python shut down'); "
        "runpy.run_module('goalq.embedded.conda', run_name='__main__')"
    )
    command = [sys.executable, "-c", script, "redis-server", "redis-server", "quiet"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "Python shut down" in done.stdout) == (status, False)
