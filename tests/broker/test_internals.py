"""The private parts of Celery and kombu that goalq uses are still there, and are used in one folder."""

import ast
import inspect
import re
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name

import pytest

from goalq.broker import internals
from tests.support.fleet import ROOT

FOLDER = Path(internals.__file__).parent
_CONSUMER, _CHANNEL = "celery.worker.consumer.consumer", "kombu.transport.redis:Channel"
# By the file that uses them: the owner, the name, and for a function the parameters that goalq passes.
USED = {
    "acknowledgements": [
        ("kombu.transport.virtual:Channel", "_qos", None),
        (_CHANNEL, "_do_restore_message", "self payload exchange routing_key pipe leftmost"),
        ("kombu.transport.redis:QoS", "restore_by_tag", "self tag client leftmost"),
        ("kombu.transport.redis:QoS", "append", "self message delivery_tag"),
        ("kombu.transport.virtual:QoS", "_dirty", None),
        ("kombu.transport.virtual:QoS", "_delivered", None),
        ("kombu.transport.virtual:Message", "_raw", None),
    ],
    "consumer": [
        (_CONSUMER, "bound_open_broker_sockets", "connection timeout"),
        (_CONSUMER, "COLLECT_SOCKET_TIMEOUT", None),
        (f"{_CONSUMER}:Consumer", "on_send_event_buffered", "self"),
        (f"{_CONSUMER}:Consumer", "_flush_events", "self"),
        ("kombu:Connection", "_default_channel", None),
    ],
    "poll": [
        (_CHANNEL, "_queue_cycle", None),
        (_CHANNEL, "_in_poll", None),
        (_CHANNEL, "_brpop_start", "self timeout"),
        (_CHANNEL, "_brpop_sent_at", None),
    ],
    "pools": [
        ("celery.app.amqp:AMQP", "_producer_pool", None),
        ("celery:Celery", "_pool", None),
        ("celery:Celery", "_ensure_after_fork", "self"),
        ("celery:Celery", "_after_fork", "self"),
    ],
    "process_state": [
        ("celery._state", "default_app", None),
        ("celery._state", "set_default_app", "app"),
        ("celery._state", "_set_task_join_will_block", "blocks"),
        ("celery.app.trace", "setup_worker_optimizations", "app hostname"),
    ],
}


def _nodes(path):
    return list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


def _is_private(name):
    return name.startswith("_") and not name.endswith("__")


def _foreign_private_names(path):
    """The private attributes that a file takes from any object but `self`."""
    return {
        node.attr
        for node in _nodes(path)
        if isinstance(node, ast.Attribute) and _is_private(node.attr) and ast.unparse(node.value) != "self"
    }


def _celery_imports(path):
    imported = [
        f"{getattr(node, 'module', None) or ''}.{alias.name}".strip(".").split(".")
        for node in _nodes(path)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    return [parts for parts in imported if parts[0] in ("celery", "kombu")]


@pytest.mark.parametrize(
    ("file", "owner", "name", "parameters"), [(file, *part) for file, parts in USED.items() for part in parts]
)
def test_a_private_part_has_not_changed(file, owner, name, parameters):
    versions = f"Celery {version('celery')} and kombu {version('kombu')}"
    advice = f"{owner}.{name} has changed in {versions}. Adapt goalq/broker/internals/{file}.py."
    holder = resolve_name(owner)
    assert hasattr(holder, name) or f"self.{name} =" in inspect.getsource(holder), advice
    if parameters:
        assert list(inspect.signature(getattr(holder, name)).parameters) == parameters.split(), advice


@pytest.mark.parametrize("path", sorted(FOLDER.glob("[a-z]*.py")), ids=lambda path: path.stem)
def test_every_private_part_in_use_is_listed(path):
    assert _foreign_private_names(path) <= {name for _, name, _ in USED[path.stem]}


def test_no_other_module_uses_a_private_part():
    sources = [path for top in ("goalq", "workers", "api") for path in (ROOT / top).rglob("*.py")]
    named = [path for path in sources if re.search(rb"(from|import) (celery|kombu)", path.read_bytes())]
    users = [path for path in named if path.parent != FOLDER]
    assert users
    for path in users:
        private = {part for parts in _celery_imports(path) for part in parts if _is_private(part)}
        assert not private | _foreign_private_names(path), f"Move this from {path} to goalq/broker/internals."
