"""A tool's description and those of its arguments, from a Google, NumPy or Sphinx docstring."""

import re
from collections.abc import Collection


def read_docstring(docstring: str, names: Collection[str]) -> tuple[str, dict[str, str]]:
    """Return the docstring without its list of the arguments `names`, and what that list says of each.

    docstring-parser gets only that list, since it drops any prose that follows, and a model should see it.
    """
    name = "|".join(names)
    section = re.compile(
        rf"^(?:(?:Args|Arguments|Parameters|Params|参数)[:：]? *|:(?:param|r?type)\b.*)$"
        rf"(?:\n+(?:[ \t].*|-{{3,}} *|(?:{name})(?: *:.*)?)$)*\n?",
        re.MULTILINE,
    )
    described = _parse("".join(section.findall(docstring)))
    if described and described.keys() <= set(names):
        docstring = section.sub("", docstring)
    return re.sub(r"\n{2,}", "\n", docstring).strip(), described


def _parse(section: str) -> dict[str, str]:
    if not section:
        return {}
    import docstring_parser

    english = re.sub(r"^( *\w+(?: *\(.*?\))?)：", r"\1:", section, flags=re.MULTILINE).replace(
        "参数:\n", "Args:\n"
    )
    try:
        # The first line of a docstring does not count towards its indent.
        parameters = docstring_parser.parse(f"\n{english}").params
    except docstring_parser.ParseError:
        return {}
    return {entry.arg_name: " ".join((entry.description or "").split()) for entry in parameters}
