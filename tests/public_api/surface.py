"""Describes the public names, signatures, flags, routes, settings and tasks of the installed goalq.

`python -m tests.public_api.surface > tests/public_api/releases/COMMIT.json` saves a release's. A saved
file is never written again.
"""

import contextlib
import dataclasses
import inspect
import json
from importlib import import_module

from pydantic import BaseModel

import goalq

NAMES = {
    "goalq.client": "AsyncClient AsyncHandle Client Handle",
    "goalq.connection": "Location celery_config connect connect_async describe durability_warnings locate "
    "resolve_url",
    "goalq.errors": "Fault",
    "goalq.goal": "Artifact Event Goal GoalSummary StepReport Usage Waiting",
    "goalq.model.calls": "ModelReply ModelRequest",
    "goalq.model.gateway": "Gateway",
    "goalq.plan": "Patch Plan Step",
    "goalq.settings": "Settings",
    "goalq.testing": "Call Raw Request ScriptedModel call memory_redis",
    "goalq.transcript": "Called Decided Failed Noted Replied Returned",
    "goalq_api.cli": "main",
    "goalq_api.http": "create_app",
    "goalq_planner.analysis": "PlanAnalysis analyse",
    "goalq_planner.checks": "check_data",
    "goalq_planner.drawing": "mermaid outline",
    "goalq_workers.testing": "local_goalq",
    "goalq_workers.tracing": "Tracing open_tracing",
}


def parameters(function):
    """Each parameter as [name, kind, whether it is required]."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [[p.name, p.kind.name, p.default is p.empty and "VAR" not in p.kind.name] for p in found]


def members(cls):
    """A class's fields, and the methods and properties that goalq defines on it."""
    own = [base for base in cls.__mro__ if base.__module__.startswith("goalq")]
    names = {name for base in own for name in vars(base) if not name.startswith(("_", "model_"))}
    found = {name: parameters(getattr(cls, name, None)) for name in sorted(names)}
    if issubclass(cls, BaseModel):
        return found | {name: [] for name in cls.model_fields}
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    return found | {field.name: [] for field in fields} | {"__init__": parameters(cls)}


def python_names():
    names = {"goalq": " ".join(goalq.__all__), **NAMES}
    found = {}
    for module, name in ((module, name) for module, line in names.items() for name in line.split()):
        value = getattr(import_module(module), name)
        found[f"{module}:{name}"] = parameters(value) if inspect.isfunction(value) else []
        if inspect.isclass(value):
            found |= {f"{module}:{name}.{member}": shape for member, shape in members(value).items()}
    return found


def command_line():
    from goalq_api import cli

    def lines(path, command):
        yield path
        for parameter in command.params:
            if parameter.param_type_name == "option":
                yield from (f"{path} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts))
        for name, inner in getattr(command, "commands", {}).items():
            yield from lines(f"{path} {name}", inner)

    return sorted(line for name in cli.COMMANDS for line in lines(name, cli.load_command(name)))


def routes(settings):
    from goalq_api.http import create_app

    found = []
    for path, methods in create_app(settings).openapi()["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            found += [route, *(f"{route} {each['name']}" for each in operation.get("parameters", ()))]
    return sorted(found)


def surface():
    from goalq.settings import Settings, variable
    from goalq_workers.worker import Worker

    settings = Settings(redis_url="redis://127.0.0.1:1")
    with contextlib.closing(Worker(settings).app) as app:
        tasks = {name: parameters(task.run) for name, task in app.tasks.items() if name.startswith("goalq.")}
    return {
        "signatures": python_names() | tasks,
        "commands": command_line(),
        "routes": routes(settings),
        "variables": sorted(variable(field) for field in Settings.model_fields if field != "tables"),
    }


if __name__ == "__main__":
    print(json.dumps(surface(), sort_keys=True).replace(']], "', ']],\n"').replace('[], "', '[],\n"'))
