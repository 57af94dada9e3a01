"""Servers that ask for TLS, passwords or Sentinel."""

import socket
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from urllib.parse import quote

import redis

from goalq.testing import memory_redis
from tests.support.programs import require
from tests.support.redis_server import RedisServer
from tests.support.waiting import free_port, until

PASSWORD = "p@ss/w:rd?#%;+密"
ESCAPED = quote(PASSWORD, safe="")


def make_certificate(folder):
    """Self-signed, and valid for 127.0.0.1 alone. Returns the certificate's path and the key's."""
    certificate, key = folder / "cert.pem", folder / "key.pem"
    request = "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    subject = "-subj /CN=goalq-test -addext subjectAltName=IP:127.0.0.1"
    files = ["-out", certificate, "-keyout", key]
    subprocess.run(
        [require("openssl"), *request.split(), *subject.split(), *files], check=True, capture_output=True
    )
    return certificate, key


def tls_options(port, certificate, key):
    """The server wants a certificate from its clients too."""
    options = {"port": port, "cert-file": certificate, "key-file": key, "ca-cert-file": certificate}
    return [word for name, value in options.items() for word in (f"--tls-{name}", str(value))]


def tls_query(certificate, key):
    files = {"ssl_ca_certs": certificate, "ssl_certfile": certificate, "ssl_keyfile": key}
    return "&".join(f"{name}={quote(str(path))}" for name, path in files.items())


@contextmanager
def with_tls(folder):
    port, identity = free_port(), make_certificate(folder)
    with RedisServer(folder / "redis", *tls_options(port, *identity), "--requirepass", PASSWORD):
        yield f"rediss://:{ESCAPED}@127.0.0.1:{port}/1?{tls_query(*identity)}"


@contextmanager
def with_user(folder):
    user = ["--user", "app", "on", f">{PASSWORD}", "~*", "&*", "+@all", "-config"]
    with RedisServer(folder / "redis", "--requirepass", "another", *user) as server:
        yield f"redis://app:{ESCAPED}@127.0.0.1:{server.port}/1"


@contextmanager
def with_socket(folder):
    # pytest's folders can be too long for a socket's address.
    with (
        TemporaryDirectory(dir="/tmp") as short,
        RedisServer(folder / "redis", "--unixsocket", f"{short}/r.sock", "--requirepass", PASSWORD),
    ):
        yield f"unix://:{ESCAPED}@{short}/r.sock?db=1"


def sentinel(folder, master_port, *options):
    rules = {
        "monitor": f"127.0.0.1 {master_port} 1",
        "auth-pass": f'"{PASSWORD}"',
        "failover-timeout": 1000,
    }
    config = "".join(f"sentinel {name} main {value}\n" for name, value in rules.items())
    return RedisServer(folder, "--sentinel", "--requirepass", "watch", *options, config=config)


@contextmanager
def with_tls_sentinel(folder):
    master_port, port, identity = free_port(), free_port(), make_certificate(folder)
    master = RedisServer(folder / "master", *tls_options(master_port, *identity), "--requirepass", PASSWORD)
    options = [*tls_options(port, *identity), "--tls-replication", "yes"]
    with master, sentinel(folder / "sentinel", master_port, *options):
        yield f"sentinels://:{ESCAPED}@127.0.0.1:{port}/main/1?sentinel_password=watch&{tls_query(*identity)}"


FORMS = {
    "tls": with_tls,
    "user": with_user,
    "socket": with_socket,
    "tls-sentinel": with_tls_sentinel,
    "memory": lambda folder: memory_redis(),
}


@dataclass
class Replicated:
    url: str
    master: RedisServer
    replica: RedisServer
    sentinel: redis.Redis

    def fail_over(self):
        """Kill the master, once the replica has all that it has, and wait for the replica's promotion."""
        with redis.Redis("127.0.0.1", self.master.port, password=PASSWORD) as client, client.client() as link:
            link.set("replicated", 1)
            assert link.wait(1, 4000) == 1
        self.master.kill()
        # Impatient only for now: on a loaded machine it would give up on a live master too.
        self.sentinel.sentinel_set("main", "down-after-milliseconds", 400)
        until(lambda: self.sentinel.sentinel_master("main")["port"] == self.replica.port)
        self.sentinel.sentinel_set("main", "down-after-milliseconds", 30_000)
        until(lambda: not self.sentinel.sentinel_master("main")["is_sdown"])


@contextmanager
def replicated(folder):
    """A master, its replica and a sentinel. The URL lists a sentinel that is down first."""
    secret = ["--requirepass", PASSWORD, "--masterauth", PASSWORD, "--repl-diskless-sync-delay", "0"]
    with ExitStack() as stack:
        master = stack.enter_context(RedisServer(folder / "master", *secret))
        follow = ["--replicaof", "127.0.0.1", str(master.port)]
        replica = stack.enter_context(RedisServer(folder / "replica", *secret, *follow))
        asked = stack.enter_context(redis.Redis("127.0.0.1", master.port, password=PASSWORD))
        until(lambda: asked.info("replication").get("slave0", {}).get("state") == "online")
        watcher = stack.enter_context(sentinel(folder / "sentinel", master.port))
        asked = stack.enter_context(redis.Redis("127.0.0.1", watcher.port, password="watch", protocol=2))
        until(lambda: [r for r in asked.sentinel_slaves("main") if r["master-link-status"] == "ok"])
        down = stack.enter_context(socket.socket())
        down.bind(("127.0.0.1", 0))
        hosts = f"127.0.0.1:{down.getsockname()[1]},127.0.0.1:{watcher.port}"
        url = f"sentinel://:{ESCAPED}@{hosts}/main/1?sentinel_password=watch"
        yield Replicated(url, master, replica, asked)
