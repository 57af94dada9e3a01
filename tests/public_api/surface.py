"""Describes what a checkout's user docs show: names, signatures, flags, routes, settings, tasks, programs.

With a release installed, `python -m tests.public_api.surface CHECKOUT` prints what to save as
`releases/COMMIT.json`. A saved file is never written again.
"""

import contextlib
import dataclasses
import inspect
import json
import re
import sys
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel

import goalq

RELEASES = {
    path.stem: json.loads(path.read_text(encoding="utf-8"))
    for path in sorted(Path(__file__).with_name("releases").glob("*.json"))
}
NOT_FOR_USERS = {"architecture.md", "performance.md", "new-strategy.md"}
PROGRAM = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def user_docs(checkout):
    """The text of each page by its path."""
    pages = [checkout / "README.md", *sorted(checkout.glob("docs/**/*.md"))]
    pages += sorted(checkout.glob("examples/**/*.md"))
    return {
        page.relative_to(checkout).as_posix(): page.read_text(encoding="utf-8")
        for page in pages
        if page.name not in NOT_FOR_USERS
    }


def programs(docs):
    """The Python blocks that run by themselves. The tutorial's need each other."""
    return {
        f"{path}-{number}": code
        for path, text in docs.items()
        if not path.endswith("tutorial.md")
        for number, code in enumerate(PROGRAM.findall(text), 1)
    }


def shown_names(text):
    """Yield `module:name` for what `goalq` exports, and for what the text imports or names by its path."""
    yield from (f"goalq:{name}" for name in goalq.__all__)
    for module, names in re.findall(r"from (goalq[\w.]*) import ([\w, ]+)", text):
        yield from (f"{module}:{name.split()[0]}" for name in names.split(","))
    for module, name in re.findall(r"\b(goalq\w*(?:\.\w+)+)\.(\w+)", text):
        with contextlib.suppress(ImportError, AttributeError):  # Such as `goalq.Client.submit`, or a metric.
            getattr(import_module(module), name)
            yield f"{module}:{name}"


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


def python_names(names):
    """The parameters of each `module:name` that exists, and of a class's members."""
    found = {}
    for path in names:
        module, name = path.split(":")
        if (value := getattr(import_module(module), name, None)) is not None:
            found[path] = parameters(value) if inspect.isfunction(value) else []
        if inspect.isclass(value):
            found |= {f"{path}.{member}": shape for member, shape in members(value).items()}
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


def surface(names):
    from goalq.settings import Settings, variable
    from goalq_workers.worker import Worker

    settings = Settings(redis_url="redis://127.0.0.1:1")
    with contextlib.closing(Worker(settings).app) as app:
        tasks = {name: parameters(task.run) for name, task in app.tasks.items() if name.startswith("goalq.")}
    return {
        "signatures": python_names(names) | tasks,
        "commands": command_line(),
        "routes": routes(settings),
        "variables": sorted(variable(field) for field in Settings.model_fields if field != "tables"),
    }


def released(checkout):
    """The surface without the members that the docs never mention, and with the docs' programs."""
    docs = user_docs(checkout)
    text = "\n".join(docs.values())
    found, words = surface(set(shown_names(text))), set(re.findall(r"\w+", text))

    def is_shown(path):
        *_, owner, name = re.split(r"[.:]", path)
        return f"{owner}(" in text if name == "__init__" else name in words

    found["signatures"] = {path: shape for path, shape in found["signatures"].items() if is_shown(path)}
    return found | {"programs": programs(docs), "tutorial": docs.get("docs/tutorial.md")}


if __name__ == "__main__":
    saved = json.dumps(released(Path(sys.argv[1])), sort_keys=True, ensure_ascii=False)
    print(saved.replace(']], "', ']],\n"').replace('[], "', '[],\n"').replace('\\n", "', '\\n",\n"'))
