"""The Compose file and the Dockerfile, as far as they can be tested without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import httpx2
import pytest

from tests.support.fleet import ROOT, WorkerProcess
from tests.support.programs import require
from tests.support.redis_server import server_program
from tests.support.waiting import free_port, until

SECRETS = {
    "OPENAI_API_KEY": "sk-for-the-model",
    "REDIS_PASSWORD": "for-redis-1",
    "GOALQ_FLOWER_PASSWORD": "for-flower-2",
    "GOALQ_API_KEYS": "shop:for-the-api-3-long-enough",
}
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def configure(folder, secrets, *more_files):
    """`docker-compose config`, after filling in a copy of .env.example."""
    files = [shutil.copy(ROOT / name, folder) for name in ("docker-compose.yml", *more_files)]
    text = (ROOT / ".env.example").read_text()
    for name, value in secrets.items():
        text = re.sub(f"^(# )?{name}=$", f"{name}={value}", text, flags=re.M)
    (folder / ".env").write_text(text)
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    compose = require("docker-compose", install="micromamba install -c conda-forge docker-compose")
    command = [compose, *(f"--file={name}" for name in files), "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=60)


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    ran = configure(tmp_path_factory.mktemp("compose"), SECRETS)
    assert (ran.returncode, ran.stderr) == (0, "")
    return json.loads(ran.stdout)["services"]


@pytest.mark.parametrize("name", ["REDIS_PASSWORD", "GOALQ_FLOWER_PASSWORD", "GOALQ_API_KEYS"])
def test_compose_names_a_missing_secret(tmp_path, name):
    ran = configure(tmp_path, SECRETS | {name: ""})
    assert ran.returncode != 0 and name in ran.stderr


def test_the_s3_server_becomes_the_archive_of_workers_and_api(tmp_path):
    assert "S3_SECRET" in configure(tmp_path, SECRETS, "docker-compose.s3.yml").stderr
    ran = configure(tmp_path, SECRETS | {"S3_SECRET": "for-s3-4"}, "docker-compose.s3.yml")
    services = json.loads(ran.stdout)["services"]
    variables = {name: service["environment"] for name, service in services.items()}
    assert {name for name in services if "for-s3-4" in variables[name].values()} == {"s3", "worker", "api"}
    assert all(
        {"GOALQ_ARCHIVE_URL", "GOALQ_REDIS_URL"} <= variables[name].keys() for name in ("worker", "api")
    )
    assert not [name for name in variables["worker"] if name.startswith("AWS_")]
    assert [port["host_ip"] for port in services["s3"]["ports"]] == ["127.0.0.1"]


def test_ports_are_on_loopback_data_is_kept_and_workers_can_be_scaled(services):
    ports = {
        name: [port["host_ip"] for port in service.get("ports", ())] for name, service in services.items()
    }
    assert ports == {"worker": [], **{name: ["127.0.0.1"] for name in ("redis", "api", "flower")}}
    assert "container_name" not in services["worker"]
    assert services["worker"]["stop_grace_period"] == "5m0s"
    assert [(kept["type"], kept["target"]) for kept in services["redis"]["volumes"]] == [("volume", "/data")]
    assert SECRETS["OPENAI_API_KEY"] not in json.dumps([services["flower"], services["redis"]])


def test_the_image_has_every_package_no_secret_and_no_root():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {"pyproject.toml", project["project"]["readme"], *(path.split("/")[0] for path in packages)}
    copied = {
        word for words in re.findall(r"^COPY (?!--)(.*) \S+$", DOCKERFILE, re.M) for word in words.split()
    }
    ignored = (ROOT / ".dockerignore").read_text().splitlines()
    assert copied == needed == {line[1:] for line in ignored if line.startswith("!")} and "*" in ignored
    assert re.findall(r"^USER (.*)", DOCKERFILE, re.M)[-1] not in ("0", "root")


class Host:
    """Runs a service as a local process. Only its addresses change: to loopback and to free ports."""

    def __init__(self, services, folder):
        self._services, self._folder = services, folder
        self.ports = {port: str(free_port()) for port in ("6379", "8000", "5555")}
        folders = [Path(sys.executable).parent, Path(server_program()).parent, os.environ["PATH"]]
        self._path = os.pathsep.join(map(str, folders))

    def _local(self, text):
        text = text.replace("0.0.0.0", "127.0.0.1").replace("@redis:", "@127.0.0.1:")
        return re.sub(r"\b(6379|8000|5555)\b", lambda match: self.ports[match[0]], text)

    def _env(self, name):
        given = self._services[name]["environment"]
        return {"PATH": self._path, **{key: self._local(value) for key, value in given.items()}}

    def start(self, name, *more):
        command = [*map(self._local, self._services[name]["command"]), *more]
        return WorkerProcess(command, self._folder, self._env(name), self._folder / f"{name}.log")

    def is_healthy(self, name):
        form, *words = map(self._local, self._services[name]["healthcheck"]["test"])
        command = ["sh", "-c", *words] if form == "CMD-SHELL" else words
        return subprocess.run(command, env=self._env(name), capture_output=True, timeout=60).returncode == 0


def test_each_services_own_command_and_health_check(services, tmp_path):
    host, running = Host(services, tmp_path), {}
    api, flower = (f"http://127.0.0.1:{host.ports[port]}" for port in ("8000", "5555"))
    key = {"Authorization": f"Bearer {SECRETS['GOALQ_API_KEYS'].partition(':')[2]}"}
    assert not any(map(host.is_healthy, ("redis", "api", "flower")))
    with ExitStack() as stack, httpx2.Client(trust_env=False, timeout=70) as http:

        def start(name, *more):
            running[name] = host.start(name, *more)
            stack.callback(running[name].kill)

        def start_redis():
            start("redis", "--bind", "127.0.0.1", "--port", host.ports["6379"])
            until(lambda: host.is_healthy("redis"), "Redis")

        start_redis()
        for name in ("worker", "api", "flower"):
            start(name)
        running["worker"].wait_until_ready()
        for name in ("worker", "api", "flower"):
            until(lambda name=name: host.is_healthy(name), name, 60)

        body = {"plan": {"steps": [{"id": "a", "tool": "calculator", "args": {"expression": "6*7"}}]}}
        assert http.post(f"{api}/v1/goals", json=body).status_code == 401
        goal = f"{api}/v1/goals/{http.post(f'{api}/v1/goals', json=body, headers=key).json()['id']}"
        assert http.get(goal, params={"wait": 60}, headers=key).json()["answer"] == 42
        assert http.get(flower).status_code == 401
        assert http.get(flower, auth=("goalq", SECRETS["GOALQ_FLOWER_PASSWORD"])).status_code == 200

        running["redis"].kill()
        start_redis()
        assert http.get(goal, headers=key).json()["answer"] == 42

        for name in ("worker", "api", "flower"):
            running[name].terminate()
        for name in ("worker", "api", "flower"):
            assert running[name].wait() == 0, running[name].log()
            assert all(json.loads(line)["message"] for line in running[name].log().splitlines())
