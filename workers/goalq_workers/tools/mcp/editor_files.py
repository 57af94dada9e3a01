"""Reads the MCP servers from the JSON file of an editor or another agent, in that program's dialect."""

import json
import os
import re
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from goalq.errors import InvalidInput, SetupError
from goalq.serialization.decoding import decode
from goalq.serialization.jsonc import to_strict_json

Entry = dict[str, Any]

_SECTIONS = ("mcpServers", "servers", "context_servers", "mcp")
_EDITOR_FOLDERS = (".vscode", ".cursor", ".roo", ".zed", ".gemini")
# Only how to connect, and which tools are off: other programs give keys such as `timeout` other meanings.
_KEYS = {
    "type": ("type", "transportType", "transport"),
    "command": ("command",),
    "args": ("args",),
    "env": ("env", "environment"),
    "cwd": ("cwd",),
    "url": ("httpUrl", "url", "serverUrl"),
    "headers": ("headers",),
    "disabled": ("disabled",),
    "only": ("includeTools", "enabledTools", "tools"),
    "exclude": ("excludeTools", "disabledTools"),
}
_OPENCODE_VARIABLE = re.compile(r"(?<!\$)\{(env|file):([^}]+)\}")
_INPUT = re.compile(r"\$\{input:([^}]+)\}")


def read_servers(path: Path) -> dict[str, Entry]:
    """Return each server's entry with goalq's keys. Raises SetupError, which names the file."""
    document = _read(path)
    servers = _servers_in(document)
    if servers is None:
        raise SetupError(f'{path} must hold an object "mcpServers" with an object for each server.')
    file = _File(path, document)
    return {name: file.entry(name, entry) for name, entry in servers.items()}


def _read(path: Path) -> Any:
    if path.suffix in (".toml", ".yaml", ".yml"):
        raise SetupError(
            f"{path} is not JSON. Copy its servers into goalq.toml, as [mcpServers.NAME] tables."
        )
    try:
        return json.loads(to_strict_json(decode(path.expanduser().read_bytes(), str(path))))
    except InvalidInput as error:
        raise SetupError(str(error)) from None
    except (OSError, ValueError, RecursionError) as error:
        raise SetupError(f"Cannot read the MCP servers in {path}: {error}.") from None


def _servers_in(document: Any) -> dict[str, Entry] | None:
    found = next((document[key] for key in _SECTIONS if isinstance(document, dict) and key in document), None)
    if isinstance(found, dict) and found is document.get("mcp") and "servers" in found:
        found = found["servers"]  # VS Code's settings.json
    is_valid = isinstance(found, dict) and all(isinstance(entry, dict) for entry in found.values())
    return found if is_valid else None


class _File:
    def __init__(self, path: Path, document: Entry) -> None:
        self._path = path
        folder = path.expanduser().absolute().parent
        self._workspace = folder.parent if folder.name in _EDITOR_FOLDERS else Path.cwd()
        self._predefined = {
            "workspaceFolder": str(self._workspace),
            "workspaceFolderBasename": self._workspace.name,
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        inputs = document.get("inputs")
        self._defaults = {
            str(one.get("id")): one.get("default")
            for one in (inputs if isinstance(inputs, list) else ())
            if isinstance(one, dict)
        }

    def entry(self, name: str, written: Entry) -> Entry:
        if isinstance(command := written.get("command"), dict):  # Zed
            written = written | command | {"command": command.get("path")}
        elif isinstance(command, list) and command:  # opencode
            written = written | {"command": command[0], "args": command[1:]}
        entry = {
            key: self._fill(written[alias])
            for key, aliases in _KEYS.items()
            for alias in reversed(aliases)
            if written.get(alias) is not None
        }
        if entry.get("type") in ("local", "remote"):
            del entry["type"]
        if not isinstance(entry.get("only"), list) or "*" in entry["only"]:
            entry.pop("only", None)
        if written.get("enabled") is False:
            entry["disabled"] = True
        if written.get("envFile") and not entry.get("disabled") and isinstance(entry.get("env", {}), dict):
            entry["env"] = self._env_file(name, str(written["envFile"])) | entry.get("env", {})
        return entry

    def _fill(self, value: Any) -> Any:
        """Fill in the editor's own variables, and rewrite those that stand for the environment's."""
        if isinstance(value, dict):
            flags = {key: json.dumps(item) for key, item in value.items() if isinstance(item, bool)}
            return {key: self._fill(item) for key, item in value.items() if item is not None} | flags
        if isinstance(value, list):
            return [self._fill(item) for item in value]
        if not isinstance(value, str):
            return value
        for name, text in self._predefined.items():
            value = value.replace(f"${{{name}}}", text)
        return _INPUT.sub(self._input, _OPENCODE_VARIABLE.sub(r"${\1:\2}", value))

    def _input(self, match: re.Match[str]) -> str:
        """Nobody is there to type an input, so it comes from a variable."""
        variable = "MCP_INPUT_" + re.sub(r"\W", "_", match[1]).upper()
        default = self._defaults.get(match[1])
        return f"${{{variable}:-{default}}}" if default else f"${{{variable}}}"

    def _env_file(self, server: str, name: str) -> dict[str, str]:
        path = self._workspace / Path(self._fill(name)).expanduser()
        try:
            with path.open(encoding="utf-8-sig") as stream:
                return {
                    key: value for key, value in dotenv_values(stream=stream).items() if value is not None
                }
        except (OSError, UnicodeError) as error:
            raise SetupError(f"{self._path}: cannot read the envFile of {server!r}: {error}.") from None
