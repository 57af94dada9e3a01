"""The name of every key. Lua gets the same table, as `key.<name>(...)`."""

FORMAT_VERSION = 1
FORMAT_KEY = "goalq:format"
MIGRATIONS_KEY = "goalq:migrations"
PREFIX = f"goalq:v{FORMAT_VERSION}:"

# One of each for a goal, deleted together when it expires.
GOAL_PARTS = (
    "goal",  # hash: state, spec, context, the submitted plan, answer, what is left out of earlier files
    "jobs",  # hash: job -> its control state
    "steps",  # hash: job -> its StoredStep
    "replaced",  # hash: job -> its StoredStep before the first repair that changed it
    "edges",  # hash: job -> the steps that wait for it
    "results",  # hash: job -> result
    "errors",  # hash: job -> its last error
    "transcript",  # hash: index:job -> entry
    "events",  # stream
    "canvases",  # hash: intact canvas -> its broker priority
    "parked",  # sorted set: ready steps that max_parallel or a plan's approval holds back
    "failures",  # set: steps that failed or asked for a revision, and that no patch has dealt with
    "waiting",  # hash: entry id -> what a person must decide
    "effects",  # hash: the ledger of writes; see lib/effects.lua
    "messages",  # hash: id -> its number, newline, time, newline, a message sent to the running goal
    "doubts",  # hash: a digest -> its number, newline, the doubts about one plan, patch or turn
    "artifacts",  # hash: name -> description
    "files",  # hash: name -> bytes
    "prompts",  # hash: index:job -> a request to a model; #digest -> a piece that requests share
    "references",  # set: the commands that remove its data from shared keys, if it is erased
)

SHARED_PARTS = (
    "timers",  # sorted set: one entry for each job or goal that the sweeper must look at
    "ending",  # set: goals that have ended but for the open steps that are still to be dropped
    "unfinished",  # set: goals in which a change to many steps has been left for later scripts
    "staged",  # by request, until it expires: new steps that no patch has yet made part of their plan
    "secrets",  # by goal, until it ends: its secrets, which its document must not hold
    "delivered",  # hash by goal, until it ends: a job's wait -> its signal's payload, not yet redacted
    "signal",  # by tenant and name: its payload, which expires
    "waiters",  # set by tenant and signal: the jobs that wait for it
    "waking",  # set: signals that have arrived and still have waiters
    "key_queue",  # sorted set by a digest: the goals of one concurrency key or schedule; the first holds it
    "lanes",  # hash: lane -> offers out
    "backlog",  # sorted set by lane: ready jobs that wait for their turn to be offered
    "drained",  # by broker list: when the newest claimed offer was made
    "grace",  # exists while leases may not expire, after an outage
    "swept",  # exists while some worker has lately reached Redis
    "listed",  # sorted set by tenant and status (or "all", "attention"): goals in order of arrival
    "idempotency",  # hash by tenant: key -> goal
    "tagged",  # sorted set by the start of a tag: goals by their metadata, and by what they follow
    "ended",  # sorted set: the ended goals that are still in Redis, by when each ended
    "archive",  # hash: the archive's id and URL; under "error", why a worker could not use it
    "archiving",  # by goal: exists while a worker moves it to the archive
    "archived",  # hash by the start of a digest of the id: goal -> its stub
    "earliest",  # sorted set for "expiry" and for "end": the hashes of stubs, by their first goal's
    "purges",  # sorted set: folders of the archive, by when to delete each
    "erasing",  # hash by tenant, which expires: request -> the tags of the goals that it is about to erase
    "erasures",  # list by tenant: who erased goals, and when
    "usage",  # hash by day and tenant, which expires: row -> its totals; see store/usage.py
    "stats",  # hash: counters for monitoring
    "changes",  # channel: the id of each goal that gets an event
    "traces",  # sorted set: goals whose root span is still to be written
    "schedule",  # hash by tenant and id: a schedule's definition, and what it last did
    "schedules",  # sorted set by tenant: its schedules' ids
    "firings",  # sorted set: when each schedule must next be looked at
    "batch",  # by tenant and id: a batch's limits and totals
    "batch_rows",  # by tenant and id: one letter for the status of each row
    "batch_work",  # by tenant and id: a short digest of each row's work
    "batch_queue",  # sorted set by tenant and id: the numbers of the rows that wait to start
    "batch_key",  # by digest of a batch's content or idempotency key: its id
    "batches",  # sorted set by tenant: its batches' ids, by age
    "batches_due",  # set: batches with rows that the next sweep must start or end
    "queued_rows",  # hash: tenant -> how many rows of its batches wait to start
    "templates",  # hash by tenant: name -> a saved template
    "templates_edition",  # by tenant: a random text that changes whenever its templates do
    "experience",  # hash by tenant: id -> a lesson or a plan that worked
    "learned",  # sorted set by tenant: the ids of its experience, by when each was last written
    "vectors",  # hash by tenant: id -> the embedding model's name, newline, that entry's vector
    "toolsets",  # sorted set by queue: the toolsets of its workers, by when each announcement runs out
    "toolset",  # by id: the tools and agents that some workers have
    "provider",  # by name: rate limits and what is known of an endpoint
)

# How kombu names the list for one priority of a queue.
PRIORITY_SEPARATOR = "\x06\x16"
PRIORITY_STEPS = (0, 1, 3, 4, 6, 7, 9)
PRIVATE_QUEUE_PREFIX = "goalq.run."


def key(part: str, name: str = "") -> str:
    """Return the Redis key of one of `GOAL_PARTS` or `SHARED_PARTS`."""
    if part not in GOAL_PARTS and part not in SHARED_PARTS:
        raise KeyError(part)
    return f"{PREFIX}{part}:{name}"


def provider(name: str) -> str:
    """Return the key of shared state about an endpoint, such as its rate limit."""
    return key("provider", name)


def listed(tenant: str, status: str) -> str:
    """Return the key of a tenant's index of goals with this status."""
    return key("listed", f"{status}:{tenant}")


def signal_key(tenant: str, name: str) -> str:
    """The key of a signal's payload."""
    return key("signal", f"{tenant}\n{name}")


def broker_lists(queue: str) -> list[str]:
    """Return the broker's lists for a queue, one for each priority."""
    return [f"{queue}{PRIORITY_SEPARATOR}{level}" if level else queue for level in PRIORITY_STEPS]


def binding(queue: str) -> str:
    """The key in which kombu notes that a queue exists."""
    return f"_kombu.binding.{queue}"


def private_queue(goal_id: str) -> str:
    """Name a queue for one goal alone, which expires with it."""
    return PRIVATE_QUEUE_PREFIX + goal_id


def lua_constants() -> str:
    """Return Lua source that defines the same names for the scripts."""
    separator = "".join(f"\\{ord(character):03}" for character in PRIORITY_SEPARATOR)
    return f"""local function prefixed(prefix, name) return prefix .. name end
local GOAL_PREFIXES = '{" ".join(map(key, GOAL_PARTS))}'
local PRIORITY_STEPS = {{{", ".join(map(str, PRIORITY_STEPS))}}}
local PRIVATE_QUEUE_PREFIX = '{PRIVATE_QUEUE_PREFIX}'
local function binding(queue) return '{binding("")}' .. queue end
local function broker_list(queue, level)
  return level == 0 and queue or queue .. '{separator}' .. string.format('%d', level)
end
"""
