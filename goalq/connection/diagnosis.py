"""Finds out why goals cannot run on a Redis that answers. No message here holds the server's address."""

from collections.abc import Sequence
from typing import Any

from redis import Redis, exceptions

from goalq import redis_keys
from goalq.errors import GoalqError, SetupError, StoreFull, StoreUnavailable
from goalq.settings import DEFAULT_QUEUE

OLDEST_VERSION = (6, 2)
# New goals are refused above this share of maxmemory. The rest is kept for the goals under way.
FULL_AT = 0.9
FULL = (
    "Redis has no memory to spare. Raise its maxmemory, lower GOALQ_KEEP_SECONDS, set GOALQ_ARCHIVE_URL, "
    "or erase old goals with goalq delete."
)
NEEDED_ACL = "~* &* +@all -@dangerous +info"

_KEY = redis_keys.key("grace", "unused")
# One command of each kind that goalq sends, with a key or a channel of each kind.
CLIENT_COMMANDS = (
    f"HSET {_KEY} a b",
    f"ZADD {_KEY} 0 a",
    f"SADD {_KEY} a",
    f"XADD {_KEY} * a b",
    f"DEL {_KEY}",
    "TIME",
    "EVALSHA a 0",
    f"PUBLISH {redis_keys.key('changes')} a",
)
WORKER_COMMANDS = (
    *CLIENT_COMMANDS,
    "MULTI",
    f"LPUSH {_KEY} a",
    f"BRPOP {_KEY} 1",
    f"SADD {redis_keys.binding(DEFAULT_QUEUE)} a",
    "PUBLISH /{db}.goalq.events/worker.online a",
    "PSUBSCRIBE /{db}.goalq.pidbox",
)
# Replies with the commands that the user's ACL forbids. Before Redis 7 a script cannot ask.
_FORBIDDEN = """
local forbidden = {}
for _, command in ipairs(redis.acl_check_cmd and ARGV or {}) do
  local words = {}
  for word in string.gmatch(command, '%S+') do table.insert(words, word) end
  if not redis.acl_check_cmd(unpack(words)) then table.insert(forbidden, command) end
end
return forbidden
"""
# Refusals that may end by themselves, by a part of Redis's message.
_REFUSALS = {
    "MISCONF ": "Redis refuses writes because it cannot save to disk. Free some space, and read its log.",
    "NOREPLICAS ": "Redis refuses writes because it has fewer replicas than its min-replicas-to-write.",
    "BUSY Redis": "Redis is busy with a script that does not end. Stop it with SCRIPT KILL.",
    "Redis is loading": "Redis is loading its data from disk.",
    "max number of clients": "Redis has as many clients as its maxclients allows.",
}
_READ_ONLY = "Redis is a read-only replica. Point GOALQ_REDIS_URL at its master."
_ACL_IN_SCRIPT = ("The user executing the script can't", "ACL failure in script")
_CLUSTER_ERRORS = (exceptions.ClusterError, exceptions.AskError, exceptions.ClusterCrossSlotError)
_CLUSTER = "Redis is in cluster mode, which Celery cannot use. Give goalq one server, or Sentinel."
_SCRIPTS_REFUSED = (
    "Redis refuses Lua scripts that declare no keys, as proxies in front of a cluster do. "
    "Give goalq one server that is not sharded or serverless."
)


def setup_problem(redis: Redis, commands: Sequence[str] = WORKER_COMMANDS) -> SetupError | None:
    """What is wrong with the server's kind, its version or this user's ACL. It takes one round trip."""
    db = redis.get_connection_kwargs().get("db", 0)
    with redis.pipeline(transaction=False) as pipeline:
        pipeline.info("server")
        pipeline.eval(_FORBIDDEN, 0, *(command.replace("{db}", str(db)) for command in commands))
        # This channel has no subscribers. Redis 6.2 tells of a forbidden channel in no other way.
        pipeline.publish(redis_keys.key("changes", "unused"), "")
        info, forbidden, published = pipeline.execute(raise_on_error=False)
    server = info if isinstance(info, dict) else {}  # Some hosts forbid INFO.
    version = str(server.get("redis_version", ""))
    if "cluster" in (server.get("redis_mode"), server.get("server_mode")):
        return SetupError(_CLUSTER)
    if version and tuple(map(int, version.split(".")[:2])) < OLDEST_VERSION:
        return SetupError(f"Redis is version {version}, and goalq needs 6.2 or later.")
    if isinstance(forbidden, exceptions.NoPermissionError):
        return _forbids("Lua scripts (EVAL)")
    if isinstance(forbidden, exceptions.ResponseError) and "unknown command" in str(forbidden):
        return SetupError("Redis has no EVAL command, and goalq needs Lua scripts.")
    if isinstance(forbidden, exceptions.ResponseError):
        cause = explain(forbidden) or SetupError(f"{_SCRIPTS_REFUSED} It said: {forbidden}")
        # A script that asks about a command which the server lacks fails too.
        if isinstance(cause, SetupError) and "acl_check_cmd" not in str(forbidden):
            return cause
    if isinstance(forbidden, list) and forbidden:
        return _forbids(", ".join(" ".join(command.decode().split()[:2]) for command in forbidden))
    if isinstance(published, exceptions.NoPermissionError) and not isinstance(forbidden, list):
        return _forbids("channels (PUBLISH)")
    return None


def write_problem(redis: Redis) -> GoalqError | None:
    """Why Redis refuses writes just now, if it does."""
    try:
        redis.setrange(_KEY, 0, "")  # Counts as a write, and changes nothing.
    except exceptions.ResponseError as error:
        return explain(error)
    return None


def is_nearly_full(redis: Redis) -> bool:
    """Whether Redis has too little memory left for new goals."""
    try:
        memory: dict[str, Any] = dict(redis.info("memory"))
    except exceptions.ResponseError:  # Some hosts forbid INFO; Redis's own refusal still applies there.
        return False
    return bool(memory.get("maxmemory") and memory["used_memory"] > FULL_AT * memory["maxmemory"])


def explain(error: BaseException) -> GoalqError | None:
    """The cause behind an error of redis-py, with its remedy, if Redis itself named one."""
    message = str(error)
    if isinstance(error, exceptions.OutOfMemoryError) or "OOM command not allowed" in message:
        return StoreFull(FULL)
    if is_read_only(error):
        return StoreUnavailable(_READ_ONLY)
    if isinstance(error, _CLUSTER_ERRORS) or "cluster mode" in message:
        return SetupError(_CLUSTER)
    if "bad lua script" in message:  # Tair's proxy reads a script's text, so it may pass the test of one.
        return SetupError(f"{_SCRIPTS_REFUSED} It said: {message}")
    if isinstance(error, exceptions.NoPermissionError) or any(part in message for part in _ACL_IN_SCRIPT):
        return _forbids(f"a command ({message})")
    return next((StoreUnavailable(cause) for part, cause in _REFUSALS.items() if part in message), None)


def hint(error: BaseException) -> str:
    """A sentence to add if Redis hung up. At maxclients it often does so before its reason can be read."""
    hung_up = any(part in str(error) for part in ("Broken pipe", "reset by peer", "closed by server"))
    return " If it is running, it may have reached its maxclients." if hung_up else ""


def is_read_only(error: BaseException) -> bool:
    """Whether the error comes from a replica, which may be a master that was just demoted."""
    return isinstance(error, exceptions.ReadOnlyError | exceptions.MasterDownError) or "READONLY" in str(
        error
    )


def _forbids(what: str) -> SetupError:
    return SetupError(
        f"The ACL of the Redis user forbids {what}. goalq needs every key, every channel (pub/sub) and "
        f"scripting: ACL SETUSER NAME {NEEDED_ACL}"
    )
