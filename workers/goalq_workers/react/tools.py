"""Which tools a ReAct loop's model is shown. Of a large toolbox it sees a part, and can search the rest."""

from functools import cached_property

from goalq.tools.base import Tool
from goalq.tools.tool import FunctionTool, tool
from goalq.tools.toolbox import Toolbox
from goalq_planner.planning.tool_search import likely_tools, search
from goalq_planner.prompting.truncate import label
from goalq_workers.job.revisions import revise_plan
from goalq_workers.react.run_code import run_code

FIND_TOOLS = "find_tools"
FOUND_AT_ONCE = 8


class ShownTools:
    """The tools on offer in one conversation. It may call the toolbox's others too."""

    def __init__(self, toolbox: Toolbox, text: str) -> None:
        self._toolbox = toolbox
        self._shown = dict(likely_tools(toolbox, text).tools)
        if revise_plan.name in toolbox.tools:
            self._shown[revise_plan.name] = revise_plan
        self.can_run_code = run_code.name not in toolbox.tools
        self.can_search = len(self._shown) < len(toolbox.tools) and FIND_TOOLS not in toolbox.tools

    def all(self) -> list[Tool]:
        """Return the tools for the next request. Those found come last, which keeps a prefix cache valid."""
        own: list[Tool] = [self.find_tools] if self.can_search else []
        return [*own, *[run_code] * self.can_run_code, *self._shown.values()]

    @cached_property
    def find_tools(self) -> FunctionTool[..., str]:
        """The tool with which the model asks for others."""

        @tool(effect="read")
        def find_tools(keywords: str) -> str:
            """Search the tools that are not shown, in English and in the goal's language. Call any found."""
            hidden = (each for each in search(self._toolbox, keywords) if each.name not in self._shown)
            found = {each.name: each for each, _ in zip(hidden, range(FOUND_AT_ONCE), strict=False)}
            self._shown |= found
            lines = [f"- {name}: {label(each.description, 100)}" for name, each in found.items()]
            return "\n".join(lines) or "No other tool matches. Try other words."

        return find_tools
