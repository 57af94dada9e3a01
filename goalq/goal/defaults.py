"""What a goal takes for the fields that it leaves out."""

from collections.abc import Mapping
from typing import Any

from goalq.errors import InvalidInput, SetupError
from goalq.goal.parse import parse_spec
from goalq.goal.spec import FieldMark, GoalSpec
from goalq.settings import CONFIG_FILE, Settings


def read_defaults(settings: Settings) -> dict[str, Any]:
    """Return the `[defaults]` table. Raises SetupError."""
    if not (table := settings.table("defaults", dict[str, Any])):
        return {}
    if own := sorted(table.keys() & GoalSpec.marked(FieldMark.OWN)):
        raise SetupError(f"[defaults] in {CONFIG_FILE} cannot set {own[0]!r}, which each goal gives itself.")
    try:
        spec = parse_spec({"goal": "Any goal", **table})
    except InvalidInput as error:
        raise SetupError(str(error).replace("The request", f"[defaults] in {CONFIG_FILE}")) from None
    return {name: getattr(spec, name) for name in table}


def inherited(earlier: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields that a follow-up takes from the goal that it follows."""
    return {name: earlier[name] for name in GoalSpec.marked(FieldMark.INHERITED) if name in earlier}
