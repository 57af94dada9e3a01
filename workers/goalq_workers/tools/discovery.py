"""Finding the tools, agents and hooks in a user's module or file."""

import importlib
import importlib.util
import inspect
import sys
import sysconfig
import traceback
import zlib
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import goalq
from goalq.errors import SetupError, describe_error
from goalq.tools.langchain import is_langchain_tool
from goalq.tools.toolbox import Item, OwnItem

_NOT_THE_USERS = (
    "<",
    f"{Path(goalq.__file__).parent}/",
    __file__,
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
)


def items_in(source: str) -> list[Item]:
    """Find the tools, agents and hooks in `source`, a module's name or the path of a .py file."""
    module = import_source(source, "tools")
    # By type, since isinstance would wake lazy objects such as Django's settings.
    own = [value for value in vars(module).values() if issubclass(type(value), OwnItem)]
    if items := own + _langchain_tools(module, own):
        return items
    raise SetupError(f"{source} has no tools, agents or hooks. Put @goalq.tool above a function.")


def import_source(source: str, what: str) -> ModuleType:
    """Import a user's module or .py file. `what` names its purpose in the SetupError."""
    is_path = source.endswith(".py") or "/" in source
    if is_path and not (source.endswith(".py") and Path(source).expanduser().is_file()):
        raise SetupError(f"Cannot load {what} from {source}: there is no such .py file.")
    try:
        _make_importable(Path.cwd())
        return (
            _import_file(Path(source).expanduser().resolve()) if is_path else importlib.import_module(source)
        )
    except (Exception, SystemExit) as error:
        problem = str(error) if isinstance(error, SetupError) else describe_error(error)
        raise SetupError(f"Cannot load {what} from {source}: {problem}{_place(error)}") from error


def _langchain_tools(module: ModuleType, own: list[Any]) -> list[Any]:
    """Return the module's public LangChain tools, and those in its list `tools`.

    One that a goalq tool calls is left out, or a model could go round that tool's approval.
    """
    names = vars(module)
    listed = [
        one for key in ("tools", "TOOLS") if type(names.get(key)) in (list, tuple) for one in names[key]
    ]
    public = [value for name, value in names.items() if not name.startswith("_")]
    functions = [inspect.unwrap(item.function) for item in own if hasattr(item, "function")]
    called = {
        id(function.__globals__.get(name))
        for function in filter(inspect.isfunction, functions)
        for name in _names_in(function.__code__)
    }
    return [value for value in (*public, *listed) if is_langchain_tool(value) and id(value) not in called]


def _names_in(code: CodeType) -> list[str]:
    nested = (name for part in code.co_consts if isinstance(part, CodeType) for name in _names_in(part))
    return [*code.co_names, *nested]


def _make_importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()


def _import_file(path: Path) -> ModuleType:
    """Under the name that its neighbours import it by, if that is free, so that it runs only once."""
    root = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    for folder in dict.fromkeys([root, path.parent]):
        # Last, so that a file called email.py does not hide the standard library's.
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
    if _file_of(name) == path:
        return importlib.import_module(name)
    return _import_as(f"{path.stem.replace('.', '_')}_{zlib.crc32(bytes(path)):08x}", path)


def _file_of(name: str) -> Path | None:
    try:
        spec = importlib.util.find_spec(name)
    except (ModuleNotFoundError, ValueError):
        return None
    return Path(spec.origin).resolve() if spec and spec.origin else None


def _import_as(name: str, path: Path) -> ModuleType:
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _place(error: BaseException) -> str:
    """The last line of the user's own code on the way to the error. A SyntaxError names its own."""
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(_NOT_THE_USERS)
    ]
    if isinstance(error, SyntaxError) or not frames:
        return ""
    return f" ({frames[-1].filename}, line {frames[-1].lineno})"
