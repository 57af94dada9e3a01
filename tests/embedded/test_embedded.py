import os
import shutil
import signal
import stat
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

import pytest
import redis

from goalq import embedded
from goalq.connection import connect, durability_warnings, locate, resolve_url
from goalq.errors import SetupError
from goalq.settings import Settings
from tests.connection.celery_probe import run_canvas, running_app
from tests.support.processes import command, is_running, next_line, parent
from tests.support.waiting import until

USER = """
import os, pathlib, goalq.embedded
print(goalq.embedded.attach(pathlib.Path(os.environ["GOALQ_HOME"])), flush=True)
input()
"""


@pytest.fixture(autouse=True)
def detached():
    yield
    embedded.detach()


@pytest.fixture
def settings():
    return Settings(home=os.environ["GOALQ_HOME"])


@contextmanager
def user():
    with command(USER) as process, connect(next_line(process)) as client:
        yield process, client


def leave(process):
    assert process.communicate("\n") == ("", "")


def server_pid(client):
    with suppress(redis.ConnectionError):
        return client.info("server")["process_id"]


def server_and_keeper(client):
    return [server := server_pid(client), parent(server)]


def test_a_later_command_finds_the_data_and_none_leaves_a_process():
    for expected in (1, 2):
        with user() as (process, client):
            assert client.incr("runs") == expected
            pids = server_and_keeper(client)
            leave(process)
            assert not any(map(is_running, pids))


def test_commands_that_start_and_end_together_share_one_server():
    with ExitStack() as stack:
        users = [stack.enter_context(command(USER)) for _ in range(4)]
        (url,) = {next_line(process) for process in users}
        client = stack.enter_context(connect(url))
        server = server_pid(client)
        for process in users:
            print(file=process.stdin, flush=True)
        assert [process.wait() for process in users] == [0] * 4
        assert not is_running(server)


def test_the_server_outlives_its_starter_while_another_uses_it(settings):
    with user() as (starter, client):
        server = server_pid(client)
        resolve_url(settings)
        leave(starter)
        assert server_pid(client) == server
        embedded.detach()
        assert not is_running(server)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGHUP])
def test_no_process_outlives_a_killed_user_and_nothing_is_lost(ending, settings):
    with user() as (process, client):
        client.set("goal", "kept")
        pids = server_and_keeper(client)
        process.send_signal(ending)
        until(lambda: not any(map(is_running, pids)))
    assert connect(resolve_url(settings)).get("goal") == b"kept"


def test_a_terminal_cannot_signal_the_server(settings):
    # Ctrl-C and a hang-up reach only processes of the terminal's session.
    pids = server_and_keeper(connect(resolve_url(settings)))
    assert os.getsid(0) not in map(os.getsid, pids)


@pytest.mark.parametrize(("victim", "ending"), [(0, signal.SIGKILL), (1, signal.SIGTERM)])
def test_a_server_that_dies_comes_back_with_its_data(settings, victim, ending):
    client = connect(resolve_url(settings))
    client.set("goal", "kept")
    pids = server_and_keeper(client)
    os.kill(pids[victim], ending)
    until(lambda: server_pid(client) not in (None, pids[0]))
    until(lambda: not client.info("persistence")["loading"])
    assert client.get("goal") == b"kept"


def test_a_killed_keeper_leaves_no_server_behind(settings):
    server, keeper = server_and_keeper(connect(resolve_url(settings)))
    os.kill(keeper, signal.SIGKILL)
    embedded.detach()
    until(lambda: not is_running(server))


def test_a_home_that_was_removed_meanwhile_stays_removed(settings):
    pids = server_and_keeper(connect(resolve_url(settings)))
    shutil.rmtree(settings.home)
    embedded.detach()
    until(lambda: not any(map(is_running, pids)))
    assert not settings.home.exists()


@pytest.mark.parametrize("name", ["我的 目录 #1?;%41+", "长" * 60], ids=["odd", "long"])
def test_any_home_carries_celery_and_is_private(name, tmp_path_factory):
    home = tmp_path_factory.mktemp("h") / name
    location = locate(Settings(home=home))
    assert (location.mode, str(home) in location.description) == ("embedded", True)
    for folder in (home / "redis", Path(unquote(location.url.removeprefix("unix://"))).parent):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    with running_app(location.url) as app:
        assert run_canvas(app) == 116


def test_it_is_durable_and_opens_no_port(settings, monkeypatch):
    monkeypatch.setenv("LC_ALL", "xx_XX.UTF-8")
    client = connect(resolve_url(settings))
    assert durability_warnings(client) == []
    assert client.config_get("port") | client.config_get("appendfsync") == {
        "port": "0",
        "appendfsync": "everysec",
    }


def test_a_damaged_file_is_reported_and_left_alone(settings):
    connect(resolve_url(settings)).set("goal", "kept")
    embedded.detach()
    (journal,) = settings.home.rglob("*.aof")
    journal.write_bytes(damaged := b"damaged\r\n" + journal.read_bytes())
    with pytest.raises(SetupError, match=r"did not start: .*Bad file format"):
        resolve_url(settings)
    assert journal.read_bytes() == damaged


def test_a_home_that_is_a_file_is_refused(settings):
    settings.home.write_text("")
    with pytest.raises(SetupError, match="Set GOALQ_HOME"):
        resolve_url(settings)


def test_a_linked_data_folder_is_refused(settings, tmp_path):
    settings.home.mkdir()
    (settings.home / "redis").symlink_to(tmp_path)
    with pytest.raises(SetupError, match="would not be private"):
        resolve_url(settings)


def test_with_no_program_goals_are_kept_in_memory_after_one_warning(settings, monkeypatch, capsys):
    monkeypatch.setattr("goalq.embedded.redis_server.find_server", lambda: None)
    location = locate(settings)
    assert location.mode == "memory"
    connect(location.url).set("goal", "kept")
    assert connect(resolve_url(settings)).get("goal") == b"kept"
    assert capsys.readouterr().err.count("nothing is saved") == 1
