from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated

import typer
from redis import Redis, ResponseError

from goalq import redis_keys
from goalq.client import Client
from goalq.connection import durability_warnings, locate
from goalq.errors import GoalqError
from goalq.model.diagnostics import Finding, learned, probe
from goalq.settings import DEFAULT_QUEUE, Settings
from goalq.store.disk import find_disk
from goalq.store.monitoring import health
from goalq.store.store import FIRST_RETRY_TIMEOUT_SECONDS
from goalq_api.cli import exit_codes, inspect_workers, terminal
from goalq_api.cli.archive_check import check_archive
from goalq_api.cli.flags import AsJson, Given, with_flags
from goalq_api.cli.graceful_shutdown import interruptible
from goalq_api.cli.setting_flags import LOGS, MODEL, REDIS, TOOLS, settings_from
from goalq_api.cli.views import formatting
from goalq_api.local_model import serve_local
from goalq_workers.tools.loading import load_toolbox

Forget = Annotated[
    bool, typer.Option("--forget", help="Only clear what workers have learned about the models.")
]


@with_flags(given=TOOLS | MODEL | REDIS | LOGS)
def doctor(as_json: AsJson = False, forget: Forget = False, *, given: Given) -> None:
    """Test Redis, the workers, the tools, the key and the model, with a few short model calls.

    Exit status: 0 if goals can run, 2 if something must change.
    """
    findings = []
    with interruptible(), terminal.stdout_reserved():
        settings = settings_from(given)
        for finding in _forget(settings) if forget else _examine(settings):
            findings.append(finding)
            if not as_json:
                terminal.emit(terminal.redacted(_line(finding)))
    ok = all(finding.ok for finding in findings)
    if as_json:
        terminal.emit_json({"ok": ok, "findings": [_as_data(finding) for finding in findings]})
    raise typer.Exit(exit_codes.OK if ok else exit_codes.BAD_INPUT)


def _line(finding: Finding) -> str:
    mark = "FAIL" if not finding.ok else "note" if finding.advice else "ok"
    advice = f"\n{'':20}{finding.advice}" if finding.advice else ""
    return f"{mark:<6}{finding.check:<14}{finding.detail}{advice}"


def _as_data(finding: Finding) -> dict[str, object]:
    return {name: terminal.redacted(v) if isinstance(v, str) else v for name, v in asdict(finding).items()}


def _examine(settings: Settings) -> Iterator[Finding]:
    for name, test in {"Redis": _redis, "archive": check_archive, "tools": _tools, "model": _model}.items():
        try:
            yield from test(settings)
        except GoalqError as error:
            yield Finding(name, False, "Cannot be used.", str(error))


def _redis(settings: Settings) -> Iterator[Finding]:
    location = locate(settings)
    with Client(settings=settings) as client:
        if problem := health.problem(client.store.with_retry_timeout(FIRST_RETRY_TIMEOUT_SECONDS)):
            raise problem
        advice = client.store.read(durability_warnings)
        if location.mode == "memory":
            advice = ["Install redis-server, or set GOALQ_REDIS_URL."]
        version = client.store.read(_version)
        detail = f"{location.description} (version {version}, format {redis_keys.FORMAT_VERSION})."
        yield Finding("Redis", True, detail, " ".join(advice) or None)
        if location.mode != "memory":
            disk = find_disk(client.store, settings.sync_writes)
            yield Finding("disk", True, disk.description, disk.advice)
        yield _workers(client)
        yield from learned(settings, client.store.redis)


def _forget(settings: Settings) -> Iterator[Finding]:
    with Client(settings=settings) as client:
        client.store.open()
        yield from learned(settings, client.store.redis, forget=True)


def _version(redis: Redis) -> str:
    with suppress(ResponseError, KeyError):  # Some hosts forbid INFO.
        return str(redis.info("server")["redis_version"])
    return "unknown"


def _workers(client: Client) -> Finding:
    workers = inspect_workers.queues_by_worker(client)
    detail = "; ".join(f"{name} on {', '.join(queues)}" for name, queues in workers.items()) or "None answers"
    served = any(DEFAULT_QUEUE in queues for queues in workers.values())
    advice = f"goalq run needs none. For goals submitted to the queue {DEFAULT_QUEUE}, start: goalq worker"
    return Finding("workers", True, f"{detail}.", None if served else advice)


def _tools(settings: Settings) -> Iterator[Finding]:
    with load_toolbox(settings) as toolbox:
        names = list(toolbox.tools)
        detail = f"{formatting.count(len(names), 'tool')}: {formatting.some(names, most=20)}."
        yield Finding("tools", True, detail)


def _model(settings: Settings) -> Iterator[Finding]:
    with serve_local(settings) as served:
        yield from probe(served)
