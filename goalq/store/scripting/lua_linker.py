"""Leaves out of a script the parts of the Lua library that it does not use.

Redis runs a script from its first line at every call, and making a hundred functions takes longer than
most scripts' own work.
"""

import re

# At the left margin: a function on one line, or one that runs to the next `end` at the margin.
_FUNCTION = re.compile(r"^local function (\w+)\((?:[^\n]* end\n|.*?\nend\n)", re.MULTILINE | re.DOTALL)
_COMMENT = re.compile(r"^\s*--[^\n]*\n", re.MULTILINE)
_NAME = re.compile(r"[A-Za-z_]\w*")


def link(library: str, script: str) -> str:
    """Return the script, after the library's constants and those of its functions that the script needs."""
    library, script = _COMMENT.sub("", library), _COMMENT.sub("", script)
    functions = {match[1]: match[0] for match in _FUNCTION.finditer(library)}
    used: set[str] = set()
    unread = [script, _FUNCTION.sub("", library)]
    while unread:
        found = functions.keys() & set(_NAME.findall(unread.pop())) - used
        used |= found
        unread += [functions[name] for name in found]
    return _FUNCTION.sub(lambda match: match[0] if match[1] in used else "", library) + script


def inline_keys(source: str, prefixes: dict[str, str]) -> str:
    """Replace each `key.part(name)` by a call of the function `prefixed`, and `key.part()` by a string."""

    def replacement(match: re.Match[str]) -> str:
        prefix = prefixes[match[1]]
        return f"'{prefix}'" if match[2] else f"prefixed('{prefix}', "

    return re.sub(r"\bkey\.(\w+)\((\))?", replacement, source)
