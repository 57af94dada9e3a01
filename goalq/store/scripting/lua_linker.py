"""Joins a script to the parts of the Lua library that it uses.

Redis runs a script from its first line at every call, and making a hundred functions takes longer than
most scripts' own work. As locals they take twice as long as they do as fields of one table, so they become
that. A library function can therefore be called, but not passed as a value.
"""

import re

# At the left margin: a function on one line, or one that runs to the next `end` at the margin.
_FUNCTION = re.compile(r"^local function (\w+)(\((?:[^\n]* end\n|.*?\nend\n))", re.MULTILINE | re.DOTALL)
_COMMENT = re.compile(r"^\s*--[^\n]*\n", re.MULTILINE)
_CALLED = re.compile(r"(?<![\w.:])\w+(?=\()")


def link(library: str, script: str) -> str:
    """Return the script, after the library's constants and those of its functions that the script needs."""
    library, script = _COMMENT.sub("", library), _COMMENT.sub("", script)
    functions, constants = dict(_FUNCTION.findall(library)), _FUNCTION.sub("", library)
    used: set[str] = set()
    unread = [script]
    while unread:
        found = functions.keys() & set(_CALLED.findall(unread.pop())) - used
        used |= found
        unread += [functions[name] for name in found]
    fields = ",".join(f"{name} = function{functions[name]}" for name in sorted(used))
    code = f"local lib\nlib = {{{fields}}}\n{script}"
    return constants + _CALLED.sub(lambda name: f"lib.{name[0]}" if name[0] in used else name[0], code)


def inline_keys(source: str, prefixes: dict[str, str]) -> str:
    """Replace each `key.part(name)` by a call of the function `prefixed`, and `key.part()` by a string."""

    def replacement(match: re.Match[str]) -> str:
        prefix = prefixes[match[1]]
        return f"'{prefix}'" if match[2] else f"prefixed('{prefix}', "

    return re.sub(r"\bkey\.(\w+)\((\))?", replacement, source)
