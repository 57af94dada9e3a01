"""The Redis server that goalq and bare Celery both get."""

from bench.speed.options import syncs
from bench.speed.systems.system import System, cpu_seconds
from tests.support.redis_server import RedisServer


class OnRedis(System):
    def open(self) -> None:
        server = RedisServer(self.folder / "redis", "--appendfsync", "always" if syncs() else "everysec")
        self.redis = self.resources.enter_context(server)

    def cpu(self) -> dict[str, float]:
        used = self.redis.client.info("cpu")
        return {
            "worker": cpu_seconds(*self.processes),
            "server": used["used_cpu_sys"] + used["used_cpu_user"],
        }
