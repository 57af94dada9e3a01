"""A Redis database as JSON, which any version of Redis can load. Bytes that are not UTF-8 are escaped."""

import json

READ = {
    "string": lambda redis, name: redis.get(name),
    "list": lambda redis, name: redis.lrange(name, 0, -1),
    "set": lambda redis, name: sorted(redis.smembers(name)),
    "hash": lambda redis, name: redis.hgetall(name),
    "zset": lambda redis, name: dict(redis.zrange(name, 0, -1, withscores=True)),
    "stream": lambda redis, name: dict(redis.xrange(name)),
}
WRITE = {
    "string": lambda redis, name, value: redis.set(name, value),
    "list": lambda redis, name, value: redis.rpush(name, *value),
    "set": lambda redis, name, value: redis.sadd(name, *value),
    "hash": lambda redis, name, value: redis.hset(name, mapping=value),
    "zset": lambda redis, name, value: redis.zadd(name, value),
    "stream": lambda redis, name, value: [redis.xadd(name, fields, id) for id, fields in value.items()],
}


def mapped(value, kind, change):
    if isinstance(value, dict):
        return {mapped(key, kind, change): mapped(part, kind, change) for key, part in value.items()}
    if isinstance(value, list):
        return [mapped(part, kind, change) for part in value]
    return change(value) if isinstance(value, kind) else value


def save(redis, path):
    keys = {}
    for name in sorted(redis.keys()):
        if (kind := redis.type(name).decode()) != "none":
            keys[name] = {"type": kind, "value": READ[kind](redis, name), "ms_left": redis.pttl(name)}
    keys = mapped(keys, bytes, lambda raw: raw.decode(errors="surrogateescape"))
    path.write_text(json.dumps(keys, indent=0) + "\n", encoding="ascii")


def load(redis, path):
    for name, key in json.loads(path.read_text(encoding="ascii")).items():
        value = mapped(key["value"], str, lambda text: text.encode(errors="surrogateescape"))
        WRITE[key["type"]](redis, name, value)
        if key["ms_left"] > 0:
            redis.pexpire(name, key["ms_left"])
